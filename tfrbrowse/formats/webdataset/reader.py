"""WebDataset in: neighbours in a tar file that have one stem make a record."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import groupby
from typing import NamedTuple

from tfrbrowse.display.values import counted
from tfrbrowse.errors import DataError
from tfrbrowse.formats.common.reading import Content, content_of
from tfrbrowse.formats.contract import Notify, Part, Reader
from tfrbrowse.formats.making import Maker, parts_of
from tfrbrowse.formats.options import ReadOptions
from tfrbrowse.formats.webdataset.archive import (
    FAULTS,
    MAX_SAMPLE_BYTES,
    Archive,
    LinkTargets,
    is_link,
)
from tfrbrowse.formats.webdataset.members import STEM_KEY, Member, feature_of, split_name
from tfrbrowse.records.record import Feature, example
from tfrbrowse.storage.locations.files import InputFile
from tfrbrowse.storage.tfrecord.scanning import Damage

#: Stems are remembered only to notice an archive that was not sorted, which shows early.
_REMEMBERED_STEMS = 100_000
_TOO_LARGE = "is over the limit of 1 GiB"


class _Entry(NamedTuple):
    stem: str
    offset: int
    #: Or why it cannot be read.
    member: Member | str


class TarReader(Reader):
    def __init__(self, files: Sequence[InputFile], options: ReadOptions, notify: Notify) -> None:
        super().__init__(files, options, notify)
        self._told: set[str] = set()

    def parts(self, file: InputFile) -> Iterator[Part]:
        with content_of(file) as content:
            for part in parts_of(self._samples(file, content)):
                yield replace(part, stored_bytes=content.newly_read())

    def _samples(self, file: InputFile, content: Content) -> Iterator[tuple[int, Maker]]:
        try:
            archive = Archive.streaming(content)
        except FAULTS as error:
            raise DataError(
                f"{file.name} cannot be read as a tar file: {error}. Check it with `tar -tf`."
            ) from error
        stems: set[str] = set()
        try:
            for stem, entries in groupby(self._entries(file, archive), lambda entry: entry.stem):
                if stem in stems:
                    self._tell_once(
                        "apart",
                        f"{file.name}: the files of '{stem}' are not neighbours, so they make "
                        "several records. Pack the archive with `tar --sort=name`.",
                    )
                elif len(stems) < _REMEMBERED_STEMS:
                    stems.add(stem)
                sample = _sample(stem, entries)
                yield len(sample), sample
        except FAULTS as error:
            cause = f"the archive is damaged or cut short ({error})"
            yield 0, Damage(archive.offset, archive.offset, cause)

    def _entries(self, file: InputFile, archive: Archive) -> Iterator[_Entry]:
        passed_over, targets = [], LinkTargets(file)
        for header in archive.headers():
            top = header.name.partition("/")[0]
            is_metadata = top.startswith("__") and top.endswith("__")
            name = None if is_metadata else split_name(header.name)
            if name is None or not (header.isreg() or is_link(header)):
                if not header.isdir():
                    passed_over.append(header.name)
                continue
            stem, extension = name
            if header.size > MAX_SAMPLE_BYTES:
                yield _Entry(stem, header.offset, f"the sample '{stem}' {_TOO_LARGE}")
                continue
            data = archive.data_of(header) if header.isreg() else targets.data_of(header)
            if data is None:
                cause = f"'{header.name}' is a link to a file that is not in the archive"
                yield _Entry(stem, header.offset, f"{cause}; pack it with `tar --dereference`")
            else:
                comment = header.pax_headers.get("comment", "")
                yield _Entry(stem, header.offset, Member(extension, data, comment))
        if passed_over:
            self._tell_once(
                file.name,
                f"{file.name}: passed over {counted(len(passed_over), 'member')} such as "
                f"'{passed_over[0]}': hidden files and names with no extension are in no sample.",
            )

    def _tell_once(self, topic: str, message: str) -> None:
        if topic not in self._told:
            self._told.add(topic)
            self.notify(message)


def _sample(stem: str, entries: Iterator[_Entry]) -> bytes | Damage:
    features = {STEM_KEY: Feature("bytes", [stem.encode(errors="surrogateescape")])}
    size = 0
    for _, offset, member in entries:
        if isinstance(member, str):
            return Damage(offset, offset, member)
        size += len(member.data)
        if size > MAX_SAMPLE_BYTES:
            return Damage(offset, offset, f"the sample '{stem}' {_TOO_LARGE}")
        name = f"{stem}.{member.extension}"
        try:
            key, feature = feature_of(member)
            key.encode()
        except UnicodeEncodeError:
            return Damage(offset, offset, f"the name {name!a} is not UTF-8")
        except (ValueError, RecursionError):
            what = "what its header says" if member.comment else "an integer"
            return Damage(offset, offset, f"'{name}' holds {member.data[:20]!r}, not {what}")
        if key in features:
            return Damage(offset, offset, f"'{name}' occurs twice")
        features[key] = feature
    return example(features)

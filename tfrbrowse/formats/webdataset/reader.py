"""WebDataset in. The archive is only ever read as a stream: nothing is unpacked."""

import tarfile
from collections.abc import Iterator
from dataclasses import replace
from itertools import groupby
from typing import Any, NamedTuple

from tfrbrowse.display.values import counted
from tfrbrowse.errors import DataError
from tfrbrowse.formats.common.reading import content_of
from tfrbrowse.formats.contract import Notify, Part, Reader
from tfrbrowse.formats.making import Maker, parts_of, ready
from tfrbrowse.formats.options import ReadOptions
from tfrbrowse.formats.webdataset.members import STEM_KEY, Member, feature_of, split_name
from tfrbrowse.records.record import Feature, example
from tfrbrowse.storage.locations.files import InputFile
from tfrbrowse.storage.tfrecord.scanning import Damage, StreamFault

MAX_SAMPLE_BYTES = 1 << 30
_REMEMBERED_STEMS = 100_000


class _Entry(NamedTuple):
    stem: str
    offset: int
    #: None for one that is too large.
    member: Member | None


class _Archive(tarfile.TarFile):
    #: Whether the last header read was one of the empty ones that end an archive.
    has_ended = False
    offset: int


class _StrictHeader(tarfile.TarInfo):
    """Left to itself, tarfile takes a header that is damaged or cut off for the end."""

    @classmethod
    def fromtarfile(cls, archive: Any) -> Any:
        had_ended, archive.has_ended = archive.has_ended, False
        try:
            return super().fromtarfile(archive)
        except tarfile.HeaderError as error:
            archive.has_ended = str(error) == "end of file header"
            if archive.has_ended or (had_ended and str(error) == "empty header"):
                raise
            cause = "the archive has no end" if str(error) == "empty header" else error
            raise tarfile.ReadError(cause) from None


class TarReader(Reader):
    def __init__(self, files: list[InputFile], options: ReadOptions, notify: Notify) -> None:
        self._notify = notify
        self._told: set[str] = set()

    def parts(self, file: InputFile) -> Iterator[Part]:
        with content_of(file) as content:
            for part in parts_of(self._samples(file, content)):
                yield replace(part, stored_bytes=content.newly_read())

    def _samples(self, file: InputFile, content: Any) -> Iterator[tuple[int, Maker]]:
        try:
            archive = _Archive.open(
                fileobj=content, mode="r|", bufsize=1 << 16, tarinfo=_StrictHeader,
                ignore_zeros=True, encoding="utf-8",
            )  # fmt: skip
        except (tarfile.TarError, StreamFault) as error:
            raise DataError(
                f"{file.name} cannot be read as a tar file: {error}. Check it with `tar -tf`."
            ) from error
        stems: set[str] = set()
        try:
            for stem, entries in groupby(self._entries(file, archive), lambda entry: entry.stem):
                if stem in stems:
                    self._tell(
                        "apart",
                        f"{file.name}: the files of '{stem}' are not neighbours, so they make "
                        "several records. Pack the archive with `tar --sort=name`.",
                    )
                elif len(stems) < _REMEMBERED_STEMS:
                    stems.add(stem)
                sample = _sample(stem, entries)
                yield len(sample), ready(sample)
        except (tarfile.TarError, StreamFault) as error:
            cause = f"the archive is damaged or cut short ({error})"
            yield 0, ready(Damage(archive.offset, archive.offset, cause))

    def _entries(self, file: InputFile, archive: Any) -> Iterator[_Entry]:
        others: list[str] = []
        while (header := archive.next()) is not None:
            archive.members.clear()
            top = header.name.partition("/")[0]
            name = None if top[:2] == top[-2:] == "__" else split_name(header.name)
            if name is None or not header.isreg():
                others += [header.name] * (not header.isdir())
            elif header.size > MAX_SAMPLE_BYTES:
                yield _Entry(name[0], header.offset, None)
            else:
                comment = header.pax_headers.get("comment", "")
                data = archive.extractfile(header).read()
                yield _Entry(name[0], header.offset, Member(name[1], data, comment))
        if others:
            self._tell(
                file.name,
                f"{file.name}: passed over {counted(len(others), 'member')} such as "
                f"'{others[0]}': links, hidden files and names with no extension are in no sample.",
            )

    def _tell(self, topic: str, message: str) -> None:
        if topic not in self._told:
            self._told.add(topic)
            self._notify(message)


def _sample(stem: str, entries: Iterator[_Entry]) -> bytes | Damage:
    features = {STEM_KEY: Feature("bytes", [stem.encode(errors="surrogateescape")])}
    size = 0
    for _, offset, member in entries:
        if member is None or (size := size + len(member.data)) > MAX_SAMPLE_BYTES:
            return Damage(offset, offset, f"the sample '{stem}' is over the limit of 1 GiB")
        name = f"{stem}.{member.extension}"
        try:
            key, feature = feature_of(member)
            key.encode()
        except UnicodeEncodeError:
            return Damage(offset, offset, f"the name {name!a} is not UTF-8")
        except (ValueError, RecursionError):
            what = "what its header says" if member.comment else "an integer"
            return Damage(offset, offset, f"'{name}' holds {member.data[:20]!r}, not {what}")
        if features.setdefault(key, feature) is not feature:
            return Damage(offset, offset, f"'{name}' occurs twice")
    return example(features)

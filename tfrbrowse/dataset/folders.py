"""Which of the files in a folder, or of those that a glob matches, are the data."""

import os
import re
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from typing import NamedTuple

from tfrbrowse.dataset import completeness
from tfrbrowse.errors import UsageError
from tfrbrowse.formats import registry
from tfrbrowse.formats.contract import Notify
from tfrbrowse.formats.implementations import reader_of
from tfrbrowse.formats.registry import TFRECORD, Format
from tfrbrowse.storage.locations import paths
from tfrbrowse.storage.locations.files import InputFile, LocalFile
from tfrbrowse.storage.locations.names import partitions, some
from tfrbrowse.storage.prefetching import ahead
from tfrbrowse.storage.tfrecord.identify import identify

_SIDECAR_ENDINGS = frozenset(
    "crc idx index tfindex json pbtxt txt md vocab labels names yaml yml py log md5 sha256".split()  # noqa: SIM905
)
#: The NAME.spec of TF-Agents is a TFRecord file, and a sidecar all the same.
_SPEC_ENDING = "spec"
_SIDECAR_STARTS = (
    "._",
    "_success",
    "_started",
    "_committed",
    "_metadata",
    "_common_metadata",
    "_delta_log",
)
#: Sidecars too, unless they turn out to be data, as license_plates.csv does.
_LIKELY_SIDECAR_STARTS = (".", "_", "readme", "license", "licence")
#: How far the folders that are not read are looked into, to see whether they hold data.
_PEEKED_FOLDERS = 20
_PEEKED_FILES = 100


class Found(NamedTuple):
    file: InputFile
    format: str


def data_files(top: paths.Listing, forced: Format | None, notify: Notify) -> list[Found]:
    """Sub-folders are read only if the folder has no data of its own."""
    listing = top
    found = _pick(listing.files, forced)
    if not found:
        listing = _at_any_depth(top)
        found = _pick(listing.files, forced) if listing is not top else []
    if not found:
        for format in () if forced else map(format_by_name, listing.files):
            if format and format.is_folder:
                return gathered(format, listing, notify)
        raise UsageError(f"{listing.path}: no data files there. {_advice(listing.files)}")

    formats = [registry.FORMATS[name] for name in dict.fromkeys(item.format for item in found)]
    taken = {item.file for item in found}
    _tell_of_files([file for file in listing.files if file not in taken], formats, notify)
    if len(formats) > 1:
        titles = " and ".join(format.title for format in formats)
        notify(f"Read the {titles} files of {listing.path} as one. For one kind, give --from.")
    _tell_of_folders(listing, notify)

    root = re.sub(r"[^/]*[*?\[].*", "", top.path) if _is_pattern(top) else top.path
    for file in taken:
        file.root = root or "./"
    reads_partitions = all(format.reads_partitions for format in formats)
    if not reads_partitions and (keys := partitions(found[0].file.below_root)):
        notify(f"The values of {some(keys)} in the names of folders are not read.")
    found = without_stale_files(found, root, notify)
    files = [item.file for item in found]
    completeness.mark_splits_in_folder(files, reads_partitions=reads_partitions)
    return found


def gathered(format: Format, listing: paths.Listing, notify: Notify) -> list[Found]:
    """For a format in which a whole folder, or each of its splits, is one input."""
    listing = _at_any_depth(listing)
    inputs = reader_of(format).inputs(listing.path, listing.files, notify)
    _tell_of_folders(listing, notify)
    return [Found(file, format.name) for file in inputs]


def without_stale_files(found: list[Found], root: str, notify: Notify) -> list[Found]:
    """Some folders hold old versions or caches, and a log that says which files are the data."""
    for name in dict.fromkeys(item.format for item in found):
        format = registry.FORMATS[name]
        if format.input == "file":
            files = [item.file for item in found if item.format == name]
            live = set(reader_of(format).inputs(root, files, notify))
            found = [item for item in found if item.format != name or item.file in live]
    return found


def format_by_name(file: InputFile) -> Format | None:
    return registry.by_extension(file.set_name, writing=False)


def holds_records(file: InputFile) -> bool:
    return file.size != 0 and identify(file).foreign is None


def is_sidecar_of_shards(file: InputFile) -> bool:
    """For a file that was named together with shards."""
    return _ending(file.name) == _SPEC_ENDING or (_is_companion(file) and not holds_records(file))


def _pick(files: list[InputFile], forced: Format | None) -> list[Found]:
    """The TFRecord files among `files`, or failing those, the files of other formats."""
    files = [file for file in files if not _is_hidden(file)]
    if forced and forced is not TFRECORD:
        chosen = [file for file in files if format_by_name(file) is forced]
        chosen = chosen or [file for file in files if not _is_companion(file)]
        return [Found(file, forced.name) for file in chosen]
    sets = {file.set_name: file for file in files}
    data_sets = {name for name, file in sets.items() if not _is_sidecar(file.base_name)}
    files = [file for file in files if file.set_name in data_sets]
    needs_requests = any(file.remote and format_by_name(file) is not TFRECORD for file in files)
    formats = ahead(_data_format, files) if needs_requests else map(_data_format, files)
    found = [
        Found(file, format.name)
        for file, format in zip(files, formats, strict=True)
        if format and not format.is_folder
    ]
    return [item for item in found if item.format == TFRECORD.name] or found


def _data_format(file: InputFile) -> Format | None:
    # Going by the name where it is telling keeps ten thousand shards or images unopened.
    format = format_by_name(file)
    if format and (format is TFRECORD or format.is_folder or format.signature):
        return format
    if holds_records(file):
        return TFRECORD
    return format or registry.by_content(file.head(registry.SIGNATURE_BYTES))


def _at_any_depth(listing: paths.Listing) -> paths.Listing:
    if listing.named or listing.is_deep or _is_pattern(listing):
        return listing
    deep = paths.below(listing.path)
    return deep if deep.files else listing


def _is_pattern(listing: paths.Listing) -> bool:
    return bool(re.search(r"[*?\[]", listing.path)) and not os.path.isdir(listing.path)


def _tell_of_files(left_out: list[InputFile], read: list[Format], notify: Notify) -> None:
    misnamed = set(_endings_with_records(left_out))
    hidden: list[str] = []
    others: list[str] = []
    for file in left_out:
        if _ending(file.name) in misnamed or _is_worth_telling(file, read):
            is_hidden_data = _is_hidden(file) and format_by_name(file) in read
            (hidden if is_hidden_data else others).append(file.base_name)
    if hidden:
        notify(f"Passed over {some(hidden)}: hidden. To read such a file, name it.")
    if others:
        notify(f"Passed over {some(others)}: not taken for {read[0].name} data.")


def _endings_with_records(files: list[InputFile]) -> Iterator[str]:
    """The endings of sidecars whose first file holds records, as train.labels may."""
    first_by_ending: dict[str, InputFile] = {}
    for file in files:
        if isinstance(file, LocalFile) and _is_sidecar(file.base_name) and not _is_hidden(file):
            first_by_ending.setdefault(_ending(file.name), file)
    for ending, file in first_by_ending.items():
        with suppress(UsageError):
            if ending != _SPEC_ENDING and holds_records(file):
                yield ending


def _is_worth_telling(file: InputFile, read: list[Format]) -> bool:
    """A sidecar is not, unless it is named like the data that is read."""
    format = format_by_name(file)
    if _is_sidecar(file.base_name):
        return format in read and not _is_hidden(file)
    return format is not None or not file.base_name.lower().startswith(_LIKELY_SIDECAR_STARTS)


def _tell_of_folders(listing: paths.Listing, notify: Notify) -> None:
    if not listing.folders:
        return
    entered: set[str] = set()
    for parent in {os.path.dirname(file.name) for file in listing.files}:
        while parent not in entered:
            entered.add(parent)
            parent = os.path.dirname(parent)
    left_out = [
        folder
        for folder in listing.folders
        if folder.rstrip("/") not in entered and not _is_sidecar(os.path.basename(folder))
    ]
    left_out = [*filter(_may_hold_data, left_out[:_PEEKED_FOLDERS]), *left_out[_PEEKED_FOLDERS:]]
    if left_out:
        noun = "folder" if len(left_out) == 1 else "folders"
        notify(f"Passed over the {noun} {some(left_out)}. To read one, name it.")


def _may_hold_data(folder: str) -> bool:
    if paths.is_url(folder):
        return True
    try:
        files = map(LocalFile, islice(paths.walk(folder, []), _PEEKED_FILES))
        return any(_data_format(file) for file in files if not _is_sidecar(file.base_name))
    except (OSError, UsageError):
        return True


def _advice(files: list[InputFile]) -> str:
    """Says what the first of some files that are no data is."""
    first = next((file for file in files if not _is_companion(file)), None)
    if first and (foreign := identify(first).foreign):
        return f"{first.base_name} is {foreign}"
    return "Name a file, or give --from."


def _is_sidecar(name: str) -> bool:
    ending = _ending(name)
    is_sidecar_ending = ending in _SIDECAR_ENDINGS or ending == _SPEC_ENDING
    return is_sidecar_ending or name.lower().startswith(_SIDECAR_STARTS)


def _is_companion(file: InputFile) -> bool:
    """Whether it is the kind of file that lies beside data: a sidecar, a README, a picture."""
    if _is_sidecar(file.base_name):
        return True
    if format := format_by_name(file):
        return format.is_folder
    return file.base_name.lower().startswith(_LIKELY_SIDECAR_STARTS)


def _is_hidden(file: InputFile) -> bool:
    return file.base_name.startswith((".", "_"))


def _ending(name: str) -> str:
    _, dot, ending = name.rpartition(".")
    return ending.lower() if dot else ""

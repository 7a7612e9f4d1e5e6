"""Files that a table or an annotation names, stored in the records.

Data from elsewhere must not reach the rest of the disk, so names may lead only into some folders.
"""

import os
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

from tfrbrowse.codec.chunk import Chunk
from tfrbrowse.errors import UsageError, os_cause
from tfrbrowse.formats.contract import Part, Reader
from tfrbrowse.formats.making import Maker, parts_of
from tfrbrowse.formats.source import Stored, flattened
from tfrbrowse.records.keys import advice_on_key
from tfrbrowse.records.record import Feature, Record, fill
from tfrbrowse.storage.locations.files import InputFile
from tfrbrowse.storage.locations.paths import is_url
from tfrbrowse.storage.tfrecord.scanning import Damage

MAX_EMBEDDED_BYTES = 1 << 30


class NotFound(Exception):
    """Its text says why."""


class Folders:
    def __init__(self, folders: Sequence[str]) -> None:
        """Names are relative to the first of these that has them, and may lead into any."""
        self._folders = folders
        self._allowed = tuple(os.path.join(os.path.realpath(path), "") for path in folders)

    def find(self, name: str) -> str:
        is_outside = False
        for folder in self._folders if "\0" not in name else ():
            for spelling in dict.fromkeys([name, name.replace("\\", "/")]):
                path = os.path.realpath(os.path.join(folder, spelling))
                if not os.path.join(path, "").startswith(self._allowed):
                    is_outside = True
                elif os.path.isfile(path):
                    return path
        where = " and ".join(folder or "." for folder in self._folders)
        if is_outside:
            raise NotFound(f"'{name}' leads out of {where}; allow its folder with --images DIR")
        raise NotFound(f"'{name}' is missing from {where}; --images DIR says where to look")


def local_folder(path: str) -> str:
    folder = os.path.expanduser(path)
    if is_url(path) or not os.path.isdir(folder):
        raise UsageError(f"--images {path} is no local folder. Check the path.")
    return folder


class Embedding(Reader):
    """--embed, around the reader of any table."""

    def __init__(self, table: Reader) -> None:
        options = table.options
        super().__init__(table.files, options, table.notify)
        if not options.embed:
            raise UsageError("--images needs --embed KEY=COLUMN, or --from coco, voc or yolo.")
        self._table = table
        self._images = [local_folder(options.images)] if options.images else []
        self._columns: dict[str, str] = {}
        for rule in options.embed:
            key, _, column = map(str.strip, rule.partition("="))
            if not (key and column) or key in self._columns:
                raise UsageError(f"--embed: cannot read '{rule}'. Give KEY=COLUMN, once a key.")
            self._columns[key] = column

    def parts(self, file: InputFile) -> Iterator[Part]:
        if file.remote and not self._images:
            raise UsageError(f"--embed reads local files. Say where {file.name}'s are: --images.")
        folders = Folders([os.path.dirname(file.name)] * (not file.remote) + self._images)
        is_checked = False
        for part in self._table.parts(file):
            self.groups = self._table.groups
            items = list(part.load())
            chunks = [item for item in items if isinstance(item, Chunk)]
            if chunks and not is_checked:
                self._check(file, {name for chunk in chunks for name in chunk.batch.context})
                is_checked = True
            # A megabyte of names may stand for gigabytes of files, so the part is cut afresh.
            for smaller in parts_of(self._maker(row, folders) for row in flattened(items)):
                yield replace(smaller, stored_bytes=0)
            yield Part(part.stored_bytes, tuple)

    def _check(self, file: InputFile, names: set[str]) -> None:
        for key, column in self._columns.items():
            if column not in names:
                advice = advice_on_key(column, names)
                raise UsageError(f"--embed: {file.name} has no column '{column}'. {advice}")
            if key != column and key in names:
                raise UsageError(f"--embed: {file.name} has a column '{key}'. Give another key.")

    def _maker(self, stored: Stored | Damage, folders: Folders) -> tuple[int, Maker]:
        if isinstance(stored, Damage):
            return 0, stored
        context, paths = Record(stored.payload).context, {}
        for key, column in self._columns.items():
            dtype, names = context.get(column, (None, ()))
            if dtype not in ("bytes", None):
                raise UsageError(
                    f"--embed: '{column}' holds numbers. If they are the names of files, "
                    f"give --types '{column}=bytes'."
                )
            try:
                paths[key] = [folders.find(os.fsdecode(name)) for name in names]
            except NotFound as error:
                return 0, Damage(0, 0, str(error), stored.line)
        size = sum(os.path.getsize(path) for own in paths.values() for path in own)
        if size > MAX_EMBEDDED_BYTES:
            return 0, Damage(0, 0, "its files are over the limit of 1 GiB", stored.line)
        named = {key: own for key, own in paths.items() if own}
        return size, partial(_filled, stored, named) if named else stored


def _filled(stored: Stored, paths: dict[str, list[str]]) -> Stored | Damage:
    message = Record(stored.payload).message
    for key, own in paths.items():
        try:
            contents = [Path(path).read_bytes() for path in own]
        except OSError as error:
            return Damage(0, 0, f"{error.filename}: {os_cause(error)}", stored.line)
        message.context.feature[key].Clear()
        fill(message.context.feature[key], Feature("bytes", contents))
    return stored._replace(payload=message.SerializeToString(deterministic=True))

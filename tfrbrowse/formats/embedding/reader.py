"""--embed, around the reader of any table."""

import os
from collections.abc import Iterator
from functools import partial

from tfrbrowse.codec.chunk import Chunk
from tfrbrowse.errors import UsageError, os_cause
from tfrbrowse.formats.contract import Part, Reader
from tfrbrowse.formats.embedding import EmbeddingInput
from tfrbrowse.formats.embedding.named_files import Folders, NotFound, local_folder
from tfrbrowse.formats.source import Stored, flattened
from tfrbrowse.records.keys import nearest_key
from tfrbrowse.records.record import Feature, Record, fill
from tfrbrowse.storage.locations.files import InputFile
from tfrbrowse.storage.tfrecord.scanning import BLOCK_BYTES, Damage

MAX_EMBEDDED_BYTES = 1 << 30
#: A record, and by key the paths of the files to store in it.
_Row = tuple[Stored, dict[str, list[str]]]


class Embedding(Reader):
    def __init__(self, table: Reader, options: EmbeddingInput) -> None:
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
            if not is_checked and (chunks := [one for one in items if isinstance(one, Chunk)]):
                self._check(file, {name for chunk in chunks for name in chunk.batch.context})
                is_checked = True
            # A megabyte of names may stand for gigabytes of files, so the part is cut afresh.
            rows: list[_Row | Damage] = []
            held = 0
            for item in flattened(iter(items)):
                size, row = (0, item) if isinstance(item, Damage) else self._found(item, folders)
                rows.append(row)
                if (held := held + size) >= BLOCK_BYTES:
                    yield Part(0, partial(_load, rows))
                    rows, held = [], 0
            yield Part(part.stored_bytes, partial(_load, rows))

    def _check(self, file: InputFile, names: set[str]) -> None:
        for key, column in self._columns.items():
            if column not in names:
                nearest = nearest_key(column, names)
                advice = (
                    f"Did you mean '{nearest}'?" if nearest else "`tfrbrowse schema` lists them."
                )
                raise UsageError(f"--embed: {file.name} has no column '{column}'. {advice}")
            if key != column and key in names:
                raise UsageError(f"--embed: {file.name} has a column '{key}'. Give another key.")

    def _found(self, stored: Stored, folders: Folders) -> tuple[int, _Row | Damage]:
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
        size = sum(os.path.getsize(path) for some in paths.values() for path in some)
        if size > MAX_EMBEDDED_BYTES:
            return 0, Damage(0, 0, "its files are over the limit of 1 GiB", stored.line)
        return size, (stored, {key: some for key, some in paths.items() if some})


def _load(rows: list[_Row | Damage]) -> list[Chunk | Damage]:
    items: list[Chunk | Damage] = []
    payloads: list[bytes] = []
    lines: list[int] = []
    for row in [*rows, None]:
        made = _filled(*row) if isinstance(row, tuple) else row
        if isinstance(made, Stored):
            payloads.append(made.payload)
            lines += filter(None, [made.line])
            continue
        items += [Chunk(payloads, lines=lines or None)] if payloads else []
        items += [made] if made else []
        payloads, lines = [], []
    return items


def _filled(stored: Stored, paths: dict[str, list[str]]) -> Stored | Damage:
    message = Record(stored.payload).message
    for key, some in paths.items():
        try:
            contents = list(map(_content, some))
        except OSError as error:
            return Damage(0, 0, f"{error.filename}: {os_cause(error)}", stored.line)
        message.context.feature[key].Clear()
        fill(message.context.feature[key], Feature("bytes", contents))
    return (
        stored._replace(payload=message.SerializeToString(deterministic=True)) if paths else stored
    )


def _content(path: str) -> bytes:
    with open(path, "rb") as stream:
        return stream.read()

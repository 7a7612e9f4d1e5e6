"""Each value as a file of its own, and an index of where each came from."""

import csv
import os
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from itertools import chain
from typing import NamedTuple

from tfrbrowse.codec.chunk import Chunk
from tfrbrowse.codec.thinning import studied_records
from tfrbrowse.content.file_forms import file_form
from tfrbrowse.description.inference import infer
from tfrbrowse.description.model import Description
from tfrbrowse.description.values import meaning_of_bytes, meaning_of_feature, meaning_of_payload
from tfrbrowse.display.values import as_text, counted, value_text
from tfrbrowse.errors import DataError
from tfrbrowse.formats.contract import Records, Writer
from tfrbrowse.formats.csv.formulas import guarded
from tfrbrowse.records.record import FeatureKey, Record
from tfrbrowse.storage.output import Destination
from tfrbrowse.storage.spool import Shelf

INDEX_NAME = "index.csv"
_COLUMNS = ["file", "record", "origin", "key", "step", "index"]
_LISTED_FILE = re.compile(rb"(\d{6,}-[a-z0-9_-]+\.\w+),\d+,")
_MEDIA = ("image", "raw", "tensor", "array", "audio")


class _File(NamedTuple):
    row: int
    key: FeatureKey
    step: int | None
    #: Its place among several values.
    place: int | None
    extension: str
    data: bytes
    labels: dict[str, str]


class FilesWriter(Writer):
    def write(self, records: Records, destination: Destination) -> int:
        extract = _Extractor(records.dataset.declared(self.options.view))
        names, count, file_count = _Names(), 0, 0
        # The columns of the index are known only at the end, so its rows wait on disk.
        index: Shelf[list[_IndexRow]] = Shelf(records.spool())
        labels: set[str] = set()
        with destination.folder(_earlier_files(destination.path)) as folder:
            for places, files in records.map(extract, bulky=True, last_pass=True):
                rows = []
                for file in files:
                    number = places.numbers[file.row]
                    name = names.of(number, file)
                    with open(os.path.join(folder, name), "wb") as stream:
                        stream.write(file.data)
                    origin = places.origin(file.row)
                    cells = [name, number, origin, file.key.name, file.step, file.place]
                    rows.append(_IndexRow(cells, file.labels))
                    labels.update(file.labels)
                index.append(rows)
                file_count += len(files)
                count += len(places)
            if count and not file_count:
                raise DataError(
                    "No value to write as a file. Name a key of bytes or lists with -k."
                )
            path = os.path.join(folder, INDEX_NAME)
            _write_index(
                path, chain.from_iterable(index), sorted(labels), self.options.keep_formulas
            )
        records.notify(f"{INDEX_NAME} lists the {counted(file_count, 'file')}.")
        return count


class _IndexRow(NamedTuple):
    #: One for each of `_COLUMNS`.
    cells: list[object]
    labels: dict[str, str]


def _write_index(
    path: str, rows: Iterable[_IndexRow], labels: list[str], keep_formulas: bool
) -> None:
    header = _COLUMNS + [f"{key} (key)" if key in _COLUMNS else key for key in labels]
    body = ([*row.cells, *map(row.labels.get, labels)] for row in rows)
    lines: Iterable[Iterable[object]] = chain([header], body)
    with open(path, "w", encoding="utf-8", errors="surrogateescape", newline="") as stream:
        csv.writer(stream).writerows(lines if keep_formulas else map(_inert, lines))


def _inert(cells: Iterable[object]) -> list[object]:
    return [guarded(cell) if isinstance(cell, str) else cell for cell in cells]


def _earlier_files(folder: str) -> list[str]:
    """The files that the index of an earlier output in this folder lists."""
    try:
        with open(os.path.join(folder, INDEX_NAME), "rb") as stream:
            return [match[1].decode() for line in stream if (match := _LISTED_FILE.match(line))]
    except OSError:
        return []


@dataclass(frozen=True)
class _Extractor:
    """In a worker: the files that a chunk's records give."""

    description: Description

    def __call__(self, chunk: Chunk) -> list[_File]:
        # Sizes and labels are under keys that were not chosen.
        records = replace(chunk, keys=None).records()
        description = infer(self.description, studied_records(record.payload for record in records))
        return [
            file
            for row, record in enumerate(records)
            for file in _record_files(row, record, chunk, description)
        ]


def _record_files(
    row: int, record: Record, chunk: Chunk, description: Description
) -> Iterator[_File]:
    if record.kind == "other":
        form = file_form(record.payload, meaning_of_payload(record))
        yield _File(row, FeatureKey("context", "payload"), None, None, *form, {})
    written, labels = [], []
    for key in record.keys():  # noqa: SIM118
        meaning, steps = description.meaning(key), record.features(key) or []
        is_media = meaning is not None and meaning.kind in _MEDIA
        is_label = not is_media and description[key].role in ("label", "names")
        chosen = chunk.keys(key.name) if chunk.keys else is_media
        has_bytes = any(step.dtype == "bytes" for step in steps)
        is_array = not is_label and any(len(step.values) > 1 for step in steps)
        if chosen and (has_bytes or is_array):
            written.append(key)
        elif chosen or is_label:
            labels.append(key)
    for key in written:
        for number, feature in enumerate(record.features(key) or []):
            step = number if key.section == "sequence" else None
            known = {label.name: _label_text(record, label, step) for label in labels}
            if feature.dtype not in ("bytes", None):
                form = file_form(feature, meaning_of_feature(description, record, key, feature))
                yield _File(row, key, step, None, *form, known)
                continue
            for index, value in enumerate(feature.values):
                form = file_form(value, meaning_of_bytes(description, record, key, value))
                place = index if len(feature.values) > 1 else None
                yield _File(row, key, step, place, *form, known)


def _label_text(record: Record, key: FeatureKey, step: int | None) -> str:
    steps = record.features(key) or []
    if key.section == "sequence" and step is not None:
        steps = steps[step : step + 1]
    texts = (
        as_text(value) or value.hex() if isinstance(value, bytes) else value_text(value)
        for feature in steps
        for value in feature.values
    )
    return ";".join(texts)


class _Names:
    """Made of the record's number and a few plain letters of the key, never of a value."""

    def __init__(self) -> None:
        self._stems: dict[FeatureKey, str] = {}

    def of(self, number: int, file: _File) -> str:
        if file.key not in self._stems:
            stem = re.sub(r"[^a-z0-9]+", "_", file.key.name.lower())[:60].strip("_") or "value"
            taken = stem in self._stems.values()
            self._stems[file.key] = f"{stem}__{len(self._stems)}" if taken else stem
        parts = [f"{number:06}", self._stems[file.key]]
        parts += (f"{part:04}" for part in (file.step, file.place) if part is not None)
        return f"{'-'.join(parts)}.{file.extension}"

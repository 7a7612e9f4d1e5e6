"""Each value as a file of its own, and an index of where each came from."""

import csv
import json
import os
import re
import tempfile
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from typing import NamedTuple

from tfrbrowse.codec.chunk import Chunk
from tfrbrowse.content.file_forms import file_form
from tfrbrowse.description.inference import infer
from tfrbrowse.description.model import Description
from tfrbrowse.description.values import meaning_of_bytes, meaning_of_feature, meaning_of_payload
from tfrbrowse.display.values import as_text, counted, size_text, value_text
from tfrbrowse.errors import DataError
from tfrbrowse.formats.contract import Records
from tfrbrowse.formats.options import WriteOptions
from tfrbrowse.records.record import FeatureKey, Record
from tfrbrowse.storage.output import Destination

INDEX_NAME = "index.csv"
_COLUMNS = ["file", "record", "origin", "key", "step", "index"]
_LISTED_FILE = re.compile(rb"(\d{6,}-[a-z0-9_-]+\.\w+),\d+,")
_MEDIA = ("image", "raw", "tensor", "array", "audio")
_FORMULA = r"(?![-+]\d+(\.\d+)?(e[-+]?\d+)?$)\s*[-=+@]|[\t\r]"


class _File(NamedTuple):
    row: int
    key: FeatureKey
    step: int | None
    #: Its place among several values.
    place: int | None
    extension: str
    data: bytes
    labels: dict[str, str]


@dataclass(frozen=True)
class Writer:
    options: WriteOptions

    def write(self, records: Records, destination: Destination) -> int:
        description = records.dataset.declared(self.options.view)
        names = _Names()
        labels: dict[str, None] = {}
        count = files = 0
        # The index's columns are known only at the end, so its rows wait on disk.
        earlier = _earlier_files(destination.path)
        with destination.folder(earlier) as folder, tempfile.TemporaryFile("w+") as rows:
            for places, found in records.map(_Work(description), bulky=True, last_pass=True):
                for file in found:
                    number = places.numbers[file.row]
                    name = names.of(number, file)
                    with open(os.path.join(folder, name), "wb") as stream:
                        stream.write(file.data)
                    own = [name, number, places.origin(file.row), file.key.name, *file[2:4]]
                    print(json.dumps([own, file.labels]), file=rows)
                    labels.update(dict.fromkeys(file.labels))
                count, files = count + len(places), files + len(found)
            if count and not files:
                raise DataError(
                    "No value to write as a file. Name a key of bytes or lists with -k."
                )
            rows.seek(0)
            self._write_index(os.path.join(folder, INDEX_NAME), rows, sorted(labels))
        records.notify(f"{INDEX_NAME} lists the {counted(files, 'file')}.")
        return count

    def _write_index(self, path: str, rows: Iterable[str], labels: list[str]) -> None:
        heading = _COLUMNS + [f"{name} (key)" if name in _COLUMNS else name for name in labels]
        with open(path, "w", encoding="utf-8", errors="surrogateescape", newline="") as stream:
            index = csv.writer(stream)
            index.writerow(map(self._cell, heading))
            for own, found in map(json.loads, rows):
                index.writerow(map(self._cell, [*own, *map(found.get, labels)]))

    def _cell(self, value: object) -> object:
        """A leading quote stops a spreadsheet from running text as a formula."""
        runs = isinstance(value, str) and re.match(_FORMULA, value)
        return f"'{value}" if runs and not self.options.keep_formulas else value


def _earlier_files(folder: str) -> list[str]:
    """The files that the index of an earlier output in this folder lists."""
    try:
        with open(os.path.join(folder, INDEX_NAME), "rb") as stream:
            return [match[1].decode() for line in stream if (match := _LISTED_FILE.match(line))]
    except OSError:
        return []


def outline(path: str) -> Iterator[tuple[str, ...]]:
    for name in sorted(os.listdir(path)):
        yield name, size_text(os.path.getsize(os.path.join(path, name)))


@dataclass(frozen=True)
class _Work:
    description: Description

    def __call__(self, chunk: Chunk) -> list[_File]:
        # Sizes and labels are under keys that were not chosen.
        records = replace(chunk, keys=None).records()
        description = infer(self.description, records)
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
        if chosen and any(
            s.dtype == "bytes" or (len(s.values) > 1 and not is_label) for s in steps
        ):
            written.append(key)
        elif chosen or is_label:
            labels.append(key)
    for key in written:
        for number, feature in enumerate(record.features(key) or []):
            step = number if key.section == "sequence" else None
            known = {k.name: _label_text(record, k, step) for k in labels}
            if feature.dtype not in ("bytes", None):
                form = file_form(feature, meaning_of_feature(description, record, key, feature))
                yield _File(row, key, step, None, *form, known)
                continue
            for index, value in enumerate(feature.values):
                form = file_form(value, meaning_of_bytes(description, record, key, value))
                yield _File(
                    row, key, step, index if len(feature.values) > 1 else None, *form, known
                )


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

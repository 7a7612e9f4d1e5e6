"""NumPy's .npz out: an array for each key, and beside it whatever tells its records apart.

Each array has to be written in one piece, so the columns wait on disk until all have been seen.
"""

import math
import re
import zipfile
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from tfrbrowse.codec import arrays
from tfrbrowse.codec.batch import Column
from tfrbrowse.codec.chunk import Chunk
from tfrbrowse.content.meaning import Meaning
from tfrbrowse.description.declaring import declare
from tfrbrowse.errors import DataError, RowError
from tfrbrowse.formats.common.doubles import RAW_DOUBLES, DoubleKeys
from tfrbrowse.formats.common.table import Heading
from tfrbrowse.formats.contract import Notify, Records, Writer
from tfrbrowse.records.record import Dtype, FeatureKey
from tfrbrowse.records.schema import FeatureSchema, Schema
from tfrbrowse.storage.output import Destination
from tfrbrowse.storage.spool import Shelf

#: Longer text is not padded to one width.
_WIDEST_TEXT = 256
#: Each cell of a key that some records lack takes nine bytes.
_MOST_SPARSE_CELLS = 50_000_000
_NUMBER_DTYPES = {"int64": "<i8", "float": "<f4"}
#: Control characters, and whatever would lead out of the folder that the archive is unpacked into.
_UNSAFE_IN_NAME = re.compile(r"[\0-\x1f\x7f\\%]|^/|(?:^|(?<=/))\.(?=\.(?:/|$))")


class NpzWriter(Writer):
    def write(self, records: Records, destination: Destination) -> int:
        declared, doubles = declare(self.options.view), DoubleKeys.of(records)
        heading, schema, spool = Heading(), Schema(), records.spool()
        shelves: defaultdict[FeatureKey, Shelf[_Run]] = defaultdict(lambda: Shelf(spool))
        for _, (own_heading, own_schema, runs) in records.map(_split, bulky=True, last_pass=True):
            for own_key, (rows, column) in runs.items():
                shelves[own_key].append(_Run(heading.rows + rows, column))
            heading = heading.merged(own_heading)
            heading.check_size(_MOST_SPARSE_CELLS)
            schema.merge(own_schema)
        with destination.open() as stream, zipfile.ZipFile(stream, "w") as archive:
            for name, key in heading.columns().items():
                assert key is not None
                dtype = heading.dtype(key, "an array") or "bytes"
                feature = getattr(schema, key.section)[key.name]
                whole = _WholeKey(shelves[key], key, dtype, feature, schema.sampled)
                meaning = declared[key].content or (RAW_DOUBLES if key in doubles else None)
                for array in whole.arrays(meaning, records.notify):
                    _store(archive, name, array)
        return schema.sampled


class _Run(NamedTuple):
    """The records of one chunk that have some key, and their values."""

    rows: np.ndarray
    column: Column


def _split(chunk: Chunk) -> tuple[Heading, Schema, dict[FeatureKey, _Run]]:
    batch = chunk.batch
    if batch.other:
        cause = "it is no Example, so it has no keys for .npz. Write JSON Lines."
        raise RowError(min(batch.other), cause)
    runs = {}
    for key, column in batch.columns():
        cells = {dtype: arrays.compact(cells) for dtype, cells in column.held.cells.items()}
        runs[key] = _Run(column.rows, replace(column.held, cells=cells))
    return Heading.of(batch), batch.schema(), runs


class _Array(NamedTuple):
    #: What follows the key in its name.
    suffix: str
    dtype: str
    shape: tuple[int, ...]
    #: They are read from disk only as the array is written.
    pieces: Iterable[np.ndarray]


@dataclass(frozen=True)
class _WholeKey:
    """One key of all the records."""

    runs: Shelf[_Run]
    key: FeatureKey
    dtype: Dtype
    feature: FeatureSchema
    record_count: int

    def arrays(self, meaning: Meaning | None, notify: Notify) -> list[_Array]:
        if meaning and meaning.kind != "plain":
            if array := self._as_described(meaning):
                return [array]
            notify(
                f"'{self.key.name}' is written as it is stored: in .npz, --as applies only as raw "
                "or array, with one shape that fits every record."
            )
        count, shape = sum(map(len, self._values())), self._even_shape()
        if count and shape:
            return self._value_arrays(_without_single_value_axis(shape))
        return [*self._boundaries(), *self._value_arrays((count,))]

    def _values(self) -> Iterator[pa.Array]:
        for _, column in self.runs:
            if (cells := column.cells.get(self.dtype)) is not None:
                yield arrays.list_parts(cells)[0]

    def _by_record(self, numbers_of: Callable[[Column], np.ndarray]) -> Iterator[np.ndarray]:
        """A number for each record, which is 0 where it lacks the key."""
        done = 0
        for rows, column in self.runs:
            stop = int(rows.max(initial=done - 1)) + 1
            yield arrays.spread(numbers_of(column), rows - done, stop - done)
            done = stop
        yield np.zeros(self.record_count - done, np.int64)

    def _even_shape(self) -> tuple[int, ...] | None:
        """Records, steps if any, and values, where every record has as many of each."""
        extents = [extent for extent in (self.feature.steps, self.feature.lengths) if extent]
        if self.feature.present < self.record_count or any(low != high for low, high in extents):
            return None
        return (self.record_count, *(extent.low for extent in extents))

    def _boundaries(self) -> Iterator[_Array]:
        """For a key of uneven length: where each record and each step starts."""
        if self.feature.steps:
            steps = self._by_record(lambda column: np.diff(column.steps))  # type: ignore[arg-type]
            yield _splits(".row_splits", self.record_count, steps)
            step_count = sum(column.cell_count for _, column in self.runs)
            yield _splits(".step_splits", step_count, (column.lengths() for _, column in self.runs))
        else:
            yield _splits(".row_splits", self.record_count, self._by_record(Column.lengths))
        if self.feature.present < self.record_count:
            present = self._by_record(lambda column: column.present)
            yield _Array(".present", "|b1", (self.record_count,), present)

    def _value_arrays(self, shape: tuple[int, ...]) -> list[_Array]:
        if self.dtype != "bytes":
            return [_Array("", _NUMBER_DTYPES[self.dtype], shape, self._buffers())]
        if width := _text_width(self._values()):
            return [_Array("", f"|S{width}", shape, (v.to_pylist() for v in self._values()))]
        return [
            _Array("", "|u1", (sum(map(len, self._buffers())),), self._buffers()),
            _splits(".byte_splits", math.prod(shape), map(arrays.lengths, self._values())),
        ]

    def _buffers(self) -> Iterator[np.ndarray]:
        for values in self._values():
            is_bytes = self.dtype == "bytes"
            yield arrays.binary_parts(values)[0] if is_bytes else arrays.number_parts(values)

    def _as_described(self, meaning: Meaning) -> _Array | None:
        """The key as --as describes it, if that makes one array."""
        shape, fitting_kind = self._even_shape(), "raw" if self.dtype == "bytes" else "array"
        if not shape or meaning.shape_from or meaning.kind != fitting_kind:
            return None
        if self.dtype == "bytes":
            dtype = np.dtype(meaning.dtype).newbyteorder("<")
            sizes = {size for v in self._values() for size in np.unique(arrays.lengths(v)).tolist()}
            if len(sizes) != 1 or min(sizes) % dtype.itemsize:
                return None
            outer, count = _without_single_value_axis(shape), min(sizes) // dtype.itemsize
        else:
            dtype, outer, count = np.dtype(_NUMBER_DTYPES[self.dtype]), shape[:-1], shape[-1]
        stated = (-1,) if meaning.shape is None else meaning.shape
        open_size = count // max(1, -math.prod(stated))
        inner = tuple(open_size if size == -1 else size for size in stated)
        if math.prod(inner) != count:
            return None
        return _Array("", dtype.str, (*outer, *inner), (b.view(dtype) for b in self._buffers()))


def _without_single_value_axis(shape: tuple[int, ...]) -> tuple[int, ...]:
    return shape[:-1] if shape[-1] == 1 else shape


def _splits(suffix: str, count: int, all_lengths: Iterable[np.ndarray]) -> _Array:
    """Where each of `count` runs starts, and where the last one ends."""

    def running_totals() -> Iterator[np.ndarray]:
        total = 0
        yield np.zeros(1, np.int64)
        for lengths in all_lengths:
            yield np.cumsum(lengths) + total
            total += int(lengths.sum())

    return _Array(suffix, "<i8", (count + 1,), running_totals())


def _text_width(pieces: Iterable[pa.Array]) -> int | None:
    """None where NumPy's bytes type would not do: it drops the NULs at the end of a value."""
    width = 1
    for values in pieces:
        data, offsets = arrays.binary_parts(values)
        lengths = np.diff(offsets)
        width = max(width, int(lengths.max(initial=0)))
        last_bytes = data[offsets[1:][lengths > 0] - 1]
        if width > _WIDEST_TEXT or not last_bytes.all():
            return None
    return width


def _store(archive: zipfile.ZipFile, key_name: str, array: _Array) -> None:
    name = _UNSAFE_IN_NAME.sub(lambda match: f"%{ord(match[0]):02X}", key_name) + array.suffix
    if f"{name}.npy" in archive.NameToInfo:
        raise DataError(f"Two arrays would be named '{name}'. Leave one key out with --keys.")
    header = {"descr": array.dtype, "fortran_order": False, "shape": array.shape}
    # ZipInfo has a fixed date, so equal records give equal bytes.
    with archive.open(zipfile.ZipInfo(f"{name}.npy"), "w", force_zip64=True) as member:
        np.lib.format.write_array_header_1_0(member, header)
        for piece in array.pieces:
            member.write(np.asarray(piece, array.dtype).tobytes())

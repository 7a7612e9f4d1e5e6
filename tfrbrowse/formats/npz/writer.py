"""NumPy's .npz out: an array for each key, and beside it whatever tells its records apart.

Each array has to be written in one piece, so the columns wait in a temporary file.
"""

import math
import os
import pickle
import re
import tempfile
import zipfile
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from functools import partial
from typing import IO, NamedTuple

import numpy as np
import pyarrow as pa

from tfrbrowse.codec import arrays
from tfrbrowse.codec.batch import Batch, Column
from tfrbrowse.codec.chunk import Chunk
from tfrbrowse.content.meaning import Meaning
from tfrbrowse.description.declaring import declare
from tfrbrowse.errors import DataError, RowError
from tfrbrowse.formats.common.table import Shape, column_in
from tfrbrowse.formats.contract import Records
from tfrbrowse.formats.options import WriteOptions
from tfrbrowse.records.record import Dtype, FeatureKey
from tfrbrowse.records.schema import FeatureSchema, Schema
from tfrbrowse.storage.output import Destination

#: Longer text is not padded to one width.
_WIDEST_TEXT = 256
#: Each cell of a key that some records lack takes nine bytes.
_MOST_SPARSE_CELLS = 50_000_000


class _Array(NamedTuple):
    suffix: str
    dtype: str
    shape: tuple[int, ...]
    pieces: Callable[[], Iterable[np.ndarray]]


class _Spooled:
    """Every column of every batch, to be read back a key at a time."""

    def __init__(self, file: IO[bytes]) -> None:
        self._file = file
        self._sizes: list[int] = []
        self._places: defaultdict[FeatureKey, dict[int, tuple[int, int]]] = defaultdict(dict)

    def add(self, size: int, pickled: dict[FeatureKey, bytes]) -> None:
        for key, data in pickled.items():
            self._places[key][len(self._sizes)] = len(data), self._file.tell()
            self._file.write(data)
        self._file.flush()
        self._sizes.append(size)

    def columns(self, key: FeatureKey) -> Iterator[Column]:
        for number, size in enumerate(self._sizes):
            if place := self._places[key].get(number):
                yield pickle.loads(os.pread(self._file.fileno(), *place))
            else:
                yield column_in(Batch(size, {}, {}, np.zeros(size, bool)), key)


class Writer:
    def __init__(self, options: WriteOptions) -> None:
        self._declared = declare(options.view)

    def write(self, records: Records, destination: Destination) -> int:
        shape, schema = Shape(), Schema()
        with destination.open() as stream, tempfile.TemporaryFile(prefix="tfrbrowse-") as file:
            spooled = _Spooled(file)
            for places, (own, part, pickled) in records.map(_work, bulky=True, last_pass=True):
                shape = shape.merged(own)
                shape.check_size(_MOST_SPARSE_CELLS)
                schema.merge(part)
                spooled.add(len(places), pickled)
            with zipfile.ZipFile(stream, "w") as archive:
                for name, key in shape.columns().items():
                    assert key is not None
                    feature = getattr(schema, key.section)[key.name]
                    columns = partial(spooled.columns, key)
                    dtype = shape.dtype(key, "an array") or "bytes"
                    found = list(_arrays(columns, dtype, feature, schema.sampled))
                    told = [content] if (content := self._declared[key].content) else []
                    if told and told[-1].kind != "plain":
                        if viewed := _viewed(told[-1], columns, dtype, feature, schema.sampled):
                            found = [viewed]
                        else:
                            records.notify(
                                f"'{key.name}' is written as it is stored: in .npz, --as applies "
                                "only as raw or array, with one shape that fits every record."
                            )
                    for array in found:
                        _store(archive, _member(name) + array.suffix, array)
        return schema.sampled


def _work(chunk: Chunk) -> tuple[Shape, Schema, dict[FeatureKey, bytes]]:
    batch = chunk.batch
    for row in batch.other:
        raise RowError(row, "it is no Example, so it has no keys for .npz. Write JSON Lines.")
    pickled = {key: pickle.dumps(_compact(column, batch.size)) for key, column in batch.columns()}
    return Shape.of(batch), batch.schema(), pickled


def _compact(column: Column, size: int) -> Column:
    held = column.held
    held = replace(held, cells={dtype: arrays.compact(c) for dtype, c in held.cells.items()})
    return held if len(held.present) == size else Column.sparse(size, column.rows, held)


def _arrays(
    columns: Callable[[], Iterator[Column]], dtype: Dtype, feature: FeatureSchema, size: int
) -> Iterator[_Array]:
    values = partial(_values, columns, dtype)

    def splits(suffix: str, count: int, lengths: Callable[[], Iterable[np.ndarray]]) -> _Array:
        return _Array(suffix, "<i8", (count + 1,), lambda: _running(lengths()))

    count = sum(map(len, values()))
    shape: tuple[int, ...] = (count,)
    if even := count and _even_shape(feature, size):
        shape = even[:-1] if even[-1] == 1 else even
    else:
        cells = sum(column.cell_count for column in columns())
        if feature.steps:
            yield splits(".row_splits", size, lambda: (np.diff(c.steps) for c in columns()))  # type: ignore[arg-type]
        suffix = ".step_splits" if feature.steps else ".row_splits"
        yield splits(suffix, cells, lambda: (column.lengths() for column in columns()))
        if feature.present < size:
            yield _Array(".present", "|b1", (size,), lambda: (c.present for c in columns()))
    if dtype != "bytes":
        stored = "<i8" if dtype == "int64" else "<f4"
        yield _Array("", stored, shape, lambda: map(arrays.number_parts, values()))
    elif (width := _text_width(values())) is not None:
        yield _Array("", f"|S{width}", shape, lambda: (some.to_pylist() for some in values()))
    else:
        total = sum(len(arrays.binary_parts(some)[0]) for some in values())
        yield _Array("", "|u1", (total,), lambda: (arrays.binary_parts(v)[0] for v in values()))
        yield splits(".byte_splits", count, lambda: map(arrays.lengths, values()))


def _values(columns: Callable[[], Iterator[Column]], dtype: Dtype) -> Iterator[pa.Array]:
    for column in columns():
        if (cells := column.held.cells.get(dtype)) is not None:
            yield arrays.list_parts(cells)[0]


def _even_shape(feature: FeatureSchema, size: int) -> tuple[int, ...] | None:
    """Records, steps if any, and values, where every record has as many of each."""
    extents = [extent for extent in (feature.steps, feature.lengths) if extent]
    is_even = feature.present == size and all(low == high for low, high in extents)
    return (size, *(extent.low for extent in extents)) if is_even else None


def _viewed(
    meaning: Meaning,
    columns: Callable[[], Iterator[Column]],
    dtype: Dtype,
    feature: FeatureSchema,
    size: int,
) -> _Array | None:
    """The key as --as describes it, if that makes one array."""
    outer, values = _even_shape(feature, size), partial(_values, columns, dtype)
    if not outer or meaning.shape_from or meaning.kind != ("raw" if dtype == "bytes" else "array"):
        return None
    if dtype == "bytes":
        stored = np.dtype(meaning.dtype).newbyteorder("<")
        sizes = {int(size) for some in values() for size in np.unique(arrays.lengths(some))}
        if len(sizes) != 1 or min(sizes) % stored.itemsize:
            return None
        outer, count = outer[:-1] if outer[-1] == 1 else outer, min(sizes) // stored.itemsize
    else:
        stored, outer, count = np.dtype("<i8" if dtype == "int64" else "<f4"), outer[:-1], outer[-1]
    inner = (-1,) if meaning.shape is None else meaning.shape
    inner = tuple(count // max(1, -math.prod(inner)) if side == -1 else side for side in inner)

    def pieces() -> Iterator[np.ndarray]:
        for some in values():
            data = arrays.binary_parts(some)[0] if dtype == "bytes" else arrays.number_parts(some)
            yield data.view(stored)

    return _Array("", stored.str, (*outer, *inner), pieces) if math.prod(inner) == count else None


def _text_width(pieces: Iterable[pa.Array]) -> int | None:
    """None where NumPy's bytes type would not do: it drops the NULs at the end of a value."""
    width = 1
    for values in pieces:
        data, offsets = arrays.binary_parts(values)
        lengths = np.diff(offsets)
        width = max(width, int(lengths.max(initial=0)))
        if width > _WIDEST_TEXT or not data[offsets[1:][lengths > 0] - 1].all():
            return None
    return width


def _running(lengths: Iterable[np.ndarray]) -> Iterator[np.ndarray]:
    total = 0
    yield np.zeros(1, np.int64)
    for some in lengths:
        yield np.cumsum(some) + total
        total += int(some.sum())


def _member(name: str) -> str:
    """A name that stays inside the folder that the archive is unpacked into."""
    odd = r"[\0-\x1f\x7f\\%]|^/|(?:^|(?<=/))\.(?=\.(?:/|$))"
    return re.sub(odd, lambda match: f"%{ord(match[0]):02X}", name)


def _store(archive: zipfile.ZipFile, name: str, array: _Array) -> None:
    if f"{name}.npy" in archive.NameToInfo:
        raise DataError(f"Two arrays would be named '{name}'. Leave one key out with --keys.")
    header = {"descr": array.dtype, "fortran_order": False, "shape": array.shape}
    # ZipInfo has a fixed date, so equal records give equal bytes.
    with archive.open(zipfile.ZipInfo(f"{name}.npy"), "w", force_zip64=True) as member:
        np.lib.format.write_array_header_1_0(member, header)
        for piece in array.pieces():
            member.write(np.asarray(piece, array.dtype).tobytes())

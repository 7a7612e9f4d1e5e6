"""64-bit fingerprints of values and records. The order of keys in the encoding plays no part."""

import zlib
from functools import lru_cache
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from tfrbrowse.codec import arrays
from tfrbrowse.codec.batch import Column
from tfrbrowse.pipeline.chance import GOLDEN_GAMMA, mixed
from tfrbrowse.records.record import Dtype, FeatureKey
from tfrbrowse.storage.tfrecord.framing import crc32c

#: So many values stay in the processor's cache from one operation to the next.
_BLOCK = 1 << 15
#: Shorter values often repeat, so each is hashed only once. Finding repeats of longer ones costs
#: more than it saves.
_LONG_BYTES = 1024


class TypedCells(NamedTuple):
    """The values of one dtype in a column."""

    #: Numbers as they are; for bytes, their hashes.
    values: np.ndarray
    offsets: np.ndarray
    valid: np.ndarray
    #: For bytes, the values themselves.
    binaries: pa.Array | None
    #: Whether every cell has one value, as in a table. That spares most of the work.
    is_flat: bool


def cells_of(column: Column) -> dict[Dtype, TypedCells]:
    found: dict[Dtype, TypedCells] = {}
    for dtype, lists in column.cells.items():
        values, offsets = arrays.list_parts(lists)
        valid = arrays.is_valid(lists)
        is_flat = len(values) == len(valid) and bool((offsets[1:] > offsets[:-1]).all())
        if dtype == "bytes":
            found[dtype] = TypedCells(_hashes(values), offsets, valid, values, is_flat)
        else:
            found[dtype] = TypedCells(arrays.number_parts(values), offsets, valid, None, is_flat)
    return found


def bits_of(values: np.ndarray) -> np.ndarray:
    return values.view(f"u{values.itemsize}").astype(np.uint64, copy=False)


def key_hashes(key: FeatureKey, column: Column, cells: dict[Dtype, TypedCells]) -> np.ndarray:
    """One for each record. A record's fingerprint is the sum of those of its keys, mixed."""
    hashes = np.zeros(column.cell_count, np.uint64)
    for dtype, typed in cells.items():
        if typed.is_flat:
            hashes = bits_of(typed.values) + _salt(dtype)
        else:
            hashes += (_in_order(typed.values, typed.offsets) + _salt(dtype)) * typed.valid
    if column.steps is not None:
        hashes = _in_order(hashes, column.steps)
    return mixed(hashes, _salt(f"{key.section} {key.name}"))


def _in_order(values: np.ndarray, offsets: np.ndarray) -> np.ndarray:
    """One hash for each run of values, which depends on their order. A lone value is its own."""
    # The sum of the mixed values up to each offset. They are mixed a block at a time, so that a
    # huge list is not held several times over.
    totals, carried = np.zeros(len(offsets), np.uint64), np.zeros(1, np.uint64)
    for start in range(0, offsets[-1], _BLOCK):
        stop = min(start + _BLOCK, offsets[-1])
        first, after = offsets.searchsorted([start, stop], "right")
        run_starts = offsets[first - 1 : after]
        lengths = np.diff(np.append(run_starts, stop).clip(start, stop))
        places = np.arange(start, stop) - np.repeat(run_starts, lengths)
        running = mixed(
            bits_of(values[start:stop]) + places.view(np.uint64) * GOLDEN_GAMMA
        ).cumsum()
        totals[first:after] = running[offsets[first:after] - start - 1] + carried
        carried += running[-1:]
    hashes, is_lone = np.diff(totals) + GOLDEN_GAMMA, np.diff(offsets) == 1
    hashes[is_lone] = bits_of(values[offsets[:-1][is_lone]])
    return hashes


def _hashes(binaries: pa.Array) -> np.ndarray:
    if binaries.nbytes > _LONG_BYTES * len(binaries):
        return np.fromiter((hash_of(value.as_py()) for value in binaries), np.uint64)
    encoded = binaries.dictionary_encode()
    distinct = np.fromiter(map(hash_of, encoded.dictionary.to_pylist()), np.uint64)
    return distinct[arrays.number_parts(encoded.indices)]


def hash_of(data: bytes) -> int:
    # Two CRCs with different polynomials make one of 64 bits, at the speed of memory.
    return crc32c(data) << 32 | zlib.crc32(data)


@lru_cache(maxsize=1 << 12)
def _salt(text: str) -> np.uint64:
    return np.uint64(hash_of(text.encode()))

"""Protobuf varints, a whole array at a time."""

import numpy as np
import pyarrow as pa

from tfrbrowse.codec import arrays

MAX_BYTES = 10
_GROUP_MASKS = np.array([0, 0x7F, 0x7F7F, 0x7F7F7F, 0x7F7F7F7F], np.uint32)


def decode(data: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The values packed in `data`, and the offsets between them."""
    lasts = np.flatnonzero(data < 0x80)
    offsets = np.concatenate([[0], lasts + 1])
    if len(lasts) == len(data):
        return data.astype(np.int64), offsets
    widths = np.diff(offsets)
    padded = np.concatenate([data, np.zeros(3, np.uint8)])
    words = np.ndarray((len(data),), "<u4", padded.data, 0, (1,))
    values = _four_bytes(words.take(offsets[:-1]), widths)
    longer = np.flatnonzero(widths > 4)
    for done in (4, 8):
        rest = _four_bytes(words.take(offsets[longer] + done), widths[longer] - done)
        values[longer] |= rest << 7 * done
        longer = longer[widths[longer] > done + 4]
    return values, offsets


def lone(data: np.ndarray, starts: np.ndarray, ends: np.ndarray) -> np.ndarray | None:
    """Where each span of `data` is exactly one varint, their values, read in place."""
    widths = ends - starts
    if not len(widths) or widths.min() < 1 or widths.max() > MAX_BYTES:
        return None
    values = np.zeros(len(widths), np.int64)
    for place in range(widths.max()):
        byte = data[place:].take(starts)
        inside = widths > place
        if not np.array_equal((byte > 0x7F) & inside, widths > place + 1):
            return None
        values |= ((byte & 0x7F) * inside).astype(np.int64) << 7 * place
    return values


def _four_bytes(words: np.ndarray, widths: np.ndarray) -> np.ndarray:
    """The seven-bit groups in the first `widths` bytes of each word, closed up."""
    words &= _GROUP_MASKS.take(widths, mode="clip")
    words -= (words & 0x7F007F00) >> 1
    words -= 3 * ((words & 0x3FFF0000) >> 2)
    return words.astype(np.int64)


def encode(values: np.ndarray, prefix: int | None = None) -> pa.Array:
    """Each value as a binary, after the byte `prefix` if there is one."""
    rest = values.astype(np.int64, copy=False).view(np.uint64)
    lead = int(prefix is not None)
    most = max(1, -(-int(rest.max(initial=0)).bit_length() // 7))
    if most <= 4:
        rest = rest.astype(np.uint32)
    grid = np.empty((len(rest), lead + most), np.uint8)
    used = np.ones(grid.shape, bool)
    widths = np.full(len(rest), lead + 1, np.int64)
    grid[:, :lead] = prefix or 0
    for place in range(lead, lead + most - 1):
        more = rest > 0x7F
        grid[:, place] = rest.astype(np.uint8) & 0x7F | more.view(np.uint8) << 7
        used[:, place + 1] = more
        widths += more
        rest = rest >> rest.dtype.type(7)
    grid[:, -1] = rest
    data = grid.ravel().compress(used.ravel()) if most > 1 else grid.ravel()
    return arrays.binaries(data, arrays.offsets_of(widths))

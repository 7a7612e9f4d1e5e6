"""Has the kernel copy the features of a survey into NumPy arrays.

The kernel fills a few long arrays, key after key, and each key gets its slices of them.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from tfrbrowse.codec.survey import KeyTally, Survey, Wanted
from tfrbrowse.kernel.library import call, struct
from tfrbrowse.records.record import FeatureKey

#: What is wanted of a key, as flags for the kernel.
_VALUES, _SHAPE = 1, 2


class KeyShape(NamedTuple):
    """Where the features of one key are, and how long."""

    #: For each record that has the key: its row, and in a feature list its number of steps.
    rows: np.ndarray
    steps: np.ndarray
    #: For each feature or step: its place in DTYPES, and its number of values.
    kinds: np.ndarray
    lengths: np.ndarray
    #: Where each of those starts and ends on the wire. It is empty if the values were copied.
    bodies: np.ndarray


class KeyValues(NamedTuple):
    integers: np.ndarray
    floats: np.ndarray
    #: Byte string i is text[text_bounds[i]:text_bounds[i + 1]].
    text: np.ndarray
    text_bounds: np.ndarray


class Copied(NamedTuple):
    key: FeatureKey
    tally: KeyTally
    #: With `values`, None for a key that every record has, always with one dtype and length.
    shape: KeyShape | None
    values: KeyValues


def encoded_sizes(survey: Survey) -> dict[FeatureKey, int]:
    """The bytes that each key takes in the records, as protobuf writes them."""
    call("sizes", survey.handle, sizes := np.zeros(len(survey.keys), np.int64))
    return dict(zip(survey.keys, sizes.tolist(), strict=True))


def copied(survey: Survey, wanted: Wanted, *, values: bool) -> Iterator[Copied]:
    """The wanted keys in sorted order, with their values or with where those lie."""
    flags = bytearray(survey.mask(wanted))
    table = survey.tally_table(flags)
    tallies = {number: KeyTally.of(row) for number, row in survey.rows_of(table, flags)}
    for number, tally in tallies.items():
        is_regular = (
            survey.keys[number].section == "context"
            and max(tally.cells[1:]) == survey.size
            and tally.lengths.low == tally.lengths.high
        )
        if not values:
            flags[number] = _SHAPE
        else:
            flags[number] = _VALUES if is_regular else _VALUES | _SHAPE

    # A row for each key says where its share of each array starts. A last row has their lengths.
    cursors = np.empty((len(flags) + 1, 6), np.int64)
    call("lay_out", survey.handle, flags, table, cursors)
    starts = cursors.tolist()
    record_count, cell_count, integer_count, float_count, text_count, text_bytes = starts[-1]
    rows, steps = np.empty((2, record_count), np.int64)
    kinds, lengths = np.empty(cell_count, np.uint8), np.empty(cell_count, np.int64)
    bodies = np.empty((0 if values else cell_count, 2), np.int64)
    integers, floats = np.empty(integer_count, np.int64), np.empty(float_count, np.float32)
    text, text_bounds = np.empty(text_bytes, np.uint8), np.empty(text_count + 1, np.int64)
    shapes = rows, steps, kinds, lengths, None if values else bodies
    columns = struct(*shapes, integers, floats, text_bounds, text)
    call("fill", survey.handle, flags, cursors, columns)

    for number, tally in tallies.items():
        records, cells, own_integers, own_floats, own_texts, own_bytes = map(
            slice, starts[number], starts[number + 1]
        )
        shape = None
        if flags[number] & _SHAPE:
            shape = KeyShape(
                rows[records], steps[records], kinds[cells], lengths[cells], bodies[cells]
            )
        bounds = text_bounds[own_texts.start : own_texts.stop + 1] - own_bytes.start
        own = KeyValues(integers[own_integers], floats[own_floats], text[own_bytes], bounds)
        yield Copied(survey.keys[number], tally, shape, own)

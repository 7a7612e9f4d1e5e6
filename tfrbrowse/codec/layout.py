"""Which keys each record of a batch has, with which dtype, and where their values lie."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from tfrbrowse.codec import arrays
from tfrbrowse.codec.spans import FIELD_1, FIELD_2, FIELD_3, Spans, Wire
from tfrbrowse.records.record import Dtype

DTYPE_TAGS: dict[Dtype, int] = {"bytes": FIELD_1, "float": FIELD_2, "int64": FIELD_3}
_IS_KIND = np.isin(np.arange(256), [0, *DTYPE_TAGS.values()])


@dataclass
class KeyLayout:
    name: str
    present: np.ndarray
    steps: np.ndarray | None
    #: Its Feature messages, as positions in the section's `tags` and `lists`.
    features: np.ndarray
    #: The cell of the column that each of those fills.
    cells: np.ndarray


@dataclass
class SectionLayout:
    keys: list[KeyLayout]
    #: For every Feature message, in wire order: the tag of its kind, and the list inside it.
    tags: np.ndarray
    lists: Spans


@dataclass
class Layout:
    is_sequence: np.ndarray
    context: SectionLayout
    sequence: SectionLayout


def survey(wire: Wire, wanted: Callable[[str], bool] | None) -> Layout:
    """Raises Unusual for the rows that it cannot vouch for."""
    _, context = wire.optional(wire.records, FIELD_1)
    is_sequence, sequence = wire.optional(Spans(context.ends, wire.records.ends), FIELD_2)
    wire.refuse(sequence.ends != wire.records.ends, wire.records.starts)
    return Layout(
        is_sequence,
        _section(wire, context, wanted, has_steps=False),
        _section(wire, sequence, wanted, has_steps=True),
    )


def _section(
    wire: Wire, maps: Spans, wanted: Callable[[str], bool] | None, has_steps: bool
) -> SectionLayout:
    size = len(maps.starts)
    counts, entries = wire.repeated(maps)
    rows = np.repeat(np.arange(size), counts)
    has_key, keys = wire.optional(entries, FIELD_1)
    tags, values = wire.only(Spans(keys.ends, entries.ends))
    wire.refuse(~has_key | (tags != FIELD_2), entries.starts - 1)

    names, codes = _names(wire, keys)
    if wanted:
        kept = np.flatnonzero(np.array([wanted(name) for name in names], bool)[codes])
        codes, rows, values = codes[kept], rows[kept], values.pick(kept)
    # NumPy sorts integers of up to 16 bits by radix, in linear time.
    order = np.argsort(codes.astype(np.min_scalar_type(len(names))), kind="stable")
    groups = arrays.offsets_of(np.bincount(codes, minlength=len(names))).tolist()
    rows = rows.take(order)

    step_counts, features = wire.repeated(values) if has_steps else (None, values)
    first_steps = None if step_counts is None else arrays.offsets_of(step_counts)
    tags, lists = wire.only(features)
    wire.refuse(~_IS_KIND.take(tags), features.starts)

    layouts = []
    for code in sorted(range(len(names)), key=names.__getitem__):
        members = order[groups[code] : groups[code + 1]]
        if not len(members):
            continue
        cells = rows[groups[code] : groups[code + 1]]
        if np.count_nonzero(twice := cells[1:] == cells[:-1]):
            wire.refuse(twice, maps.starts[cells[1:]])
        present = np.full(size, len(cells) == size)
        if len(cells) < size:
            present[cells] = True
        steps = None
        if step_counts is not None and first_steps is not None:
            per_row = np.zeros(size, np.int64)
            per_row[cells] = step_counts[members]
            steps = arrays.offsets_of(per_row)
            members = runs(first_steps[members], step_counts[members])
            cells = np.arange(len(members))
        layouts.append(KeyLayout(names[code], present, steps, members, cells))
    return SectionLayout(layouts, tags, lists)


def runs(firsts: np.ndarray, counts: np.ndarray) -> np.ndarray:
    """The ranges firsts[i]:firsts[i] + counts[i], one after another."""
    offsets = arrays.offsets_of(counts)
    return np.arange(offsets[-1]) + np.repeat(firsts - offsets[:-1], counts)


def _names(wire: Wire, keys: Spans) -> tuple[list[str], np.ndarray]:
    encoded = wire.copy(keys).dictionary_encode()
    codes = encoded.indices.to_numpy()
    raw = encoded.dictionary.to_pylist()
    names = [name.decode(errors="replace") for name in raw]
    garbled = np.array([a.encode() != b for a, b in zip(names, raw, strict=True)], bool)
    if garbled.any():
        wire.refuse(garbled[codes], keys.starts)
    return names, codes

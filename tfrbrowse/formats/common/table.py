"""Records as the rows of a table, whose columns depend on every record."""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, closing
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import islice
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from tfrbrowse.codec import arrays
from tfrbrowse.codec.batch import Batch, Column
from tfrbrowse.codec.chunk import Chunk
from tfrbrowse.errors import DataError
from tfrbrowse.formats.contract import Records
from tfrbrowse.records.record import Dtype, FeatureKey
from tfrbrowse.storage.locations.paths import natural_key

#: The column for the records that are neither Example nor SequenceExample.
PAYLOAD = "payload"
#: A table of more cells than this is refused if fewer than one in a thousand of them is filled.
MOST_SPARSE_CELLS = 200_000_000
_MOST_KEYS_IN_THREADS = 200
#: Placing one cell costs about as much as giving a null to this many rows.
_RARE_ROWS = 32
#: A cell of this size fills a row group of Parquet alone.
_HUGE_BYTES = 32 << 20


class ColumnType(NamedTuple):
    dtypes: frozenset[Dtype] = frozenset()
    #: Whether some feature with a kind has no value, or several.
    is_list: bool = False
    #: Whether some value is not UTF-8.
    is_binary: bool = False
    #: Whether some records hold tens of megabytes of it each.
    is_huge: bool = False

    def merged(self, other: "ColumnType") -> "ColumnType":
        if self == other:
            return self
        return ColumnType(
            self.dtypes | other.dtypes,
            self.is_list or other.is_list,
            self.is_binary or other.is_binary,
            self.is_huge or other.is_huge,
        )


@dataclass(frozen=True)
class Heading:
    """The columns that some records need, and the type of each."""

    keys: dict[FeatureKey, ColumnType] = field(default_factory=dict)
    has_sequences: bool = False
    has_payloads: bool = False
    #: The context keys that are somewhere present with no kind, which a table shows as absent.
    kindless: frozenset[str] = field(default=frozenset(), compare=False)
    rows: int = field(default=0, compare=False)
    filled_cells: int = field(default=0, compare=False)

    @classmethod
    def of(cls, batch: Batch) -> "Heading":
        keys, kindless, filled = {}, [], 0
        for key, column in batch.columns():
            held = column.held
            keys[key] = _column_type(held)
            filled += len(held.present)
            with_kind = sum(len(cells) - cells.null_count for cells in held.cells.values())
            if key.section == "context" and with_kind < len(held.present):
                kindless.append(key.name)
        kinds = bool(batch.is_sequence.any()), bool(batch.other)
        return cls(keys, *kinds, frozenset(kindless), batch.size, filled)

    def merged(self, other: "Heading") -> "Heading":
        more = {
            key: column_type.merged(self.keys.get(key, column_type))
            for key, column_type in other.keys.items()
        }
        return Heading(
            self.keys | more,
            self.has_sequences or other.has_sequences,
            self.has_payloads or other.has_payloads,
            self.kindless | other.kindless,
            self.rows + other.rows,
            self.filled_cells + other.filled_cells,
        )

    def holds(self, other: "Heading") -> bool:
        """Whether merging the other would change no column."""
        return (
            other.has_sequences <= self.has_sequences
            and other.has_payloads <= self.has_payloads
            and all(
                key in self.keys and column_type.merged(self.keys[key]) == self.keys[key]
                for key, column_type in other.keys.items()
            )
        )

    def check_size(self, most_cells: int = MOST_SPARSE_CELLS) -> None:
        cells = self.rows * len(self.keys)
        if cells > max(most_cells, 1000 * self.filled_cells):
            raise DataError(
                f"{self.rows:,} records have {len(self.keys):,} different keys, so their table "
                f"would have {cells:,} cells, nearly all empty. "
                "Pick some keys with --keys, or write JSON Lines."
            )

    def columns(self) -> dict[str, FeatureKey | None]:
        """By name, the context first, in natural order. None stands for the payloads."""
        return {name: key for key, (_, name) in self._places.items()}

    def columns_in(self, batch: Batch) -> list[tuple[int, str, FeatureKey | None]]:
        """The position, name and key of the columns that the batch has, in order."""
        keys: list[FeatureKey | None] = [key for key, _ in batch.columns()]
        if batch.other:
            keys.append(None)
        return sorted((*self._places[key], key) for key in keys)

    @cached_property
    def _places(self) -> dict[FeatureKey | None, tuple[int, str]]:
        names: dict[str, FeatureKey | None] = {}
        ordered = sorted(self.keys, key=lambda key: (key.section, natural_key(key.name), key.name))
        for key in [*ordered, None] if self.has_payloads else ordered:
            name = PAYLOAD if key is None else key.name
            while name in names:
                name = f"{'record' if key is None else key.section}/{name}"
            names[name] = key
        return {key: (place, name) for place, (name, key) in enumerate(names.items())}

    @property
    def width(self) -> int:
        return len(self._places)

    def dtype(self, key: FeatureKey, format: str) -> Dtype | None:
        """For a format whose columns have one type each."""
        dtypes = sorted(self.keys[key].dtypes)
        if len(dtypes) > 1:
            raise DataError(
                f"'{key.name}' is {' in some records and '.join(dtypes)} in others, which {format} "
                "cannot hold. Pick other keys with --keys, or write JSON Lines."
            )
        return next(iter(dtypes), None)


Render = Callable[[Heading, Batch], Any]
Sink = Callable[[Heading], AbstractContextManager[Callable[[Any], object]]]


class Misfit(DataError):
    """The records need these columns, and not those that were begun."""

    def __init__(self, heading: Heading) -> None:
        super().__init__("The input changed while it was being read. Try again.")
        self.heading = heading


@dataclass(frozen=True)
class _Rendering:
    """Gives a chunk's own heading, and if that fits, the chunk as rendered."""

    heading: Heading = Heading()
    render: Render | None = None

    @property
    def releases_gil(self) -> bool:
        """Python's share of the work grows with the number of keys."""
        return len(self.heading.keys) <= _MOST_KEYS_IN_THREADS

    def __call__(self, chunk: Chunk) -> tuple[Heading, Any]:
        own, heading = Heading.of(chunk.batch), self.heading
        replace(own, keys=heading.keys).check_size()
        if self.render and heading.holds(own):
            return own, self.render(heading, chunk.batch)
        return own, None


def write_table(records: Records, render: Render, sink: Sink, *, is_stream: bool) -> int:
    """`render` runs in the workers. `sink` opens the output, and takes what was rendered.

    The first records nearly always show the heading of all, so a file is written on that guess,
    and again if it was wrong. A stream cannot be taken back, so it waits for the whole heading.
    """
    heading = heading_of(records, first_only=not is_stream)
    for _ in range(1 if is_stream else 2):
        try:
            with sink(heading) as put:
                count = 0
                for rows, rendered in rendered_as(heading, records, render):
                    put(rendered)
                    count += rows
            return count
        except Misfit as misfit:
            heading = misfit.heading
    raise Misfit(heading)


def heading_of(records: Records, *, first_only: bool = False) -> Heading:
    heading = Heading()
    with closing(records.map(_Rendering(), peek=first_only)) as parts:  # type: ignore[type-var]
        for _, (part, _) in islice(parts, 1 if first_only else None):
            heading = heading.merged(part)
            heading.check_size()
    return heading


def rendered_as(heading: Heading, records: Records, render: Render) -> Iterator[tuple[int, Any]]:
    """Each chunk after its number of rows, up to the first that needs other columns."""
    # Its rows were counted on an earlier pass.
    found = replace(heading, rows=0, filled_cells=0)
    fits = True
    for _, (part, rendered) in records.map(_Rendering(heading, render), bulky=True):
        found = found.merged(part)
        found.check_size()
        fits = fits and rendered is not None
        if fits:
            yield part.rows, rendered
    if not fits:
        raise Misfit(found)
    for name in sorted(found.kindless):
        records.notify(f"'{name}' has no kind in some records, which a table shows as absent.")


def column_in(batch: Batch, key: FeatureKey) -> Column:
    """Even where no record of the batch has the key."""
    steps = np.zeros(batch.size + 1, np.int64) if key.section == "sequence" else None
    return getattr(batch, key.section).get(key.name) or Column(
        np.zeros(batch.size, bool), {}, steps
    )


def is_rare(column: Column, size: int) -> bool:
    """Whether it is cheaper to place each of its cells than to give it one in every row."""
    cells = len(column.rows) if column.is_sparse else int(np.count_nonzero(column.present))
    return _RARE_ROWS * cells < size


def _column_type(column: Column) -> ColumnType:
    is_list = any(
        np.count_nonzero(arrays.lengths(cells) == 1) < len(cells) - cells.null_count
        for cells in column.cells.values()
    )
    values = column.cells.get("bytes")
    is_binary = values is not None and not is_text(arrays.list_parts(values)[0])
    # The size of the buffers is quicker to tell than the part of them that the cells cover.
    is_huge = any(
        cells.get_total_buffer_size() > _HUGE_BYTES and cells.nbytes > _HUGE_BYTES * len(cells)
        for cells in column.cells.values()
    )
    return ColumnType(frozenset(column.cells), is_list, is_binary, is_huge)


def is_text(values: pa.Array) -> bool:
    try:
        values.view(pa.large_string()).validate(full=True)
    except pa.ArrowInvalid:
        return False
    return True


def scalars_of(cells: pa.Array) -> pa.Array:
    """The one value of each cell; null where the cell is null."""
    values, offsets = arrays.list_parts(cells)
    if not cells.null_count:
        return values
    starts = offsets.astype(np.int64)
    validity = pa.py_buffer(np.packbits(arrays.is_valid(cells), bitorder="little"))
    places = pa.Array.from_buffers(pa.int64(), len(cells), [validity, pa.py_buffer(starts)])
    return values.take(places)

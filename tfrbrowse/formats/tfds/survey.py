"""Measures every record, so that features.json states what is so, and not what a sample showed."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from tfrbrowse.codec import arrays
from tfrbrowse.codec.batch import Batch, Column
from tfrbrowse.codec.chunk import Chunk
from tfrbrowse.content.kinds.images import image_meaning
from tfrbrowse.errors import RowError
from tfrbrowse.records.record import Dtype


@dataclass
class Sizes:
    """A summary of some whole numbers, such as a key's length in each record."""

    count: int = 0
    total: int = 0
    least: int = 0
    most: int = 0
    #: The greatest number that divides them all.
    divisor: int = 0

    @classmethod
    def of(cls, sizes: np.ndarray) -> "Sizes":
        if not len(sizes):
            return cls()
        summary = sizes.sum(), sizes.min(), sizes.max(), np.gcd.reduce(sizes)
        return cls(len(sizes), *map(int, summary))

    def add(self, other: "Sizes") -> None:
        if not other.count:
            return
        self.least = min(self.least, other.least) if self.count else other.least
        self.most = max(self.most, other.most) if self.count else other.most
        self.divisor = math.gcd(self.divisor, other.divisor)
        self.count += other.count
        self.total += other.total

    @property
    def constant(self) -> int | None:
        """Their value, if they are all equal."""
        return self.least if self.count and self.least == self.most else None

    def are_multiples_of(self, size: int) -> bool:
        return size > 0 and self.divisor % size == 0


class PictureForm(NamedTuple):
    """What the header of a picture says, but for its height and width."""

    format: str
    dtype: str
    mode: str
    channels: int


@dataclass
class KeyFacts:
    dtypes: set[Dtype] = field(default_factory=set)
    #: The number of values in each record that has any.
    lengths: Sizes = field(default_factory=Sizes)
    #: The values of an int64 key, or the size of each value of a bytes key.
    values: Sizes = field(default_factory=Sizes)
    #: None stands for a value that TensorFlow does not decode to height, width and channels.
    picture_forms: set[PictureForm | None] = field(default_factory=set)
    heights: set[int] = field(default_factory=set)
    widths: set[int] = field(default_factory=set)

    def add(self, other: "KeyFacts") -> None:
        self.dtypes |= other.dtypes
        self.lengths.add(other.lengths)
        self.values.add(other.values)
        self.picture_forms |= other.picture_forms
        self.heights |= other.heights
        self.widths |= other.widths


@dataclass
class RecordFacts:
    records: int = 0
    payload_bytes: int = 0
    keys: dict[str, KeyFacts] = field(default_factory=dict)

    def add(self, other: "RecordFacts") -> None:
        self.records += other.records
        self.payload_bytes += other.payload_bytes
        for name, facts in other.keys.items():
            self.keys.setdefault(name, KeyFacts()).add(facts)

    def length_of(self, name: str) -> int | None:
        """The key's number of values, if every record has that many."""
        lengths = self.keys[name].lengths
        return lengths.constant if lengths.count == self.records else None


class StepKeys(NamedTuple):
    """The keys of one Sequence or Dataset, which needs as many items in each of them."""

    name: str
    values_per_item: Mapping[str, int]
    #: TFDS cannot load an uneven Dataset. It loads an uneven Sequence, whose items no longer pair.
    is_dataset: bool


@dataclass(frozen=True)
class Surveyor:
    """The work for each chunk. It refuses the records that TFDS could not load."""

    pictures: frozenset[str]
    #: Those of the pictures that must be such, because a declaration says so.
    declared_pictures: frozenset[str]
    steps: tuple[StepKeys, ...]

    def __call__(self, chunk: Chunk) -> RecordFacts:
        chunk = chunk.as_examples()
        batch = chunk.batch
        _refuse_other_kinds(batch)
        for steps in self.steps:
            _refuse_uneven(steps, batch)
        keys = {name: self._facts(name, column) for name, column in batch.context.items()}
        return RecordFacts(batch.size, sum(map(len, chunk.chosen)), keys)

    def _facts(self, name: str, column: Column) -> KeyFacts:
        held = column.held
        lengths = held.lengths()
        facts = KeyFacts(set(held.cells), Sizes.of(lengths[lengths > 0]))
        if "int64" in held.cells:
            facts.values = Sizes.of(arrays.number_parts(arrays.list_parts(held.cells["int64"])[0]))
        if "bytes" in held.cells:
            values = arrays.list_parts(held.cells["bytes"])[0]
            facts.values = Sizes.of(arrays.lengths(values))
            if name in self.pictures:
                rows = np.repeat(column.rows, arrays.lengths(held.cells["bytes"]))
                self._add_pictures(facts, name, values, rows.tolist())
        return facts

    def _add_pictures(self, facts: KeyFacts, name: str, values: pa.Array, rows: list[int]) -> None:
        for row, value in zip(rows, values.to_pylist(), strict=True):
            header = image_meaning(value)
            # TensorFlow decodes a GIF to frames, which is one dimension too many.
            if header and header.shape and header.format != "GIF" and not header.base64:
                height, width, channels = header.shape
                form = PictureForm(header.format, header.dtype or "uint8", header.detail, channels)
                facts.picture_forms.add(form)
                facts.heights.add(height)
                facts.widths.add(width)
            elif name in self.declared_pictures:
                cause = (header and header.problem) or "it is no JPEG or PNG"
                raise RowError(
                    row,
                    f"TFDS could not decode a picture of '{name}': {cause}. "
                    "`tfrbrowse audit --fix` leaves out such records.",
                )
            else:
                facts.picture_forms.add(None)


def _refuse_other_kinds(batch: Batch) -> None:
    if batch.other:
        raise RowError(min(batch.other), "it is no Example, and TFDS reads nothing else.")
    if batch.sequence:
        row = int(np.flatnonzero(batch.is_sequence)[0])
        raise RowError(
            row,
            "it has feature lists, and TFDS reads only Examples. Give --each GROUP for an "
            "Example of each item, or leave the lists out with --drop.",
        )


def _refuse_uneven(steps: StepKeys, batch: Batch) -> None:
    counts = {
        name: batch.context[name].lengths() / width
        if name in batch.context
        else np.zeros(batch.size)
        for name, width in steps.values_per_item.items()
    }
    names, table = list(counts), np.array(list(counts.values()))
    is_held = np.ones(table.shape, bool)
    if not steps.is_dataset:
        # A record may lack a key of a Sequence, as a test set lacks its labels.
        for held, name in zip(is_held, names, strict=True):
            held[:] = name in batch.context and batch.context[name].present
    firsts = is_held.argmax(axis=0)
    is_wrong = is_held & (table != table[firsts, np.arange(batch.size)])
    if steps.is_dataset:
        is_wrong |= table % 1 != 0
    if not is_wrong.any():
        return
    row, key = np.argwhere(is_wrong.T)[0].tolist()
    first = firsts[row]
    beside = "" if key == first else f" and '{names[first]}' has {table[first, row]:g}"
    noun, harm = (steps.name, "load") if steps.is_dataset else ("items", "pair up")
    raise RowError(
        row,
        f"'{names[key]}' has {table[key, row]:g} {noun}{beside}, which TFDS could not {harm}. "
        f"Choose items with --keep '{steps.name}: ...', or leave out the record with -w or "
        "--exclude, or the key with --drop.",
    )

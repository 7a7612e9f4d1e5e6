"""One pass over sampled records, which keeps the little of each key that inference needs."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from operator import lt, ne
from statistics import median_low
from typing import Any

from tfrbrowse.content import detection
from tfrbrowse.content.kinds.raw import SHORTEST_ARRAY
from tfrbrowse.content.meaning import Meaning
from tfrbrowse.description import values
from tfrbrowse.description.key import Observed
from tfrbrowse.records.record import Dtype, Feature, FeatureKey, Record
from tfrbrowse.records.schema import Extent

#: Lists are kept from the first records, and from every so-manyth after them, up to a length.
_FIRST_LISTS, _LIST_STRIDE, _LONGEST_LIST = 32, 24, 4096
#: Two lists that agree in their length and in this many values are taken to be equal.
_COMPARED_VALUES = 64
#: A key that looks like nothing special in this many values is not examined again.
_PATIENCE = 40
_KEPT_BYTES = 200
_WHOLE_VALUES, _LARGEST_WHOLE_VALUE = 3, 8 << 20
#: How many steps of a feature list are looked at.
_STEPS = 32


class KeySample:
    """Each dict is by the record's place in the sample, so that keys can be compared."""

    def __init__(self, key: FeatureKey) -> None:
        self.key = key
        #: The number of values, or of steps in a feature list.
        self.counts: dict[int, int] = {}
        #: The first value; of bytes, only their start.
        self.firsts: dict[int, Any] = {}
        #: The size of the first bytes value.
        self.byte_sizes: dict[int, int] = {}
        #: A few bytes values in full.
        self.whole_values: dict[int, bytes] = {}
        #: What the first value looks like.
        self.meanings: dict[int, Meaning | None] = {}
        self._dtypes: list[Dtype] = []
        self._step_lengths: list[int] = []
        self._lists: dict[int, Sequence[Any]] = {}
        #: Of anything but one number, which is its own fingerprint.
        self._fingerprints: dict[int, int] = {}
        #: How many records start with one short bytes value three times over.
        self._repeats = 0
        self._is_dull = False

    def add_feature(self, place: int, record: Record, feature: Feature) -> None:
        dtype, stored = feature
        self.counts[place] = count = len(stored)
        if count == 1 and dtype in ("int64", "float"):
            # This is all the work that a column of a table takes.
            self._dtypes.append(dtype)
            self.firsts[place] = stored[0]
        else:
            self._add(place, record, [feature])

    def add_steps(self, place: int, record: Record, steps: Sequence[Feature]) -> None:
        self.counts[place] = len(steps)
        looked_at = steps[:_STEPS]
        self._step_lengths += [len(step.values) for step in looked_at]
        self._add(place, record, looked_at)

    def _add(self, place: int, record: Record, steps: Sequence[Feature]) -> None:
        filled = [step for step in steps if step.values]
        # An empty list also tells the dtype.
        self._dtypes += [step.dtype for step in (filled or steps)[:1] if step.dtype]
        if filled and filled[0].dtype == "bytes":
            self._add_bytes(place, record, filled)
        elif filled:
            self._add_numbers(place, record, filled)

    def _add_numbers(self, place: int, record: Record, steps: list[Feature]) -> None:
        start = steps[0].values[:_COMPARED_VALUES]
        self.firsts[place] = start[0]
        self._fingerprints[place] = hash((self.counts[place], *start))
        if _keeps_list(place, len(self._lists)):
            self._lists[place] = numbers = list[Any]()
            for step in steps:
                if step.dtype == steps[0].dtype:
                    numbers += step.values[: _LONGEST_LIST - len(numbers)]
        if len(start) >= SHORTEST_ARRAY and not self._is_dull:
            self._vote(place, values.detect_numbers(record, self.key.name, steps[0]))

    def _add_bytes(self, place: int, record: Record, steps: list[Feature]) -> None:
        value = steps[0].values[0]
        self.firsts[place] = value[:_KEPT_BYTES]
        self.byte_sizes[place] = len(value)
        self._fingerprints[place] = hash(value)
        if self.counts[place] > 2 and len(value) <= _KEPT_BYTES:
            self._repeats += len({value for step in steps[:3] for value in step.values[:3]}) == 1
        if not value or self._is_dull:
            return
        if len(self.whole_values) < _WHOLE_VALUES and len(value) <= _LARGEST_WHOLE_VALUE:
            self.whole_values[place] = value
        meaning = values.detect_bytes(record, self.key.name, value)
        if meaning or value.lstrip(b"\0"):
            # Bytes that are all zero fit every dtype, so they have no vote.
            self._vote(place, meaning)

    def _vote(self, place: int, meaning: Meaning | None) -> None:
        self.meanings[place] = meaning
        if len(self.meanings) == _PATIENCE:
            self._is_dull = set(self.meanings.values()) <= {None, detection.TEXT}

    @property
    def dtype(self) -> Dtype | None:
        """The commonest."""
        return max(dict.fromkeys(self._dtypes), key=self._dtypes.count, default=None)

    @property
    def is_lone_number(self) -> bool:
        """Whether the whole sample has just one number under this key."""
        return len(self.counts) == len(self.firsts) == 1 and not self._fingerprints

    @property
    def lengths(self) -> list[int]:
        """The number of values in each feature, or in each step."""
        return self._step_lengths if self.key.section == "sequence" else [*self.counts.values()]

    @cached_property
    def picture_sizes(self) -> dict[int, tuple[int, ...]]:
        """The height and width of the first value, where that is a picture or an array."""
        shapes = {place: meaning.shape for place, meaning in self.meanings.items() if meaning}
        return {place: shape[:2] for place, shape in shapes.items() if shape and len(shape) > 1}

    @cached_property
    def lists(self) -> dict[int, Sequence[Any]]:
        """The start of some of the lists of numbers."""
        lists: dict[int, Sequence[Any]] = {}
        for place, first in self.firsts.items():
            is_one_number = place not in self._fingerprints
            if place in self._lists or (is_one_number and _keeps_list(place, len(lists))):
                lists[place] = self._lists.get(place, (first,))
        return lists

    @property
    def numbers(self) -> list[Any]:
        """All the values of the kept lists."""
        return [number for numbers in self.lists.values() for number in numbers]

    def observed(self, records: int) -> Observed:
        present, filled = len(self.counts), len(self.firsts)
        counts, lengths = [*self.counts.values()], self.lengths
        several = present - counts.count(0) - counts.count(1)
        distinct = len(set((self.firsts | self._fingerprints).values()))
        has_empty_lists = filled < present
        return Observed(
            presence=present / records,
            lengths=Extent(min(lengths), max(lengths)) if lengths else None,
            is_single=self.key.section == "context" and several <= 0.1 * records,
            is_constant=present == records > 1 and distinct + has_empty_lists <= 1,
            is_rising=self._is_rising(),
            repeats_in_record=self._repeats >= max(1, 0.9 * several),
            distinct_share=distinct / max(1, filled),
            typical_bytes=median_low(self.byte_sizes.values()) if self.byte_sizes else 0,
        )

    def _is_rising(self) -> bool:
        """Whether nearly every change of the first value is a rise."""
        firsts = [*self.firsts.values()]
        if 0 < len(self.byte_sizes) < len(firsts):
            # Bytes and numbers cannot be compared.
            return False
        rises, changes = sum(map(lt, firsts, firsts[1:])), sum(map(ne, firsts, firsts[1:]))
        return rises >= max(1, 0.9 * changes)


def _keeps_list(place: int, kept: int) -> bool:
    return place < _FIRST_LISTS or place % _LIST_STRIDE == 0 or kept < 4


@dataclass
class SampledKeys:
    keys: dict[FeatureKey, KeySample]
    #: How many records were studied.
    size: int
    #: What the payloads that are no Example look like.
    payloads: list[Meaning | None]

    def __getitem__(self, key: FeatureKey) -> KeySample:
        return self.keys.get(key) or KeySample(key)

    @classmethod
    def of(cls, records: Iterable[Record]) -> "SampledKeys":
        context: dict[str, KeySample] = {}
        sequence: dict[str, KeySample] = {}
        payloads = []
        size = 0
        for place, record in enumerate(records):
            size += 1
            if record.kind == "other":
                payloads.append(detection.detect_bytes(record.payload))
            for name, feature in record.context.unsorted():
                if name not in context:
                    context[name] = KeySample(FeatureKey("context", name))
                context[name].add_feature(place, record, feature)
            for name, steps in record.sequence.unsorted():
                if name not in sequence:
                    sequence[name] = KeySample(FeatureKey("sequence", name))
                sequence[name].add_steps(place, record, steps)
        keys = {sample.key: sample for sample in [*context.values(), *sequence.values()]}
        return cls(keys, size, payloads)


def mostly(verdicts: Iterable[object], share: float = 0.9) -> bool:
    """Whether there are verdicts, and that share of them is true. A few records may be faulty."""
    truths = list(map(bool, verdicts))
    return sum(truths) >= max(1, share * len(truths))

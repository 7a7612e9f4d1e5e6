"""One pass over sampled records, which keeps the little of each key that inference needs."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from itertools import pairwise
from statistics import median_low
from typing import Any

from tfrbrowse.content import detection
from tfrbrowse.content.meaning import Meaning
from tfrbrowse.description import values
from tfrbrowse.description.key import Observed
from tfrbrowse.records.record import SECTIONS, Dtype, Feature, FeatureKey, Record
from tfrbrowse.records.schema import Extent
from tfrbrowse.storage.locations.paths import natural_key

#: After each so many features, twice as many records are passed over. Wide records stay cheap.
_FEATURES_AT_EACH_STRIDE = 8_000
#: Lists are kept from the first records, and from every so-manyth after them, up to a length.
_FIRST_LISTS, _LIST_STRIDE, _LONGEST_LIST = 32, 24, 4096
#: A key that looks like nothing special in this many values is not examined again.
_PATIENCE = 40
_KEPT_BYTES = 200
_WHOLE_VALUES, _LARGEST_WHOLE_VALUE = 3, 8 << 20
#: How many steps of a feature list are looked at.
_STEPS = 32
#: Looking at this many steps costs about as much as looking at one more feature.
_STEPS_TO_A_FEATURE = 8


@dataclass
class KeySample:
    """Each dict is by the record's place in the sample, so that keys can be compared."""

    #: The number of values, or of steps in a feature list.
    counts: dict[int, int] = field(default_factory=dict)
    #: The first value; of bytes, only their start.
    firsts: dict[int, Any] = field(default_factory=dict)
    #: The start of some of the lists of numbers.
    lists: dict[int, Sequence[Any]] = field(default_factory=dict)
    #: The height and width of the first value, where that is a picture or an array.
    picture_sizes: dict[int, tuple[int, ...]] = field(default_factory=dict)
    #: The size of the first bytes value.
    byte_sizes: dict[int, int] = field(default_factory=dict)
    #: A few bytes values in full, with the place of their record.
    whole_values: dict[int, bytes] = field(default_factory=dict)
    dtypes: Counter[Dtype] = field(default_factory=Counter)
    #: How many features, or steps, have each number of values.
    lengths: Counter[int] = field(default_factory=Counter)
    #: What the first value of each record looks like.
    meanings: Counter[Meaning | None] = field(default_factory=Counter)
    fingerprints: set[int] = field(default_factory=set)
    #: How many records start with one short bytes value three times over.
    repeats: int = 0
    _is_dull: bool = False

    @property
    def dtype(self) -> Dtype | None:
        return self.dtypes.most_common(1)[0][0] if self.dtypes else None

    @property
    def numbers(self) -> list[Any]:
        """All the values of the kept lists."""
        return [number for numbers in self.lists.values() for number in numbers]

    def add(self, place: int, record: Record, key: FeatureKey, steps: Sequence[Feature]) -> None:
        looked_at, filled = steps[:_STEPS], []
        for step in looked_at:
            length = len(step.values)
            self.lengths[length] += 1
            if length:
                filled.append(step)
        self.counts[place] = len(steps) if key.section == "sequence" else length
        if not filled:
            self.dtypes.update(step.dtype for step in looked_at[:1] if step.dtype)
            return
        first = filled[0]
        assert first.dtype
        self.dtypes[first.dtype] += 1
        if first.dtype == "bytes":
            self._add_bytes(place, record, key, first.values[0])
            if self.counts[place] > 2 and self.byte_sizes[place] <= _KEPT_BYTES:
                starts = [value for step in filled[:3] for value in step.values[:3]]
                self.repeats += len(set(starts)) == 1
            return
        start = first.values[:64]
        self.firsts[place] = start[0]
        self.fingerprints.add(hash((self.counts[place], *start)))
        if place < _FIRST_LISTS or place % _LIST_STRIDE == 0 or len(self.lists) < 4:
            self.lists[place] = _numbers_of(filled)
        if len(start) >= 16 and not self._is_dull:
            self._count(place, values.detect_numbers(record, key.name, first))

    def _add_bytes(self, place: int, record: Record, key: FeatureKey, value: bytes) -> None:
        self.firsts[place] = value[:_KEPT_BYTES]
        self.byte_sizes[place] = len(value)
        self.fingerprints.add(hash(value))
        if not value or self._is_dull:
            return
        if len(self.whole_values) < _WHOLE_VALUES and len(value) <= _LARGEST_WHOLE_VALUE:
            self.whole_values[place] = value
        meaning = values.detect_bytes(record, key.name, value)
        if meaning or value.lstrip(b"\0"):
            # Bytes that are all zero fit every dtype, so they have no vote.
            self._count(place, meaning)

    def _count(self, place: int, meaning: Meaning | None) -> None:
        if meaning and meaning.shape and len(meaning.shape) > 1:
            self.picture_sizes[place] = meaning.shape[:2]
        self.meanings[meaning] += 1
        dull = self.meanings[None] + self.meanings[detection.TEXT]
        self._is_dull = dull == _PATIENCE == self.meanings.total()

    def _is_rising(self) -> bool:
        pairs = pairwise(self.firsts.values())
        return mostly(a < b for a, b in pairs if type(a) is type(b) and a != b)

    def observed(self, key: FeatureKey, records: int) -> Observed:
        several = sum(count > 1 for count in self.counts.values())
        is_everywhere = len(self.counts) == records > 1
        has_empty_lists = len(self.firsts) < len(self.counts)
        distinct = len(self.fingerprints) + has_empty_lists
        return Observed(
            presence=len(self.counts) / records,
            lengths=Extent(min(self.lengths), max(self.lengths)) if self.lengths else None,
            is_single=key.section == "context" and several <= 0.1 * records,
            is_constant=is_everywhere and distinct <= 1,
            is_rising=self._is_rising(),
            repeats_in_record=self.repeats >= max(1, 0.9 * several),
            distinct_share=len(self.fingerprints) / max(1, len(self.firsts)),
            typical_bytes=median_low(self.byte_sizes.values()) if self.byte_sizes else 0,
        )


def _numbers_of(steps: list[Feature]) -> list[Any]:
    numbers: list[Any] = []
    for step in steps:
        if step.dtype == steps[0].dtype and len(numbers) < _LONGEST_LIST:
            numbers += step.values[: _LONGEST_LIST - len(numbers)]
    return numbers


@dataclass
class Sample:
    #: In natural order, the context first.
    keys: dict[FeatureKey, KeySample]
    #: How many records were studied.
    size: int
    #: What the payloads that are no Example look like.
    payloads: Counter[Meaning | None]

    def __getitem__(self, key: FeatureKey) -> KeySample:
        return self.keys.get(key) or KeySample()

    @classmethod
    def of(cls, records: Iterable[Record]) -> "Sample":
        keys: dict[FeatureKey, KeySample] = {}
        payloads: Counter[Meaning | None] = Counter()
        names: set[str] = set()
        size = features = 0
        for number, record in enumerate(records):
            context = record.message.context.feature
            feature_lists = record.message.feature_lists.feature_list
            stride = 2 ** min(features // _FEATURES_AT_EACH_STRIDE, 20)
            if number % stride and names.issuperset(context) and names.issuperset(feature_lists):
                continue
            if record.kind == "other":
                payloads[detection.detect_bytes(record.payload)] += 1
            for key, own_steps in record.all_features():
                if key not in keys:
                    keys[key] = KeySample()
                    names.add(key.name)
                keys[key].add(size, record, key, own_steps)
            steps = sum(min(len(own.feature), _STEPS) for own in feature_lists.values())
            features += len(context) + len(feature_lists) + steps // _STEPS_TO_A_FEATURE
            size += 1
        return cls({key: keys[key] for key in sorted(keys, key=key_order)}, size, payloads)


def key_order(key: FeatureKey) -> tuple[int, object]:
    return SECTIONS.index(key.section), natural_key(key.name)


def mostly(verdicts: Iterable[object], share: float = 0.9) -> bool:
    """Whether there are verdicts, and that share of them is true. A few records may be faulty."""
    truths = list(map(bool, verdicts))
    return sum(truths) >= max(1, share * len(truths))

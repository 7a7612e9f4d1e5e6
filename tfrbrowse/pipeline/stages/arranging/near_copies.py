"""--near: leaves out the records that resemble an earlier one, or one of other data."""

from dataclasses import dataclass

import numpy as np

from tfrbrowse.codec.chunk import Chunk
from tfrbrowse.dataset.dataset import Dataset
from tfrbrowse.description.conventions import is_named
from tfrbrowse.description.key import KeyDescription
from tfrbrowse.description.model import Description
from tfrbrowse.display.values import counted
from tfrbrowse.errors import UsageError
from tfrbrowse.pipeline.runner import Stream
from tfrbrowse.pipeline.similarity import texts
from tfrbrowse.pipeline.similarity.records import Likeness, method_of
from tfrbrowse.pipeline.similarity.search import (
    CopySearch,
    Fingerprints,
    copies_of_kept,
    first_matches,
)
from tfrbrowse.pipeline.spilling.segments import Segment, numbered
from tfrbrowse.pipeline.stages.arranging.repeats import without
from tfrbrowse.pipeline.stages.whole import WholeStage
from tfrbrowse.records.keys import KeyFilter
from tfrbrowse.records.record import FeatureKey

_PAIRS_SHOWN = 3
#: A shorter text is a name or a category, which many different records share.
_LEAST_TEXT_BYTES = 60
#: In fewer records, even the numbers of classes may all be different.
_FEWEST_TO_TELL_MEASURES = 20
_METADATA_NAMES = ("metadata", "id", "time", "calendar", "count", "format")


@dataclass(frozen=True)
class _Fingerprinting:
    likeness: Likeness
    with_passages: bool = False
    releases_gil = True

    def __call__(self, chunk: Chunk) -> list[Fingerprints]:
        """One for each search: that for whole records, and perhaps that for passages."""
        batch = chunk.decode({key.name for key in self.likeness.keys}.__contains__)
        prints = [self.likeness.fingerprints(chunk, batch)]
        if self.with_passages:
            prints.append(texts.passages(texts.words_of(batch, self.likeness.of_keys("words"))))
        return prints


@dataclass(frozen=True)
class NearUnique(WholeStage):
    likeness: Likeness

    label = "--unique --near"
    keeps_count = False

    @classmethod
    def plan(cls, identity: KeyFilter | None, description: Description) -> "NearUnique":
        keys = _compared_keys(identity, description)
        if identity:
            return cls(Likeness.of(description, keys))
        # Another question about the same picture, or another answer to it, is other data.
        others = [key for key in description if key not in keys and _tells_apart(key, description)]
        equal = [key for key in others if _is_category(description[key])]
        keys += [key for key in others if key not in equal]
        return cls(Likeness.of(description, keys, equal))

    def arrange(self, records: Stream) -> list[Segment]:
        search = CopySearch(records.spill_area.local_folder, self.likeness.are_alike)
        segments = records.segments(_Fingerprinting(self.likeness), lambda p: search.add(p[0]))
        pairs = copies_of_kept(search.pairs(records.stop_if_cancelled))
        _report(self.label, self.likeness, _numbers_at(pairs, segments, records), "", records)
        return without([pairs[:, 0]], segments, records, self.label)


@dataclass(frozen=True)
class NearNotIn(WholeStage):
    ours: Likeness
    theirs: Likeness
    other: Dataset

    label = "--not-in --near"
    keeps_count = False

    @classmethod
    def plan(
        cls, identity: KeyFilter | None, ours: Description, theirs: Description, other: Dataset
    ) -> "NearNotIn":
        """Keys are matched by name. If none is shared, they are matched by what they hold."""
        our_keys = _compared_keys(identity, ours)
        their_keys = [theirs.key(key.name) for key in our_keys if key.name in theirs]
        if their_keys:
            our_keys = [key for key in our_keys if key.name in theirs]
        else:
            their_keys = _compared_keys(None, theirs)
            our_keys = _of_same_kinds(our_keys, ours, _kinds(their_keys, theirs))
            their_keys = _of_same_kinds(their_keys, theirs, _kinds(our_keys, ours))
        our_dtypes = {ours[key].dtype for key in our_keys}
        if not our_keys or our_dtypes != {theirs[key].dtype for key in their_keys}:
            raise UsageError(
                f"--not-in --near: these records and {other.paths[0]} have no pictures, texts or "
                "token ids of one kind, so none could match. Convert one side first."
            )
        our_likeness = Likeness.of(ours, our_keys)
        if len(our_keys) == len(their_keys) and (
            identity or _kinds(our_keys, ours) == _kinds(their_keys, theirs)
        ):
            twins = dict(zip(our_keys, their_keys, strict=True))
            parts = (part._replace(key=twins[part.key]) for part in our_likeness.parts)
            return cls(our_likeness, Likeness(tuple(parts)), other)
        return cls(our_likeness, Likeness.of(theirs, their_keys), other)

    def arrange(self, records: Stream) -> list[Segment]:
        folder = records.spill_area.local_folder
        wholes, passages = CopySearch(folder, self.ours.are_alike), CopySearch(folder)
        # Records whose keys do not pair up can still share a passage.
        searches = {0: wholes, 1: passages} if self._parts_pair_up() else {1: passages}
        their_numbers = [np.zeros(0, np.int64)]
        for places, prints in records.over(self.other).map(_Fingerprinting(self.theirs, True)):
            their_numbers.append(np.array(places.numbers, np.int64))
            for position, search in searches.items():
                search.add_other(prints[position])
        if len(their_numbers) == 1:
            return without([], records.segments(), records, self.label)

        def add(prints: list[Fingerprints]) -> None:
            for position, search in searches.items():
                search.add(prints[position])

        segments = records.segments(_Fingerprinting(self.ours, True), add)
        found = [search.pairs(records.stop_if_cancelled) for search in searches.values()]
        places, matches = first_matches(np.concatenate(found)).T
        numbers = _numbers_at(places, segments, records), np.concatenate(their_numbers)[matches]
        where = f" of {self.other.paths[0]}"
        _report(self.label, self.ours, np.column_stack(numbers), where, records)
        return without([places], segments, records, self.label)

    def _parts_pair_up(self) -> bool:
        return [part[1:] for part in self.ours.parts] == [part[1:] for part in self.theirs.parts]


def _compared_keys(identity: KeyFilter | None, description: Description) -> list[FeatureKey]:
    if identity:
        keys = [key for key in description if identity(key.name)]
    else:
        keys = list(description.inputs) or description.where(_is_long_text)
    if all(method_of(description, key) == "exact" for key in keys):
        raise UsageError(
            "--near compares pictures, texts and token ids, and finds none here. "
            "Name the keys with --identity, and if need be their content with --as KEY=tokens."
        )
    return keys


def _tells_apart(key: FeatureKey, description: Description) -> bool:
    """Whether the key is part of the example. One that is not seen to be metadata is kept safe."""
    known = description[key]
    if known.role in ("question", "instruction", "answer") or known.is_declared("role"):
        return known.role in ("question", "instruction", "answer", "label", "feature")
    is_metadata = any(is_named(convention, key.name) for convention in _METADATA_NAMES)
    if known.role == "label":
        # Where no key is named like a label, the role may have gone to a record's source.
        return not is_metadata or is_named("label", key.name) or bool(known.classes)
    if known.role or is_metadata:
        return False
    if known.dtype == "int64" and known.observed.is_single:
        is_large_sample = description.sampled >= _FEWEST_TO_TELL_MEASURES
        return not (is_large_sample and known.observed.distinct_share > 0.5)
    return known.kind == "text"


def _is_category(known: KeyDescription) -> bool:
    has_words = known.kind == "tokens" or known.is_prose or _is_long_text(known)
    return known.role in (None, "label") and not has_words


def _is_long_text(known: KeyDescription) -> bool:
    is_long = known.observed.typical_bytes >= _LEAST_TEXT_BYTES
    return known.kind in ("text", "json") and known.role is None and is_long


def _kinds(keys: list[FeatureKey], description: Description) -> list[tuple[str, str | None]]:
    return [(method_of(description, key), description[key].dtype) for key in keys]


def _of_same_kinds(
    keys: list[FeatureKey], description: Description, kinds: list[tuple[str, str | None]]
) -> list[FeatureKey]:
    own_kinds = _kinds(keys, description)
    return [key for key, kind in zip(keys, own_kinds, strict=True) if kind in kinds]


def _numbers_at(places: np.ndarray, segments: list[Segment], records: Stream) -> np.ndarray:
    """The numbers in the dataset of the records at these places among the segments."""
    wanted = np.unique(places)
    chosen = []
    for first, segment in numbered(segments):
        start, stop = np.searchsorted(wanted, [first, first + segment.count])
        if stop > start:
            is_wanted = np.zeros(segment.count, bool)
            is_wanted[wanted[start:stop] - first] = True
            chosen.append(segment.keeping(is_wanted))
    results = records.over(chosen).map(len, is_light=True)
    numbers = np.fromiter((number for some, _ in results for number in some.numbers), np.int64)
    return numbers[np.searchsorted(wanted, places)]


def _report(label: str, likeness: Likeness, pairs: np.ndarray, where: str, records: Stream) -> None:
    """`pairs` has rows of a record's number and that of its match, which is `where`."""
    records.account.pairs[label] = pairs
    keys = ", ".join(key.name for key in likeness.keys)
    message = f"{label}: left out {counted(len(pairs), 'record')}, comparing {keys}."
    if len(pairs):
        shown = (f"{record} is like {match}" for record, match in pairs[:_PAIRS_SHOWN].tolist())
        message += f" Record {', '.join(shown)}{where}. convert --pairs FILE lists them all."
    records.notify(message)

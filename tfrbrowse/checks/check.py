"""What a check is: it marks or collects from each chunk, and gives findings after the pass."""

import math
from collections import Counter
from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Generic, NamedTuple, TypeVar

import numpy as np

from tfrbrowse.checks.locators import first_places
from tfrbrowse.checks.numbering import Numbering
from tfrbrowse.description.model import Description
from tfrbrowse.findings import MOST_LISTED, Fault, Finding, Fix, RecordNumbers, fault
from tfrbrowse.formats.source import Problem
from tfrbrowse.pipeline.job import Job
from tfrbrowse.records.keys import KeyFilter
from tfrbrowse.records.record import FeatureKey
from tfrbrowse.storage.spool import local_folder
from tfrbrowse.summaries.sample import sample_view
from tfrbrowse.summaries.summary import Summary
from tfrbrowse.summaries.view import Values, View

PARTLY_CHECKED = fault("partly_checked", "note", "A fault in the rest goes unseen.")
#: Classes and their names are never so many. The limit bounds memory where a key is no label.
_MOST_COUNTED = 300_000

Collected = TypeVar("Collected")
_Trait = TypeVar("_Trait", bound=Hashable)
#: Gives the rows of a chunk that a finding means, perhaps with a second row of their positions.
#: It runs in a worker, so it must pickle.
Locator = Callable[[View], np.ndarray]


class Mark(NamedTuple):
    """Rows of one chunk that are at fault, whatever the other chunks hold."""

    fault: Fault
    #: The key at fault, then any others that are involved. Empty for the whole record.
    keys: tuple[FeatureKey, ...]
    rows: Sequence[int] | np.ndarray
    #: What is wrong with the first row.
    cause: str
    #: What mends these rows and changes no sound one. Without it they are left out.
    put: tuple[str, ...] = ()
    #: For each row, the step, frame, box or value at fault.
    positions: Sequence[int] | np.ndarray = ()
    #: What mends these rows by taking the faulty items out of them.
    keep: tuple[str, ...] = ()


@dataclass(frozen=True)
class Context:
    """What is known before the pass. A check takes what it needs from it, and does not keep it."""

    job: Job
    #: The path of --against, as the user gave it.
    against: str | None = None

    @property
    def description(self) -> Description:
        return self.job.description

    @cached_property
    def sample(self) -> View:
        """Records from all over the data, from which a check learns what is usual."""
        return sample_view(self.job)

    @property
    def quiet_job(self) -> Job:
        """For a further pass. The first has told of the damage, and of what the edits did."""
        return replace(self.job.quietly(), on_problem=lambda _: None)

    @property
    def spill_folder(self) -> str:
        return local_folder(self.job.selection.temp_dir)


@dataclass
class Results:
    """What one pass over a dataset has learnt, whichever checks took part."""

    context: Context
    summary: Summary = field(default_factory=Summary)
    numbering: Numbering = field(default_factory=Numbering)
    damage: list[Problem] = field(default_factory=list)
    #: The results for the data of --against.
    other: "Results | None" = None
    locators: dict[Finding, Locator] = field(default_factory=dict)

    @property
    def description(self) -> Description:
        return self.context.description

    @property
    def splits(self) -> dict[str, str | None]:
        """The split of each file, by its name."""
        return {file.name: file.split for file in self.context.job.files}

    @cached_property
    def most_documents(self) -> float:
        """The most that are packed into one row. It is 1 where rows are not packed."""
        features = map(self.summary.features.get, self.description.with_role("segment_ids"))
        numbers = [feature.by_dtype.get("int64") for feature in features if feature]
        return max([1, *(segments.high for segments in numbers if segments and segments.finite)])

    def is_exception(self, finding: Finding) -> bool:
        """If not, most records are like this, so that it may be meant."""
        return is_minority(finding.count, self.summary.records)

    def is_size_of_split(self, count: int) -> bool:
        """Whether one of several splits has so many records. A test split may have no labels."""
        sizes: Counter[str | None] = Counter()
        for file, split in self.splits.items():
            sizes[split] += self.numbering.file_sizes[file]
        return len(sizes) > 1 and count in sizes.values()

    def to_locate(self, finding: Finding, locator: Locator) -> Finding:
        """Asks for a second pass over the finding's keys, to learn which records it means."""
        self.locators[finding] = locator
        return finding


class ChunkPlace(NamedTuple):
    """Where a chunk lies among the selected records."""

    #: How many records of its dataset came before it.
    start: int
    size: int
    #: Whether it belongs to the data of --against, which is read first.
    is_other: bool = False


class Check(Generic[Collected]):
    """`mark` and `collect` run in workers, on a copy of the check from before the pass."""

    #: Whether `collect` is also run on the data of --against.
    reads_other = False

    def __init__(self, context: Context) -> None:
        pass

    def begin(self, context: Context) -> None:
        """Makes what `merge` fills, where that is too large or unfit to be sent to workers."""

    def mark(self, view: View) -> Iterable[Mark]:
        """The faults that one chunk shows by itself."""
        return ()

    def collect(self, view: View) -> Collected | None:
        """What can be judged only beside the other chunks. Unless None, it goes to `merge`."""
        return None

    def merge(self, place: ChunkPlace, collected: Collected) -> None:
        pass

    def findings(self, results: Results, marked: list[Finding]) -> Iterable[Finding]:
        """`marked` is what `mark` found, joined over the chunks."""
        return marked


class Counting(Check[Counter[_Trait]]):
    """A check that needs to know only how often some things occur in all the chunks."""

    def begin(self, context: Context) -> None:
        self.counts: Counter[_Trait] = Counter()

    def count(self, view: View) -> Iterable[_Trait] | Counter[_Trait]:
        raise NotImplementedError

    def collect(self, view: View) -> Counter[_Trait]:
        return Counter(self.count(view))

    def merge(self, place: ChunkPlace, collected: Counter[_Trait]) -> None:
        if len(self.counts) < _MOST_COUNTED:
            self.counts.update(collected)


def not_checked(cause: str, *keys: FeatureKey, advice: str = PARTLY_CHECKED.why) -> Finding:
    return Finding(replace(PARTLY_CHECKED, why=advice), keys, cause)


def dropping(key: FeatureKey, *put: str) -> Fix:
    return Fix(put, options={"drop": str(KeyFilter.exactly([key.name]))})


def mark_rows(
    kind: Fault,
    keys: tuple[FeatureKey, ...],
    rows: np.ndarray,
    is_faulty: np.ndarray,
    cause: str,
    put: tuple[str, ...] = (),
) -> Mark:
    """`rows` has the row of each item, in order. A mark has the place of a row's first fault."""
    marked, positions = first_places(rows, is_faulty)
    return Mark(kind, keys, marked, cause, put, positions)


def mark_values(
    kind: Fault,
    keys: tuple[FeatureKey, ...],
    values: Values,
    is_faulty: np.ndarray,
    cause: str,
    *,
    values_per_item: int = 1,
) -> Mark:
    """Marks the rows that hold a faulty value, each with the place of its first one in a list."""
    places = np.flatnonzero(is_faulty)
    holders, firsts = np.unique(values.offsets.searchsorted(places, "right") - 1, return_index=True)
    positions: Sequence[int] | np.ndarray = ()
    if len(places) and np.diff(values.offsets).max() > 1:
        positions = (places[firsts] - values.offsets[holders]) // values_per_item
    return Mark(kind, keys, values.holders[holders], cause, positions=positions)


def is_minority(count: float, total: float) -> bool:
    """An exception stays one until it is as common as the rule, so no fault fades as it spreads."""
    return 0 < 2 * count < total


def is_rule(count: float | np.number, total: float | np.number) -> bool:
    """Whether so many are a clear majority: one that a fair coin would hardly ever give."""
    count, total = float(count), float(total)
    return count >= max(4, min(0.8 * total, total / 2 + 1.5 * math.sqrt(total)))


def usual_trait(traits: Iterable[_Trait]) -> _Trait | None:
    """The trait that is the rule among these, if one is."""
    counts = Counter(traits)
    common = counts.most_common(1)
    return common[0][0] if common and is_rule(common[0][1], counts.total()) else None


def some_of(names: Sequence[object], most: int = 3) -> str:
    """The first few, as in "a, b, c and 4 more"."""
    shown = ", ".join(map(str, names[:most]))
    return f"{shown} and {len(names) - most:,} more" if len(names) > most else shown


def numbers_text(numbers: RecordNumbers) -> str:
    """The first of them, as --records takes them."""
    return ",".join(map(str, numbers[:MOST_LISTED]))


def ranges_text(numbers: RecordNumbers) -> str:
    """All of them in rising order, as --records takes them."""
    ordered = np.unique(np.asarray(numbers, np.int64))
    breaks = np.flatnonzero(np.diff(ordered, prepend=-2, append=-2) != 1)
    runs = zip(ordered[breaks[:-1]].tolist(), ordered[breaks[1:] - 1].tolist(), strict=True)
    return ",".join(
        f"{first}:{last + 1}" if last > first + 1 else numbers_text(range(first, last + 1))
        for first, last in runs
    )

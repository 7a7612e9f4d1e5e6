"""A file, a run of records or the other split that is unlike the rest."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from tfrbrowse.checks.check import Results, some_of
from tfrbrowse.checks.measures.features import PATTERN
from tfrbrowse.checks.measures.profile import Profile, Series
from tfrbrowse.checks.measures.words import CATEGORY, category_value
from tfrbrowse.checks.methods import parts
from tfrbrowse.checks.methods.parts import Binned
from tfrbrowse.checks.survey import MOST_KEPT
from tfrbrowse.codec import arrays
from tfrbrowse.display.values import value_text
from tfrbrowse.findings import LEAVE_OUT, Fault, Finding, fault
from tfrbrowse.summaries.summary import Summary
from tfrbrowse.summaries.text import number_text

ODD_PART = fault(
    "odd_part", "warning", "It may have another unit, encoding or source, and teach something else."
)
DRIFT = fault("drift", "warning", "Scores on one say little about the other.")

#: A part that differs in this many keys at once is another population, and no slip of one key.
_MANY_KEYS = 3
#: Populations overlap. A part that hardly does, and is this many times larger, has another unit.
_GROSS_DISTANCE, _GROSS_RATIO = 0.8, 2.1
#: A smaller distance between the two sides of --against is not even worth a note.
_LEAST_DRIFT = 0.15
_MOST_CLASSES = 100


@dataclass(frozen=True, eq=False)
class _Difference:
    """How one measure differs between some records and the rest."""

    series: Series
    is_inside: np.ndarray

    @cached_property
    def binned(self) -> Binned:
        return Binned.of(self.series.values, self.series.measure.scale == "category")

    @cached_property
    def distance(self) -> float:
        return self.binned.distance(self.is_inside)

    @cached_property
    def sides(self) -> list[np.ndarray]:
        """The known values inside and outside."""
        values = self.series.values
        return [side[~np.isnan(side)] for side in (values[self.is_inside], values[~self.is_inside])]

    def is_real(self, tests: int) -> bool:
        return parts.is_significant(
            self.binned.evidence(self.is_inside), self.binned.freedom, tests
        )

    @property
    def is_ordering(self) -> bool:
        """Whether the key merely says which part a record is in, as a site or a date does."""
        changes = np.count_nonzero(np.diff(self.series.values[~np.isnan(self.series.values)]))
        is_even = all(map(len, self.sides)) and changes <= 2 * len(parts.runs_of(self.is_inside))
        return bool(is_even and self.series.measure.is_stored)

    @property
    def is_plain(self) -> bool:
        """Whether nearly every record shows by itself which side it is on."""
        return self.distance >= _GROSS_DISTANCE

    @property
    def is_gross(self) -> bool:
        if self.series.measure.scale not in ("number", "log") or not all(map(len, self.sides)):
            return False
        small, large = sorted(float(np.median(np.abs(side))) for side in self.sides)
        is_varied = all(len(np.unique(side)) > 5 for side in self.sides)
        return is_varied and self.is_plain and large >= _GROSS_RATIO * small

    def text(self, summary: Summary, here: str, there: str) -> str:
        measure, values = self.series.measure, self.series.values

        def shares(what: str, is_so: np.ndarray) -> str:
            inside, outside = is_so[self.is_inside].mean(), is_so[~self.is_inside].mean()
            return f"{what} in {inside:.0%} of the records {here}, and {outside:.0%} {there}"

        if measure == PATTERN:
            return f"its content {here} is of another kind than {there}"
        is_known = ~np.isnan(values)
        gap = abs(is_known[self.is_inside].mean() - is_known[~self.is_inside].mean())
        if gap >= self.distance / 2 or not all(map(len, self.sides)):
            return shares(f"it has a {measure.name}", is_known)
        if measure.scale == "flag":
            return shares(f"it has the {measure.name}", values == 1)
        distinct = np.unique(values[is_known])
        if measure.scale == "category" or len(distinct) == 2:
            inside, outside = (
                np.bincount(distinct.searchsorted(side), minlength=len(distinct)) / len(side)
                for side in self.sides
            )
            value = distinct[(inside - outside).argmax()]
            shown = number_text(value)
            if measure == CATEGORY:
                text = category_value(summary, self.series.key, value)
                shown = "one value" if text is None else value_text(text, 40)
            return shares(f"its {measure.name} is {shown}", values == value)
        spans = [_span_text(side) for side in self.sides]
        return f"its {measure.name} is mostly {spans[0]} {here}, and {spans[1]} {there}"


def _span_text(values: np.ndarray) -> str:
    low, high = (
        number_text(float(f"{n:.4g}")) for n in np.quantile(values, [0.1, 0.9], method="nearest")
    )
    return low if low == high else f"{low} to {high}"


def _comparable(results: Results, profile: Profile) -> list[Series]:
    """Times move on by nature."""
    description = results.description
    return [
        series
        for series in profile.series
        if series.measure.scale not in ("position", "sign")
        if description[series.key].role != "time" or series.measure.scale == "flag"
    ]


def files_of(results: Results, profile: Profile) -> np.ndarray:
    """For each record of the profile, a number for its file."""
    numbering = results.numbering
    file_of_run = np.unique(numbering.files, return_inverse=True)[1]
    return file_of_run[numbering.file_runs_at(profile.indexes)]


def odd_parts(results: Results, profile: Profile) -> Iterator[Finding]:
    comparable, files = _comparable(results, profile), files_of(results, profile)
    found = []
    for series in comparable:
        results.context.job.stop_if_cancelled()
        is_category = series.measure.scale == "category"
        part = parts.find_part(series.values, is_category, files, len(comparable))
        fewest = parts.FEWEST_RECORDS if series.measure.is_relative else 0
        if part is not None and part.sum() >= fewest:
            found.append(_Difference(series, part))
    # A measure with a name says more than a pattern does.
    found.sort(key=lambda d: (d.series.measure == PATTERN, -d.binned.evidence(d.is_inside)))
    while found:
        alike = [other for other in found if _overlap(found[0].is_inside, other.is_inside) > 0.5]
        found = [other for other in found if other not in alike]
        if finding := _judged(results, profile, alike):
            yield finding


def _overlap(ours: np.ndarray, theirs: np.ndarray) -> float:
    shared = np.count_nonzero(ours & theirs) / np.count_nonzero(ours | theirs)
    return max(shared, np.count_nonzero(ours & ~theirs) / np.count_nonzero(ours | ~theirs))


def _judged(results: Results, profile: Profile, alike: list[_Difference]) -> Finding | None:
    """One finding for the measures that differ in one part, unless its classes explain them."""
    description, part = results.description, alike[0].is_inside
    alike = [difference for difference in alike if not difference.is_ordering]
    unexplained, explainer = alike, None
    for series in profile.series if alike else ():
        if not series.measure.is_stored or len(np.unique(series.values)) > _MOST_CLASSES:
            continue
        groups = _Difference(series, part)
        is_label = description[series.key].role == "label"
        is_group = len(groups.sides[0]) and np.ptp(groups.sides[0]) == 0
        if (is_label or is_group) and groups.distance >= parts.LARGE_DISTANCE / 2:
            classes = np.unique(series.values, return_inverse=True)[1]
            others = [found for found in unexplained if found.series.key != series.key]
            left = [f for f in others if parts.differs_within_classes(f.binned, part, classes)]
            if groups.is_plain:
                left = []  # The part is nearly a class, which leaves too little to compare it with.
            if len(left) < len(others):
                unexplained, explainer = left, series.key
    is_by_class = bool(explainer and description[explainer].role == "label")
    gross = [difference for difference in alike if difference.is_gross and not is_by_class]
    if not (telling := gross or unexplained or alike):
        return None
    keys = tuple(dict.fromkeys(key for found in telling for key in found.series.measurer.keys))
    heads = list(dict.fromkeys(found.series.key.name for found in telling))
    finding = part_finding(results, profile, ODD_PART, telling[0].is_inside)
    cause = telling[0].text(results.summary, f"in {finding.cause}", "elsewhere")
    if heads[1:]:
        cause += f"; {some_of(heads[1:])} differ there too"
    if not (gross or unexplained) and explainer:
        cause += f"; {explainer.name} may explain that"
    # Records from another population differ a little in many keys. A slip spares the other keys.
    stored = [_Difference(s, part) for s in _comparable(results, profile) if s.measure.is_stored]
    differing = {found.series.key for found in stored + alike if found.is_real(len(stored) + 1)}
    is_population = len(differing) >= _MANY_KEYS and not description.inputs
    is_meant = not gross and (
        is_population or not unexplained or _is_phase(results, profile, alike)
    )
    return replace(finding, keys=keys, cause=cause).noted_if(is_meant)


def _is_phase(results: Results, profile: Profile, alike: list[_Difference]) -> bool:
    """In records that are in some order, such as by time, values do shift for a while.

    A slip of the pipeline leaves little overlap with the sound values.
    """
    if any(found.is_plain for found in alike):
        return False
    part = alike[0].is_inside
    differing = [found.series for found in alike]
    ordered = {
        series.key
        for series in profile.series
        if series.measure.is_stored and series not in differing
        if parts.is_series(series.values[~part])
    }
    # Slips tend to fill whole files, so for those one key, such as a time, is too little excuse.
    return len(ordered) >= (2 if parts.fills_files(part, files_of(results, profile)) else 1)


def part_finding(results: Results, profile: Profile, kind: Fault, is_inside: np.ndarray) -> Finding:
    """With the part's records, and where they are as its cause."""
    numbering = results.numbering
    file_runs = numbering.file_runs_at(profile.indexes)
    chosen = np.unique(file_runs[is_inside])
    if parts.fills_files(is_inside, file_runs):
        bounds = np.append(numbering.file_starts, numbering.count)
        starts, stops = bounds[chosen], bounds[chosen + 1]
        place = some_of(list(dict.fromkeys(numbering.files[run] for run in chosen)))
    else:
        runs = parts.runs_of(is_inside)
        starts, stops = profile.indexes[runs[:, 0]], profile.indexes[runs[:, 1] - 1] + 1
        ends = zip(numbering.numbers_at(starts), numbering.numbers_at(stops - 1), strict=True)
        place = "records " + some_of([f"{first} to {last}" for first, last in ends])
        if len(chosen) == 1 and len(numbering.file_sizes) > 1:
            place += f", in {numbering.files[chosen[0]]}"
    sizes = stops - starts
    kept = np.minimum(sizes, (MOST_KEPT - (sizes.cumsum() - sizes)).clip(0))
    records = np.sort(numbering.numbers_at(arrays.runs(starts, kept)))
    unlisted = int(sizes.sum() - kept.sum())
    return Finding(kind, (), place, LEAVE_OUT, records, unlisted, is_estimate=profile.thinning > 1)


def drift(results: Results, ours: Profile, theirs: Profile) -> Iterator[Finding]:
    """For each key, the measure on which the two sides of --against differ most."""
    comparable = _comparable(results, ours)
    is_ours = np.arange(len(ours.indexes) + len(theirs.indexes)) < len(ours.indexes)
    others = {(series.measurer, series.measure): series.values for series in theirs.series}
    found = []
    for series in comparable:
        if (values := others.get((series.measurer, series.measure))) is None:
            continue
        both = replace(series, values=np.append(series.values, values))
        difference = _Difference(both, is_ours)
        if difference.is_real(len(comparable)) and difference.distance >= _LEAST_DRIFT:
            # A series wanders, so that any later stretch of it differs.
            wanders = parts.is_series(series.values) and not difference.is_gross
            is_large = difference.distance >= parts.LARGE_DISTANCE and not difference.is_ordering
            found.append((is_large and not wanders, difference.distance, difference))
    told = set()
    for is_large, _, difference in sorted(found, key=lambda entry: entry[:2], reverse=True):
        if (key := difference.series.key) not in told:
            told.add(key)
            cause = difference.text(results.summary, "here", f"in {results.context.against}")
            yield Finding(DRIFT, (key,), cause).noted_if(not is_large)

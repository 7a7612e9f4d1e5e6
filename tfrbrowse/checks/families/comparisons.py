"""Describes each record by a few numbers, for the checks that compare records with each other."""

from collections.abc import Iterator
from dataclasses import replace

from threadpoolctl import threadpool_limits

from tfrbrowse.checks.check import Check, ChunkPlace, Context, Results, not_checked
from tfrbrowse.checks.contents import MOST_VALUES
from tfrbrowse.checks.families.outliers import odd_records
from tfrbrowse.checks.families.pairings import unfitting_regions, unfitting_texts
from tfrbrowse.checks.families.parts import drift, odd_parts
from tfrbrowse.checks.families.predictions import predictions
from tfrbrowse.checks.families.relations import broken_relations
from tfrbrowse.checks.families.tokens import Padding
from tfrbrowse.checks.measures.features import relative_series
from tfrbrowse.checks.measures.profile import Measured, ProfileBuilder, measurers_of
from tfrbrowse.checks.methods.gaps import FEWEST_VALUES
from tfrbrowse.checks.methods.parts import FEWEST_RECORDS
from tfrbrowse.display.values import counted
from tfrbrowse.findings import Finding
from tfrbrowse.summaries.view import View


class Comparisons(Check[Measured]):
    reads_other = True

    def __init__(self, context: Context) -> None:
        description, sample = context.description, context.sample
        pads = {key: Padding.of(context, key).token for key in description.tokens}
        self.measurers = list(measurers_of(description, sample, pads))

    def begin(self, context: Context) -> None:
        sample = context.sample
        self.ours = ProfileBuilder(self.measurers, sample)
        self.theirs = ProfileBuilder(self.measurers, sample) if context.against else self.ours

    def collect(self, view: View) -> Measured | None:
        return Measured.of(self.measurers, view) if view.size else None

    def merge(self, place: ChunkPlace, collected: Measured) -> None:
        (self.theirs if place.is_other else self.ours).add(place.start, collected)

    def findings(self, results: Results, marked: list[Finding]) -> Iterator[Finding]:
        profile, records = self.ours.profile(), results.summary.records
        if unseen := [key for key, _ in results.summary.items() if key not in results.description]:
            cause = "the sample lacks this key, so its content was not examined"
            yield not_checked(cause, *unseen)
        features = results.summary.items()
        if long := [key for key, stats in features if (stats.lengths.high or 0) > MOST_VALUES]:
            cause = f"only the first {MOST_VALUES:,} values of a list were compared"
            yield not_checked(cause, *long)
        if not profile.series:
            return
        if records < FEWEST_RECORDS:
            few = counted(records, "record")
            cause = f"with only {few}, little can be told from comparing them"
            yield not_checked(cause, advice="Odd parts and wrong labels go unseen.")
        if records < FEWEST_VALUES:
            return
        if profile.thinning > 1:
            sample = f"a sample of {len(profile.indexes):,} records"
            cause = f"parts, labels and relations between keys were judged on {sample}"
            yield not_checked(cause, advice="To judge every record, audit a few shards at a time.")
        # With one thread the sums are the same on any machine, and none spins on a busy one.
        with threadpool_limits(1):
            extended = replace(profile, series=[*profile.series, *relative_series(profile)])
            found = [
                *odd_parts(results, extended),
                *odd_records(results, extended),
                *predictions(results, profile),
            ]
            yield from found
            yield from broken_relations(results, profile, found)
            yield from unfitting_regions(results, profile)
            yield from unfitting_texts(results, profile)
        if results.other:
            yield from drift(results, profile, self.theirs.profile())

"""One pass over a selection, for its statistics and warnings."""

import shlex
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

from rich.cells import cell_len

from tfrbrowse.checks import causes, families
from tfrbrowse.checks.check import Context, numbers_text, some_of
from tfrbrowse.checks.figures import AllPictureFigures, PictureFigures, VectorFigures
from tfrbrowse.checks.survey import Survey
from tfrbrowse.display.report import Report, table
from tfrbrowse.display.safe import safe
from tfrbrowse.display.values import counted, size_text
from tfrbrowse.findings import Finding, worst_first
from tfrbrowse.pipeline.job import Job
from tfrbrowse.pipeline.selection import Selection
from tfrbrowse.records.record import FeatureKey, Kind
from tfrbrowse.records.schema import kinds_as_stored
from tfrbrowse.summaries import text
from tfrbrowse.summaries.features import FeatureStats
from tfrbrowse.summaries.report import summary_json
from tfrbrowse.summaries.summary import Summary
from tfrbrowse.summaries.tally import MOST_CANDIDATES

#: With so few keys, each gets its full page unasked.
_FEW_KEYS = 3
_SHOWN_NOTES = ("constant", "missing", "duplicates")
_BINS, _BAR_WIDTH, _SHOWN_NUMBERS = 12, 30, 10


def warning_text(warning: Finding) -> str:
    return f"{warning.key.name}: {warning.cause}" if warning.key else warning.cause


def warning_selection(warning: Finding) -> Selection:
    """What finds the warning's records: a filter, or failing that their numbers."""
    records = None if warning.where else warning.examples or numbers_text(warning.records) or None
    return Selection(records=records, where=warning.where)


def _warning_json(warning: Finding) -> dict[str, str | None]:
    return {
        "kind": warning.check,
        "key": warning.key.name if warning.key else None,
        "message": warning.cause,
        "where": warning.where,
        "records": warning_selection(warning).records,
    }


@dataclass(frozen=True, repr=False)
class Statistics(Report):
    summary: Summary
    warnings: list[Finding]
    stored_kind: Kind | None = None
    detail: bool = False
    top: int = 10

    def to_dict(self) -> dict[str, Any]:
        warnings = [_warning_json(warning) for warning in self.warnings]
        kinds = dict(kinds_as_stored(+self.summary.kinds, self.stored_kind))
        return summary_json(self.summary, self.top) | {"kinds": kinds, "warnings": warnings}

    def lines(self) -> Iterator[str]:
        summary, warnings = self.summary, self.warnings
        keys = [key for key, _ in summary.items()]
        size = size_text(summary.stored_bytes)
        yield f"{counted(summary.records, 'record')}, {counted(len(keys), 'key')}, {size}\n"
        rows = [text.stats_row(summary, key) for key in keys]
        yield from table(text.StatsRow._fields, rows, text.RIGHT)
        if any(row.distinct.startswith("~") for row in rows):
            yield f"\n{text.APPROXIMATE}"
        if self.detail or len(keys) <= _FEW_KEYS:
            for key in keys:
                yield from self._page(key)
        else:
            yield from self._brief_pages(keys)
        yield f"\n{counted(len(warnings), 'warning') if warnings else 'No warnings.'}"
        for warning in warnings:
            yield f"  {safe(warning_text(warning))}"
            selection = warning_selection(warning)
            if warning.check != "constant" and (selection.where or selection.records):
                yield f"    {safe(_option(selection))}"

    def _brief_pages(self, keys: list[FeatureKey]) -> Iterator[str]:
        features = self.summary.features
        for key in keys:
            if features[key].pixels:
                yield f"\n{safe(key.name)}"
                yield from _table_lines(features[key])
        if vectors := [safe(key.name) for key in keys if features[key].dimensions]:
            yield f"\n--detail gives each dimension of {some_of(vectors)}."

    def _page(self, key: FeatureKey) -> Iterator[str]:
        yield f"\n{safe(key.name)}"
        for name, fact in text.facts(self.summary.features[key], self.summary):
            yield f"  {name:<11}{fact}"
        yield from _table_lines(self.summary.features[key])
        for title, bars in text.charts(self.summary, key, _BINS, self.top):
            yield f"  {title}"
            width, most = max(cell_len(bar.label) for bar in bars), max(bar.times for bar in bars)
            for bar in bars:
                label = " " * (width - cell_len(bar.label)) + bar.label
                count = bar.count_text.rjust(len(f"{most:,}") + 1)
                drawn = text.bar_text(bar.times, most, _BAR_WIDTH)
                yield f"    {label} {count} {bar.share:>6} {drawn}".rstrip()


def _table_lines(feature: FeatureStats) -> Iterator[str]:
    if figures := text.table_of(feature):
        yield f"  {figures.title}"
        right = [name for name in figures.heading if name != "name"]
        yield from (f"    {line}" for line in table(figures.heading, figures.rows, right))


def _option(selection: Selection) -> str:
    if selection.where:
        return f"--where {shlex.quote(selection.where)}"
    return f"--records {','.join((selection.records or '').split(',')[:_SHOWN_NUMBERS])}"


def statistics(job: Job, detail: bool, top: int, all_pictures: bool) -> Statistics:
    pictures = AllPictureFigures if all_pictures else PictureFigures
    survey = Survey(Context(job), [*families.QUICK, VectorFigures, pictures]).run()
    if top > MOST_CANDIDATES:
        features = survey.results.summary.items()
        sketched = [
            safe(key.name)
            for key, stats in features
            if stats.shown_values and not stats.shown_values.tally.exact
        ]
        if sketched:
            job.notify(
                f"--top gives only {MOST_CANDIDATES:,} values of {some_of(sketched)}, "
                "since there are too many to count each. `sql` can count them all."
            )
    return replace(statistics_of(survey), detail=detail, top=top)


def statistics_of(survey: Survey) -> Statistics:
    findings = causes.without_symptoms(survey.findings())
    warnings = [f for f in findings if f.severity != "note" or f.check in _SHOWN_NOTES]
    results = survey.results
    return Statistics(results.summary, worst_first(warnings), results.context.job.stored_kind)

"""Faults of whole files: damage, shards that are missing or uneven, and records in order."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from tfrbrowse.checks import integrity
from tfrbrowse.checks.check import (
    Check,
    ChunkPlace,
    Context,
    Mark,
    Results,
    not_checked,
    numbers_text,
    some_of,
)
from tfrbrowse.display.values import counted
from tfrbrowse.findings import MOST_LISTED, Finding, Fix, fault
from tfrbrowse.pipeline.spilling.partitions import run_starts
from tfrbrowse.records.record import FeatureKey
from tfrbrowse.summaries.view import NO_ROWS, View

NO_RECORDS = fault("no_records", "error", "There is nothing to train on.", proven=True)
EMPTY_SHARD = fault("empty_shard", "warning", "The job that wrote it may have failed.")
UNEVEN = fault("uneven_shards", "warning", "Workers that read small shards idle, or repeat them.")
SORTED = fault(
    "sorted", "warning", "Each batch holds few classes, so the model forgets the others."
)

_FEWEST_SORTED = 10
#: Data is sorted if its label changes this many times less often than it would if shuffled.
_SORTED_RATIO = 5


class Files(Check[None]):
    def mark(self, view: View) -> Iterator[Mark]:
        rows, causes, _ = integrity.foreign_payloads(view.chunk)
        if rows:
            yield Mark(integrity.OTHER_PAYLOADS, (), rows, causes[0])

    def findings(self, results: Results, marked: list[Finding]) -> Iterator[Finding]:
        job, records = results.context.job, results.summary.records
        if damage := results.damage:
            cause = f"{damage[0]}; and {len(damage) - 1:,} more" if damage[1:] else str(damage[0])
            numbers = sorted({problem.record for problem in damage if problem.record is not None})
            yield Finding(integrity.DAMAGE, (), cause, Fix(options={"skip_damaged": True}), numbers)
        if missing := job.dataset.missing_shards:
            yield Finding(integrity.MISSING_SHARD, (), f"{some_of(missing)}: not there")
        for finding in marked:
            cause = f"{counted(finding.count, 'payload')} of another kind than Example"
            if finding.count == records:
                yield not_checked(cause, advice="Only their checksums and copies were checked.")
            else:
                is_stray = integrity.are_exceptions(finding.count, records)
                yield replace(finding, cause=cause).proven_if(is_stray)
        for cause in results.description.unreadable:
            yield not_checked(cause, advice="The data was not held to what this file declares.")
        if not records:
            is_whole = job.selection.takes_every_record
            yield Finding(NO_RECORDS, (), "no records" if is_whole else "no records are selected")
        elif job.selection.takes_every_record and len(results.splits) == len(job.files):
            yield from _shards(results)


def _shards(results: Results) -> Iterator[Finding]:
    sizes, splits = results.numbering.file_sizes, results.splits
    told = {problem.file for problem in results.damage}
    for finding in integrity.against_sidecars(results.context.job, sizes, told):
        told.add(finding.place.file)
        yield replace(finding, cause=f"{finding.place.file}: {finding.cause}")
    even_out = Fix(options={"shards": len(splits)})
    if empty := [file for file in splits if file not in told and not sizes[file]]:
        yield Finding(EMPTY_SHARD, (), f"{some_of(empty)}: no records", even_out)
    # The splits of a dataset differ in size on purpose.
    by_split: dict[str | None, list[str]] = defaultdict(list)
    for file, split in splits.items():
        if sizes[file] and file not in told:
            by_split[split].append(file)
    for files in by_split.values():
        least, most = min(files, key=sizes.__getitem__), max(files, key=sizes.__getitem__)
        if sizes[most] > 2 * sizes[least] + 1:
            cause = f"uneven shards: {counted(sizes[least], 'record')} in {least}, "
            cause += f"{sizes[most]:,} in {most}"
            start = results.numbering.first_number_of(least)
            examples = f"{start}:{start + sizes[least]}"
            finding = Finding(UNEVEN, (), cause, even_out, examples=examples)
            # A writer that fills each shard leaves the last one short.
            is_rest = len(files) > 2 and all(sizes[file] == sizes[most] for file in files[:-1])
            yield finding.noted_if(is_rest)


class _Runs(NamedTuple):
    """The runs of records that have one label."""

    #: Where each starts. Only the first of very many are kept.
    starts: np.ndarray = NO_ROWS
    total: int = 0
    first_label: int | None = None
    last_label: int | None = None


class Order(Check[dict[FeatureKey, _Runs]]):
    """Finds records that are sorted by their label."""

    def __init__(self, context: Context) -> None:
        description = context.description
        singles = [key for key in description.labels if description[key].observed.is_single]
        self.runs = dict.fromkeys(singles, _Runs())

    def collect(self, view: View) -> dict[FeatureKey, _Runs]:
        collected = {}
        for key in self.runs:
            if len(rows := np.flatnonzero(view.counts(key))):
                labels = view.fingerprints([key])[rows]
                starts = rows[run_starts(labels)]
                collected[key] = _Runs(starts, len(starts), int(labels[0]), int(labels[-1]))
        return collected

    def merge(self, place: ChunkPlace, collected: dict[FeatureKey, _Runs]) -> None:
        for key, added in collected.items():
            runs = self.runs[key]
            new = added.starts[1:] if added.first_label == runs.last_label else added.starts
            starts = np.append(runs.starts, place.start + new)[:MOST_LISTED]
            self.runs[key] = _Runs(starts, runs.total + len(new), None, added.last_label)

    def findings(self, results: Results, marked: list[Finding]) -> Iterator[Finding]:
        for key, runs in self.runs.items():
            feature = results.summary.features.get(key)
            if not (feature and feature.values and feature.present >= _FEWEST_SORTED):
                continue
            shuffled = feature.present * (1 - feature.chance_of_equal)
            is_grouped = runs.total <= feature.values.distinct + 2 and runs.total < shuffled / 2
            if runs.total > 1 and (is_grouped or runs.total < shuffled / _SORTED_RATIO):
                cause = f"the records are sorted by it, in {runs.total:,} runs, "
                cause += "so a shuffle buffer mixes little"
                examples = numbers_text(results.numbering.numbers_at(runs.starts))
                shuffle = Fix(options={"shuffle": True})
                yield Finding(SORTED, (key,), cause, shuffle, examples=examples)
                return

"""Reads every record, and lists what is damaged, missing, or lost on TensorFlow."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import groupby
from typing import TYPE_CHECKING, Any, NamedTuple

from tfrbrowse.checks import integrity
from tfrbrowse.codec.chunk import Chunk
from tfrbrowse.display.report import Report
from tfrbrowse.display.safe import safe
from tfrbrowse.display.values import counted
from tfrbrowse.findings import MOST_LISTED, Fault, Finding, Place
from tfrbrowse.formats.places import Places
from tfrbrowse.formats.source import Problem
from tfrbrowse.pipeline.executors.dispatcher import POOL_WORTH_BYTES
from tfrbrowse.pipeline.job import Job

if TYPE_CHECKING:
    from tfrbrowse.checks.check import Check

#: Data up to this size is parsed in full unasked. Parsing costs several times all the rest.
PARSED_UNASKED_BYTES = 32 << 20
#: Checksums are so quick that workers pay only from here on.
_POOL_WORTH_BYTES = 256 << 20
_CUT = "A file is cut short when its writer was not closed, or a copy or download did not finish."


@dataclass
class Verification(Report):
    """Fills as it runs, so that another thread can show it, and an error loses none of it."""

    parse: bool = False
    content: bool = False
    files: int = 0
    #: Records with nothing wrong.
    records: int = 0
    #: Records whose payloads were parsed only as far as their outer fields.
    skimmed: int = 0
    #: Whether there is damage that --skip-damaged leaves out.
    skippable: bool = False
    flaw_count: int = 0
    flaws: list[Finding] = field(default_factory=list)
    #: What is no damage, or explains it.
    hints: list[str] = field(default_factory=list)
    is_whole: bool = False
    _damaged_files: set[str] = field(default_factory=set)

    def run(self, job: Job) -> "Verification":
        self.files = len(job.files)
        for name in job.dataset.missing_shards:
            cause = "this shard of the set is missing"
            self._add(Finding(integrity.MISSING_SHARD, (), cause, place=Place(name)))
        stored = job.dataset.stored_bytes
        parse = self.parse or (stored is not None and stored <= PARSED_UNASKED_BYTES)
        is_light = not (parse or self.content or job.workers.isolated)
        results = replace(job.selecting(keys=None), on_problem=self._damaged).map(
            _Looking(not (parse or self.content), _content_checks(job) if self.content else ()),
            last_pass=not job.workers.isolated,
            pool_worth_bytes=_POOL_WORTH_BYTES if is_light else POOL_WORTH_BYTES,
        )
        order = {file.name: position for position, file in enumerate(job.files)}
        try:
            sizes: Counter[str] = Counter()
            for _, of_one_file in groupby(results, lambda result: result[0].file):
                self._add_file(of_one_file, sizes)
            for flaw in integrity.against_sidecars(job, sizes, self._damaged_files):
                self._add(flaw)
        finally:
            self.flaws = sorted(
                self.flaws,
                key=lambda flaw: (order.get(flaw.place.file, -1), flaw.place.offset or 0),
            )
        self.hints += _hidden_compression(job)
        self.is_whole = True
        return self

    @property
    def ok(self) -> bool:
        return self.is_whole and not self.flaw_count

    def lines(self) -> Iterator[str]:
        for flaw in self.flaws:
            place = flaw.place
            record = f"record {flaw.records[0]}" if flaw.count else ""
            where = ", ".join(filter(None, [record, place.within_file]))
            size = f" ({place.size:,} bytes)" if place.size and "bytes" not in flaw.cause else ""
            yield safe(": ".join(filter(None, [place.file, where, flaw.cause])) + size)
        if not self.is_whole:
            return
        yield self.summary
        if self.skippable:
            yield "To save the intact records: tfrbrowse convert PATH --skip-damaged -o OUT"
        if self.skimmed:
            yield "Only the outer fields of most payloads were parsed. --parse parses them whole."

    def remarks(self) -> list[str]:
        return list(map(safe, self.hints))

    @property
    def summary(self) -> str:
        verdict = counted(self.flaw_count, "problem") if self.flaw_count else "No damage"
        intact = counted(self.records, "intact record")
        text = f"{verdict}; {intact} in {counted(self.files, 'file')}."
        if self.flaw_count > len(self.flaws):
            text += f" Only {len(self.flaws):,} are listed."
        return text

    def to_dict(self) -> dict[str, Any]:
        return {
            "ok": self.ok,
            "records": self.records,
            "files": self.files,
            "skimmed": self.skimmed,
            "problem_count": self.flaw_count,
            "problems": [_problem_json(flaw) for flaw in self.flaws],
        }

    def _add_file(self, results: "Iterable[tuple[Places, _Seen]]", sizes: Counter[str]) -> None:
        total = foreign = 0
        unparsed: list[Finding] = []
        for places, seen in results:
            sizes.update(places.files or {places.file: len(places)})
            total += len(places)
            foreign += seen.foreign
            self.records += len(places) - len({row for row, _ in seen.in_content})
            self.skimmed += seen.skimmed
            if len(unparsed) < MOST_LISTED:
                unparsed += _placed(seen.unparsed, places)
            for flaw in _placed(seen.in_content, places):
                self._add(flaw)
        if integrity.are_exceptions(foreign, total):
            self.records -= foreign
            self.flaw_count += foreign - len(unparsed)
            for flaw in unparsed:
                self._add(flaw)

    def _damaged(self, problem: Problem) -> None:
        damage = problem.damage
        self._damaged_files.add(problem.file)
        if damage.is_cut and _CUT not in self.hints:
            self.hints.append(_CUT)
        self.skippable |= problem.record is not None
        size = damage.end - damage.offset
        place = Place(problem.file, damage.offset, size, damage.line)
        records = () if problem.record is None else (problem.record,)
        self._add(Finding(integrity.DAMAGE, (), damage.cause, records=records, place=place))

    def _add(self, flaw: Finding) -> None:
        self.flaw_count += 1
        if len(self.flaws) < MOST_LISTED:
            self.flaws.append(flaw)


class _Seen(NamedTuple):
    """In one chunk. Each flaw comes after its row."""

    skimmed: int
    foreign: int
    unparsed: list[tuple[int, Finding]]
    in_content: list[tuple[int, Finding]]


@dataclass(frozen=True)
class _Looking:
    may_skim: bool
    checks: "Sequence[Check[None]]"

    @property
    def releases_gil(self) -> bool:
        return not self.checks

    def __call__(self, chunk: Chunk) -> _Seen:
        def flaw(fault: Fault, row: int, cause: str) -> tuple[int, Finding]:
            offset, line = (None if of is None else of[row] for of in (chunk.offsets, chunk.lines))
            return row, Finding(fault, (), cause, place=Place("", offset, line=line))

        in_content = []
        if self.checks:
            from tfrbrowse.summaries.view import View

            view = View(chunk)
            for mark in (mark for check in self.checks for mark in check.mark(view)):
                cause = f"{mark.keys[0].name}: {mark.cause}"
                in_content += [flaw(mark.fault, int(row), cause) for row in mark.rows]
        rows, causes, skimmed = integrity.foreign_payloads(chunk, self.may_skim)
        unparsed = list(map(partial(flaw, integrity.OTHER_PAYLOADS), rows, causes))
        return _Seen(skimmed, len(rows), unparsed, in_content)


def _placed(flaws: list[tuple[int, Finding]], places: Places) -> Iterator[Finding]:
    for row, flaw in flaws:
        place = flaw.place._replace(file=places.file_of(row))
        yield replace(flaw, records=(places.numbers[row],), place=place)


def _problem_json(flaw: Finding) -> dict[str, object]:
    record = flaw.records[0] if flaw.count else None
    return {"file": flaw.place.file, "cause": flaw.cause, "record": record} | flaw.place._asdict()


def _content_checks(job: Job) -> "list[Check[None]]":
    from tfrbrowse.checks.check import Context
    from tfrbrowse.checks.families.pictures import DecodedByTensorFlow, StatedSizes

    context = Context(job.selecting(keys=None))
    return [DecodedByTensorFlow(context), StatedSizes(context)]


def _hidden_compression(job: Job) -> list[str]:
    """TensorFlow is told the compression, and most people go by the name."""
    hidden = [
        source
        for source in job.dataset.sources
        if source.format == "tfrecord" and source.file.size and source.compression != "none"
        if not re.search(r"(?i)[._-](gz|gzip|z|zz|zlib)(-\d+-of-\d+)?($|\?)", source.file.name)
    ]
    if not hidden:
        return []
    first, kind = hidden[0].file.name, hidden[0].compression
    which = first + (f" and {len(hidden) - 1:,} more are" if hidden[1:] else " is")
    return [
        f"{which} {kind}, though not named so. TensorFlow needs compression_type={kind.upper()!r}."
    ]

"""Which records fail a spec, key by key.

TensorFlow stops at the first fault of a batch. So their lengths sort the records by how they should
fail; TensorFlow parses all those that should pass, and one of each kind that should not.
"""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from tfrbrowse.codec.lengths import KeyLengths, Lengths
from tfrbrowse.codec.payloads import Payloads
from tfrbrowse.codec.spec import FIXED, STEPS, VARIABLE, Entry, FeatureSpec, Spec
from tfrbrowse.codec.survey import DTYPES, survey_of
from tfrbrowse.codec.tensorflow.parsing import Parser
from tfrbrowse.records.record import Dtype, FeatureKey
from tfrbrowse.records.schema import Schema
from tfrbrowse.specs.judging.report import Problem

ABSENT, NO_KIND, WRONG_DTYPE, WRONG_LENGTH, UNEXPLAINED = range(1, 6)
#: In place of an entry's position: the records that are no Example at all.
FOREIGN = -1
_MOST_LISTED = 10_000


@dataclass
class Failure:
    """Of one entry."""

    #: A row of the chunk, until `Failures.add` makes it a record's number.
    first: int
    payload: bytes
    #: TensorFlow's words for the first.
    message: str
    #: How many Examples have each fault.
    faults: Counter[int]
    #: How many records fail. A ranking list is one record, however many of its items do.
    records: int
    #: The wrong ones, counted by feature.
    lengths: Counter[int] = field(default_factory=Counter)
    dtypes: Counter[Dtype | None] = field(default_factory=Counter)
    origin: str | None = None

    def add_to(self, problem: Problem) -> Problem:
        return replace(
            problem, record=self.first, count=self.records, message=self.message, origin=self.origin
        )


@dataclass
class Failures:
    checked: int = 0
    failed: int = 0
    #: By the entry's position in the spec.
    failures: dict[int, Failure] = field(default_factory=dict)
    #: Of the chunks that needed their lengths read.
    schema: Schema = field(default_factory=Schema)
    #: The first of the records that fail: rows of the chunk, or after `add`, numbers.
    failing: list[int] = field(default_factory=list)
    #: How many Examples were parsed, and the first record. A ranking list holds several Examples.
    parsed: int = 0
    first_payload: bytes = b""

    def add(
        self, later: "Failures", numbers: Sequence[int], origin: Callable[[int], str | None]
    ) -> None:
        self.first_payload = self.first_payload or later.first_payload
        self.parsed += later.parsed
        self.checked += later.checked
        self.failed += later.failed
        self.schema.merge(later.schema)
        self.failing += (numbers[row] for row in later.failing[: _MOST_LISTED - len(self.failing)])
        for position, failure in later.failures.items():
            if known := self.failures.get(position):
                known.records += failure.records
                known.faults.update(failure.faults)
                known.dtypes.update(failure.dtypes)
                known.lengths.update(failure.lengths)
            else:
                failure.first, failure.origin = numbers[failure.first], origin(failure.first)
                self.failures[position] = failure


def judge(
    spec: Spec, payloads: list[bytes], watch: bool = False, owners: list[int] | None = None
) -> Failures:
    """`spec` is one that TensorFlow accepts. `watch` asks for the schema even if all pass.

    If the payloads were taken out of records, `owners` has the row of each one's record.
    """
    spec = spec.for_tensorflow()
    plain = spec.having(entry for entry in spec.entries if not entry.feature.is_composite)
    # A batch of SequenceExamples can pass where one of them alone would not.
    is_simple = plain == spec and not spec.is_sequence and not watch
    if is_simple and spec.entries and Parser(spec).passes(payloads):
        findings = Failures(len(payloads))
    else:
        findings = _Trial(spec, plain, payloads, owners).findings()
    return replace(findings, parsed=len(payloads), first_payload=payloads[0] if payloads else b"")


class _Trial:
    """Finds the fault of each record for each entry, with few calls of TensorFlow."""

    def __init__(
        self, spec: Spec, plain: Spec, payloads: list[bytes], owners: list[int] | None
    ) -> None:
        """`plain` has the entries that a whole batch can be parsed with."""
        self._spec = spec
        self._plain = plain
        self._payloads = payloads
        self._owners = np.arange(len(payloads)) if owners is None else np.array(owners)
        self._framed = Payloads.of(payloads)
        self._lengths = Lengths(self._framed)
        self._parsers: dict[int, Parser] = {}
        #: For each entry that some record fails, the fault of every record.
        self._faults: dict[int, np.ndarray] = {}

    def findings(self) -> Failures:
        size = len(self._payloads)
        foreign = self._foreign()
        for position, entry in enumerate(self._spec.entries):
            faults = self._judged(position, entry, foreign)
            if faults.any():
                self._faults[position] = faults
        self._confirm_the_rest(np.flatnonzero(~self._failed() & ~foreign).tolist())
        if foreign.any():
            self._faults[FOREIGN] = foreign * np.uint8(UNEXPLAINED)
        failures = {position: self._failure(position) for position in self._faults}
        failing = np.unique(self._owners[self._failed()])
        listed = failing[:_MOST_LISTED].tolist()
        return Failures(size, len(failing), failures, survey_of(self._framed).schema(), listed)

    def _failed(self) -> np.ndarray:
        failed = np.zeros(len(self._payloads), bool)
        for faults in self._faults.values():
            failed |= faults > 0
        return failed

    def _parser(self, position: int) -> Parser:
        if position not in self._parsers:
            entries = self._spec.entries
            chosen = entries if position == FOREIGN else [entries[position]]
            self._parsers[position] = Parser(self._spec.having(chosen))
        return self._parsers[position]

    def _foreign(self) -> np.ndarray:
        foreign = np.zeros(len(self._payloads), bool)
        if self._spec.entries and (rows := sorted(self._lengths.other)):
            foreign[rows] = self._parser(FOREIGN).failing([self._payloads[row] for row in rows])
        return foreign

    def _judged(self, position: int, entry: Entry, foreign: np.ndarray) -> np.ndarray:
        """The faults that the lengths predict. TensorFlow decides wherever that is in doubt."""
        faults = _expected(entry, self._lengths.of(entry.stored), self._spec.is_sequence)
        faults[foreign] = 0
        if entry.feature.is_composite:
            doubtful = ~foreign
        elif faults.any():
            doubtful = np.zeros(len(faults), bool)
            doubtful[list(self._lengths.unusual)] = True
            doubtful &= faults > 0
            for fault in np.flatnonzero(np.bincount(faults)[1:]) + 1:
                # If one record of this kind passes after all, the prediction is worth nothing.
                alike = (faults == fault) & ~doubtful
                if not self._parser(position).error(self._payloads[alike.argmax()]):
                    doubtful |= alike
        else:
            return faults
        if len(rows := np.flatnonzero(doubtful)):
            failing = self._parser(position).failing([self._payloads[row] for row in rows])
            faults[rows] = failing * np.where(faults[rows], faults[rows], UNEXPLAINED)
        return faults

    def _confirm_the_rest(self, rows: list[int]) -> None:
        """TensorFlow parses the records that are predicted to pass, in one batch."""
        if not self._plain.entries:
            return
        payloads = [self._payloads[row] for row in rows]
        if Parser(self._plain).passes(payloads):
            return
        # A surprise, such as an odd encoding. Some entry fails records that look right.
        everything = np.array(rows)
        for position in self._surprised(payloads):
            faults = self._faults.get(position, np.zeros(len(self._payloads), np.uint8))
            faults[everything[self._parser(position).failing(payloads)]] = UNEXPLAINED
            if faults.any():
                self._faults[position] = faults

    def _surprised(self, payloads: list[bytes]) -> Iterator[int]:
        # A record that cannot be read at all would be blamed on every key.
        probe = Entry("context", "\0", FeatureSpec.of(VARIABLE, "int64"))
        parser = Parser(self._spec.having([probe]))
        if not parser.passes(payloads):
            self._parsers[FOREIGN] = Parser(self._plain)
            yield FOREIGN
            return
        for position, entry in enumerate(self._spec.entries):
            if not entry.feature.is_composite and not self._parser(position).passes(payloads):
                yield position

    def _failure(self, position: int) -> Failure:
        faults = self._faults[position]
        rows = np.unique(self._owners[faults > 0])
        payload = self._payloads[(faults > 0).argmax()]
        message = self._parser(position).error(payload) or ""
        failure = Failure(int(rows[0]), payload, message, _counted(faults[faults > 0]), len(rows))
        if position != FOREIGN:
            entry = self._spec.entries[position]
            cells = self._lengths.of(entry.stored)
            by_cell = _cell_faults(entry, cells, self._spec.is_sequence)
            failure.lengths = _counted(cells.lengths[by_cell == WRONG_LENGTH])
            tags = _counted(cells.kinds[by_cell == WRONG_DTYPE])
            failure.dtypes = Counter({DTYPES[tag]: count for tag, count in tags.items()})
        return failure


def _expected(entry: Entry, cells: KeyLengths, is_sequence: bool) -> np.ndarray:
    """The fault that each record should have, or 0."""
    feature = entry.feature
    faults = np.zeros(len(cells.present), np.uint8)
    if feature.kind == FIXED and not feature.has_default:
        faults[~cells.present] = ABSENT
    if feature.kind == STEPS and not feature.get("allow_missing"):
        faults[~cells.present] = ABSENT
    by_cell = _cell_faults(entry, cells, is_sequence)
    wrong = np.flatnonzero(by_cell)[::-1]
    faults[cells.rows[wrong]] = by_cell[wrong]
    return faults


def _cell_faults(entry: Entry, cells: KeyLengths, is_sequence: bool) -> np.ndarray:
    feature = entry.feature
    faults = np.zeros(len(cells.kinds), np.uint8)
    is_exact = feature.kind == FIXED or (feature.kind == STEPS and entry.section == "sequence")
    if is_exact:
        faults[cells.lengths != feature.size] = WRONG_LENGTH
    elif feature.kind == STEPS and feature.size:
        faults[cells.lengths % feature.size != 0] = WRONG_LENGTH
    faults[cells.kinds != DTYPES.index(feature.dtype or "bytes")] = WRONG_DTYPE
    needs_kind = is_exact and (is_sequence or not feature.has_default)
    faults[cells.kinds == 0] = NO_KIND if needs_kind else 0
    return faults


def _counted(values: np.ndarray) -> Counter[int]:
    found, counts = np.unique(values, return_counts=True)
    return Counter(dict(zip(found.tolist(), counts.tolist(), strict=True)))


def may_hide_absence(entry: Entry) -> list[FeatureKey]:
    """The keys that this entry would read without complaint if no record had them."""
    feature = entry.feature
    is_optional = feature.has_default or feature.get("allow_missing")
    # Among feature lists, only a ranking list's spec has a FixedLenFeature, and it is optional.
    is_optional = is_optional or (feature.kind == FIXED and entry.section == "sequence")
    is_strict = feature.kind in (FIXED, STEPS) and not is_optional
    return [] if is_strict else [entry.stored, *entry.index_keys]

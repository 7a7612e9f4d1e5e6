"""The outcome of a check, as data and as text. Its words are already safe."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple

from tfrbrowse.codec.tensorflow.parsing import Shown
from tfrbrowse.display import report
from tfrbrowse.display.safe import safe
from tfrbrowse.display.values import counted, value_text


class TensorRow(NamedTuple):
    tensor: str
    dtype: str
    shape: str
    values: str


def tensor_row(tensor: Shown, width: int = 60) -> TensorRow:
    values = ", ".join(_value(value, tensor.dtype) for value in tensor.values)
    if tensor.size > len(tensor.values):
        values += ", …"
    values = safe(values, width)
    return TensorRow(
        safe(tensor.name, 60),
        f"{tensor.layout} {tensor.dtype}".strip(),
        "unknown" if tensor.shape is None else str(tensor.shape),
        values if tensor.shape == () else f"[{values}]",
    )


def _value(value: Any, dtype: str) -> str:
    return f"{value:.9g}" if dtype == "float64" else value_text(value, 40)


@dataclass(frozen=True)
class Problem:
    """Or a warning."""

    #: None for one that belongs to no key.
    key: str | None
    cause: str
    fix: str
    #: The first record that fails, and how many do.
    record: int | None = None
    count: int = 0
    #: In the spec's source.
    line: int | None = None
    #: The error that TensorFlow raises for that record.
    message: str | None = None
    #: Among several files: that record's, and its place there.
    origin: str | None = None
    #: Where it is written, if that is in a file that the script imports: "line 7 of inputs.py".
    defined_at: str | None = None

    def __str__(self) -> str:
        place = f" ({self.place})" if self.place else ""
        extent = f": {self.extent}" if self.extent else ""
        return f"{self.title}{place}{extent}\n  {self.cause}\n  Fix: {self.fix}"

    @property
    def place(self) -> str:
        if self.defined_at:
            return safe(self.defined_at)
        return f"line {self.line}" if self.line else ""

    @property
    def title(self) -> str:
        return "the records" if self.key is None else safe(self.key, 200) or '""'

    @property
    def extent(self) -> str:
        if self.record is None:
            return ""
        record = f"record {self.record}" + (f" ({safe(self.origin)})" if self.origin else "")
        if self.count == 0:
            return f"it stops at {record}"
        if self.count == 1:
            return f"{record} fails"
        return f"{self.count:,} records fail, first {record}"


@dataclass
class RunReport:
    function: str
    checked: int = 0
    failed: int = 0
    problem: Problem | None = None
    tensors: list[Shown] = field(default_factory=list)
    #: The method of tf.data that batches them, and a sentence that says why.
    batching: str | None = None
    advice: str = ""
    #: The version that ran it.
    tensorflow: str = ""
    #: How it was run.
    notes: list[str] = field(default_factory=list)
    #: Whether the function itself passes, and the problem is in the script's other steps.
    fails_later: bool = False
    #: Whether that step could not be run here, and so may work or not.
    is_unknown: bool = False

    @property
    def ok(self) -> bool:
        return self.checked > 0 and self.problem is None

    @property
    def name(self) -> str:
        is_map = " " in self.function
        return safe(self.function, 60) + ("" if is_map else "()")

    @property
    def failure(self) -> str:
        if self.fails_later:
            return f"a step after {self.name} {'cannot be checked' if self.is_unknown else 'fails'}"
        return f"{self.name} {'fails' if self.failed else 'cannot be run'}"

    @property
    def headline(self) -> str:
        records = counted(self.checked, "record")
        if self.ok:
            return f"{self.name} runs on {records if self.checked == 1 else f'all {records}'}"
        if self.failed:
            return f"{self.name} fails on {self.failed:,} of {records}"
        return self.failure if self.problem else f"{self.name} met no records"

    def lines(self) -> Iterator[str]:
        verdict = "OK" if self.ok else "UNKNOWN" if self.is_unknown else "FAIL"
        yield " ".join([f"{verdict}: {self.headline}.", *map(safe, self.notes)])
        if self.problem:
            yield f"\nerror: {self.problem}"
        if self.tensors:
            yield ""
            yield from report.table(TensorRow._fields, map(tensor_row, self.tensors))
        if self.advice:
            yield f"\n{self.advice}"

    def to_dict(self) -> dict[str, Any]:
        element = [
            {**tensor._asdict(), "values": tensor_row(tensor, 400).values}
            for tensor in self.tensors
        ]
        return {**vars(self), "problem": self.problem and vars(self.problem), "tensors": element}


@dataclass
class Report(report.Report):
    """True if there are records, every one parses, and the function, if one was run, passed."""

    checked: int
    failed: int
    problems: list[Problem] = field(default_factory=list)
    warnings: list[Problem] = field(default_factory=list)
    #: Python source. It is offered only once every record has passed it.
    fixed_spec: str | None = None
    run: RunReport | None = None
    #: Whether TensorFlow rejects the spec itself.
    is_invalid: bool = False
    #: False for a function that was run and gave no spec.
    has_spec: bool = True

    @property
    def verdict(self) -> Literal["ok", "fail", "invalid", "unknown"]:
        if self.is_invalid:
            return "invalid"
        has_passed = self.checked and not (self.failed or self.problems)
        if has_passed and self.run and self.run.is_unknown:
            return "unknown"
        return "ok" if has_passed and (not self.run or self.run.ok) else "fail"

    @property
    def ok(self) -> bool:
        return self.verdict == "ok"

    @property
    def headline(self) -> str:
        records = counted(self.checked, "record")
        if not self.has_spec and self.run:
            return self.run.headline
        if self.is_invalid:
            return "TensorFlow rejects the spec before it reads any record"
        if self.failed:
            return (
                f"{self.failed:,} of {records} {'fails' if self.failed == 1 else 'fail'} to parse"
            )
        if not self.checked:
            return "There are no records to parse"
        parsed = "The one record parses" if self.checked == 1 else f"All {records} parse"
        if self.problems:
            return f"{parsed}, but the script reads the files wrongly"
        if self.run and not self.run.ok:
            return f"{parsed}, but {self.run.failure}"
        return parsed

    def to_dict(self) -> dict[str, Any]:
        return {
            **{name: getattr(self, name) for name in ("verdict", "checked", "failed")},
            "problems": [vars(problem).copy() for problem in self.problems],
            "warnings": [vars(warning).copy() for warning in self.warnings],
            "fixed_spec": self.fixed_spec,
            **({"run": self.run.to_dict()} if self.run else {}),
        }

    def lines(self) -> Iterator[str]:
        if self.has_spec:
            yield from self._spec_lines()
        if self.has_spec and self.run:
            yield ""
        if self.run:
            yield from self.run.lines()

    def _spec_lines(self) -> Iterator[str]:
        yield f"{self.verdict.upper()}: {self.headline}."
        for mark, problems in ("error", self.problems), ("warning", self.warnings):
            yield from (f"\n{mark}: {problem}" for problem in problems)
        if self.fixed_spec:
            yield f"\nThis spec parses every record that was checked:\n\n{self.fixed_spec.rstrip()}"

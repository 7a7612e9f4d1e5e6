"""Runs the user's parse function on the selected records.

The script is cut down to what the function needs (`slicing`). The guest, which lives in a worker
or in the user's own Python, traces the function once and is then sent the records in chunks.
"""

from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

from tfrbrowse.codec.spec import Spec
from tfrbrowse.codec.tensorflow.guest import function as guest
from tfrbrowse.codec.tensorflow.guest.datasets import MOST_SHAPES
from tfrbrowse.codec.tensorflow.parsing import Shown
from tfrbrowse.codec.tensorflow.runtime import tensorflow
from tfrbrowse.codec.tensorflow.spec_objects import restored
from tfrbrowse.errors import UsageError
from tfrbrowse.pipeline.job import Job
from tfrbrowse.specs.judging.passes import in_worker, origin_of
from tfrbrowse.specs.judging.report import Problem, RunReport
from tfrbrowse.specs.running.causes import RunFault, explain
from tfrbrowse.specs.running.later_steps import (
    GuestCall,
    Shapes,
    advise,
    check_later_steps,
    chunks_of,
)
from tfrbrowse.specs.running.other_python import other_python
from tfrbrowse.specs.running.slicing.programs import Plan, plans
from tfrbrowse.specs.script import Script


@dataclass
class _Way:
    """One time that the script came to the function, or failed on its way there."""

    #: Its place among the guest's ways.
    number: int = 0
    is_reached: bool = False
    fault: dict[str, Any] | None = None
    #: The context and sequence features of each parse that the function made.
    specs: Sequence[tuple[Any, Any]] = ()
    #: The file and the line of the `map`. None for a function that is called by itself.
    place: tuple[str, int] | None = None
    #: The lines of the script that led there, outermost first.
    lines: Sequence[int] = ()

    def line_apart_from(self, other: "_Way") -> int | None:
        return next((line for line in self.lines if line not in other.lines), None)


@dataclass
class _Traced:
    """What `guest.load` found with a plan."""

    version: str
    #: A name that the script uses and only TensorFlow 1 has.
    old_name: str | None
    #: There is at least one.
    ways: list[_Way]


def run_function(
    job: Job,
    script: Script,
    name: str,
    python: str | None = None,
    spec: Spec | None = None,
    lines: Collection[int] = (),
    foreign_lines: Collection[int] = (),
) -> tuple[RunReport, Spec | None]:
    """The report, and the spec that the function gave TensorFlow.

    `spec` fills a parameter that asks for one, if the script does not. Every way to the function
    must pass, but those through `foreign_lines`, which lead to other files. The report is of one
    that fails, or else of one that goes through `lines`.
    """
    label = f"the map at line {name}" if name.isdecimal() else name.removesuffix("()")
    try:
        with _guest(job, python) as call:
            traced = _trace(plans(script, name, spec), call)
            ways = _ways_to_check(traced.ways, name, lines, foreign_lines)
            shown, report = ways[0], _run_way(job, script, call, ways[0], label)
            for way in ways[1:] if report.ok else ():
                other = _run_way(job, script, call, way, label)
                # A value that only this way lacks leaves it open whether the script works.
                other.is_unknown |= bool(way.fault and way.fault["is_absence"])
                if not other.ok:
                    shown, report = way, other
                if not (other.ok or other.is_unknown):
                    break
    except RecursionError:
        raise UsageError("The script nests too deeply to be run. Give only its parsing.") from None
    report.tensorflow = traced.version
    if not name.isdecimal() or len(ways) > 1:
        report.notes += _how_it_was_called(shown, traced.ways, ways if report.ok else [], script)
    if traced.old_name:
        report.notes.append(f"tf is tf.compat.v1, as TensorFlow 2 has no tf.{traced.old_name}.")
    return report, _joined_spec(shown.specs)


def _ways_to_check(
    ways: list[_Way], name: str, lines: Collection[int], foreign_lines: Collection[int]
) -> list[_Way]:
    """The likeliest first. A line that --run names chooses those that go through it."""
    if name.isdecimal():
        chosen = [way for way in ways if int(name) in way.lines]
    else:
        chosen = [way for way in ways if set(way.lines).isdisjoint(foreign_lines)]
    return sorted(
        chosen or ways, key=lambda way: (not way.is_reached, -len({*way.lines} & {*lines}))
    )


def _run_way(job: Job, script: Script, call: GuestCall, way: _Way, label: str) -> RunReport:
    report = RunReport(label)
    if way.fault:
        report.problem = _problem(label, RunFault(**way.fault), script)
        return report
    call("choose", way.number)
    _run_records(job, call, report, script)
    if report.ok:
        check_later_steps(job, script, call, report)
    return report


@contextmanager
def _guest(job: Job, python: str | None) -> Iterator[GuestCall]:
    if python:
        with other_python(python, job) as theirs:
            yield theirs.call
    else:
        yield partial(in_worker, job, _call_guest)


def _call_guest(name: str, argument: Any) -> Any:
    tensorflow()
    return getattr(guest, name)(argument)


def _trace(candidates: Iterator[Plan], call: GuestCall) -> _Traced:
    """The first program that comes to the function or fails on its way there.

    After a failure it is not called by itself, since it would get defaults that the script does
    not use.
    """
    for plan in candidates:
        loaded = call("load", plan)
        ways = [_Way(number, **way) for number, way in enumerate(loaded["ways"])]
        if ways or loaded["fault"]:
            break
    never = {"kind": "RuntimeError", "message": "The script never comes to it", "places": []}
    ways = ways or [_Way(fault=loaded["fault"] or never)]
    return _Traced(loaded["version"], loaded["old_name"], ways)


def _run_records(job: Job, call: GuestCall, report: RunReport, script: Script) -> None:
    #: For each tensor of the result, the first few shapes that it has had.
    shapes: list[Shapes] = []
    for places, payloads in chunks_of(job):
        ran = call("run", payloads)
        if ran["fault"] and not report.problem:
            row = ran["fault"]["row"]
            problem = _problem(report.function, RunFault(**ran["fault"]), script)
            origin = origin_of(job, places, row)
            report.problem = replace(problem, record=places.numbers[row], origin=origin)
        report.checked += len(payloads)
        report.failed += ran["failed"]
        report.tensors = report.tensors or [Shown(**tensor) for tensor in ran["tensors"]]
        pairs = zip(shapes or ran["shapes"], ran["shapes"], strict=True)
        shapes = [list(dict.fromkeys(known + new))[:MOST_SHAPES] for known, new in pairs]
    if report.problem:
        report.problem = replace(report.problem, count=report.failed)
    if report.tensors:
        report.batching, report.advice = advise(report.tensors, shapes)


def _problem(name: str, fault: RunFault, script: Script) -> Problem:
    cause, fix = explain(fault)
    own_lines = [line for path, line in fault.places if script.is_at(path)]
    if fault.places and not script.is_at(fault.places[-1][0]):
        cause += f" That is in {script.place(*fault.places[-1])}."
    line = own_lines[-1] if own_lines else None
    return Problem(name, cause, fix, line=line, message=fault.message)


def _how_it_was_called(
    shown: _Way, ways: list[_Way], passed: list[_Way], script: Script
) -> Iterator[str]:
    others = [way for way in ways if way.lines != shown.lines]
    if shown.place:
        caller = shown.line_apart_from(others[0]) if others else None
        source = f", from line {caller}" if caller and caller != shown.lines[-1] else ""
        yield f"It is called as the map at {script.place(*shown.place)} calls it{source}."
    elif shown.is_reached:
        yield "No map of it was found, so it is called by itself."
    if len(passed) > 1:
        yield f"It passes in each of the {len(passed)} uses that were checked."
    if lines := sorted(filter(None, {way.line_apart_from(shown) for way in others})):
        yield f"For another map of it, give --run {' or '.join(map(str, lines))}."


def _joined_spec(parses: Sequence[tuple[Any, Any]]) -> Spec | None:
    """One spec for all the parses that use the same kind of parser as the first."""
    specs = [
        restored(context, sequence)
        for context, sequence in parses
        if (sequence is None) == (parses[0][1] is None)
        if isinstance(context, dict) and isinstance(sequence, dict | None)
    ]
    entries = {(entry.section, entry.key): entry for spec in specs[::-1] for entry in spec.entries}
    return specs[0].having(entries.values()) if entries else None

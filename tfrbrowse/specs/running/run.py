"""Runs the user's parse function on the selected records, and says how its results batch."""

from collections.abc import Collection, Iterator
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
from tfrbrowse.specs.running.batching import GuestCall, advise, check_batching, chunks_of
from tfrbrowse.specs.running.causes import Fault, explain
from tfrbrowse.specs.running.interpreter import interpreter
from tfrbrowse.specs.running.slicing.programs import Program, Programs
from tfrbrowse.specs.script import Script


@dataclass
class Traced:
    """What the guest says of a program."""

    is_reached: bool
    fault: dict[str, Any] | None
    specs: list[tuple[Any, Any]]
    old_name: str | None
    version: str
    program: Program = Program({})


def run_function(
    job: Job,
    script: Script,
    name: str,
    python: str | None = None,
    spec: Spec | None = None,
    lines: Collection[int] = (),
) -> tuple[RunReport, Spec | None]:
    """Also the spec that it gave TensorFlow. `spec` is for a parameter that nothing else fills.

    Of several ways to the function, it takes one that goes through `lines`.
    """
    with _refusing_depth():
        programs = Programs(script.source, script.path or "spec", name, script.settings, lines)
    with _guest(job, python) as call:
        with _refusing_depth():
            traced = _traced(programs, spec, call)
        label = f"the map at line {name}" if name.isdecimal() else name.removesuffix("()")
        report = RunReport(label, tensorflow=traced.version)
        if traced.fault:
            report.problem = _problem(label, Fault(**traced.fault), script)
        else:
            _run_records(job, call, report, script)
        if report.ok:
            with _refusing_depth():
                check_batching(job, script, traced.program, call, report)
    report.notes = [] if name.isdecimal() else [*_how(traced, programs.lines, script)]
    if traced.old_name:
        report.notes.append(f"tf is tf.compat.v1, as TensorFlow 2 has no tf.{traced.old_name}.")
    return report, _given(traced.specs)


def _how(traced: Traced, lines: list[int], script: Script) -> Iterator[str]:
    if not traced.program.site:
        yield "No map of it was found, so it is called by itself."
        return
    path, line, caller = traced.program.site
    source = f", from line {caller}" if caller else ""
    yield f"It is called as the map at {script.place(path, line)} calls it{source}."
    if others := [one for one in lines if one != (caller or line)]:
        yield f"For another map of it, give --run {' or '.join(map(str, others))}."


@contextmanager
def _refusing_depth() -> Iterator[None]:
    try:
        yield
    except RecursionError:
        raise UsageError("The script nests too deeply to be run. Give only its parsing.") from None


@contextmanager
def _guest(job: Job, python: str | None) -> Iterator[GuestCall]:
    if python:
        with interpreter(python, job) as theirs:
            yield theirs.call
    else:
        yield partial(in_worker, job, _call_here)


def _call_here(name: str, argument: Any) -> Any:
    tensorflow()
    return getattr(guest, name)(argument)


def _traced(programs: Programs, spec: Spec | None, call: GuestCall) -> Traced:
    """Where the script maps it and that cannot be followed, its defaults do not stand in."""
    failed = None
    for program in programs.mapped():
        traced = Traced(**call("load", program.plan), program=program)
        if traced.is_reached:
            return traced
        failed = failed or (traced if traced.fault else None)
    for program in () if failed else programs.alone(spec):
        traced = Traced(**call("load", program.plan))
        failed = traced if traced.is_reached or traced.fault else None
    unreached = {"kind": "RuntimeError", "message": "The script never comes to it", "places": []}
    return failed or Traced(False, unreached, [], None, "")


def _given(specs: list[tuple[Any, Any]]) -> Spec | None:
    """As one, where it parses a record more than once in the same way."""
    alike = [one for one in specs if (one[1] is None) == (specs[0][1] is None)]
    parts = [restored(*one) for one in alike if all(isinstance(d, dict | None) for d in one)]
    entries = {(e.section, e.key): e for part in reversed(parts) for e in part.entries}
    return parts[0].having(entries.values()) if entries else None


def _run_records(job: Job, call: GuestCall, report: RunReport, script: Script) -> None:
    shapes: list[dict[tuple[int, ...], None]] = []
    for places, payloads in chunks_of(job):
        ran = call("run", payloads)
        if ran["fault"] and not report.problem:
            row = ran["fault"]["row"]
            problem = _problem(report.function, Fault(**ran["fault"]), script)
            origin = origin_of(job, places, row)
            report.problem = replace(problem, record=places.numbers[row], origin=origin)
        report.checked += len(payloads)
        report.failed += ran["failed"]
        report.tensors = report.tensors or [Shown(**one) for one in ran["tensors"]]
        shapes = shapes or [{} for _ in ran["shapes"]]
        for known, seen in zip(shapes, ran["shapes"], strict=True):
            known.update(dict.fromkeys(seen if len(known) < MOST_SHAPES else ()))
    report.problem = report.problem and replace(report.problem, count=report.failed)
    if report.tensors:
        report.batching, report.advice = advise(report.tensors, list(map(list, shapes)))


def _problem(name: str, fault: Fault, script: Script) -> Problem:
    cause, fix = explain(fault)
    own = [line for path, line in fault.places if script.is_at(path)]
    if fault.places and not script.is_at(fault.places[-1][0]):
        cause += f" That is in {script.place(*fault.places[-1])}."
    return Problem(name, cause, fix, line=own[-1] if own else None, message=fault.message)

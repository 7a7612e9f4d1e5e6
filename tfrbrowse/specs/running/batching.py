"""Whether the results of a parse function can be batched: as the script does it, or at all."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from operator import attrgetter
from typing import Any

from tfrbrowse.codec.tensorflow.guest.batching import BATCHING_METHODS, ORDERING_METHODS
from tfrbrowse.codec.tensorflow.parsing import Shown
from tfrbrowse.display.safe import safe
from tfrbrowse.formats.places import Places
from tfrbrowse.pipeline.executors.workers import Workers
from tfrbrowse.pipeline.job import Job
from tfrbrowse.specs.judging.passes import origin_of
from tfrbrowse.specs.judging.report import Problem, RunReport
from tfrbrowse.specs.running.causes import Fault, explain
from tfrbrowse.specs.running.slicing.programs import Program
from tfrbrowse.specs.script import Script

#: Calls a function of `guest.function` by its name.
GuestCall = Callable[[str, Any], Any]
Shapes = list[tuple[int, ...]]

#: These errors tell of what the cut-down script lacks here, and not of a fault in the script.
_ERRORS_OF_ABSENCE = (
    "NameError",
    "UnboundLocalError",
    "AttributeError",
    "ModuleNotFoundError",
    "ImportError",
)
_TRANSFORMING_METHODS = ("map", "filter", "flat_map", "interleave", "apply", "unbatch")
_NOT_SEEN = "The script was not seen to batch these records."
_REMEDIES = {
    "padded_batch": "Use padded_batch(), or resize.",
    "ragged_batch": "Use ragged_batch(), since padded_batch() takes no sparse or ragged tensor.",
    None: "A rank varies, so no batching will work. Reshape it first.",
}


def chunks_of(job: Job) -> Iterator[tuple[Places, list[bytes]]]:
    """They are read in this process, since the job's worker holds the user's function."""
    for places, payloads in replace(job, workers=Workers(jobs=1)).map(
        attrgetter("payloads"), bulky=True
    ):
        yield places, list(payloads)


def advise(tensors: list[Shown], shapes: list[Shapes]) -> tuple[str | None, str]:
    """The method that would batch these tensors, and a sentence that says why."""
    varying = [pair for pair in zip(tensors, shapes, strict=True) if len(pair[1]) > 1]
    if not varying:
        return "batch", "batch() will work: each dense tensor has one shape in every record."
    method: str | None = "padded_batch"
    if any(len(set(map(len, seen))) > 1 for _, seen in varying):
        method = None
    elif any(tensor.layout for tensor in tensors):
        method = "ragged_batch"
    remedy = _REMEDIES[method]
    if method == "padded_batch" and any(tensor.shape is None for tensor in tensors):
        remedy = "Give each tensor a rank with tf.ensure_shape, then use padded_batch()."
    tensor, (first, second, *_) = varying[0]
    name = safe(tensor.name, 60)
    return method, f"batch() will fail: {name} has the shapes {first} and {second}. {remedy}"


def check_batching(
    job: Job, script: Script, program: Program, call: GuestCall, report: RunReport
) -> None:
    """Puts the script's own batching to the test, and writes the outcome into the report."""
    methods, plan = program.downstream() if program.downstream else (set(), None)
    methods -= set(ORDERING_METHODS)
    if methods.isdisjoint(BATCHING_METHODS):
        if program.is_batched:
            report.advice = "The script batches before it parses. Batches of one were tried."
        else:
            report.advice += f" {_NOT_SEEN}"
        if later := ", ".join(sorted(methods.intersection(_TRANSFORMING_METHODS))):
            report.advice += f" The steps after this map were not run: {later}."
        return
    if methods == {"batch"} and report.batching == "batch":
        return
    # The script's own steps may change the shapes, so the general advice no longer applies.
    loaded = call("load_batching", plan)
    said = []
    for number, (method, place, fault) in enumerate(loaded):
        title = f"{method} at {script.place(*place)}"
        line = place[1] if script.is_at(place[0]) else None
        if fault and _lacks_a_value(Fault(**fault)):
            said.append(" ".join([f"The {title} is not checked.", *explain(Fault(**fault))]))
            continue
        if fault:
            cause = f"{fault['kind']}: {safe(fault['message'].rstrip('.'), 300)}."
            problem: Problem | None = Problem(method, cause, "Mend the steps that lead to it.")
        else:
            problem = _first_failure(job, call, number, method, report)
        if problem:
            defined_at = None if line else script.place(*place)
            report.problem = replace(problem, line=line, defined_at=defined_at)
            report.fails_later, report.advice = True, ""
            return
        said.append(f"The {title} works on every record. The check ends there.")
    report.advice = " ".join(said or [report.advice, "The script's own batching is not checked."])


def _lacks_a_value(fault: Fault) -> bool:
    # A flag that has no default is None here, and has a value when the user trains.
    return bool(fault.unset) or fault.kind in _ERRORS_OF_ABSENCE or "NoneType" in fault.message


def _first_failure(
    job: Job, call: GuestCall, number: int, method: str, report: RunReport
) -> Problem | None:
    for places, payloads in chunks_of(job):
        if failure := call("run_batching", (number, payloads)):
            row, cause = failure
            fix = "Pad to a shape that fits every record, or cut or filter the records first."
            if method == "batch":
                fix = _REMEDIES.get(report.batching, "Mend the steps between the parse and it.")
            origin = origin_of(job, places, row)
            return Problem(method, safe(cause, 400), fix, places.numbers[row], origin=origin)
    return None

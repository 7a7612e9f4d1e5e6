"""Whether the script's own steps after its parse function work, and which batching would."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from operator import attrgetter
from typing import Any

from tfrbrowse.codec.tensorflow.guest.steps import BATCHING
from tfrbrowse.codec.tensorflow.parsing import Shown
from tfrbrowse.display.safe import safe
from tfrbrowse.formats.places import Places
from tfrbrowse.pipeline.executors.workers import Workers
from tfrbrowse.pipeline.job import Job
from tfrbrowse.specs.judging.passes import origin_of
from tfrbrowse.specs.judging.report import Problem, RunReport
from tfrbrowse.specs.running.causes import RunFault, explain
from tfrbrowse.specs.script import Script

#: Calls a function of `guest.function` by its name.
GuestCall = Callable[[str, Any], Any]
Shapes = list[tuple[int, ...]]

_REMEDIES = {
    "padded_batch": "Use padded_batch(), or resize.",
    "ragged_batch": "Use ragged_batch(), since padded_batch() takes no sparse or ragged tensor.",
    None: "A rank varies, so no batching will work. Reshape it first.",
}
_MEND = "Mend this step, or those that lead to it."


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


def check_later_steps(job: Job, script: Script, call: GuestCall, report: RunReport) -> None:
    """Writes the outcome into the report. It stays OK only if every step ran on every record."""
    later = call("later_steps", None)
    steps, unbuilt = later["steps"], later["unbuilt"]
    methods = [method for method, _ in steps]
    # The shapes that the function gave have already shown that a lone `batch` works.
    is_settled = not steps or (methods == ["batch"] and report.batching == "batch")
    step, problem = None, None
    if not is_settled:
        step, problem = _first_failure(job, call, later["multiple"], report)
    if unbuilt and not problem:
        step, fault = unbuilt[0], RunFault(**unbuilt[1])
        problem, report.is_unknown = Problem(step[0], *explain(fault)), fault.is_absence
    if step and problem:
        path, line = step[1]
        elsewhere = None if script.is_at(path) else script.place(path, line)
        report.problem = replace(problem, line=None if elsewhere else line, defined_at=elsewhere)
        report.fails_later, report.advice = True, ""
    elif steps:
        said = f"The script's other steps work on every record: {_named(steps, script)}."
        # They may change the shapes, so the general advice holds only if there is nothing else.
        report.advice = f"{report.advice} {said}" if is_settled else said
    if not problem and set(methods).isdisjoint(BATCHING):
        report.advice += " The script was not seen to batch these records."
    if not problem and later["untried"]:
        report.advice += (
            f" These steps were left out unchecked: {_named(later['untried'], script)}."
        )


def _named(steps: list[Any], script: Script) -> str:
    return ", ".join(f"{method} at {script.place(*place)}" for method, place in steps)


def _first_failure(job: Job, call: GuestCall, multiple: int, report: RunReport) -> tuple[Any, Any]:
    """The step and its problem, or twice None."""
    payloads: list[bytes] = []
    for records in _in_whole_batches(job, multiple):
        payloads = [payload for *_, payload in records]
        if failure := call("run_later_steps", payloads):
            step, position, cause = failure
            places, row, _ = records[position]
            method, fix = step[0], _MEND
            if method == "batch":
                fix = _REMEDIES.get(report.batching, _MEND)
            elif method in BATCHING:
                fix = "Pad to a shape that fits every record, or cut or filter the records first."
            origin = origin_of(job, places, row)
            return step, Problem(method, safe(cause, 400), fix, places.numbers[row], origin=origin)
    if failure := call("run_last_batches", (payloads[:multiple], report.checked)):
        step, cause = failure
        fix = "Batch with drop_remainder=True, or let this step take a batch of any size."
        return step, Problem(step[0], safe(cause, 400), fix)
    return None, None


def _in_whole_batches(job: Job, multiple: int) -> Iterator[list[tuple[Places, int, bytes]]]:
    """Runs of records that leave a batch short only where the script would: at the very end."""
    waiting: list[tuple[Places, int, bytes]] = []
    for places, payloads in chunks_of(job):
        waiting += [(places, row, payload) for row, payload in enumerate(payloads)]
        if count := len(waiting) - len(waiting) % multiple:
            yield waiting[:count]
            del waiting[:count]
    if waiting:
        yield waiting

"""The user's parse function: `load` traces each use of it, and `run` puts records through one."""

from __future__ import annotations

import math
import re
import sys
from typing import Any

from . import datasets, steps
from .given_specs import watching
from .hooks import MOST_WAYS, Finished, Hooks, Way
from .loading import SCRIPT, Missing, environment, places_of

#: The latest function, the files that it came from, and the script's other steps.
_loaded: dict[str, Any] = {}


def load(plan: dict[str, Any]) -> dict[str, Any]:
    import tensorflow as tf

    records: list[Any] = []
    stop = None
    with watching(records) as specs:
        hooks = Hooks(plan, records, specs)
        with environment(plan, hooks) as run_script:
            Missing.used.clear()
            try:
                run_script()
                hooks.enter_offered()
                if "alone" in plan:
                    hooks.call_alone(vars(sys.modules[SCRIPT]))
            except Finished:
                message = (
                    f"The script was stopped once it had mapped the function {MOST_WAYS} times"
                )
                stop = {"kind": "", "message": message, "places": []}
            except (Exception, SystemExit) as error:  # The user's code may raise anything.
                stop = hooks.fault_of(error)
    _loaded.update(plan=plan, hooks=hooks, stop=stop)
    ways = [
        {
            "is_reached": way.is_reached,
            "fault": way.step.fault,
            "specs": way.specs,
            "place": way.step.place,
            "lines": way.lines,
        }
        for way in hooks.ways
    ]
    return {"version": str(tf.__version__), "old_name": hooks.old_name, "fault": stop, "ways": ways}


def choose(number: int) -> None:
    """Says which of the ways to the function the records are to take."""
    plan, hooks = _loaded["plan"], _loaded["hooks"]
    way = hooks.ways[number]
    _loaded.update(function=way.function, filters=way.filters, files=plan["files"])
    _loaded.update(later=_later(way, plan, hooks, _loaded["stop"]), lineage=way.step.lineage())


def _later(way: Way, plan: dict[str, Any], hooks: Hooks, stop: Any) -> tuple[list[Any], Any]:
    """The steps to put records through, and the first step that could not be built, with why."""
    every = [*way.step.lineage(), *way.step.descendants()]
    if not any(step.method in steps.BATCHING for step in way.step.lineage()):
        every = list(way.step.descendants())
    unbuilt = [((step.method, step.place), step.fault) for step in every if step.fault]
    if stop:
        unmet = (step for step in plan["later_steps"] if step not in hooks.met)
        unbuilt += [(step, {**stop, "is_absence": True}) for step in unmet]
    message = "The dataset may come here through code that cannot be followed"
    lost = {"kind": "", "message": message, "places": [], "is_absence": True}
    unbuilt += [(step, lost) for step in plan["lost_steps"]]
    if not any(step.method in steps.BATCHING for step in every):
        followed = {(step.method, step.place) for step in [*way.step.lineage(), *every]}
        adrift = (hooks.met - hooks.met_with_records - followed).intersection(plan["later_steps"])
        unbuilt += [(step, lost) for step in sorted(adrift) if step[0] not in steps.OPENING]
    return [step for step in every if step.dataset is not None], next(iter(unbuilt), None)


def later_steps(_: None) -> dict[str, Any]:
    built, unbuilt = _loaded["later"]
    named = [(step.method, step.place) for step in built if step.method not in steps.ORDERING]
    multiple = math.lcm(*(step.multiple for step in built))
    untried = [
        (step.method, step.place)
        for step in dict.fromkeys([*_loaded["lineage"], *built])
        if step.method in steps.ORDERING and step.method != "with_options" and step.tried is None
    ]
    return {"steps": named, "unbuilt": unbuilt, "multiple": multiple, "untried": untried}


def run_last_batches(given: tuple[list[bytes], int]) -> tuple[Any, str] | None:
    """Takes some records and the number of them all. Gives the step that fails, and why."""
    for batching in _loaded["later"][0]:
        if failure := batching.last_batch_error(*given):
            return (failure[0].method, failure[0].place), failure[1]
    return None


def run_later_steps(payloads: list[bytes]) -> tuple[Any, int, str] | None:
    if failure := steps.first_failure(_loaded["later"][0], payloads):
        step, row, cause = failure
        return (step.method, step.place), row, cause
    return None


def run(payloads: list[bytes]) -> dict[str, Any]:
    import numpy as np

    function = _loaded["function"]
    declared = [_static_shape(spec) for _, spec in datasets.leaves(_mapped(b"").element_spec)]
    is_kept = np.ones(len(payloads), bool)
    for keeps in _loaded["filters"]:
        for rows, verdicts in datasets.survivors(payloads, keeps, lambda verdict: verdict):
            is_kept[rows] &= verdicts
    failed = is_kept.copy()
    shapes: list[list[tuple[int, ...]]] = [[] for _ in declared]
    for rows, measured in datasets.survivors(payloads, function, datasets.padded_shapes):
        # TensorFlow may skip a reshape as needless. Then the iterator refuses the element.
        fits = is_kept[rows]
        for leaf, sizes in enumerate(measured):
            for axis, size in enumerate((declared[leaf] or ())[: datasets.MOST_RANK]):
                fits &= size is None or (sizes[:, axis] == size) | (sizes[:, axis] < 0)
        failed[rows[fits]] = False
        for leaf, sizes in enumerate(measured):
            shapes[leaf] += datasets.distinct_shapes(sizes[fits])
    ran = {"failed": int(failed.sum()), "shapes": shapes, "fault": None, "tensors": []}
    if failed.any():
        row = int(failed.argmax())
        ran["fault"] = {**_op_fault(payloads[row]), "row": row, "payload": payloads[row]}
    if (passed := is_kept & ~failed).any():
        element = next(iter(_mapped(payloads[passed.argmax()])))
        ran["tensors"] = [
            {**datasets.described(tensor), "name": f"element{name}", "shape": declared[leaf]}
            for leaf, (name, tensor) in enumerate(datasets.leaves(element))
        ]
    return ran


def _mapped(payload: bytes) -> Any:
    return datasets.records([payload]).map(datasets.untouched(_loaded["function"]))


def _op_fault(payload: bytes) -> dict[str, Any]:
    """TensorFlow names the op that failed only in its message. That decides no verdict."""
    try:
        next(iter(_mapped(payload)))
    except datasets.op_errors() as error:
        message = datasets.message_of(error)
        nodes = re.findall(r"\{\{node ([^}]+)\}\}", datasets.full_message(error))
        ops = _loaded["function"].graph.get_operations()
        blamed = [op for op in ops if op.name in nodes[-1:]]
        if wanted := re.search(r"at component \d+: expected \[([\d,]+)\]", message):
            shape = list(map(int, wanted[1].split(",")))
            blamed = [op for op in ops if op.type == "Reshape" and op.outputs[0].shape == shape]
        fault: dict[str, Any] = {"kind": type(error).__name__, "message": message, "places": []}
        for op in blamed[:1]:
            frames = [(frame.filename, frame.lineno) for frame in op.traceback or ()]
            fault.update(places=places_of(frames, _loaded["files"]), op=op.type)
            for result in op.outputs[:1]:
                fault.update(dtype=result.dtype.name)
        if nodes and not blamed:
            # It is inside a branch or a loop, and so in a graph of its own.
            fault["op"] = re.sub(r"_\d+$", "", nodes[-1].rpartition("/")[2])
        return fault
    return {"kind": "", "message": "It fails only now and then.", "places": []}


def _static_shape(spec: Any) -> tuple[int | None, ...] | None:
    return None if spec.shape.rank is None else tuple(spec.shape)

"""The user's parse function: `load` traces it once, and `run` puts records through it."""

from __future__ import annotations

import math
import re
import sys
from typing import Any

from . import datasets, steps
from .given_specs import watching
from .hooks import Finished, Hooks, Way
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
                pass
            except (Exception, SystemExit) as error:  # The user's code may raise anything.
                stop = hooks.fault_of(error)

    def rank(way: Way) -> tuple[bool, int]:
        return way.is_reached, len(set(way.lines).intersection(plan.get("lines", ())))

    way = max(hooks.ways, key=rank, default=None)
    answer: dict[str, Any] = {
        "version": str(tf.__version__),
        "old_name": hooks.old_name,
        "fault": stop,
    }
    answer.update(is_reached=False, specs=[], place=None, caller=None, other_lines=[])
    if way is None:
        return answer
    others = [other for other in hooks.ways if other.is_reached and other.lines != way.lines]
    callers = [line for line in way.lines[:-1] if others and line not in others[0].lines]
    other_lines = {line for other in others for line in _lines_apart(other, way)[:1]}
    _loaded.update(filters=way.filters)
    _loaded.update(function=way.function, files=plan["files"], later=_later(way, plan, hooks, stop))
    answer.update(is_reached=way.is_reached, fault=way.step.fault, specs=way.specs)
    answer.update(place=way.step.place, caller=min(callers, default=None))
    return {**answer, "other_lines": sorted(other_lines)}


def _lines_apart(way: Way, other: Way) -> list[int]:
    return [line for line in way.lines if line not in other.lines]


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
    return {"steps": named, "unbuilt": unbuilt, "multiple": multiple}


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

"""The user's parse function: `load` traces it once, and `run` puts records through it."""

from __future__ import annotations

import re
import traceback
from typing import Any

from . import batching, datasets
from .given_specs import watching
from .loading import FILE_NAME, Hooks, environment

#: The latest function, and the files that it came from.
_loaded: dict[str, Any] = {}


def load(plan: dict[str, Any]) -> dict[str, Any]:
    import tensorflow as tf

    hooks, fault = Hooks(), None
    inputs: list[Any] = []
    _loaded.update(function=None, files=plan["files"])
    with watching(inputs) as specs, environment(plan, hooks) as run_script:
        try:
            run_script()
            del specs[:]
            if hooks.is_finished:
                _loaded["function"] = _traced(hooks.steps, inputs)
        except (Exception, SystemExit) as error:  # It is the user's code, so it may raise anything.
            fault = _python_fault(error, hooks)
    return {
        "is_reached": hooks.is_finished and (bool(hooks.reached) or not plan["is_marked"]),
        "fault": fault,
        "specs": specs,
        "old_name": hooks.old_name,
        "version": str(tf.__version__),
    }


def run(payloads: list[bytes]) -> dict[str, Any]:
    import numpy as np

    function = _loaded["function"]
    declared = [_static_shape(spec) for _, spec in datasets.leaves(_mapped(b"").element_spec)]
    failed = np.ones(len(payloads), bool)
    shapes: list[list[tuple[int, ...]]] = [[] for _ in declared]
    for rows, measured in datasets.survivors(payloads, function, datasets.padded_shapes):
        # TensorFlow may skip a reshape as needless. Then the iterator refuses the element.
        fits = np.ones(len(rows), bool)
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
    if not failed.all():
        element = next(iter(_mapped(payloads[failed.argmin()])))
        ran["tensors"] = [
            {**datasets.described(tensor), "name": f"element{name}", "shape": declared[leaf]}
            for leaf, (name, tensor) in enumerate(datasets.leaves(element))
        ]
    return ran


def load_batching(plan: dict[str, Any]) -> list[tuple[str, tuple[str, int], Any]]:
    """For each batching of the dataset: its method, its place, and the fault of making it."""
    hooks = Hooks()
    found = []
    _loaded.update(files=plan["files"], replays={})
    with environment(plan, hooks) as run_script:
        try:
            run_script()
            parse = _traced(hooks.steps, [])
        except (Exception, SystemExit):  # The statements that only the batching needs have failed.
            return []
        for number, methods in enumerate(batching.pipelines(hooks.links)):
            fault = None
            try:
                _loaded["replays"][number] = batching.Replay(parse, methods)
            except Exception as error:  # It is the user's code, so it may raise anything.
                fault = _python_fault(error, hooks)
            found.append((methods[-1].name, methods[-1].place, fault))
    return found


def run_batching(given: tuple[int, list[bytes]]) -> tuple[int, str] | None:
    number, payloads = given
    return _loaded["replays"][number].first_failure(payloads)


def _traced(steps: list[Any], inputs: list[Any]) -> Any:
    import tensorflow as tf

    @tf.autograph.experimental.do_not_convert
    def batch_of_one(element: Any) -> Any:
        def grown(part: Any) -> Any:
            is_sparse = isinstance(part, tf.SparseTensor)
            return (tf.sparse.expand_dims if is_sparse else tf.expand_dims)(part, 0)

        return tf.nest.map_structure(grown, element)

    def pipeline(element: Any) -> Any:
        for step in steps:
            inputs.append(element)
            if step is None:
                element = batch_of_one(element)
            else:
                element = step(*element) if type(element) in (tuple, list) else step(element)
        # As tf.data does.
        return tuple(element) if type(element) is list else element

    traced = tf.function(pipeline).get_concrete_function(tf.TensorSpec([], tf.string))
    # tf.data refuses some results that tf.function takes.
    datasets.records([b""]).map(datasets.untouched(traced))
    return traced


def _mapped(payload: bytes) -> Any:
    return datasets.records([payload]).map(datasets.untouched(_loaded["function"]))


def _python_fault(error: BaseException, hooks: Hooks) -> dict[str, Any]:
    """The first cause, where the error is the use of a name that an earlier one left unset."""
    # AutoGraph puts the user's part of the traceback into the message, above the real one.
    text = str(error)
    frames = [(frame.filename, frame.lineno) for frame in traceback.extract_tb(error.__traceback__)]
    frames += [(name, int(line)) for name, line in re.findall(r'File "(.*?)", line (\d+)', text)]
    match = re.search(r"^ {4}(\w+(?:Error|Exception)): (.*)", text, re.MULTILINE | re.DOTALL)
    kind, message = match.groups() if match else (type(error).__name__, text)
    fault = {"kind": kind, "message": " ".join(message.split())[:400], "places": _places(frames)}
    # TensorFlow replaces the error of a `Missing` with its own, and only the repr survives that.
    missing = re.search("<no value for (.*?)>", text)
    if not missing:
        return fault
    for name in sorted(hooks.errors, key=len, reverse=True):
        if re.match(rf"{re.escape(name)}($|[.\[])", missing[1]):
            return {"unset": missing[1], **_python_fault(hooks.errors.pop(name), hooks)}
    return {**fault, "kind": "", "unset": missing[1]}


def _op_fault(payload: bytes) -> dict[str, Any]:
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
            nodes = [op.name for op in blamed[:1]]
        frames = [
            (frame.filename, frame.lineno) for op in blamed[:1] for frame in op.traceback or ()
        ]
        op = nodes[-1] if nodes else ""
        return {
            "kind": type(error).__name__,
            "message": message,
            "places": _places(frames),
            "op": op,
        }
    return {"kind": "", "message": "It fails only now and then.", "places": []}


def _places(frames: list[tuple[str, Any]]) -> list[tuple[str, int]]:
    """Those in the user's files, outermost first, by the lines that they have there."""
    places = []
    for name, line in frames:
        match = FILE_NAME.search(name)
        file = match and _loaded["files"].get(match[1])
        if file and file["lines"].get(line):
            places.append((file["path"], file["lines"][line]))
    return places


def _static_shape(spec: Any) -> tuple[int | None, ...] | None:
    return None if spec.shape.rank is None else tuple(spec.shape)

"""What the statements of a sliced script call, and what they have shown of its pipeline."""

from __future__ import annotations

import contextlib
import inspect
import re
import sys
import traceback
from collections.abc import Callable
from functools import partial, reduce
from typing import Any, NamedTuple

from . import datasets
from .loading import SCRIPT, Missing, places_of
from .steps import BATCHING, MIXING, OPENING, OTHER_READERS, TRIED, Arguments, DataStep

#: A loop may map the function without end, and each time costs a trace.
MOST_WAYS = 16


class Finished(BaseException):
    """The script has shown enough."""


class Way(NamedTuple):
    """One time that the script came to the function, or failed at a `map` that may lead to it."""

    step: DataStep
    is_reached: bool
    #: The lines of the script itself that led there, outermost first.
    lines: list[int]
    #: The maps so far as one traced function of a record, and the specs that it parses with.
    function: Any
    specs: list[Any]
    #: For each earlier `filter`, a traced function that says whether a record gets past it.
    filters: list[Any]


class Hooks:
    def __init__(self, plan: dict[str, Any], records: list[Any], specs: list[Any]) -> None:
        """`records` and `specs` are the lists of `given_specs.watching`."""
        self._plan, self._records, self._specs = plan, records, specs
        self.ways: list[Way] = []
        #: The method and the place of every step that the script has come to.
        self.met: set[Any] = set()
        #: Those among them that it came to with parsed records.
        self.met_with_records: set[Any] = set()
        #: The first name that only TensorFlow 1 has.
        self.old_name: str | None = None
        self._is_reached = False
        self._offered: list[Any] = []
        #: The code of the functions through which the script has come to the function.
        self._entered: set[Any] = set()
        #: Why each name that a statement should have set has no value.
        self._faults: dict[str, dict[str, Any]] = {}

    # These are called by the script.

    def reach(self) -> None:
        self._is_reached = True

    def missing(self, name: str, *effects: Any) -> Missing:
        return Missing(name)

    def failed(self, name: str) -> Missing:
        self._faults[name] = self.fault_of(sys.exc_info()[1] or ValueError())
        return Missing(name)

    def optional(self, value_of: Callable[[], Any]) -> Any:
        """An argument that the records do not need. Only a mistake in it is an error."""
        try:
            value = value_of()
        except (NameError, ValueError):
            return Missing("the argument")
        fault = self._faults.get(vars(value)["_name"]) if isinstance(value, Missing) else None
        if fault and fault["message"].startswith("module ") and "contrib" not in fault["message"]:
            raise AttributeError(fault["message"])
        return value

    def cut(self, name: str) -> None:
        raise NameError(f"the method {name} is called without being named, so it was left out")

    def held(self, value_of: Callable[[], Any]) -> Any:
        """The dataset in a variable. One that the script does not make is taken for the records."""
        with contextlib.suppress(NameError, AttributeError, LookupError):
            return value_of()
        return Missing("the dataset")

    def own(self, function: Any) -> Any:
        """A method of a library may have the name of one that is entered. It must not be run."""
        is_own = getattr(function, "__module__", None) in (SCRIPT, *self._plan["files"])
        return function if is_own or isinstance(function, Missing) else lambda *_, **__: None

    def offer(self, value: Any) -> Any:
        self._offered.append(value)
        return value

    def opened(self, opener: Any) -> Any:
        return opener(*[Missing("the file")] * max(1, len(_required(opener))))

    def branch(self, test: Callable[[], Any], body_leads: bool, else_leads: bool) -> bool:
        """A test that cannot be worked out takes the arm that leads to the function."""
        if self._plan.get("forces_branches") and body_leads != else_leads:
            return body_leads
        with contextlib.suppress(Exception):
            return bool(test())
        Missing.used.clear()
        return body_leads and not self.ways

    def tensorflow(self, names: list[str]) -> Any:
        """tf.compat.v1 for a module that was written for TensorFlow 1."""
        import tensorflow as tf

        old = [name for name in names if _has(tf.compat.v1, name) and not _has(tf, name)]
        self.old_name = self.old_name or next(iter(old), None)
        return tf.compat.v1 if old else tf

    def step(
        self, method: str, place: Any, is_site: bool, inputs: Any, given: Arguments
    ) -> DataStep:
        import tensorflow as tf

        self.met.add((method, place))
        known = [part for part in tf.nest.flatten(inputs) if isinstance(part, DataStep)]
        before = max(known, key=lambda step: step.is_parsed) if known else DataStep("records")
        if not before.is_parsed and method in (*OPENING, "TFRecordDataset", "unbatch", "apply"):
            return DataStep("records")
        step = DataStep(method, place, before)
        Missing.used.clear()
        try:
            if method in OTHER_READERS:
                raise ValueError(f"{method} does not read TFRecords. Use tf.data.TFRecordDataset")
            step.take_arguments(given)
            Missing.used.clear()
            if method in TRIED and known:
                values = [*step.args, *step.kwargs.values()]
                step.try_arguments(not any(isinstance(value, Missing) for value in values))
            if method == "zip":
                step.args = [inputs[1] if len(inputs) == 2 else inputs[1:]]
                if len(known) < len(tf.nest.flatten(step.args)):
                    raise ValueError(repr(Missing("the other dataset of zip")))
            if step.is_parsed and before.dataset is not None:
                step.build()
        except Exception as error:  # It is the user's code, so it may raise anything.
            step.fault = self.fault_of(error)
            step.fault["places"] = step.fault["places"] or [*filter(None, [place])]
        if is_site and not step.is_parsed:
            self._trace(step)
        if step.is_parsed:
            self.met_with_records.add((method, place))
        return step

    # These are called after it.

    def enter_offered(self) -> None:
        """Calls the functions that only a library would, unless the script came to the function."""
        names, entered = [*self._plan["entry_points"], "<lambda>"], []
        if self._has_reached():
            return
        while True:
            # Each may offer more. A class comes last, since the script's own instance is better.
            waiting = [value for value in self._offered if id(value) not in entered]
            if self._has_reached():
                waiting = [value for value in waiting if not inspect.isclass(value)]
            if not waiting:
                return
            entered.append(id(value := min(waiting, key=inspect.isclass)))
            for function in _functions_of(value, names):
                if (code := getattr(function, "__code__", None)) not in self._entered:
                    _call(function)
                    # Another closure of the same code, such as a second input_fn, is another use.
                    self._entered.discard(code)

    def _has_reached(self) -> bool:
        return any(way.is_reached for way in self.ways)

    def call_alone(self, script: dict[str, Any]) -> None:
        """Traces a function that is never mapped. `specs` fill a parameter that asks for one."""
        import numpy as np
        import tensorflow as tf

        name, specs = self._plan["alone"], self._plan["specs"]
        holders = sorted(self._offered, key=lambda value: not inspect.isclass(value))
        found = (function for value in holders[::-1] for function in _functions_of(value, [name]))
        if (function := next(found, None) or script.get(name)) is None:
            return
        arguments: dict[str, Any] = {}
        for parameter in _required(function)[1:]:
            arguments[parameter] = Missing(parameter)
            if specs and re.search("feature|spec|desc|schema", parameter):
                source = specs[-1 if "seq" in parameter else 0]
                arguments[parameter] = eval(source, {"tf": tf, "np": np})
        bound = partial(function, **arguments) if arguments else function
        self.step("map", None, True, (), [(None, lambda: bound)])

    def fault_of(self, error: BaseException) -> dict[str, Any]:
        """The first cause, where the error is the use of a name that an earlier one left unset."""
        frames = [
            (frame.filename, frame.lineno) for frame in traceback.extract_tb(error.__traceback__)
        ]
        # AutoGraph raises an error of its own, which knows the user's lines and the real error.
        if metadata := getattr(error, "ag_error_metadata", None):
            frames += [(frame.filename, frame.lineno) for frame in metadata.translated_stack[::-1]]
            while hasattr(error.__context__, "ag_error_metadata"):
                error = error.__context__ or error
        message = datasets.message_of(error) if hasattr(error, "error_code") else str(error)
        fault = {
            "kind": type(error).__name__,
            "message": " ".join(message.split())[:400],
            "places": places_of(frames, self._plan["files"]),
            "is_absence": isinstance(error, (NameError, ImportError)),
        }
        if undefined := _undefined(error):
            return {**fault, "unset": undefined, "is_absence": True}
        if not Missing.used:
            return fault
        unset = Missing.used[-1]
        Missing.used.clear()
        for name in sorted(self._faults, key=len, reverse=True):
            if re.match(rf"{re.escape(name)}($|[.\[])", unset):
                return {"unset": unset, **self._faults[name], "is_absence": True}
        return {**fault, "kind": "", "unset": unset, "is_absence": True}

    def _trace(self, step: DataStep) -> None:
        steps, function, filters = step.lineage(), None, []
        self._is_reached = not self._plan["is_marked"]
        del self._specs[:]
        step.fault = next((part.fault for part in steps if part.fault), None)
        Missing.used.clear()
        try:
            if not step.fault:
                function = _traced(steps, self._records)
                chosen = (part for part in steps if part.method == "filter")
                filters = [_traced(part.lineage(), []) for part in chosen if _is_unbatched(part)]
        except (Exception, SystemExit) as error:  # It is the user's code, so it may raise anything.
            step.fault = self.fault_of(error)
        if not (self._is_reached or step.fault):
            return
        self._entered.update(frame.f_code for frame, _ in traceback.walk_stack(None))
        files = self._plan["files"]
        frames = [(frame.filename, frame.lineno) for frame in traceback.extract_stack()]
        places = [*places_of(frames, files)[:-1], *filter(None, [step.place])]
        lines = [line for path, line in places if path == files[""]["path"]]
        self.ways.append(Way(step, self._is_reached, lines, function, self._specs[:], filters))
        step.is_parsed = True
        if function and not any(part.method in ("filter", *BATCHING, *MIXING) for part in steps):
            step.dataset = DataStep("records").build().map(datasets.untouched(function))
        elif function:
            try:
                step.build()
            except Exception as error:  # Batches of one may pass where the real ones do not.
                step.fault = self.fault_of(error)
        if len(self.ways) >= MOST_WAYS:
            raise Finished


def _is_unbatched(step: DataStep) -> bool:
    return not any(earlier.method in BATCHING for earlier in step.lineage())


def _undefined(error: BaseException) -> str | None:
    """The variable or the flag that the error is about. Python says so from version 3.10 on."""
    name, owner = getattr(error, "name", None), type(getattr(error, "obj", None)).__name__
    if isinstance(error, NameError):
        return f"{name}.NAME" if name in ("args", "FLAGS") else name
    holder = {"Namespace": "args", "FlagValues": "FLAGS"}.get(owner)
    return holder and name and f"{holder}.{name}"


def _traced(steps: list[DataStep], records: list[Any]) -> Any:
    """The maps and the last step, as one function of one record. A batch is a batch of one."""
    import tensorflow as tf

    @tf.autograph.experimental.do_not_convert
    def batch_of_one(element: Any) -> Any:
        def grown(part: Any) -> Any:
            is_sparse = isinstance(part, tf.SparseTensor)
            return (tf.sparse.expand_dims if is_sparse else tf.expand_dims)(part, 0)

        return tf.nest.map_structure(grown, element)

    functions = [
        None if step.method in BATCHING else step.args[0]
        for step in steps
        if step.method in ("map", *BATCHING) or step is steps[-1]
    ]

    def pipeline(element: Any) -> Any:
        for function in functions:
            records.append(element)
            if function is None:
                element = batch_of_one(element)
            else:
                is_several = type(element) in (tuple, list)
                element = function(*element) if is_several else function(element)
        # As tf.data does.
        return tuple(element) if type(element) is list else element

    traced = tf.function(pipeline).get_concrete_function(tf.TensorSpec([], tf.string))
    # tf.data refuses some results that tf.function takes.
    datasets.records([b""]).map(datasets.untouched(traced))
    return traced


def _functions_of(value: Any, names: list[str]) -> list[Any]:
    """The function itself if it has one of these names, or those methods of a class or object."""
    if hasattr(value, "__name__") and not inspect.isclass(value):
        return [value] if value.__name__ in names else []
    cls = value if inspect.isclass(value) else type(value)
    methods = [name for name in names if any(name in vars(base) for base in cls.__mro__)]
    is_static = all(not inspect.isfunction(inspect.getattr_static(cls, name)) for name in methods)
    owner = _call(cls) if value is cls and not is_static else value
    return [getattr(owner, name) for name in methods if name != "__init__"]


def _call(function: Any) -> Any:
    return function(**{name: Missing(name) for name in _required(function)})


def _required(function: Any) -> list[str]:
    if isinstance(function, Missing):
        return []
    return [
        parameter.name
        for parameter in inspect.signature(function).parameters.values()
        if parameter.kind in (parameter.POSITIONAL_OR_KEYWORD, parameter.KEYWORD_ONLY)
        if parameter.default is parameter.empty
    ]


def _has(module: Any, path: str) -> bool:
    try:
        reduce(getattr, path.split("."), module)
    except Exception:  # A name that loads another package may fail in any way.
        return False
    return True

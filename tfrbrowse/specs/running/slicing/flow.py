"""Where the values of a project's variables come from, and what its statements may change.

The order of statements plays no part, so each answer holds for every run of the script.
"""

import ast
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import cache
from itertools import takewhile
from typing import Any, NamedTuple

from tfrbrowse.codec.spec import SIGNATURES
from tfrbrowse.codec.tensorflow.guest.steps import METHODS, MIXING, OPENING
from tfrbrowse.specs.reading.settings import last_name
from tfrbrowse.specs.running.slicing.project import (
    DEFINITIONS,
    FUNCTIONS,
    Project,
    Variable,
    bound_name,
    is_super,
    own_nodes,
)

#: The names of functions that change what they are given.
_CHANGES = re.compile(
    r"(setattr|delattr|add|append|clear|extend|insert|merge|override|pop|register|remove|set"
    r"|setdefault|sort|update)(_|$)"
)
#: Any other method whose result is not used is called to change its object, but not these.
ACTS = re.compile(
    r"(close|compile|debug|dump|eval|evaluate|export|fit|flush|info|log|mkdir|plot|predict|print"
    r"|rename|rmdir|run|save|show|start|summary|to|touch|train|unlink|warning|write)(_|$)"
)
#: What these give is part of their arguments, or of their object.
_VIEWS = re.compile(r"(vars|getattr|get|setdefault|values|items|enumerate|zip|reversed|add_\w+)$")
#: Stands for what any code may depend on, such as sys.path.
EVERYTHING = Variable(None)
FLAGS = Variable(None, "FLAGS")

Graph = dict[Variable, set[Variable]]


class Change(NamedTuple):
    variable: Variable
    #: For `config.size = 1`, "size".
    attribute: str = ""
    #: Whether the variable gets another value, which leaves the old one as it was.
    rebinds: bool = False


class Flow:
    def __init__(self, project: Project) -> None:
        self._project = project
        #: For each variable: those whose object it may be or be part of, those whose object it
        #: may hold or pass on, and all that its value is computed from.
        self._aliases: Graph = defaultdict(set)
        self.carried: Graph = defaultdict(set)
        self.inputs: Graph = defaultdict(set)
        self.calls = [node for node in project.parents if isinstance(node, ast.Call)]
        #: The project's functions that each call may run.
        self.callees = {call: self._callees(call) for call in self.calls}
        self._outward: dict[ast.AST, set[Change]] = {}
        for node in project.parents:
            self._connect(node)
        # The slicer asks these of every statement in each of its rounds.
        self.direct = cache(lambda node: set(self._direct(node)))
        self.through = cache(lambda call: set(self._through(call)))
        self.beyond = cache(self._beyond)

    def reads(self, node: ast.AST) -> Iterator[Variable]:
        for part in ast.walk(node):
            if isinstance(part, ast.Name | ast.Attribute):
                if not self._project.is_library(part) or last_name(part) in SIGNATURES:
                    yield self._project.variable(part)
            elif isinstance(part, ast.Call):
                yield Variable(part)

    def origins(self, node: Any, held: bool = False) -> Iterator[Variable]:
        """The variables whose object the expression may be. With `held`, also those it may hold."""
        parts: list[Any] = []
        if isinstance(node, ast.Name | ast.Attribute):
            is_shared = self._project.is_library(node) and last_name(node) in ("path", "argv")
            yield EVERYTHING if is_shared else self._project.variable(node)
        elif is_super(node):
            methods = (part for part in self._project.around(node) if isinstance(part, FUNCTIONS))
            yield from (Variable(method, name) for method in methods for name in _names(method)[:1])
        elif isinstance(node, ast.Call):
            yield EVERYTHING if last_name(node.func) == "globals" else Variable(node)
            yield from (Variable(function, "return") for function in self.callees[node])
            if _VIEWS.match(last_name(node.func)):
                parts = [node.func.value] if isinstance(node.func, ast.Attribute) else node.args
        elif held or isinstance(node, ast.Subscript | ast.IfExp | ast.BoolOp | ast.Tuple):
            parts = [part for name in VALUE_FIELDS for part in _as_list(getattr(node, name, None))]
        for part in parts:
            yield from self.origins(part, held)

    def parameters(self, call: ast.Call, function: Any) -> dict[Any, Variable]:
        """The parameter that each argument goes to, the object of a method among them."""
        names, given = _names(function), list(call.args)
        decorators = set(map(last_name, function.decorator_list))
        if (
            isinstance(self._project.homes[function], ast.ClassDef)
            and "staticmethod" not in decorators
        ):
            owner: Any = getattr(call.func, "value", None)
            if last_name(call.func) != function.name:
                given.insert(0, call)
            elif "classmethod" in decorators or not self._classes(owner):
                given.insert(0, owner)
        known = takewhile(lambda argument: not isinstance(argument, ast.Starred), given)
        pairs = dict(zip(known, names, strict=False))
        names += [parameter.arg for parameter in function.args.kwonlyargs]
        pairs |= {word.value: word.arg for word in call.keywords if word.arg in names}
        return {argument: Variable(function, name) for argument, name in pairs.items()}

    def _direct(self, statement: ast.AST) -> Iterator[Change]:
        """What the statement changes by itself, leaving aside the functions that it calls."""
        for node in own_nodes(statement):
            if bound_name(node):
                yield Change(self._project.variable(node), rebinds=True)
            elif isinstance(getattr(node, "ctx", None), ast.Store | ast.Del):
                yield from self._changed(getattr(node, "value", None), getattr(node, "attr", ""))
            elif isinstance(node, ast.AugAssign) and isinstance(node.value, ast.List | ast.Dict):
                yield from self._changed(node.target)
            elif isinstance(node, ast.Call):
                yield from self._by_library(node)

    def _through(self, call: ast.Call) -> Iterator[tuple[Any, Change, Change]]:
        """Each function that it may call, with each write as seen there and as seen here."""
        for function in self.callees[call]:
            arguments = {name: node for node, name in self.parameters(call, function).items()}
            for write in list(self.outward(function)):
                if write.variable.scope is not function:
                    yield function, write, write
                for here in self._changed(arguments.get(write.variable), write.attribute):
                    yield function, write, here

    def writes(self, statement: ast.AST) -> Iterator[Change]:
        yield from self.direct(statement)
        for node in own_nodes(statement):
            if isinstance(node, ast.Call):
                yield from (here for *_, here in self._through(node))

    def outward(self, function: Any) -> set[Change]:
        """The writes of a function or a lambda that outlast a call of it."""
        if function not in self._outward:
            found = self._outward[function] = set()
            parameters = {bound_name(node) for node in ast.walk(function.args)}
            for write in [write for line in _as_list(function.body) for write in self.writes(line)]:
                scope, name = write.variable
                if scope is not function or (name in parameters and not write.rebinds):
                    found.add(write)
        return self._outward[function]

    def _beyond(self, definition: ast.AST) -> set[Change]:
        """What the functions inside it may change, other than through their own parameters."""
        functions = (
            node for node in ast.walk(definition) if isinstance(node, FUNCTIONS | ast.Lambda)
        )
        return {w for node in functions for w in self.outward(node) if w.variable.scope is not node}

    def _classes(self, node: Any) -> list[Any]:
        return [cls for cls in self._project.definitions(node) if isinstance(cls, ast.ClassDef)]

    def _callees(self, call: ast.Call) -> list[Any]:
        found = self._project.definitions(call.func)
        constructors = [start for cls in found for start in self._project.methods(cls, "__init__")]
        return [function for function in found if isinstance(function, FUNCTIONS)] + constructors

    def _connect(self, node: Any) -> None:
        project = self._project
        if isinstance(node, ast.Assign | ast.AnnAssign | ast.NamedExpr):
            targets = getattr(node, "targets", None) or [node.target]  # type: ignore[union-attr]
            self._assign([v for target in targets for v in self.origins(target)], node.value)
        elif isinstance(node, ast.For | ast.comprehension):
            for item in getattr(node.iter, "elts", [node.iter]):
                self._assign(list(self.origins(node.target)), item)
        elif isinstance(node, ast.Return):
            self._assign([Variable(project.homes[node], "return")], node.value)
        elif isinstance(node, DEFINITIONS):
            self.inputs[project.variable(node)].update(self.reads(node))
        elif isinstance(node, ast.alias) and node not in project.library_imports:
            for graph in self._aliases, self.carried, self.inputs:
                graph[project.variable(node)].add(Variable(None, node.name.rpartition(".")[2]))
        elif isinstance(node, ast.Call):
            for function in self.callees[node]:
                for argument, parameter in self.parameters(node, function).items():
                    self._assign([parameter], argument, is_alias=False)
            for source in dataset_inputs(node):
                self._assign([Variable(node)], source, is_alias=False)
            if (
                last_name(node.func) == "append"
                and isinstance(node.func, ast.Attribute)
                and node.args
            ):
                self._assign(list(self.origins(node.func.value)), node.args[0], is_alias=False)

    def _assign(self, targets: list[Variable], value: Any, is_alias: bool = True) -> None:
        for target in targets if value else ():
            self._aliases[target].update(self.origins(value) if is_alias else ())
            self.carried[target].update(self.origins(value, held=True))
            self.inputs[target].update(self.reads(value))

    def _changed(self, node: Any, attribute: str = "") -> list[Change]:
        return [Change(found, attribute) for found in reachable(self._aliases, self.origins(node))]

    def _by_library(self, call: Any) -> Iterator[Change]:
        """What a call may change if the project does not define its function. Names must tell."""
        name, text = last_name(call.func), ast.unparse(call.func)
        is_alone = isinstance(self._project.parents[call], ast.Expr) and not self.callees[call]
        owner = getattr(call.func, "value", None)
        is_method = owner and not (isinstance(owner, ast.Name) and self._project.is_library(owner))
        if name.startswith("DEFINE_") or text.endswith("flags.set_default"):
            yield Change(FLAGS)
        elif is_alone and name in ("exec", "FLAGS") and "argv" not in ast.unparse(call):
            yield Change(EVERYTHING)
        elif is_method and (_CHANGES.match(name) or is_alone and not ACTS.match(name)):
            if _CHANGES.match(name) or not self._project.is_library(owner):
                yield from self._changed(owner)
        elif is_alone and _CHANGES.match(name) and call.args:
            yield from self._changed(call.args[0])
        if is_alone and self._project.is_library(call.func) and not ACTS.match(name):
            for argument in (*call.args, *(keyword.value for keyword in call.keywords)):
                sources = self.inputs[next(self.origins(argument), EVERYTHING)]
                if any(source.name in SIGNATURES for source in sources):
                    yield from self._changed(argument)


#: The fields of an expression that give its value or its items, and not a test, a key or a loop.
VALUE_FIELDS = ("elts", "values", "elt", "value", "body", "orelse")


def dataset_inputs(call: Any) -> list[Any]:
    """If the call is named like a step of tf.data, the expressions that give it its datasets."""
    name, owner = last_name(call.func), getattr(call.func, "value", None)
    if owner is None or name not in METHODS:
        return []
    return [owner, *call.args[: None if name == "zip" else name in (*MIXING, *OPENING)]]


def reachable(graph: Graph, start: Iterable[Variable]) -> set[Variable]:
    found, waiting = set(), list(start)
    while waiting:
        if (variable := waiting.pop()) not in found:
            found.add(variable)
            waiting += graph.get(variable, ())
    return found


def reaching(graph: Graph, end: Iterable[Variable]) -> set[Variable]:
    inverse: Graph = defaultdict(set)
    for variable, sources in graph.items():
        for source in sources:
            inverse[source].add(variable)
    return reachable(inverse, end)


def _names(function: Any) -> list[str]:
    return [parameter.arg for parameter in function.args.posonlyargs + function.args.args]


def _as_list(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value] if isinstance(value, ast.AST) else []

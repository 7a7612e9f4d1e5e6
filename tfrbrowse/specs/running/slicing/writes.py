"""What a statement may change, by itself or through the project's functions that it calls."""

import ast
import re
from collections.abc import Iterator
from typing import Any, NamedTuple

from tfrbrowse.codec.spec import SIGNATURES
from tfrbrowse.specs.reading.evaluating.mentions import is_generator
from tfrbrowse.specs.running.slicing.project import (
    FUNCTIONS,
    LIBRARY,
    Project,
    Scope,
    Variable,
    bound_name,
)
from tfrbrowse.specs.running.slicing.settings import flag_name, last_name

#: The names of functions that change what they are given.
_CHANGES = re.compile(
    r"(setattr|delattr|add|append|clear|extend|insert|merge|override|pop|register|remove|set"
    r"|setdefault|sort|update)(_|$)"
)
#: Any other method whose result is not used is called to change its object, but not these.
_ACTS = re.compile(
    r"(close|compile|debug|dump|eval|evaluate|export|fit|flush|info|log|mkdir|plot|predict|print"
    r"|rename|rmdir|run|save|show|start|summary|to|touch|train|unlink|warning|write)(_|$)"
)
#: What these give is part of their first argument, or of their object.
_VIEWS = ("vars", "getattr", "get", "setdefault", "values", "items", "enumerate", "zip", "reversed")
#: Any code may depend on these.
_SHARED = ("sys.argv", "sys.path")
#: An iterator is traced back through this many variables, less one.
_MOST_ITERATOR_STEPS = 3


class Write(NamedTuple):
    #: None for a flag, whose name is then the one attribute. None with no attributes stands for
    #: a change that any code may depend on, such as one to sys.path.
    variable: Variable | None
    #: For `config.data.size = 1`, ("data", "size").
    attributes: tuple[str, ...] = ()
    #: Whether the variable gets another value, which leaves the old one as it was.
    rebinds: bool = False
    #: The variable that the code names, if that is another name for part of this one.
    alias: Variable | None = None


class Callee(NamedTuple):
    function: Scope
    #: The parameter that each argument goes to, the object of a method among them.
    parameters: dict[ast.AST, str]


class Writes:
    def __init__(self, project: Project) -> None:
        self._project = project
        self._outward: dict[Scope, set[Write]] = {}

    def direct(self, statement: ast.AST) -> Iterator[Write]:
        """What the statement changes by itself, leaving aside the functions that it calls."""
        for node in own_nodes(statement):
            if name := bound_name(node):
                yield Write(self._project.variable(node, name), rebinds=True)
            elif isinstance(getattr(node, "ctx", None), ast.Store | ast.Del):
                yield from self.paths(node)
            elif isinstance(node, ast.Call):
                yield from self._by_library(node)
        yield from self.by_iterators(statement)

    def by_iterators(self, statement: ast.AST, depth: int = 0) -> Iterator[Write]:
        """What the code of an iterator may change, where the statement makes one or uses one.

        Such a statement is kept whole, and so Python itself decides when that code runs.
        """
        project = self._project
        for node in own_nodes(statement) if depth < _MOST_ITERATOR_STEPS else ():
            if _ACTS.match(last_name(getattr(project.parents.get(node), "func", None))):
                # A call such as `model.fit(batches)` is never run for what its argument changes.
                continue
            if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Load):
                for source in self._values_of(node):
                    yield from self.by_iterators(source, depth + 1)
            elif isinstance(node, ast.GeneratorExp):
                yield from self._by_expression(node.elt)
            elif isinstance(node, ast.Call):
                is_map = getattr(node.func, "id", "") in ("map", "filter") and node.args
                if is_map and isinstance(node.args[0], ast.Lambda):
                    yield from self._by_expression(node.args[0].body)
                elif is_map and (function := project.resolve(node.args[0])):
                    yield from list(self._of_function(function)) if function.is_function else ()
                elif any(is_generator(callee.function.node) for callee in self.callees(node)):
                    yield from (write for *_, write in self.through(node))

    def _by_expression(self, node: ast.AST) -> Iterator[Write]:
        for call in calls(node):
            yield from self._by_library(call)
            yield from (write for *_, write in self.through(call))

    def by_decorators(self, definition: Any) -> Iterator[Write]:
        """What the decorators of a definition change, such as a registry."""
        for decorator in definition.decorator_list:
            func = getattr(decorator, "func", decorator)
            found = self._project.resolve(func)
            if not found and isinstance(func, ast.Attribute):
                yield from self.paths(func.value)
            for node in ast.walk(found.node) if found and found.is_function else ():
                if isinstance(node, FUNCTIONS):
                    writes = self._of_function(scope := self._project.scopes[node])
                    yield from (
                        w for w in writes if not w.variable or w.variable.scope is not scope
                    )

    def through(self, call: ast.Call) -> Iterator[tuple[Callee, Write, Write]]:
        """Each write of the function that it calls, as seen there and as seen here."""
        for callee in self.callees(call):
            for write in list(self._of_function(callee.function)):
                yield from ((callee, write, here) for here in self._in_caller(callee, write))

    def _in_caller(self, callee: Callee, write: Write, depth: int = 0) -> Iterator[Write]:
        if not write.variable or write.variable.scope is not callee.function:
            yield write
            return
        for argument, name in callee.parameters.items():
            for path in self.paths(argument, depth) if name == write.variable.name else ():
                yield path._replace(attributes=(*path.attributes, *write.attributes)[:6])

    def paths(self, node: Any, depth: int = 0) -> Iterator[Write]:
        """The variables that are affected when the object of this expression is changed."""
        attributes: list[str] = []
        while not isinstance(node, ast.Name):
            if (
                isinstance(node, ast.Attribute)
                and f"{last_name(node.value)}.{node.attr}" in _SHARED
            ):
                yield Write(None)
                return
            if isinstance(node, ast.Subscript) and last_name(node.value) == "FLAGS":
                yield _to_flag(node.slice)
                return
            if isinstance(node, ast.Attribute | ast.Subscript):
                attributes[:0] = [node.attr] if isinstance(node, ast.Attribute) else []
                node = node.value
            elif _is_super(node) and (method := self._project.homes[node]).is_method:
                yield Write(Variable(method, method.node.args.args[0].arg), tuple(attributes))
                return
            else:
                for path in self._result(node, depth + 1) if depth < 3 else ():
                    below = attributes if path.variable else ()
                    yield path._replace(attributes=(*path.attributes, *below))
                return
        variable = self._project.variable(node, node.id)
        yield Write(variable, tuple(attributes))
        for binding in variable.scope.bindings.get(node.id, ()) if depth < 2 else ():
            for source in self._sources(binding):
                for path in self.paths(source, depth + 1):
                    yield Write(path.variable, (*path.attributes, *attributes), alias=variable)

    def _sources(self, binding: ast.AST) -> list[Any]:
        """The expressions that a name takes its object from, or a part of it."""
        statement = self._project.parents[binding]
        if isinstance(statement, ast.Assign):
            return [statement.value]
        while isinstance(statement, ast.Tuple):
            statement = self._project.parents[statement]
        items = statement.iter if isinstance(statement, ast.For) else None
        return getattr(items, "elts", [items] if items else [])

    def _result(self, node: Any, depth: int) -> Iterator[Write]:
        """A change to the object that a call or a choice gives."""
        parts = [node.body, node.orelse] if isinstance(node, ast.IfExp) else []
        name = last_name(node.func) if isinstance(node, ast.Call) else None
        if name == "globals":
            yield Write(None)
        elif name and (name in _VIEWS or name.endswith("_group")):
            parts = [node.func.value] if isinstance(node.func, ast.Attribute) else node.args[:2]
        for part in parts:
            yield from self.paths(part, depth)
        for callee in self.callees(node) if name else ():
            inside = (part for line in callee.function.node.body for part in own_nodes(line))
            for returned in (part.value for part in inside if isinstance(part, ast.Return)):
                for write in self.paths(returned, depth):
                    yield from self._in_caller(callee, write._replace(alias=None), depth)

    def callees(self, call: ast.Call) -> list[Callee]:
        """A method is known by its name alone, unless its class is named."""
        project, func = self._project, call.func
        owner = func.value if isinstance(func, ast.Attribute) else None
        found = project.resolve(func)
        if found and found.is_class:
            start = project.member(found, "__init__")
            return [_callee(start, call, [call])] if start and start.is_function else []
        if found:
            is_bound = found.is_function and is_decorated(found, "classmethod")
            return [_callee(found, call, [owner] if is_bound else [])] if found.is_function else []
        methods = project.methods.get(last_name(func), []) if owner else []
        if _is_super(owner) and (cls := project.homes[call].parent) and cls.is_class:
            bases = list(project.lineage(cls))[1:]
            methods = [method for base in bases for method in methods if method.parent is base]
        return [
            _callee(method, call, [] if is_decorated(method, "staticmethod") else [owner])
            for method in methods
        ]

    def _by_library(self, call: ast.Call) -> Iterator[Write]:
        project, name, flag = self._project, last_name(call.func), flag_name(call)
        is_alone = isinstance(project.parents.get(call), ast.Expr)
        found = project.resolve(call.func)
        if flag and name != "add_argument":
            yield Write(None, (flag,))
        elif name == "set_default" and "flags" in ast.unparse(call.func).lower():
            yield from map(_to_flag, call.args[:1])
        elif is_alone and (name in ("exec", "FLAGS") and "argv" not in ast.unparse(call)):
            yield Write(None)
        elif isinstance(call.func, ast.Attribute) and not found:
            is_unknown = is_alone and not (_ACTS.match(name) or self.callees(call))
            if _CHANGES.match(name) or is_unknown:
                for path in self.paths(call.func.value):
                    yield path._replace(attributes=(*path.attributes, *filter(None, [flag])))
        elif found in (None, LIBRARY) and is_alone and _CHANGES.match(name):
            for changed in (*call.args[:1], getattr(call.func, "value", None)):
                # A function of a library changes its argument, and a method its object.
                is_module = changed not in call.args and not isinstance(changed, ast.Attribute)
                yield from () if is_module else self.paths(changed)
        elif found is LIBRARY and is_alone and not _ACTS.match(name):
            for argument in (*call.args, *(keyword.value for keyword in call.keywords)):
                if self._holds_features(argument):
                    yield from self.paths(argument)

    def _holds_features(self, node: ast.AST) -> bool:
        """Whether it is a variable that is set to an expression with a feature in it."""
        if not isinstance(node, ast.Name):
            return False
        names = (last_name(part) for source in self._values_of(node) for part in ast.walk(source))
        return any(name in SIGNATURES for name in names)

    def _values_of(self, node: ast.Name) -> list[Any]:
        """Every expression that the variable may have taken its object from."""
        scope, name = self._project.variable(node, node.id)
        return [source for bound in scope.bindings.get(name, ()) for source in self._sources(bound)]

    def _of_function(self, function: Scope) -> set[Write]:
        """The function's writes that outlast a call of it."""
        if function not in self._outward:
            found = self._outward[function] = set()
            parameters = {
                parameter.arg
                for parameter in ast.walk(function.node.args)
                if hasattr(parameter, "arg")
            }
            for statement in function.node.body:
                through = (write for call in calls(statement) for *_, write in self.through(call))
                for write in [*self.direct(statement), *through]:
                    scope, name = write.variable or (None, "")
                    if scope is not function or (name in parameters and not write.rebinds):
                        found.add(write._replace(alias=None))
        return self._outward[function]


def own_nodes(statement: ast.AST) -> Iterator[ast.AST]:
    """The nodes that run when the statement does, so not the inside of a definition."""
    waiting = [statement]
    while waiting:
        yield (node := waiting.pop())
        if not isinstance(node, FUNCTIONS | ast.ClassDef | ast.Lambda):
            waiting += reversed(list(ast.iter_child_nodes(node)))


def calls(statement: ast.AST) -> list[ast.Call]:
    return [node for node in own_nodes(statement) if isinstance(node, ast.Call)]


def is_decorated(function: Scope, name: str) -> bool:
    return name in map(last_name, function.node.decorator_list)


def _to_flag(name: Any) -> Write:
    return Write(None, (str(name.value),) if isinstance(name, ast.Constant) else ())


def _is_super(node: Any) -> bool:
    return isinstance(node, ast.Call) and last_name(node.func) == "super"


def _callee(function: Scope, call: ast.Call, first: list[Any]) -> Callee:
    declared = function.node.args
    names = [parameter.arg for parameter in declared.posonlyargs + declared.args]
    parameters = {}
    if not any(isinstance(argument, ast.Starred) for argument in call.args):
        parameters = dict(zip([*first, *call.args], names, strict=False))
    elif first and names:
        parameters = {first[0]: names[0]}
    names += [parameter.arg for parameter in declared.kwonlyargs]
    parameters |= {keyword.value: keyword.arg for keyword in call.keywords if keyword.arg in names}
    return Callee(function, parameters)

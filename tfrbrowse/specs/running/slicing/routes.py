"""The ways from the top of a script, through its calls, to where it gives a function to `map`."""

import ast
from collections.abc import Iterator
from itertools import islice
from typing import Any, NamedTuple

from tfrbrowse.specs.running.slicing.project import Project, Scope
from tfrbrowse.specs.running.slicing.settings import expression, hook, last_name
from tfrbrowse.specs.running.slicing.writes import Writes, is_decorated

_MAPS = ("map", "map_and_batch", "map_and_batch_with_legacy_function")
_BATCHES = ("batch", "padded_batch", "ragged_batch")
#: Before these, a dataset holds the names of files.
OPENING_METHODS = ("interleave", "flat_map", "parallel_interleave")
_MOST_ROUTES = 4


class Step(NamedTuple):
    """What one module or function does for the route.

    The calls replace the statement. If that is None, they come after all its statements.
    """

    statement: ast.stmt | None
    calls: list[ast.Call]
    #: The function that the call enters, which has the next step.
    enters: Scope | None = None
    #: Later statements, and then one hook, to run before the calls. `Downstream` sets them.
    prelude: tuple[Any, ...] = ()


Route = dict[Scope, Step]


class Router:
    def __init__(self, project: Project, writes: Writes) -> None:
        self._project, self._writes = project, writes
        script = project.script
        imports = (node for node in ast.walk(script.node) if isinstance(node, ast.alias))
        beside = [self._module_of(alias) for alias in imports]
        self._calls: list[Any] = [
            node
            for module in dict.fromkeys([script, *filter(None, beside)])
            for node in sorted(filter(_is_call, ast.walk(module.node)), key=_position)
        ]

    def sites(self) -> list[Any]:
        return [call for call in self._calls if mapped(call)]

    def to_site(self, site: ast.Call) -> Iterator[Route]:
        """Routes that end by handing this `map`, and the steps before it, to the hooks."""
        steps = [
            hook("step", mapped(call) or ast.Constant(None))
            for call in [*reversed(list(self._before(site))), site]
        ]
        return islice(self._ending(site, [*steps, hook("finish")]), _MOST_ROUTES)

    def is_batched(self, site: ast.Call) -> bool:
        return any(not mapped(call) for call in self._before(site))

    def to_function(self, scope: Scope, name: str, given: Any) -> Iterator[Route]:
        """For a function or a variable of that scope which the script never maps."""
        for home, reference in self._references(scope, name):
            step = hook("step", hook("bound", reference, given))
            yield from self._from(home, Step(None, [step, hook("finish")]), {})

    def _ending(self, node: Any, calls: list[ast.Call]) -> Iterator[Route]:
        statement = self._statement(node)
        return self._from(self._project.homes[statement], Step(statement, calls), {})

    def _from(self, scope: Scope, step: Step, later: Route) -> Iterator[Route]:
        if scope in later or len(later) > 8:
            return
        route = {scope: step, **later}
        if scope is self._project.script:
            yield route
        if not scope.is_function or not scope.parent:
            return
        found = False
        for call in self._calls:
            if any(callee.function is scope for callee in self._writes.callees(call)):
                statement = self._statement(call)
                home = self._project.homes[statement]
                for whole in self._from(home, Step(statement, [call], scope), route):
                    found = True
                    yield whole
        # A library calls it, as absl does `main`, and an Estimator its `input_fn`.
        for home, reference in () if found else self._references(scope.parent, scope.name):
            yield from self._from(home, Step(None, [hook("call", reference)], scope), route)

    def _references(self, owner: Scope, name: str) -> Iterator[tuple[Scope, Any]]:
        """An expression for a name of that scope, and the scope at whose end it holds."""
        project = self._project
        if not owner.is_class:
            yield owner, project.adopt(expression(name), owner)
            return
        assert owner.parent
        method = project.member(owner, name)
        cls = project.adopt(expression(owner.name), owner.parent)
        if name == "__init__":
            yield owner.parent, cls
            return
        home, instance = owner.parent, hook("call", cls)
        if method and any(
            is_decorated(method, decorator) for decorator in ("staticmethod", "classmethod")
        ):
            instance = cls
        elif made := next((call for call in self._calls if self._makes(call, owner)), None):
            statement = self._statement(made)
            home, instance = project.homes[statement], made
            if isinstance(statement, ast.Assign) and statement.value is made:
                instance = project.adopt(expression(ast.unparse(statement.targets[0])), home)
        yield home, ast.Attribute(instance, name, ast.Load())

    def _makes(self, call: Any, cls: Scope) -> bool:
        found = self._project.resolve(call.func)
        return found is not None and found.is_class and cls in self._project.lineage(found)

    def _before(self, call: Any) -> Iterator[ast.Call]:
        """The maps and batches that records have been through by this call, latest first."""
        node = call
        while node := self._input_of(node):
            inner = node.args[0] if last_name(node.func) == "apply" and node.args else node
            if not _is_call(inner) or last_name(inner.func) in (*OPENING_METHODS, "unbatch"):
                return
            if mapped(inner) or last_name(inner.func) in _BATCHES:
                yield inner

    def _input_of(self, call: Any) -> Any:
        """The call that made the dataset which this one works on, if that is beyond doubt."""
        parents = self._project.parents
        if last_name(call.func) in _MAPS[1:]:
            call = parents[call]
        source = getattr(getattr(call, "func", None), "value", None)
        if source is None or _is_call(source):
            return source
        name, statement = ast.unparse(source), self._statement(call)
        while statement in parents and statement not in self._project.scopes:
            block = block_of(parents[statement], statement)
            for earlier in reversed(block[: block.index(statement)] if block else []):
                if name in map(ast.unparse, getattr(earlier, "targets", ())):
                    value = getattr(earlier, "value", None)
                    return value if _is_call(value) else None
            statement = parents[statement]
        return None

    def _statement(self, node: Any) -> Any:
        while not isinstance(node, ast.stmt):
            node = self._project.parents[node]
        return node

    def _module_of(self, alias: ast.alias) -> Scope | None:
        modules = self._project.imported(alias)
        inner = modules and self._project.module(f"{modules[-1].name}.{alias.name}")
        return inner or next(reversed(modules), None)


def mapped(call: ast.Call) -> Any:
    """The function, if the call is a dataset's `map`."""
    if last_name(call.func) not in _MAPS or getattr(call.func, "id", "") == "map":
        return None
    named = (keyword.value for keyword in call.keywords if keyword.arg == "map_func")
    return next(iter([*call.args, *named]), None)


def block_of(parent: ast.AST, child: ast.AST) -> list[Any]:
    blocks = (block for _, block in ast.iter_fields(parent) if isinstance(block, list))
    return next((block for block in blocks if child in block), [])


def _is_call(node: Any) -> bool:
    return isinstance(node, ast.Call)


def _position(call: Any) -> tuple[int, int]:
    """In a chain of methods, the earlier call ends first."""
    return call.func.end_lineno, call.func.end_col_offset

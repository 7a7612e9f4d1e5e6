"""The programs that might give the function which --run names, best first."""

import ast
from collections.abc import Callable, Collection, Iterator, Mapping
from functools import partial
from typing import Any, NamedTuple

from tfrbrowse.codec.spec import Spec
from tfrbrowse.codec.tensorflow.guest.given_specs import PARSERS
from tfrbrowse.errors import UsageError
from tfrbrowse.specs.reading.syntax import parse_source
from tfrbrowse.specs.running.slicing.downstream import Downstream
from tfrbrowse.specs.running.slicing.program_text import plan_of
from tfrbrowse.specs.running.slicing.project import Project, Scope, Variable
from tfrbrowse.specs.running.slicing.pruning import Slice
from tfrbrowse.specs.running.slicing.routes import Route, Router, mapped
from tfrbrowse.specs.running.slicing.settings import last_name
from tfrbrowse.specs.running.slicing.writes import Writes
from tfrbrowse.specs.writing.source_text import code

_MOST_SITES = 24
#: What runs when an object, or a layer of Keras, is called.
_CALLS = ("__call__", "call")


class Site(NamedTuple):
    """Where a `map` is."""

    path: str
    line: int
    #: If the script comes to it in several ways, the line that sets this one apart.
    caller: int | None


class Program(NamedTuple):
    #: For `guest.function.load`.
    plan: dict[str, Any]
    #: None for a function that is called by itself.
    site: Site | None = None
    #: Whether the records are batched before they reach the function.
    is_batched: bool = False
    #: Gives the methods that follow the `map`, and a plan for `guest.function.load_batching`.
    downstream: Callable[[], tuple[set[str], dict[str, Any]]] | None = None


class Programs:
    """`name` is a function, CLASS.METHOD, or the line of a `map` or of a call that leads to one."""

    def __init__(
        self,
        source: str,
        path: str,
        name: str,
        settings: Mapping[str, Any],
        wanted: Collection[int],
    ) -> None:
        self._project = project = Project(source, path, settings)
        self._writes = Writes(project)
        self._router = Router(project, self._writes)
        self._name, self._wanted = name, wanted
        #: Once `mapped` has begun: the lines of the maps that name it.
        self.lines: list[int] = []
        self._named = [] if name.isdecimal() else list(self._variables())
        found = (project.member(*one) if one.scope.is_class else project.definition(one)
                 for one in self._named)  # fmt: skip
        self._functions = {one for one in found if one and one.is_function}
        if not (self._named or any(self._routes())):
            names = ", ".join(parse_functions(source))
            advice = f"These parse records: {names}." if names else "Define it with `def`."
            lacks = f"`map` at line {name}" if name.isdecimal() else f"function called '{name}'"
            raise UsageError(f"The spec's file has no {lacks}. {advice}")

    def mapped(self) -> Iterator[Program]:
        """With the instance and the arguments that the script gives it, at each `map`."""
        routes = [
            (call, site, route, cut)
            for call, site, route in self._routes()
            if self._leads_to_it(cut := self._slice(route))
        ]
        own = (site for call, site, *_ in routes if self._mentions(call))
        path = self._project.script.path
        self.lines = sorted(
            {one.caller or one.line for one in own if one.caller or one.path == path}
        )
        routes.sort(
            key=lambda one: (
                not self._mentions(one[0]),
                -len(self._lines(one[0], one[2]).intersection(self._wanted)),
            )
        )
        # Among several routes, one whose branches the script really takes is best.
        for call, site, route, _ in routes if len(routes) > 1 else ():
            yield self._program(call, site, route, self._slice(route, choosy=True))
        for call, site, route, cut in routes:
            yield self._program(call, site, route, cut)

    def _routes(self) -> Iterator[tuple[ast.Call, Site, Route]]:
        calls = sorted(self._router.sites(), key=lambda call: not self._mentions(call))
        for call in calls[: _MOST_SITES if self._named else None]:
            ways = [(route, self._lines(call, route)) for route in self._router.to_site(call)]
            for route, lines in ways:
                own = lines.difference(*(other for _, other in ways if other is not lines))
                path = self._project.homes[call].module.path
                site = Site(path, call.func.end_lineno, min(own or [0]) * (len(ways) > 1) or None)
                if self._named or self._name in map(str, lines):
                    yield call, site, route

    def _lines(self, call: Any, route: Route) -> set[int]:
        """Those of the script itself that the route goes through."""
        callers = [step.calls[0] for step in route.values() if step.enters and step.statement]
        homes, script = self._project.homes, self._project.script
        lines = {one.lineno for one in (*callers, mapped(call)) if homes[one].module is script}
        return lines | ({call.func.end_lineno} if homes[call].module is script else set())

    def alone(self, spec: Spec | None) -> Iterator[Program]:
        """As it stands at the end of the script. `spec` is for a parameter that asks for one."""
        owners = [one.scope.name for one in self._named if one.scope.is_class]
        if len(owners) == len(self._named) > 1:
            names = " or ".join(f"{owner}.{self._name}" for owner in owners)
            raise UsageError(f"Several classes have '{self._name}'. Give --run {names}.")
        sections = [
            code({entry.key: entry.feature for entry in spec.entries if entry.section == section})
            for section in ("context", "sequence")[: 1 + spec.is_sequence]
        ] if spec else []  # fmt: skip
        for scope, name in sorted(self._named, key=lambda one: one.scope.is_class)[:1]:
            given = ast.List(list(map(ast.Constant, sections)), ast.Load())
            for route in self._router.to_function(scope, name, given):
                yield Program(plan_of(self._project, self._slice(route).modules, set()))
                return

    def _variables(self) -> Iterator[Variable]:
        project = self._project
        *owners, name = self._name.removesuffix("()").split(".")
        scopes = [
            project.script,
            *(s for s in project.scopes.values() if s.module is project.script),
        ]
        if owners:
            found = (project.definition(Variable(scope, owners[-1])) for scope in scopes)
            scopes = [one for one in dict.fromkeys(found) if one and one.node] or scopes
        for scope in scopes:
            inherits = owners and scope.is_class
            found_here = project.member(scope, name) if inherits else None
            definition = found_here or project.definition(Variable(scope, name))
            cls = definition if definition and definition.is_class else None
            if cls and (method := next((m for m in _CALLS if project.member(cls, m)), "")):
                yield Variable(cls, method)
            elif (definition and definition.is_function) or self._holds_callable(scope, name):
                yield Variable(scope, name)

    def _holds_callable(self, scope: Scope, name: str) -> bool:
        """Whether it is imported, or set to a lambda or to what a call returns."""
        statements = (self._project.parents[one] for one in scope.bindings.get(name, ()))
        return any(
            isinstance(one, ast.ImportFrom)
            or isinstance(getattr(one, "value", None), ast.Lambda | ast.Call)
            for one in statements
        )

    def _mentions(self, site: ast.Call) -> bool:
        return self._name.rpartition(".")[2] in map(last_name, ast.walk(mapped(site)))

    def _leads_to_it(self, cut: Slice) -> bool:
        def is_used(variable: Variable) -> bool:
            owner = variable.scope
            if owner.is_class and not cut.needs.has(self._project.variable(owner.node, owner.name)):
                return False
            return cut.needs.has(variable) or variable.name in _CALLS

        return not self._named or any(map(is_used, self._named))

    def _slice(self, route: Route, choosy: bool = False) -> Slice:
        return Slice(self._project, self._writes, route, choosy)

    def _program(self, call: ast.Call, site: Site, route: Route, cut: Slice) -> Program:
        plan = plan_of(self._project, cut.modules, self._functions)
        downstream = partial(self._downstream, call, route)
        return Program(plan, site, self._router.is_batched(call), downstream)

    def _downstream(self, call: ast.Call, route: Route) -> tuple[set[str], dict[str, Any]]:
        after = Downstream(self._project, route, call)
        return after.methods, plan_of(self._project, self._slice(after.route).modules, set())


def parse_functions(source: str) -> list[str]:
    """The functions that look made for `dataset.map`: those that parse, and their callers."""
    nodes = ast.walk(parse_source(source))
    functions = [node for node in nodes if isinstance(node, ast.FunctionDef)]
    functions.sort(key=lambda node: node.lineno)
    found: list[str] = []
    for _ in range(3):
        found += [f.name for f in functions if f.name not in found and _passes_on(f, found)]
    return found


def _passes_on(function: ast.FunctionDef, parsers: list[str]) -> bool:
    """Whether it hands a parameter of its own to a parser, as the record."""
    parameters = {one.arg for one in function.args.args}
    for call in (node for node in ast.walk(function) if isinstance(node, ast.Call)):
        first = [*call.args, *(keyword.value for keyword in call.keywords), None][0]
        if last_name(call.func) in (*PARSERS, *parsers) and getattr(first, "id", "") in parameters:
            return True
    return False

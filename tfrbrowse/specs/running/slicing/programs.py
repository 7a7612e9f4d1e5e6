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


class _Way(NamedTuple):
    """One route to one `map`."""

    call: ast.Call
    site: Site
    route: Route
    #: The lines of the script itself that the route goes through.
    lines: set[int]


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
        self._name, self._wanted = name, set(wanted)
        #: Once `mapped` has begun: the lines of the maps that name it.
        self.lines: list[int] = []
        self._named = [] if name.isdecimal() else list(self._variables())
        found = [
            project.member(*variable) if variable.scope.is_class else project.definition(variable)
            for variable in self._named
        ]
        self._functions = {scope for scope in found if scope and scope.is_function}
        if not (self._named or any(self._ways())):
            names = ", ".join(parse_functions(source))
            advice = f"These parse records: {names}." if names else "Define it with `def`."
            lacks = f"`map` at line {name}" if name.isdecimal() else f"function called '{name}'"
            raise UsageError(f"The spec's file has no {lacks}. {advice}")

    def mapped(self) -> Iterator[Program]:
        """For each `map` that may reach the function, the script cut down to its route there."""
        ways = [way for way in self._ways() if self._may_reach_function(self._slice(way.route))]
        sites = (way.site for way in ways if self._mentions(way.call))
        path = self._project.script.path
        self.lines = sorted({s.caller or s.line for s in sites if s.caller or s.path == path})
        # A map that names the function comes first, and then one that reads the wanted files.
        ways.sort(key=lambda way: (not self._mentions(way.call), -len(way.lines & self._wanted)))
        if len(ways) > 1:
            # A way whose branches the script really takes is better than one that is forced open.
            yield from (self._program(way, obeys_branches=True) for way in ways)
        yield from (self._program(way, obeys_branches=False) for way in ways)

    def _ways(self) -> Iterator[_Way]:
        calls = sorted(self._router.sites(), key=lambda call: not self._mentions(call))
        for call in calls[:_MOST_SITES] if self._named else calls:
            path = self._project.homes[call].module.path
            routes = [(route, self._lines(call, route)) for route in self._router.to_site(call)]
            for route, lines in routes:
                own_lines = lines.difference(*(other for _, other in routes if other is not lines))
                caller = min(own_lines) if own_lines and len(routes) > 1 else None
                if self._named or self._name in map(str, lines):
                    yield _Way(call, Site(path, call.func.end_lineno, caller), route, lines)

    def _lines(self, call: Any, route: Route) -> set[int]:
        """Those of the script itself that the route goes through."""
        callers = [step.calls[0] for step in route.values() if step.enters and step.statement]
        homes, script = self._project.homes, self._project.script
        lines = {node.lineno for node in (*callers, mapped(call)) if homes[node].module is script}
        return lines | ({call.func.end_lineno} if homes[call].module is script else set())

    def alone(self, spec: Spec | None) -> Program | None:
        """The function as it stands at the end of the script, for one that is never mapped."""
        owners = [variable.scope.name for variable in self._named if variable.scope.is_class]
        if len(owners) == len(self._named) > 1:
            names = " or ".join(f"{owner}.{self._name}" for owner in owners)
            raise UsageError(f"Several classes have '{self._name}'. Give --run {names}.")
        sections = []
        if spec:
            for section in ("context", "sequence") if spec.is_sequence else ("context",):
                features = {e.key: e.feature for e in spec.entries if e.section == section}
                sections.append(ast.Constant(code(features)))
        if not self._named:
            return None
        scope, name = min(self._named, key=lambda variable: variable.scope.is_class)
        route = next(self._router.to_function(scope, name, ast.List([*sections], ast.Load())), None)
        return Program(plan_of(self._project, self._slice(route).modules, set())) if route else None

    def _variables(self) -> Iterator[Variable]:
        """The variables, in any scope of the script, that the name given to --run may mean."""
        project = self._project
        *owners, name = self._name.removesuffix("()").split(".")
        scopes = [
            project.script,
            *(s for s in project.scopes.values() if s.module is project.script),
        ]
        if owners:
            found = (project.definition(Variable(scope, owners[-1])) for scope in scopes)
            scopes = [scope for scope in dict.fromkeys(found) if scope and scope.node] or scopes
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
        statements = (self._project.parents[binding] for binding in scope.bindings.get(name, ()))
        return any(
            isinstance(statement, ast.ImportFrom)
            or isinstance(getattr(statement, "value", None), ast.Lambda | ast.Call)
            for statement in statements
        )

    def _mentions(self, site: ast.Call) -> bool:
        return self._name.rpartition(".")[2] in map(last_name, ast.walk(mapped(site)))

    def _may_reach_function(self, cut: Slice) -> bool:
        def is_used(variable: Variable) -> bool:
            owner = variable.scope
            if owner.is_class and not cut.needs.has(self._project.variable(owner.node, owner.name)):
                return False
            return cut.needs.has(variable) or variable.name in _CALLS

        return not self._named or any(map(is_used, self._named))

    def _slice(self, route: Route, obeys_branches: bool = False) -> Slice:
        return Slice(self._project, self._writes, route, obeys_branches)

    def _program(self, way: _Way, obeys_branches: bool) -> Program:
        modules = self._slice(way.route, obeys_branches).modules
        plan = plan_of(self._project, modules, self._functions)
        downstream = partial(self._downstream, way.call, way.route)
        return Program(plan, way.site, self._router.is_batched(way.call), downstream)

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
    parameters = {parameter.arg for parameter in function.args.args}
    for call in (node for node in ast.walk(function) if isinstance(node, ast.Call)):
        first = [*call.args, *(keyword.value for keyword in call.keywords), None][0]
        if last_name(call.func) in (*PARSERS, *parsers) and getattr(first, "id", "") in parameters:
            return True
    return False

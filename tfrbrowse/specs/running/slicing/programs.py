"""Finds the function that --run names, and writes the cut-down programs that may give it."""

import ast
import os
from collections.abc import Collection, Iterator
from typing import Any

from tfrbrowse.codec.spec import Spec
from tfrbrowse.codec.tensorflow.guest.given_specs import PARSERS
from tfrbrowse.codec.tensorflow.guest.steps import ORDERING
from tfrbrowse.errors import UsageError
from tfrbrowse.specs.reading.settings import last_name
from tfrbrowse.specs.reading.syntax import parse_source
from tfrbrowse.specs.running.slicing.flow import Flow, dataset_inputs, reachable, reaching
from tfrbrowse.specs.running.slicing.pipeline import Pipeline
from tfrbrowse.specs.running.slicing.project import FUNCTIONS, Project, Variable, bound_name
from tfrbrowse.specs.running.slicing.pruning import CutScript
from tfrbrowse.specs.script import Script
from tfrbrowse.specs.writing.source_text import code

#: What `guest.function.load` takes.
Plan = dict[str, Any]


def plans(script: Script, name: str, spec: Spec | None) -> Iterator[Plan]:
    """Best first. `name` is a function, CLASS.METHOD, or a line that leads to a `map`."""
    project = Project(script.source, script.path or "spec", script.settings)
    flow = Flow(project)
    maps = [call for call in flow.calls if last_name(call.func) == "map" and dataset_inputs(call)]
    targets: list[Any] = []
    if name.isdecimal():
        sites = _maps_at(project, flow, maps, int(name))
    else:
        targets = _named(project, name.removesuffix("()"))
        users = reaching(flow.inputs, map(project.variable, targets))
        sites = [call for call in maps if not users.isdisjoint(flow.reads(_mapped(call)))]
    if not (sites or targets):
        names = ", ".join(parse_functions(script.source))
        advice = f"These parse records: {names}." if names else "Define it with `def`."
        lacks = f"`map` at line {name}" if name.isdecimal() else f"function called '{name}'"
        raise UsageError(f"The spec's file has no {lacks}. {advice}")

    if sites:
        functions = [target for target in targets if isinstance(target, FUNCTIONS)]
        plan = _plan(project, flow, Pipeline(project, flow, sites, functions))
        yield plan
        # A way whose branches the script really takes is better than one that is forced open.
        yield {**plan, "forces_branches": True}
    owners = [getattr(project.homes[target], "name", "") for target in targets]
    if len(targets) > 1 and all(isinstance(project.homes[t], ast.ClassDef) for t in targets):
        names = " or ".join(f"{owner}.{name}" for owner in owners)
        raise UsageError(f"Several classes have '{name}'. Give --run {names}.")
    if targets:
        target = min(targets, key=lambda node: isinstance(project.homes[node], ast.ClassDef))
        plan = _plan(project, flow, Pipeline(project, flow, [], [target]))
        yield {**plan, "alone": bound_name(target), "specs": _sources(spec)}


def _named(project: Project, name: str) -> list[Any]:
    """The functions that the name may mean, or else the variables that may hold one."""
    *owners, last = name.split(".")
    named = [node for node in project.parents if bound_name(node) == last]
    own = [node for node in named if project.module_of[node].tree is project.script]
    imported = [
        found for node in own if isinstance(node, ast.alias) for found in project.definitions(node)
    ]
    classes = [node for node in project.parents if owners and bound_name(node) == owners[-1]]
    found = [method for cls in classes for method in project.methods(cls, last)]
    if not found:
        for node in [*own, *imported] if own else named:
            # `call` is what runs when a layer of Keras is called.
            found += project.methods(node, "__call__") or project.methods(node, "call")
            found += [node] if isinstance(node, FUNCTIONS) else []
    values = {node: getattr(project.parents[node], "value", None) for node in own}
    holders = [node for node in own if isinstance(values[node], ast.Lambda | ast.Call)]
    return found or holders or [node for node in own if isinstance(node, ast.alias)]


def _mapped(call: ast.Call) -> ast.AST:
    functions = (keyword.value for keyword in call.keywords if keyword.arg == "map_func")
    return next(iter([*call.args, *functions]), ast.Pass())


def _maps_at(project: Project, flow: Flow, maps: list[Any], line: int) -> list[Any]:
    """Those on that line of the script, or else those that a call on it may lead to."""
    own: list[Any] = [call for call in flow.calls if project.module_of[call].tree is project.script]
    for call in own:
        if call in maps and line in (call.func.end_lineno, getattr(_mapped(call), "lineno", 0)):
            return [call]
    called = (read for call in own if call.lineno == line for read in flow.reads(call.func))
    used = reachable(flow.inputs, called)
    return [call for call in maps if Variable(call) in used]


def _sources(spec: Spec | None) -> list[str]:
    """The context features and any sequence features, for a parameter that asks for them."""
    if spec is None:
        return []
    return [
        code({entry.key: entry.feature for entry in spec.entries if entry.section == section})
        for section in (("context", "sequence") if spec.is_sequence else ("context",))
    ]


def _plan(project: Project, flow: Flow, pipeline: Pipeline) -> Plan:
    files = {}
    for name, body in CutScript(project, flow, pipeline).bodies.items():
        module, tree = project.modules[name], ast.Module(body, [])
        lines = [getattr(statement, "lineno", 0) for statement in _statements(tree)]
        text = ast.unparse(ast.fix_missing_locations(tree)) + "\n"
        written = [statement.lineno for statement in _statements(ast.parse(text))]
        files[name] = {
            "text": text,
            "path": module.path,
            "package": module.package,
            "is_package": os.path.basename(module.path) == "__init__.py",
            "lines": dict(zip(written, lines, strict=True)),
        }

    def listed(calls: Collection[Any]) -> list[tuple[str, tuple[str, int]]]:
        steps = ((last_name(call.func), pipeline.place(call)) for call in calls)
        return sorted(step for step in steps if step[0] not in ORDERING)

    return {
        "files": files,
        "roots": project.roots,
        "is_marked": bool(pipeline.sites and pipeline.targets),
        "entry_points": sorted(pipeline.entry_points),
        "later_steps": listed(pipeline.later_steps),
        "lost_steps": listed(pipeline.lost_steps),
    }


def _statements(tree: ast.AST) -> list[ast.stmt]:
    return [node for node in ast.walk(tree) if isinstance(node, ast.stmt)]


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

"""Cuts a script down to one route, and the statements that may change what that route reads.

`Needs` holds what the kept code reads, and `Writes` says what each statement may change. A
statement is kept if the two meet. A function that is only called for its effects is cut in the
same way, so a `main` that also trains a model can be entered without training it.
"""

import ast
import builtins
from collections.abc import Iterator
from copy import copy
from typing import Any

from tfrbrowse.specs.running.slicing.needs import Needs
from tfrbrowse.specs.running.slicing.project import FUNCTIONS, Project, Scope, Variable, bound_name
from tfrbrowse.specs.running.slicing.routes import Route, block_of
from tfrbrowse.specs.running.slicing.settings import deferred, hook, last_name
from tfrbrowse.specs.running.slicing.writes import Writes, calls

_BLOCKS = ("body", "orelse", "finalbody")
_JUMPS = ast.Return | ast.Break | ast.Continue
_CONSTRUCTORS = ("__init__", "__post_init__")
#: Methods that Keras calls.
_LAYER_METHODS = ("call", "build")


class Slice:
    """With `obeys_branches`, the program stops at an `if` that leads away from the route.

    Otherwise it enters every branch on the route, whatever the test says.
    """

    def __init__(
        self, project: Project, writes: Writes, route: Route, obeys_branches: bool
    ) -> None:
        self._project, self._writes, self._route, self._obeys_branches = (
            project,
            writes,
            route,
            obeys_branches,
        )
        self.needs = Needs(project, writes)
        self.needs.entered.update(route)
        self.modules: dict[Scope, list[ast.stmt]] = {}
        # Each statement that is kept may need more, so we go on until a round adds nothing.
        size = 0
        while size != self.needs.size:
            size = self.needs.size
            self.modules = {module: self._body(module) for module in list(self.needs.modules)}

    def _body(self, scope: Scope) -> list[Any]:
        if not (step := self._route.get(scope)):
            return self._block(scope.node.body, _JUMPS if scope.is_function else ())
        way: list[Any] = [step.statement]
        while way[0] and self._project.parents[way[0]] is not scope.node:
            way.insert(0, self._project.parents[way[0]])
        last: list[Any] = [ast.Expr(self._routed(call, step.enters)) for call in step.calls]
        if step.statement:
            last = [ast.copy_location(call, step.statement) for call in last]
        if step.prelude:
            *statements, told = step.prelude
            last = [*self._block(statements, ()), ast.Expr(self.needs.lean(told)), *last]
        return self._along(scope.node.body, way, last)

    def _along(self, block: list[Any], way: list[Any], last: list[Any]) -> list[Any]:
        """The needed statements before each statement of `way`, which nest, and then `last`."""
        node, *rest = way
        before = self._block(block[: block.index(node)] if node else block, ())
        if not rest:
            return before + last
        inside = self._along(block_of(node, rest[0]), rest, last)
        if isinstance(node, ast.If) and self._obeys_branches:
            test = deferred(node.test)
            wanted = ast.Constant(rest[0] in node.body)
            inside.insert(0, ast.Expr(hook("require", self.needs.add(test), wanted)))
        elif isinstance(node, ast.For | ast.With) and self._binds_needed(node):
            inside = [self._around(node, {"body": inside, "orelse": []})]
        return before + inside

    def _routed(self, call: ast.Call, enters: Scope | None) -> ast.Call:
        if not enters:
            return self.needs.lean(call)
        if call in self._project.homes:
            return self.needs.call(call, self._callable(call.func))
        return ast.Call(call.func, [self._callable(call.args[0])], [])

    def _callable(self, node: Any) -> Any:
        """Needs the object or the import of a function that is entered, but not its body."""
        if isinstance(node, ast.Attribute):
            return ast.Attribute(self.needs.lean(node.value), node.attr, ast.Load())
        found = self._project.resolve(node)
        return node if found and found.is_function else self.needs.lean(node)

    def _block(self, statements: list[Any], jumps: Any) -> list[Any]:
        """The needed statements. `jumps` are the kinds of return, break and continue to keep."""
        return [kept for node in statements for kept in self._kept(node, jumps)]

    def _kept(self, node: Any, jumps: Any) -> Iterator[Any]:
        if isinstance(node, ast.Import | ast.ImportFrom):
            yield from self._imports(node)
        elif isinstance(node, FUNCTIONS | ast.ClassDef):
            if any(map(self._cares_for, self._writes.by_decorators(node))):
                self.needs.variables.add(self._project.variable(node, node.name))
            scope = self._project.scopes[node]
            yield from self._class(scope) if scope.is_class else self._function(scope)
        elif isinstance(node, ast.Global | ast.Nonlocal):
            yield node
        elif hasattr(node, "body") or hasattr(node, "cases"):
            yield from self._compound(node, jumps)
        elif any(map(self._cares_for, self._writes.direct(node))):
            yield self.needs.lean(node)
        else:
            done: set[ast.AST] = set()
            for call in calls(node):
                if call not in done and (effect := self._for_effect(call)):
                    # The earlier calls of a chain are made on the way to this one.
                    done.update(calls(call.func))
                    yield effect
            if isinstance(node, jumps):
                yield ast.copy_location(type(node)(), node)

    def _cares_for(self, write: Any) -> bool:
        if cares := self.needs.cares_for(write):
            self.needs.variables.update(filter(None, [write.alias]))
        return cares

    def _for_effect(self, call: ast.Call) -> ast.stmt | None:
        """The call as a statement of its own, if it may change something that is needed."""
        found = [
            (callee.function, there.variable)
            for callee, there, here in self._writes.through(call)
            if callee.function not in self._route and self._cares_for(here)
        ]
        if not found:
            return None
        self.needs.entered.update(function for function, _ in found)
        self.needs.variables.update(variable for _, variable in found if variable)
        return ast.copy_location(ast.Expr(self.needs.call(call, self._callable(call.func))), call)

    def _compound(self, node: Any, jumps: Any) -> Iterator[Any]:
        def blocks(jumps: Any) -> dict[str, list[Any]]:
            kept = {name: self._block(getattr(node, name, []), jumps) for name in _BLOCKS}
            for name in "handlers", "cases":
                kept[name] = [
                    self._around(part, {"body": self._block(part.body, jumps)}, needed=False)
                    for part in getattr(node, name, ())
                ]
            return {name: block for name, block in kept.items() if hasattr(node, name)}

        is_loop = isinstance(node, ast.For | ast.While)
        kept = blocks(ast.Return if is_loop and jumps else jumps)
        parts = [*kept.get("handlers", ()), *kept.get("cases", ())]
        in_parts = any(
            not isinstance(statement, ast.Pass) for part in parts for statement in part.body
        )
        for line in node.body if in_parts and isinstance(node, ast.Try) else ():
            # Whether its imports and assignments fail decides whether a handler runs.
            bound = (write.variable for write in self._writes.direct(line) if write.rebinds)
            is_plain = isinstance(line, ast.Import | ast.ImportFrom | ast.Assign)
            self.needs.variables.update(filter(None, bound) if is_plain else ())
        in_head = isinstance(node, ast.For) and any(
            map(self._cares_for, self._writes.by_iterators(node.iter))
        )
        if isinstance(node, ast.With) and not self._binds_needed(node):
            yield from kept["body"]
        elif (
            in_parts
            or in_head
            or any(map(kept.get, _BLOCKS))
            or (isinstance(node, ast.With) and self._binds_needed(node))
        ):
            if is_loop:
                kept = blocks(_JUMPS if jumps else ast.Break | ast.Continue)
            for part in (*getattr(node, "handlers", ()), *getattr(node, "cases", ())):
                self._around(part, {"body": []})
            if hasattr(node, "finalbody") and not kept["handlers"]:
                kept["finalbody"] = kept["finalbody"] or [ast.Pass()]
            yield self._around(node, kept)

    def _around(self, node: Any, blocks: dict[str, list[Any]], needed: bool = True) -> Any:
        """The statement's head, with other blocks."""
        kept = copy(node)
        for name, value in ast.iter_fields(node):
            if name in blocks or needed:
                setattr(kept, name, blocks[name] if name in blocks else self.needs.lean(value))
        if "body" in blocks:
            kept.body = kept.body or [ast.Pass()]
        return kept

    def _binds_needed(self, node: Any) -> bool:
        heads = [node.target] if isinstance(node, ast.For) else node.items
        return any(
            self.needs.cares_for(write) for head in heads for write in self._writes.direct(head)
        )

    def _imports(self, node: Any) -> Iterator[Any]:
        for alias in node.names if getattr(node, "module", "") != "__future__" else ():
            variable = self._project.variable(alias, bound_name(alias) or "")
            modules, found = self._project.imported(alias), self._project.definition(variable)
            if alias.name == "*":
                names = {name for scope, name in self.needs.variables if scope is variable.scope}
                overruled = any(names & module.bindings.keys() for module in modules[-1:])
                is_needed = overruled or bool(names - {*variable.scope.bindings, *dir(builtins)})
            else:
                is_needed = found in self.needs.entered or self.needs.has(variable)
            if not is_needed and variable.scope is self._project.script:
                # It may define flags, or hold a function that is entered.
                inner = [found] if found and found.path else []
                is_needed = any(
                    self._block(module.node.body, ()) for module in modules[-1:] + inner
                )
            if is_needed:
                if found in self.needs.entered:
                    self.needs.modules.update(dict.fromkeys(modules))
                else:
                    self.needs.add_import(alias)
                kept = copy(node)
                kept.names = [alias]
                yield kept

    def _function(self, function: Scope) -> Iterator[Any]:
        node, name, needs = function.node, function.name, self.needs
        assert function.parent
        is_read = needs.has(self._project.variable(node, name))
        if function.is_method and name in _CONSTRUCTORS:
            needs.entered.add(function)
            needs.variables.update(
                Variable(function, parameter.arg) for parameter in node.args.args[:1]
            )
            is_read = False
        elif function.is_method:
            is_read |= name.startswith("__") and name.endswith("__")
            is_read |= name in _LAYER_METHODS and bool(function.parent.node.bases)
        if is_read and function not in self._route:
            yield needs.add(node)
        elif function in needs.entered:
            kept = copy(node)
            kept.body = self._body(function) or [ast.Pass()]
            kept.decorator_list = list(self._decorators(function))
            kept.args = self._parameters(function)
            yield kept
        elif function.is_method:
            yield node

    def _decorators(self, function: Scope) -> Iterator[Any]:
        """Only the project's own decorators stay, and only if they may change what is needed."""
        node = function.node
        names = (
            parameter.arg for parameter in ast.walk(node.args) if isinstance(parameter, ast.arg)
        )
        matter = any(self.needs.has(Variable(function, name)) for name in names)
        matter |= any(map(self._cares_for, self._writes.by_decorators(node)))
        for decorator in node.decorator_list:
            found = self._project.resolve(getattr(decorator, "func", decorator))
            if last_name(decorator) in ("staticmethod", "classmethod"):
                yield decorator
            elif matter and found and (found.is_function or found.is_class):
                yield self.needs.add(decorator)

    def _parameters(self, function: Scope) -> ast.arguments:
        def default(parameter: ast.arg, value: Any) -> Any:
            if value and self.needs.has(Variable(function, parameter.arg)):
                return self.needs.lean(value)
            return value and ast.Constant(None)

        kept = copy(function.node.args)
        positional = (kept.posonlyargs + kept.args)[::-1]
        kept.defaults = list(map(default, positional, kept.defaults[::-1]))[::-1]
        kept.kw_defaults = list(map(default, kept.kwonlyargs, kept.kw_defaults))
        return kept

    def _class(self, cls: Scope) -> Iterator[Any]:
        if not self.needs.has(self._project.variable(cls.node, cls.name)):
            return
        body: list[Any] = []
        for node in cls.node.body:
            # The fields of a dataclass and the members of an enum keep their places.
            is_field = isinstance(node, ast.Assign | ast.AnnAssign)
            body += [self.needs.lean(node)] if is_field else self._kept(node, ())
        yield self._around(cls.node, {"body": body})

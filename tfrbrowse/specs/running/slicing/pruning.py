"""Cuts a script down to its pipeline, and the statements that may change what the pipeline reads.

A statement is kept if it may write a variable that the code kept so far needs. A function that is
only called for its effects or for its dataset is cut in the same way, so a `main` that also trains
a model can be entered without training it. Each step of tf.data becomes a call of the guest's
hooks, which builds it on our records.
"""

import ast
import re
from collections.abc import Iterable, Iterator
from copy import copy
from typing import Any

from tfrbrowse.codec.tensorflow.guest.steps import (
    MIXING,
    OPENING,
    ORDERING,
    OTHER_READERS,
    TRIED,
    TUNING,
)
from tfrbrowse.specs.reading.evaluating.mentions import is_generator
from tfrbrowse.specs.reading.settings import last_name
from tfrbrowse.specs.running.slicing.flow import (
    ACTS,
    EVERYTHING,
    VALUE_FIELDS,
    Change,
    Flow,
    dataset_inputs,
    reachable,
    reaching,
)
from tfrbrowse.specs.running.slicing.pipeline import Pipeline
from tfrbrowse.specs.running.slicing.project import (
    COMPREHENSIONS,
    DEFINITIONS,
    FUNCTIONS,
    Project,
    Variable,
    bound_name,
    own_nodes,
)
from tfrbrowse.specs.running.slicing.rewriting import deferred, hook, literal

_BLOCKS = ("body", "orelse", "finalbody", "handlers", "cases")
_LOOP_JUMPS = (ast.Break, ast.Continue)
_CONTAINERS = ast.Tuple | ast.List | ast.Dict | ast.IfExp | ast.Starred | COMPREHENSIONS
_PLAIN_STATEMENTS = ast.Assign | ast.AnnAssign | ast.Import | ast.ImportFrom | DEFINITIONS
_CONSTRUCTORS = ("__init__", "__post_init__")
#: Methods that Keras calls.
_LAYER_METHODS = ("call", "build")
#: These read attributes without naming them.
_REFLECTION = {"getattr", "vars", "asdict", "astuple", "__dict__"}


class CutScript:
    def __init__(self, project: Project, flow: Flow, pipeline: Pipeline) -> None:
        self._project, self._flow, self._pipeline = project, flow, pipeline
        self._needs = {EVERYTHING, *pipeline.wanted}
        #: The names and strings in the kept code. Any of them may name an attribute.
        self._words: set[str] = set()
        #: The functions that are called for what they change, or for their dataset.
        self._entered = set(pipeline.functions)
        # For each iterator or object whose code runs without a call, what that code may write.
        makers = {node: self._unseen_writes(node) for node in project.parents}
        makers = {node: writes for node, writes in makers.items() if writes}
        #: The variables that a loop, a branch or a call has a hand in, such as a count of records.
        self._unsettled = {
            write.variable
            for node in project.parents
            if isinstance(node, ast.stmt) and not isinstance(node, _PLAIN_STATEMENTS)
            for write in flow.direct(node)
        }
        size = 0
        # Each statement that is kept may need more, so we go on until a round adds nothing.
        while size != (size := len(self._needs) + len(self._words) + len(self._entered)):
            # Every statement that touches such a value is kept, so that Python decides what runs.
            runners = (Variable(node) for node, writes in makers.items() if self._matters(writes))
            self._unseen = reaching(flow.carried, runners)
            #: The statements that are left of each module.
            self.bodies = {
                name: self._block(module.tree.body, ()) for name, module in project.modules.items()
            }

    def _matters(self, writes: Iterable[Change]) -> bool:
        reads_all = not _REFLECTION.isdisjoint(self._words)
        return any(
            write.variable in self._needs
            and (reads_all or not write.attribute or write.attribute in self._words)
            for write in writes
        )

    def _unseen_writes(self, node: Any) -> set[Change]:
        if isinstance(node, ast.GeneratorExp):
            return set(self._flow.writes(node.elt))
        if not isinstance(node, ast.Call):
            return set()
        named = self._project.definitions(node.func)
        code: list[Any] = [
            part for part in named if isinstance(part, FUNCTIONS) and is_generator(part)
        ]
        for cls in (base for part in named for base in self._project.lineage(part)):
            code += [part for part in cls.body if _is_special(part)]
        if getattr(node.func, "id", "") in ("map", "filter") and node.args:
            code += [node.args[0], *self._project.definitions(node.args[0])]
        return {write for part in code for write in self._flow.beyond(part)}

    def _is_needed(self, node: Any) -> bool:
        if self._matters(self._flow.direct(node)):
            return True
        nodes = list(own_nodes(node)) if self._unseen else []
        # A call such as `model.fit(batches)` is never run for what its argument changes.
        if any(ACTS.match(last_name(getattr(part, "func", None))) for part in nodes):
            return False
        return any(not self._unseen.isdisjoint(self._flow.origins(part)) for part in nodes)

    def _is_entered(self, node: Any) -> bool:
        """Whether it is a call that must be made for its dataset, or for what it changes."""
        if not isinstance(node, ast.Call):
            return False
        writes = self._flow.through(node)
        found = [(function, there) for function, there, here in writes if self._matters([here])]
        self._entered.update(function for function, _ in found)
        self._needs.update(there.variable for _, there in found)
        return bool(found) or node in self._pipeline.calls

    # Expressions

    def _whole(self, node: Any, **fields: Any) -> Any:
        """A copy, with these fields replaced, that gives the real value. It needs all it reads."""
        if isinstance(node, list):
            return [self._whole(item) for item in node]
        if not isinstance(node, ast.AST):
            return node
        if node in self._pipeline.steps:
            return self._step(node)
        if isinstance(node, ast.Call) and not fields:
            callees = {function.name for function in self._flow.callees[node]}
            if node in self._pipeline.calls or "__init__" in callees:
                return self._call(node, self._whole(node.func))
        if isinstance(node, ast.Name) or (
            isinstance(node, ast.Attribute) and not self._project.is_library(node)
        ):
            self._needs.add(self._project.variable(node))
        if (word := last_name(node)) in ("FLAGS", "environ", "getenv"):
            self._needs.add(Variable(None, word.replace("getenv", "environ")))
        if isinstance(node, ast.Attribute) or word in _REFLECTION:
            self._words.add(word)
        elif isinstance(node, ast.Constant) and isinstance(node.value, str):
            self._words |= {node.value} - _REFLECTION
        kept = copy(node)
        for name, value in ast.iter_fields(node):
            setattr(kept, name, fields[name] if name in fields else self._whole(value))
        if isinstance(node, FUNCTIONS) and node in self._pipeline.targets:
            kept.body = [ast.Expr(hook("reach")), *kept.body]
        return kept

    def _hollow(self, node: Any) -> Any:
        """Code that gives only the datasets in an expression, and makes only the entered calls."""
        if isinstance(node, list):
            return [self._hollow(item) for item in node]
        if node in self._pipeline.steps:
            return self._step(node)
        if self._is_entered(node):
            return self._call(node, hook("own", self._callable(node.func)))
        calls = list(self._entered_in(node))
        if isinstance(node, ast.Lambda) and self._pipeline.leads(node):
            return hook("offer", ast.Lambda(self._whole(node.args), self._hollow(node.body)))
        if isinstance(node, _CONTAINERS) and (calls or self._pipeline.is_carried(node)):
            names = [name for name in VALUE_FIELDS if hasattr(node, name)]
            return self._whole(node, **{name: self._hollow(getattr(node, name)) for name in names})
        is_variable = isinstance(node, ast.Name | ast.Attribute | ast.Subscript) and not calls
        if is_variable and self._pipeline.is_carried(node):
            return hook("held", deferred(node if isinstance(node, ast.Name) else self._whole(node)))
        return hook("missing", literal(ast.unparse(node)[:60]), *map(self._hollow, calls))

    def _entered_in(self, node: Any) -> Iterator[Any]:
        """The outermost parts of it that `_hollow` must run."""
        for part in () if isinstance(node, ast.Lambda) else ast.iter_child_nodes(node):
            if (
                self._is_entered(part)
                or isinstance(part, ast.Lambda)
                and self._pipeline.leads(part)
            ):
                yield part
            elif inner := list(self._entered_in(part)):
                yield from [part] if isinstance(part, _CONTAINERS) else inner

    def _callable(self, node: Any) -> Any:
        """Needs the object of a function that is entered, but not its whole body."""
        if any(isinstance(found, ast.ClassDef) for found in self._project.definitions(node)):
            return self._whole(node)
        if isinstance(node, ast.Attribute):
            return ast.Attribute(self._whole(node.value), node.attr, ast.Load())
        return node

    def _call(self, call: Any, func: Any) -> Any:
        """A copy of the call, with a stand-in for each argument that will not be read."""
        bound = [self._flow.parameters(call, function) for function in self._flow.callees[call]]

        def argument(node: Any) -> Any:
            is_read = any(parameters.get(node, EVERYTHING) in self._needs for parameters in bound)
            return self._whole(node) if is_read or not bound else self._hollow(node)

        keywords = [ast.keyword(keyword.arg, argument(keyword.value)) for keyword in call.keywords]
        kept = ast.Call(func, list(map(argument, call.args)), keywords)
        return hook("offer", kept) if call in self._pipeline.offered else kept

    def _step(self, call: Any) -> Any:
        """Each argument is deferred by itself, so that one that is unknown hides no other."""
        method, inputs = last_name(call.func), dataset_inputs(call)
        opener = inputs[-1] if method in OPENING else None
        if isinstance(opener, ast.Lambda) and self._pipeline.leads(opener):
            return hook("opened", ast.Lambda(opener.args, self._hollow(opener.body)))
        opened_by = last_name(getattr(getattr(opener, "body", None), "func", None))
        if opened_by in OTHER_READERS and call not in self._pipeline.later_steps:
            method, inputs = opened_by, []
        keywords = [None, *TUNING] if method == "map" else [None] * len(call.args)
        given = list(zip(keywords, call.args, strict=False))
        given += [(word.arg or "**", word.value) for word in call.keywords]
        if method in TRIED and any(word.arg is None for word in call.keywords):
            # What `**` gives has no names to check, so it is as good as any unknown argument.
            given = [(None, ast.Starred(call.keywords[-1].value))]
        if (method in (*ORDERING, *MIXING) and method not in TRIED) or not inputs:
            given = []
        arguments = []
        for keyword, value in given:
            is_optional = method in TRIED or keyword in TUNING
            code = self._optional(value) if is_optional else self._whole(value)
            arguments.append((keyword, deferred(code)))
        datasets = self._hollow(inputs if method in MIXING else inputs[:1])
        place = self._pipeline.place(call)
        is_site = call in self._pipeline.sites
        return hook("step", *map(literal, (method, place, is_site, datasets, arguments)))

    def _optional(self, argument: Any) -> Any:
        """One that the records do not need. It is worked out only from plain constants."""
        sources = reachable(self._flow.inputs, self._flow.reads(argument))
        takes_call = any(isinstance(source.scope, ast.Call) for source in sources)
        is_plain = not takes_call and self._unsettled.isdisjoint(sources)
        text = ast.unparse(argument)
        if not is_plain or re.search(r"^\*|\b(contrib|FLAGS)\b", text):
            return hook("missing", literal(text[:60]))
        return hook("optional", deferred(self._whole(argument)))

    # Statements

    def _block(
        self, statements: list[Any], jumps: tuple[type, ...], guards: bool = True
    ) -> list[Any]:
        """`jumps` are the kinds of return, break and continue to keep."""
        kept = []
        for node in statements:
            for part in self._kept(node, jumps):
                if not hasattr(part, "lineno") and hasattr(node, "lineno"):
                    ast.copy_location(part, node)
                is_guarded = guards and not self._pipeline.touches(node)
                kept.append(_guarded(part) if is_guarded else part)
        return kept

    def _kept(self, node: Any, jumps: tuple[type, ...]) -> Iterator[Any]:
        if isinstance(node, ast.Import | ast.ImportFrom):
            yield from self._imports(node)
        elif isinstance(node, DEFINITIONS):
            yield from self._definition(node)
        elif isinstance(node, ast.Global | ast.Nonlocal):
            yield node
        elif any(isinstance(getattr(node, name, None), list) for name in _BLOCKS):
            yield from self._compound(node, jumps)
        elif isinstance(node, ast.Return) and node.value:
            is_read = self._project.variable(self._project.homes[node]) in self._needs
            if is_read or self._is_needed(node):
                yield self._whole(node)
            elif ast.Return in jumps or self._pipeline.is_carried(node.value):
                yield ast.Return(self._hollow(node.value))
            else:
                yield from self._effects(node)
        elif self._is_needed(node) or isinstance(node, jumps):
            yield self._whole(node)
        elif any(map(self._pipeline.is_carried, targets := _targets(node))):
            own = [part if _is_plain(part) else self._whole(part) for part in targets]
            yield ast.Assign(own, self._hollow(node.value))
        else:
            yield from self._effects(node)

    def _effects(self, node: Any) -> Iterator[Any]:
        return (ast.Expr(self._hollow(part)) for part in self._entered_in(node))

    def _compound(self, node: Any, jumps: tuple[type, ...]) -> Iterator[Any]:
        is_loop = isinstance(node, ast.For | ast.While)
        heads = [getattr(node, name) for name in ("iter", "test", "subject") if hasattr(node, name)]
        heads += getattr(node, "items", [])
        is_head_needed = any(map(self._is_needed, heads))
        binds = isinstance(node, ast.For) and self._matters(self._flow.direct(node.target))
        arms = [any(map(self._pipeline.leads, getattr(node, name, ()))) for name in _BLOCKS[:2]]
        is_way = arms[0] and not isinstance(node, ast.If)
        if (isinstance(node, ast.With) or is_way) and not (is_head_needed or binds):
            # A loop around the pipeline, such as one over epochs, runs once.
            yield from self._effects(ast.Tuple(heads))
            yield from self._block(node.body, () if is_way else jumps)
            return

        inner = tuple(jump for jump in jumps if not (is_loop and jump in _LOOP_JUMPS))
        blocks = self._blocks(node, inner)
        branches = [*blocks.get("handlers", ()), *blocks.get("cases", ())]
        has_branch = any(not isinstance(branch.body[0], ast.Pass) for branch in branches)
        if not (is_head_needed or has_branch or any(map(blocks.get, _BLOCKS[:3]))):
            yield from self._effects(ast.Tuple(heads))
            return
        for line in node.body if has_branch and isinstance(node, ast.Try) else ():
            # Whether its imports and assignments fail decides whether a handler runs.
            if isinstance(line, ast.Import | ast.ImportFrom | ast.Assign):
                self._needs.update(w.variable for w in self._flow.direct(line) if w.rebinds)
        if is_loop and not is_way:
            blocks = self._blocks(node, (*jumps, *_LOOP_JUMPS))
        for name in "body", "finalbody":
            if name in blocks:
                blocks[name] = blocks[name] or [ast.Pass()]
        kept = self._whole(node, **blocks)
        if isinstance(node, ast.If) and (any(arms) or self._pipeline.only_orders(node)):
            kept.test = hook("branch", deferred(kept.test), *map(literal, arms))
        yield kept

    def _blocks(self, node: Any, jumps: tuple[type, ...]) -> dict[str, list[Any]]:
        blocks = {}
        for name in (name for name in _BLOCKS if hasattr(node, name)):
            if name in ("handlers", "cases"):
                blocks[name] = [
                    self._whole(branch, body=self._block(branch.body, jumps) or [ast.Pass()])
                    for branch in getattr(node, name)
                ]
            else:
                # The script may be counting on the failure of what it tries.
                is_tried = name == "body" and bool(getattr(node, "handlers", None))
                blocks[name] = self._block(getattr(node, name), jumps, guards=not is_tried)
        return blocks

    def _imports(self, node: Any) -> Iterator[Any]:
        """A module of the project is always imported, since it is cut like the script."""
        for alias in node.names if getattr(node, "module", "") != "__future__" else ():
            is_needed = self._project.variable(alias) in self._needs or alias.name == "*"
            is_ours = alias not in self._project.library_imports
            if is_needed and is_ours:
                self._needs.add(Variable(None, alias.name.rpartition(".")[2]))
            if is_needed or is_ours:
                yield self._whole(node, names=[alias])
            if is_needed and alias.name == "tensorflow":
                name = alias.asname or alias.name
                used = literal(_dotted_names(self._project.module_of[node].tree, name))
                yield ast.Assign([ast.Name(name, ast.Store())], hook("tensorflow", used))

    def _definition(self, node: Any) -> Iterator[Any]:
        project, variable = self._project, self._project.variable(node)
        is_method = isinstance(project.homes[node], ast.ClassDef)
        if is_method and node.name in _CONSTRUCTORS:
            self._entered.add(node)
            self._needs.update(map(project.variable, node.args.args[:1]))
        if is_method and (_is_special(node) or node.name in _LAYER_METHODS):
            self._needs.add(variable)
        if any(map(self._decorator_matters, node.decorator_list)):
            self._needs.add(variable)
        is_cut = node in self._pipeline.functions or node.name in _CONSTRUCTORS
        if isinstance(node, ast.ClassDef):
            if variable in self._needs:
                # The fields of a dataclass and the members of an enum keep their places.
                fields = [
                    part for part in node.body if isinstance(part, ast.Assign | ast.AnnAssign)
                ]
                self._needs.update(w.variable for part in fields for w in self._flow.direct(part))
                yield self._whole(node, body=self._block(node.body, ()) or [ast.Pass()])
        elif variable in self._needs and not is_cut:
            yield self._whole(node)
        elif node in self._entered:
            yield self._cut_function(node)
        elif is_method:
            # An abstract base may ask for it. Its decorators and defaults are not needed.
            yield ast.FunctionDef(
                node.name, _ANY_ARGUMENTS, [ast.Expr(hook("cut", literal(node.name)))], []
            )
        if node in self._pipeline.offered:
            yield ast.Expr(hook("offer", ast.Name(node.name, ast.Load())))

    def _decorator_matters(self, decorator: Any) -> bool:
        """Whether it may change something that is needed, such as a registry."""
        func = getattr(decorator, "func", decorator)
        if named := self._project.definitions(func):
            is_method = any(isinstance(self._project.homes[part], ast.ClassDef) for part in named)
            if not is_method:
                return any(self._matters(self._flow.beyond(part)) for part in named)
        is_method = isinstance(func, ast.Attribute) and not self._project.is_library(func)
        return is_method and not self._needs.isdisjoint(self._flow.origins(func.value))

    def _cut_function(self, node: Any) -> Any:
        def default(parameter: ast.arg, value: Any) -> Any:
            is_read = self._project.variable(parameter) in self._needs
            return value and (self._whole(value) if is_read else literal(None))

        args = copy(node.args)
        args.defaults = list(
            map(default, (args.posonlyargs + args.args)[::-1], args.defaults[::-1])
        )
        args.defaults.reverse()
        args.kw_defaults = list(map(default, args.kwonlyargs, args.kw_defaults))
        parameters = (part for part in ast.walk(node.args) if isinstance(part, ast.arg))
        reads_arguments = not self._needs.isdisjoint(map(self._project.variable, parameters))
        decorators = [
            self._whole(decorator)
            for decorator in node.decorator_list
            if last_name(decorator) in ("staticmethod", "classmethod", "property")
            or self._project.definitions(getattr(decorator, "func", decorator))
            and (reads_arguments or self._decorator_matters(decorator))
        ]
        # On the way to a dataset, a `return` that gives none is only a reason not to get there.
        jumps = () if node in self._pipeline.functions else (ast.Return,)
        body = self._block(node.body, jumps) or [ast.Pass()]
        return self._whole(node, args=args, body=body, decorator_list=decorators, returns=None)


_ANY_ARGUMENTS = ast.arguments([], [], ast.arg("args"), [], [], ast.arg("kwargs"), [])


def _is_special(node: Any) -> bool:
    """Whether it is a method that Python calls by itself, after the object is made."""
    name = getattr(node, "name", "")
    return name.startswith("__") and name.endswith("__") and name not in _CONSTRUCTORS


def _targets(node: Any) -> list[Any]:
    """Of an assignment. Any other statement has none."""
    if isinstance(node, ast.AnnAssign) and node.value:
        return [node.target]
    return node.targets if isinstance(node, ast.Assign) else []


def _is_plain(target: Any) -> bool:
    return all(isinstance(part, ast.Name) for part in getattr(target, "elts", [target]))


def _guarded(node: Any) -> Any:
    """Wraps an assignment, an import or a definition in a `try`, so it fails only if it is used."""
    targets = [part for target in _targets(node) for part in getattr(target, "elts", [target])]
    if isinstance(node, ast.Import | ast.ImportFrom | DEFINITIONS):
        names = map(bound_name, getattr(node, "names", [node]))
        targets = [ast.Name(name, ast.Store()) for name in names if name and name != "*"]
    if not targets or not all(isinstance(part, ast.Name | ast.Attribute) for part in targets):
        return node
    stand_ins: list[Any] = [
        ast.Assign([target], hook("failed", literal(ast.unparse(target)))) for target in targets
    ]
    errors = literal([ast.Name(name, ast.Load()) for name in ("Exception", "SystemExit")])
    return ast.Try([node], [ast.ExceptHandler(errors, None, stand_ins)], [], [])


def _dotted_names(tree: ast.AST, root: str) -> list[str]:
    """Such as "image.resize" for tf.image.resize, in the order of their lines."""
    nodes = [node for node in ast.walk(tree) if isinstance(node, ast.Attribute)]
    names = dict.fromkeys(map(ast.unparse, sorted(nodes, key=lambda node: node.lineno)))
    return [
        name.partition(".")[2] for name in names if name.startswith(f"{root}.") and "(" not in name
    ]

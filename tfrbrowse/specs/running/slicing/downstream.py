"""What a script does with a dataset after the `map` that --run names, on the way to its batches.

The syntax gives every statement that may pass the dataset on. Which of them really run, and with
which arguments, is settled when the program runs: see `guest/batching.py`.
"""

import ast
from collections.abc import Iterator
from typing import Any, NamedTuple

from tfrbrowse.codec.tensorflow.guest.batching import INCOMING, RETURNED
from tfrbrowse.specs.running.slicing.project import FUNCTIONS, Project
from tfrbrowse.specs.running.slicing.routes import OPENING_METHODS, Route, block_of
from tfrbrowse.specs.running.slicing.settings import deferred, hook, last_name

#: The test of an `if`, and whether the statement is in its body or in its `else`.
_Condition = tuple[ast.expr, bool]
#: The method for each function of tf.data.experimental that batches.
_METHODS = {
    "dense_to_ragged_batch": "ragged_batch",
    "bucket_by_sequence_length": "bucket_by_sequence_length",
}


class _Link(NamedTuple):
    """One statement such as `target = source.shuffle(9).batch(2)`."""

    #: None if the target gets a value that cannot be traced to the dataset.
    source: str | None
    calls: list[ast.Call]
    target: str | None
    conditions: tuple[_Condition, ...]


class Downstream:
    def __init__(self, project: Project, route: Route, site: ast.Call) -> None:
        self._project = project
        #: The names of the methods that may be called on the dataset.
        self.methods: set[str] = set()
        #: The same route, with hooks that tell the guest of those calls.
        self.route = dict(route)
        for scope, step in route.items():
            if step.statement:
                start = step.calls[0] if step.enters else site
                links, statements = self._links_from(start, step.statement)
                self.methods.update(last_name(call.func) for link in links for call in link.calls)
                told = hook("downstream", _tuple(*map(self._as_syntax, links)))
                self.route[scope] = step._replace(prelude=(*statements, told))

    def _links_from(self, start: ast.Call, statement: ast.stmt) -> tuple[list[_Link], list[Any]]:
        """Also the later statements that they span, which may define their arguments."""
        links = [self._link(INCOMING, start, ())]
        later = list(self._statements_after(statement))
        spanned = 0
        for position, following in enumerate(later, start=1):
            for link in self._links_in(following, links, ()):
                links.append(link)
                if link.calls:
                    spanned = position
        return links, later[:spanned]

    def _statements_after(self, node: Any) -> Iterator[ast.stmt]:
        """To the end of the function or module that the statement is in."""
        while node in self._project.parents and not isinstance(node, FUNCTIONS | ast.Return):
            parent = self._project.parents[node]
            if isinstance(node, ast.stmt):
                block = block_of(parent, node)
                yield from block[block.index(node) + 1 :]
            node = parent

    def _links_in(
        self, statement: Any, earlier: list[_Link], conditions: tuple[_Condition, ...]
    ) -> Iterator[_Link]:
        if isinstance(statement, FUNCTIONS | ast.ClassDef):
            return
        names = {link.target for link in earlier}
        heads = [part for part in ast.iter_child_nodes(statement) if isinstance(part, ast.expr)]
        uses = [
            self._link(ast.unparse(node), node, conditions)
            for head in heads
            for node in ast.walk(head)
            if isinstance(node, ast.Name | ast.Attribute) and isinstance(node.ctx, ast.Load)
            if ast.unparse(node) in names
        ]
        yield from uses
        target = _target_of(statement)
        if target and all(link.target != target for link in uses):
            yield _Link(None, [], target, conditions)
        for name in ("body", "orelse"):
            inner = conditions
            if isinstance(statement, ast.If):
                inner += ((statement.test, name == "body"),)
            for child in getattr(statement, name, ()):
                yield from self._links_in(child, earlier, inner)

    def _link(self, source: str, node: Any, conditions: tuple[_Condition, ...]) -> _Link:
        """Climbs the chain of methods that starts at `node`."""
        parents = self._project.parents
        calls = []
        if isinstance(node, ast.Call) and last_name(node.func).startswith("map_and_batch"):
            size = [*node.args[1:2], *(k.value for k in node.keywords if k.arg == "batch_size")]
            calls.append(_method_call(node, "batch", size, []))
            node = parents[node]
        while True:
            parent = parents[node]
            outer = parents.get(parent)
            if not isinstance(outer, ast.Call):
                break
            if isinstance(parent, ast.Attribute) and outer.func is parent:
                calls.append(_without_apply(outer))
            elif not (isinstance(parent, ast.Lambda) and last_name(outer.func) in OPENING_METHODS):
                break
            node = outer
        return _Link(source, calls, _target_of(parent), conditions)

    def _as_syntax(self, link: _Link) -> ast.expr:
        conditions = (_tuple(deferred(test), wanted) for test, wanted in link.conditions)
        calls = map(self._call_as_syntax, link.calls)
        return _tuple(link.source, _tuple(*calls), link.target, _tuple(*conditions))

    def _call_as_syntax(self, call: Any) -> ast.expr:
        """Each argument is deferred by itself, so that one that is unknown hides no other."""
        path = self._project.homes[call.func.value].module.path
        arguments = [_tuple(None, deferred(value)) for value in call.args]
        arguments += [_tuple(word.arg or "**", deferred(word.value)) for word in call.keywords]
        return _tuple(call.func.attr, _tuple(path, call.func.end_lineno), _tuple(*arguments))


def _without_apply(call: Any) -> ast.Call:
    """`dataset.apply(dense_to_ragged_batch(2))` is the older form of `dataset.ragged_batch(2)`."""
    applied = call.args[0] if call.func.attr == "apply" and call.args else None
    if isinstance(applied, ast.Call) and (name := _METHODS.get(last_name(applied.func))):
        return _method_call(applied, name, applied.args, applied.keywords)
    return call


def _method_call(at: ast.Call, name: str, args: list[Any], keywords: list[Any]) -> ast.Call:
    return ast.Call(ast.copy_location(ast.Attribute(at, name), at.func), args, keywords)


def _target_of(statement: ast.AST) -> str | None:
    if isinstance(statement, ast.Return):
        return RETURNED
    if isinstance(statement, ast.Assign):
        return ast.unparse(statement.targets[0])
    return ast.unparse(statement.target) if isinstance(statement, ast.AnnAssign) else None


def _tuple(*items: Any) -> ast.expr:
    nodes = [item if isinstance(item, ast.AST) else ast.Constant(item) for item in items]
    return ast.Tuple(nodes, ast.Load())  # type: ignore[arg-type]

"""Follows a script from the top, then the functions that it never calls, and notes each parse.

The interpreter is one object, built in layers. Each is a subclass of the one before, in a file of
its own: `Branches`, `Effects`, `Operations`, `AttributeAccess`, `Expressions` and `CallState` in
`evaluating`; then `Calls`, `Definitions`, `Imports` and `Statements` here.
"""

import ast
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from tfrbrowse.codec.spec import SIGNATURES
from tfrbrowse.specs.reading.evaluating.attributes import member
from tfrbrowse.specs.reading.evaluating.branches import Fork, OutOfSteps
from tfrbrowse.specs.reading.evaluating.mentions import leading_to, mentions
from tfrbrowse.specs.reading.evaluating.names import DATASET_PARSERS, PARSERS
from tfrbrowse.specs.reading.evaluating.objects import (
    Class,
    Function,
    Setup,
)
from tfrbrowse.specs.reading.following.statements import Statements
from tfrbrowse.specs.reading.libraries import ranking
from tfrbrowse.specs.reading.readers import FileReader
from tfrbrowse.specs.reading.values import (
    MAX_STEPS,
    Arguments,
    Parse,
    SpecError,
    Table,
    options_of,
    readers_of,
)

_MOST_USES = 400


@dataclass(frozen=True)
class Use:
    """A call that parses records, and the dicts as they were when it was given them."""

    parse: Parse
    line: int
    owners: tuple[str, ...]
    #: The node of the call, which is the same in every reading of the script.
    site: Any = None
    #: The dicts themselves, which may have changed since.
    tables: tuple[Table, ...] = ()
    #: The lines of the calls that led to it, and the undecided choices that it is under.
    route: tuple[int, ...] = ()
    forks: tuple[tuple[Fork, int], ...] = ()
    readers: tuple[FileReader, ...] = ()
    #: Whether a parser of single records is given a batch.
    is_given_batch: bool = False
    #: Whether running the script from its top comes here, and not only our `_explore`.
    is_reached: bool = False
    #: Whether it is in a function that the script names but, as far as we see, does not call.
    is_idle: bool = False

    @property
    def way(self) -> tuple[Any, tuple[int, ...]]:
        """Tells this use from another of the same call that is reached through other callers."""
        return self.site, self.route


class Interpreter(Statements):
    def __init__(self, setup: Setup) -> None:
        super().__init__(setup)
        self.uses: list[Use] = []
        self._is_idle = self._is_exploring = False

    def read(self, module: ast.Module) -> None:
        try:
            self.block(module.body, self.script)
            self._call_back_late()
            self._is_exploring = True
            names = [*SIGNATURES, *PARSERS, *DATASET_PARSERS, *ranking.FUNCTIONS]
            self._explore(module, leading_to(names, [module, *self.modules_read]), 0)
        except OutOfSteps:
            cause = f"This code is too long to follow: it runs for more than {MAX_STEPS:,} steps."
            raise SpecError(self.line, f"{cause} Use --run.") from None
        except RecursionError:
            raise SpecError(self.line, "This nests too deeply to follow. Simplify it.") from None

    def note_parse(self, node: Any, parse: Parse, records: Any) -> None:
        if len(self.uses) >= _MOST_USES:
            raise SpecError(self.line, f"This parses more than {_MOST_USES} times. Simplify it.")
        context, sequence = parse.context, parse.sequence
        options = [*options_of(context), *options_of(sequence)]
        use = Use(
            parse._replace(context=self.deep_copy(context), sequence=self.deep_copy(sequence)),
            self.line_of(node),
            self.owners,
            node,
            tuple(option for option in options if isinstance(option, Table)),
            tuple(frame.line for frame in self.frames),
            tuple(self.forks),
            readers_of([records]),
            is_given_batch=getattr(records, "is_batched", False),
            is_reached=not self._is_exploring,
            is_idle=self._is_idle,
        )
        self.uses.append(use)
        self.parses += 1

    def _call_back_late(self) -> None:
        """Reads again each parsing function that a library kept, as its dict may have changed."""
        parsing = {fork.token for use in self.uses for fork, _ in use.forks}
        for fork, callee, node in [
            callback for callback in self.kept_callbacks if callback[0].token in parsing
        ]:
            self.line = self.line_of(node)
            self.forks.append((fork, -1))
            with self.tentatively():
                self.call_unprompted(callee, node)
            self.forks.pop()

    def _explore(self, module: ast.Module, leading: set[str], start: int) -> None:
        """Reads the functions that were never called, and undoes what each of them changes.

        A function that another of them calls waits for that one, which knows its arguments.
        """
        was_idle, tried = self._is_idle, set()
        while waiting := [
            candidate for candidate in self._uncalled(leading, start) if candidate[:2] not in tried
        ]:
            self.spend(len(waiting))
            callers = {candidate[0] for candidate in waiting}

            def order(candidate: Any, callers: set[ast.AST] = callers) -> tuple[bool, bool]:
                name = getattr(candidate[0], "name", "")
                is_called = any(
                    name in mentions(node) for node in callers if node is not candidate[0]
                )
                return self._is_passed_over(module, *candidate[:2]), is_called

            node, cls, function = min(waiting, key=order)
            tried.add((node, cls))
            self._is_idle = was_idle or self._is_passed_over(module, node, cls)
            self.line, mark = self.line_of(node), len(self.defined)
            with self.tentatively():
                self._try(function, cls)
                self._explore(module, leading, mark)
            del self.defined[mark:]
        self._is_idle = was_idle

    def _uncalled(self, leading: set[str], start: int) -> Iterator[tuple[Any, Any, Function]]:
        for definition in self.defined[start:]:
            cls = definition if isinstance(definition, Class) else None
            for function in _methods(cls) if cls else [definition]:
                is_new = (function.node, cls) not in self.called
                if is_new and not leading.isdisjoint(mentions(function.node)):
                    yield function.node, cls, function

    def _is_passed_over(self, module: ast.Module, node: Any, cls: Class | None) -> bool:
        """Whether the script names it and yet did not call it. If not, it may be an entry point."""
        if isinstance(node, ast.Lambda):
            return True
        definitions = [] if node.name == "__init__" else [node]
        if cls and cls not in self.made_by_script:
            definitions.append(cls.node)
        return any(
            mentions(module)[definition.name] > mentions(definition)[definition.name]
            for definition in definitions
        )

    def _try(self, function: Function, cls: Class | None) -> None:
        """Calls a function, or a method on an instance, with no known arguments."""
        node: Any = function.node
        callee: Any = function
        if cls:
            made = self.made_by_script.get(cls)
            instance = made or self.instantiate(cls, Arguments(node), unprompted=True)
            if (node, cls) in self.called:
                return
            callee = self.attribute(instance, node.name, node)
        self.call_unprompted(callee, node)


def _methods(cls: Class) -> Iterator[Function]:
    names = (name for base in cls.order if isinstance(base, Class) for name in base.attributes)
    for name in dict.fromkeys(names):
        found = member(cls, name)
        function = getattr(found, "function", found)
        if isinstance(function, Function) and getattr(function.node, "name", "") == name:
            yield function

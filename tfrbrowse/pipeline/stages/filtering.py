"""--where: checks a filter against a sample of the data, then finds its matches in each chunk."""

import ast
import shlex
from dataclasses import dataclass
from functools import cached_property
from itertools import compress, count
from typing import TYPE_CHECKING

from tfrbrowse.codec.chunk import Chunk
from tfrbrowse.description.model import Description
from tfrbrowse.expressions import shortcut
from tfrbrowse.expressions.syntax import keys_in
from tfrbrowse.pipeline.stages.key_search import KnownKeys
from tfrbrowse.pipeline.stages.stage import Stage, Tally
from tfrbrowse.records.schema import Schema

if TYPE_CHECKING:
    from tfrbrowse.expressions.expression import Expression

_PLACE = "Filter"
_UNREAD = "could not be read as an Example, and so had no keys"
_UNTESTED = "had a value that cannot be converted, which counts as absent"


@dataclass(frozen=True)
class Where(Stage):
    keeps_count = False
    changes_records = False

    text: str
    tree: ast.expr
    #: Of the keys that the filter names.
    schema: Schema
    #: None for a filter that takes the shortcut, which needs neither NumPy nor the Description.
    checked: "Expression | None"

    @classmethod
    def plan(cls, text: str, known: KnownKeys) -> "Where":
        tree = known.parsed(text, _PLACE, is_vital=False)
        context, sequence = (
            {name: section[name] for name in keys_in(tree) if name in section}
            for section in (known.schema.context, known.schema.sequence)
        )
        schema = Schema(known.schema.kinds, context, sequence)
        if shortcut.applies(tree, schema):
            return cls(text, tree, schema, None)
        expression = _expression(tree, schema, known.description_for(tree))
        expression.check(known.notices.append)
        return cls(text, tree, schema, expression)

    @property
    def label(self) -> str:
        return f"--where {shlex.quote(self.text)}"

    def __call__(self, chunk: Chunk, tally: Tally) -> Chunk:
        kept = self.matches(chunk, tally)
        return chunk.take(kept) if len(kept) < len(chunk) else chunk

    def matches(self, chunk: Chunk, tally: Tally) -> list[int]:
        """The positions of the matching records."""
        if self.checked is None:
            singles = {name: chunk.singles(name) for name in self.schema.context}
            numbers = {name: values for name, values in singles.items() if values}
            if len(numbers) == len(singles):
                return list(compress(count(), shortcut.holds(self.tree, numbers)))
        batch = chunk.decode(self._expression.wanted)
        tally[self.label, _UNREAD] += len(batch.other)
        rows: list[int] = []
        for result in self._expression(batch):
            rows += result.rows[result.values.items].tolist()
            tally[self.label, _UNTESTED] += result.fault_count
            for remark, records in result.remarks.items():
                tally[self.label, remark] += records
        return sorted(rows)

    @cached_property
    def _expression(self) -> "Expression":
        return self.checked or _expression(self.tree, self.schema, Description())


def _expression(tree: ast.expr, schema: Schema, description: Description) -> "Expression":
    from tfrbrowse.expressions.expression import Expression

    return Expression.of(tree, "filter", _PLACE, schema, description)

"""--where: checks a filter against a sample of the data, then finds its matches in each chunk."""

import ast
import shlex
from dataclasses import dataclass
from functools import cached_property
from itertools import compress, count
from typing import TYPE_CHECKING

from tfrbrowse.codec.chunk import Chunk
from tfrbrowse.dataset.dataset import Dataset
from tfrbrowse.expressions import shortcut
from tfrbrowse.expressions.syntax import keys_in
from tfrbrowse.formats.contract import Notify
from tfrbrowse.pipeline.stages.key_search import KnownKeys, planned
from tfrbrowse.pipeline.stages.stage import Stage, Tally
from tfrbrowse.records.schema import Schema

if TYPE_CHECKING:
    from tfrbrowse.expressions.expression import Expression

_PLACE = "Filter"
_UNREAD = "could not be read as an Example, and so had no keys"


@dataclass(frozen=True)
class Where(Stage):
    text: str
    tree: ast.expr
    #: Of the keys that the filter names.
    schema: Schema
    vocab: str | None

    keeps_count = False
    changes_records = False

    @classmethod
    def plan(cls, text: str, known: KnownKeys) -> "Where":
        tree, schema = known.parsed(text, _PLACE), known.schema
        context, sequence = (
            {name: section[name] for name in keys_in(tree) if name in section}
            for section in (schema.context, schema.sequence)
        )
        stage = cls(text, tree, Schema(schema.kinds, context, sequence), known.vocab_for(tree))
        if not stage._is_simple:
            stage._expression.check(known.notices.append)
        return stage

    @property
    def label(self) -> str:
        return f"--where {shlex.quote(self.text)}"

    def __call__(self, chunk: Chunk, tally: Tally) -> Chunk:
        kept = self.matches(chunk, tally)
        return chunk.take(kept) if len(kept) < len(chunk) else chunk

    def matches(self, chunk: Chunk, tally: Tally) -> list[int]:
        """The positions of the matching records."""
        if self._is_simple:
            numbers = {name: chunk.singles(name) for name in self.schema.context}
            if all(numbers.values()):
                return list(compress(count(), shortcut.holds(self.tree, numbers)))
        batch = chunk.decode(self._expression.wanted)
        tally[self.label, _UNREAD] += len(batch.other)
        found = (result.rows[result.values.items].tolist() for result in self._expression(batch))
        return sorted(row for rows in found for row in rows)

    @cached_property
    def _is_simple(self) -> bool:
        return shortcut.applies(self.tree, self.schema)

    @cached_property
    def _expression(self) -> "Expression":
        from tfrbrowse.expressions.expression import Expression, as_filter

        return Expression.of(self.tree, as_filter, self.schema, _PLACE, self.vocab)


def compile_filter(text: str, dataset: Dataset, notify: Notify, vocab: str | None = None) -> Where:
    return planned(lambda known: Where.plan(text, known), dataset, vocab, notify, thorough=False)

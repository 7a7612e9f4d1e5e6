"""--put."""

import re
import shlex
from collections import Counter
from collections.abc import Collection
from dataclasses import dataclass, replace

import numpy as np

from tfrbrowse.codec.building import batch_of
from tfrbrowse.codec.chunk import Chunk
from tfrbrowse.errors import RowError, UsageError
from tfrbrowse.expressions import columns
from tfrbrowse.expressions.expression import Expression, Result, as_feature
from tfrbrowse.expressions.functions.lists import is_there
from tfrbrowse.expressions.pairing import as_kind
from tfrbrowse.expressions.syntax import ExpressionError, keys_in
from tfrbrowse.expressions.values import FAULT, LACK, NONE, Values
from tfrbrowse.pipeline.stages.editing import rewriting
from tfrbrowse.pipeline.stages.key_search import KnownKeys
from tfrbrowse.pipeline.stages.stage import Stage, Tally
from tfrbrowse.records.record import FeatureKey, Section
from tfrbrowse.records.schema import Extent, FeatureSchema

_LABEL_WIDTH = 80


@dataclass(frozen=True)
class Put(Stage):
    text: str
    name: str
    expression: Expression

    @classmethod
    def plan(cls, text: str, known: KnownKeys) -> "Put":
        name, source = _assignment(text, known.names)
        place = f"--put {name}"
        tree = known.parsed(source, place)
        expression = Expression.of(
            tree, as_feature, known.schema, place, known.vocab_for(tree), name
        )
        stage, results = cls(text, name, expression), expression.check(known.notices.append)
        if not keys_in(tree) and results[0].record_gaps is not None and results[0].marked(FAULT)[0]:
            raise ExpressionError(f"{results[0].record_gaps[0][1:]}. Correct it.", place)
        sections = {"context": {**known.schema.context}, "sequence": {**known.schema.sequence}}
        for key in stage._replaced(results[0]):
            sections[key.section].pop(name, None)
        sections[_section(results[0])][name] = stage._feature(results, known.schema.sampled)
        known.schema = replace(known.schema, **sections)  # type: ignore[arg-type]
        return stage

    @property
    def label(self) -> str:
        text = self.text if len(self.text) <= _LABEL_WIDTH else self.text[: _LABEL_WIDTH - 1] + "…"
        return f"--put {shlex.quote(text)}"

    def __call__(self, chunk: Chunk, tally: Tally) -> Chunk:
        batch = rewriting.read(chunk, self.expression.wanted, self.label, tally)
        is_example = np.ones(batch.size, bool)
        is_example[list(batch.other)] = False
        for result in self.expression(batch):
            chunk = self._store(chunk, result, is_example[result.rows], tally)
        return chunk

    def _store(self, chunk: Chunk, result: Result, is_example: np.ndarray, tally: Tally) -> Chunk:
        place, values, rows = self.expression.place, result.values, result.rows
        for name in result.mixed & {*keys_in(self.expression.tree)}:
            cause = f"the steps of {name} differ in dtype. Leave the record out with --exclude."
            raise RowError(int(rows[0]), f"{place}: {cause}")
        result.raise_faults(place)
        is_lacking, is_removed = values.marked(LACK) & is_example, values.marked(NONE)
        if values.record_gaps is not None:
            for gap, count in Counter(values.record_gaps[is_lacking].tolist()).items():
                tally[self.label, gap[1:]] += count
        replaced = self._replaced(values)
        old = next(result.keys[key] for key in replaced if key in result.keys)
        if values.kind is None and values.kindless is None:
            values = as_kind(values, old.kind)
        is_same = np.where(is_removed, ~is_there(old), columns.same(values, old))
        changed = np.zeros(len(chunk), bool)
        changed[rows] = is_example & ~is_lacking & ~(is_same & (self.name not in result.mixed))
        column = {
            self.name: columns.as_column(values, changed[rows] & ~is_removed, rows, len(chunk))
        }
        if values.steps is None:
            added = batch_of(len(chunk), column)
        else:
            added = batch_of(len(chunk), {}, column, column[self.name].present)
        return rewriting.rewritten(chunk, changed, replaced, added, self.label, tally)

    def _replaced(self, values: Values) -> list[FeatureKey]:
        """A feature list and a context key that already share the name both remain."""
        own = FeatureKey(_section(values), self.name)
        named = [key for key in self.expression.features if key.name == self.name]
        return [own] if own in named else [own, *named]

    def _feature(self, results: list[Values], present: int) -> FeatureSchema:
        """What can be said of the new key without working it out."""
        first = results[0]
        feature = FeatureSchema()
        for name in first.origins:
            feature.merge(self.expression.feature(name))
        unknown = Extent(0, 2) if first.is_list else Extent(1, 1)
        steps = None if first.steps is None else feature.steps or Extent(0, 2)
        dtypes = Counter(map(columns.stored_dtype, results))
        return FeatureSchema(max(present, 1), dtypes, feature.lengths or unknown, steps)


def _section(values: Values) -> Section:
    return "context" if values.steps is None else "sequence"


def _assignment(text: str, names: Collection[str]) -> tuple[str, str]:
    match = re.fullmatch(r"\s*`((?:``|[^`])*)`\s*=(.*)|([^=]*)=(.*)", text, re.DOTALL)
    quoted, source = match.group(1, 2) if match and match[1] is not None else (None, "")
    if match and quoted is None:
        name, source = match[3] if match[3] in names else match[3].strip(), match[4]
    else:
        name = (quoted or "").replace("``", "`")
    is_operator = quoted is None and name not in names and name[-1:] in ("", *"+-*/%<>!")
    if is_operator or not source.strip() or source.startswith("="):
        raise UsageError(
            f"--put: cannot read '{text[:60]}'. Write KEY=EXPR, as in 'label=label + 1'."
        )
    if re.search("[\ud800-\udfff]", name):
        raise UsageError("--put: the key is not UTF-8 text. Give it another name.")
    return name, source

"""An expression that has been checked against what is known of the keys, ready for any batch."""

import ast
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import Literal, NamedTuple

import numpy as np

from tfrbrowse.codec.batch import Batch
from tfrbrowse.description.model import Description
from tfrbrowse.errors import RowError
from tfrbrowse.expressions import columns
from tfrbrowse.expressions.columns import Source
from tfrbrowse.expressions.conditions import condition
from tfrbrowse.expressions.evaluator import Evaluator, Setting, Trial
from tfrbrowse.expressions.syntax import ExpressionError, key_source, keys_in
from tfrbrowse.expressions.values import FAULT, Mismatch, Values
from tfrbrowse.records.record import SECTIONS, FeatureKey
from tfrbrowse.records.schema import FeatureSchema, Schema

#: What is wanted: whether it holds for a record or for an item of a group, values to store, or
#: one value for each record.
Use = Literal["filter", "item filter", "feature", "one value"]


class Result(NamedTuple):
    """For some rows of a batch, in which each key has one dtype."""

    rows: np.ndarray
    values: Values
    keys: dict[FeatureKey, Values]
    #: The feature lists whose steps differ in dtype.
    mixed: frozenset[str]
    #: How many records each remark holds for.
    remarks: Counter[str]

    @property
    def fault_count(self) -> int:
        return int(self.values.marked(FAULT).sum())

    def raise_faults(self, place: str) -> None:
        """For the first record with a value that cannot be converted."""
        is_faulty = self.values.marked(FAULT)
        if self.values.record_gaps is not None and is_faulty.any():
            row = is_faulty.argmax()
            raise RowError(
                int(self.rows[row]),
                f"{place}: {self.values.record_gaps[row][1:]}. "
                "Write `... if condition else ...`, or leave the record out with --exclude.",
            )


@dataclass(frozen=True)
class Expression:
    tree: ast.expr
    use: Use
    #: How its errors begin, such as "--put label".
    place: str
    sources: dict[FeatureKey, Source]
    setting: Setting

    @classmethod
    def of(
        cls,
        tree: ast.expr,
        use: Use,
        place: str,
        schema: Schema,
        description: Description,
        target: str | None = None,
    ) -> "Expression":
        """`target` is the key that the result is for. It is read as well."""
        sources = {}
        for name in [*keys_in(tree), *([] if target is None else [target])]:
            sections = [section for section in SECTIONS if name in getattr(schema, section)]
            for section in sections or ["context"]:
                key = FeatureKey(section, name)
                feature = getattr(schema, section).get(name, FeatureSchema())
                sources[key] = Source(key, feature, description[key])
        # A chat keeps a field that some messages lack as a feature list, and the rest as lists.
        read = [source for key, source in sources.items() if key.name in keys_in(tree)]
        stepped = {source.known.group for source in read if source.key.section == "sequence"}
        for source in read:
            if source.key.section == "context" and source.known.group in stepped - {None}:
                sources[source.key] = replace(source, is_stepped=True)
        setting = Setting(
            frozenset(key.name for key, source in sources.items() if _holds_one(source)),
            description.vocabulary,
            None if target is None else description[target].vocabulary,
            is_stored=use == "feature",
        )
        return cls(tree, use, place, sources, setting)

    def under(self, description: Description) -> "Expression":
        """For one that was made without the Description, as it reads only single numbers."""
        sources = {key: replace(old, known=description[key]) for key, old in self.sources.items()}
        return replace(self, sources=sources)

    @property
    def wanted(self) -> Callable[[str], bool]:
        """The keys that a batch must have been decoded with."""
        shape_keys = (name for source in self.sources.values() for name in source.shape_keys)
        return frozenset([*(key.name for key in self.sources), *shape_keys]).__contains__

    def source(self, name: str) -> Source:
        context = self.sources.get(FeatureKey("context", name))
        return context or self.sources[FeatureKey("sequence", name)]

    def __call__(self, batch: Batch, owners: np.ndarray | None = None) -> Iterator[Result]:
        """For an item filter, `owners` says which record each item belongs to."""
        if not batch.size:
            return
        for rows, keys, mixed in columns.parts_of(batch, self.sources):
            evaluator = Evaluator(len(rows), keys, self.setting, mixed)
            if owners is not None:
                firsts = np.flatnonzero(np.diff(owners[rows], prepend=-1))
                evaluator.item_bounds = np.append(firsts, len(rows))
            yield Result(rows, self._run(evaluator), keys, mixed, evaluator.remarks)

    def check(self, notify: Callable[[str], None]) -> list[Values]:
        """Refuses what can never work, and hints at what is surely not meant.

        It gives the results for a record that has no values, with each dtype that a key may have.
        """
        is_text = isinstance(self.tree, ast.Constant) and isinstance(self.tree.value, str | bytes)
        if self.use != "feature" and (is_text or (self.use == "one value" and not self.sources)):
            fault = "it names no key, so it is the same for every record"
            raise ExpressionError(f"{fault}. Write keys bare, or in `backticks`.", self.place)
        trial, results = Trial(), []
        is_mixed = any(source.feature.dtype == "mixed" for source in self.sources.values())
        for preferred in columns.DTYPES if is_mixed else [None]:
            keys = {}
            for key, source in self.sources.items():
                is_seen = preferred and source.feature.dtypes[preferred]
                keys[key] = source.absent(preferred if is_seen else source.usual_dtype, 1)
            evaluator = Evaluator(1, keys, self.setting, trial=trial)
            if self.use == "item filter":
                evaluator = replace(evaluator, item_bounds=np.arange(2))
            results.append(self._run(evaluator))
        for operation, cause in trial.mismatches.items():
            if cause:
                raise ExpressionError(f"{operation} {cause}.", self.place)
        for name in sorted(trial.taken_singly):
            self._check_single(name, notify)
        for hint in dict.fromkeys(trial.hints):
            notify(f"{self.place}: {hint}")
        return results

    def _run(self, evaluator: Evaluator) -> Values:
        try:
            with np.errstate(all="ignore"):
                if self.use in ("filter", "item filter"):
                    return condition(evaluator, self.tree, "record")
                values = evaluator.value(self.tree)
                return values if self.use == "feature" else evaluator.singly(values, self.tree)
        except ExpressionError as error:
            raise error.at(self.place) from None
        except Mismatch as mismatch:
            raise ExpressionError(f"it {mismatch}.", self.place) from None

    def _check_single(self, name: str, notify: Callable[[str], None]) -> None:
        feature, key = self.source(name).feature, key_source(name)
        least, most = feature.lengths or (0, 0)
        least_steps, most_steps = feature.steps or (1, 1)
        whole = f"any({key} == ...)" if self.use.endswith("filter") else f"len({key})"
        advice = f"Write {whole}, max({key}) or {key}[0]."
        if least * least_steps > 1:
            cause = f"{key} holds several values, where one is needed. {advice}"
            raise ExpressionError(cause, self.place)
        if most * most_steps > 1:
            cause = f"{key} has a value to compare only where it holds exactly one. {advice}"
            notify(f"{self.place}: {cause}")


def _holds_one(source: Source) -> bool:
    lengths = source.feature.lengths
    return source.key.section == "context" and not (lengths and lengths.high > 1)

"""--put: stores what an expression gives under a key."""

import ast
import re
import shlex
from collections import Counter
from collections.abc import Callable, Collection
from dataclasses import dataclass, replace

import numpy as np

from tfrbrowse.codec.building import batch_of
from tfrbrowse.codec.chunk import Chunk
from tfrbrowse.codec.narrowing import first_harm
from tfrbrowse.description.key import KeyDescription
from tfrbrowse.description.model import Description
from tfrbrowse.errors import RowError, UsageError
from tfrbrowse.expressions import columns
from tfrbrowse.expressions.expression import Expression, Result
from tfrbrowse.expressions.functions.lists import is_there
from tfrbrowse.expressions.pairing import as_kind
from tfrbrowse.expressions.syntax import ExpressionError, key_source, keys_in, shortened
from tfrbrowse.expressions.values import FAULT, LACK, NONE, Values
from tfrbrowse.pipeline.stages.editing import UNREAD
from tfrbrowse.pipeline.stages.editing.describing import described
from tfrbrowse.pipeline.stages.key_search import KnownKeys
from tfrbrowse.pipeline.stages.stage import Stage, Tally
from tfrbrowse.records.record import FeatureKey
from tfrbrowse.records.schema import Extent, FeatureSchema

#: KEY, `KEY` or either with an [index], then = and the expression.
_ASSIGNMENT = re.compile(
    r"""\s*(`(?P<quoted>(``|[^`])*)`|(?P<plain>[^=]*?))
    (?P<index>\[(?P<inside>[^\[\]]|\[[^\[\]]*\])*\])?\s*=(?P<source>.*)""",
    re.VERBOSE | re.DOTALL,
)
#: Stands for the lengths of a new list: they may be anything, but are not sure to be several.
_ANY_LENGTH = Extent(0, 2)


@dataclass(frozen=True)
class Put(Stage):
    title: str
    key: FeatureKey
    expression: Expression
    #: What is true of the key afterwards, if the expression is not left to show it.
    known: KeyDescription | None = None
    #: A lenient one leaves a record as it is, without a word, where it has no value to give.
    is_lenient: bool = False
    #: Each sees the records first, and raises a RowError for one that the edit would spoil.
    guards: tuple[Callable[[Chunk], None], ...] = ()

    @classmethod
    def plan(cls, text: str, known: KnownKeys) -> "Put":
        name, index, source = assignment(text, known.names)
        place = f"--put {name}"
        tree = known.parsed(source, place)
        if _is_one_constant(tree) and name in known.names.difference(known.schema.context):
            index = index or "[:]"
        if index:
            tree = ast.NamedExpr(known.parsed(key_source(name) + index, place), tree)  # type: ignore[arg-type]
        elif _is_one_constant(tree) and (fellow := _fellow_in_group(name, known)):
            tree = known.parsed(f"repeat({source}, len({key_source(fellow)}))", place)
        return cls.of(name, tree, known, place, f"--put {shlex.quote(shortened(text))}")

    @classmethod
    def of(cls, name: str, tree: ast.expr, known: KnownKeys, place: str, title: str) -> "Put":
        description = known.description_for(tree)
        expression = Expression.of(tree, "feature", place, known.schema, description, name)
        results = expression.check(known.notices.append)
        if not keys_in(tree):
            _refuse_faulty_constant(results[0], place)
        key = FeatureKey("context" if results[0].steps is None else "sequence", name)
        stage = cls(title, key, expression)
        context, sequence = dict(known.schema.context), dict(known.schema.sequence)
        for replaced in stage._replaced(results[0]):
            (context if replaced.section == "context" else sequence).pop(name, None)
        feature = stage._feature(results, known.schema.sampled)
        (context if key.section == "context" else sequence)[name] = feature
        known.schema = replace(known.schema, context=context, sequence=sequence)
        return stage

    @property
    def label(self) -> str:
        return self.title

    @property
    def releases_gil(self) -> bool:
        """With one number to a record, nearly all the work is the kernel's copying."""
        read = (self.expression.source(name).feature for name in keys_in(self.expression.tree))
        return all(
            key.dtype in ("int64", "float") and key.lengths == (1, 1) and not key.steps
            for key in read
        )

    def describe(self, description: Description) -> Description:
        name = self.key.name
        known = self.known or described(name, self.expression, description)
        keys = dict(description.keys)
        if self.key not in keys:
            keys = {key: known for key, known in keys.items() if key.name != name}
        declarations = tuple(old for old in description.declarations if old.name != name)
        return replace(description, keys={**keys, self.key: known}, declarations=declarations)

    def __call__(self, chunk: Chunk, tally: Tally) -> Chunk:
        for guard in self.guards:
            guard(chunk)
        batch = chunk.decode(self.expression.wanted)
        tally[self.label, UNREAD] += len(batch.other)
        is_example = np.ones(batch.size, bool)
        is_example[list(batch.other)] = False
        for result in self.expression(batch):
            chunk = self._store(chunk, result, is_example[result.rows], tally)
        return chunk

    def _store(self, chunk: Chunk, result: Result, is_example: np.ndarray, tally: Tally) -> Chunk:
        values, rows = columns.storable(result.values), result.rows
        stays = values.marked(LACK) | values.marked(FAULT) | ~is_example
        if not self.is_lenient:
            self._refuse_losses(result)
            result._replace(values=values).raise_faults(self.expression.place)
            gaps = [] if values.record_gaps is None else values.record_gaps[stays & is_example]
            for remark, count in (Counter(gap[1:] for gap in gaps) + result.remarks).items():
                tally[self.label, remark] += count

        replaced = self._replaced(values)
        old = next(result.keys[key] for key in replaced if key in result.keys)
        if values.kind is None and values.kindless is None:
            values = as_kind(values, old.kind)
        is_removed = values.marked(NONE)
        is_same = np.where(is_removed, ~is_there(old), columns.same(values, old))
        # What was read is not what is stored, so it cannot show that nothing changes.
        is_recast = (
            self.key.name in result.mixed or self.expression.source(self.key.name).is_stepped
        )
        changes = ~stays if is_recast else ~stays & ~is_same
        tally[self.label, "changed"] += int(changes.sum())
        if not changes.any():
            return chunk

        column = columns.as_column(values, changes & ~is_removed, rows, len(chunk))
        if values.steps is None:
            added = batch_of(len(chunk), {self.key.name: column})
        else:
            added = batch_of(len(chunk), {}, {self.key.name: column}, column.present)
        changed = np.zeros(len(chunk), bool)
        changed[rows] = changes
        return chunk.spliced(changed, replaced, added)

    def _refuse_losses(self, result: Result) -> None:
        """Of the values in steps of another dtype, and of digits that float32 cannot hold."""
        place, names, values = self.expression.place, keys_in(self.expression.tree), result.values
        for name in result.mixed.intersection(names):
            cause = f"the steps of {name} differ in dtype. Leave the record out with --exclude."
            raise RowError(int(result.rows[0]), f"{place}: {cause}")
        if values.kind != "double":
            return
        kinds = {read.kind for key, read in result.keys.items() if key.name in names}
        numbers = values.items if values.gaps is None else np.where(values.missing, 0, values.items)
        if harm := first_harm(numbers, are_exact=kinds != {"float"}):
            row = np.searchsorted(values.flat().offsets, harm.position, "right") - 1
            raise RowError(
                int(result.rows[row]),
                f"{place}: {harm.cause}. Store an integer, with // or round(), "
                "or write float32(...) around it to accept that.",
            )

    def _replaced(self, values: Values) -> list[FeatureKey]:
        """A feature list and a context key that already share the name both remain."""
        own = FeatureKey("context" if values.steps is None else "sequence", self.key.name)
        named = [key for key in self.expression.sources if key.name == own.name]
        return [own] if own in named else [own, *named]

    def _feature(self, results: list[Values], present: int) -> FeatureSchema:
        """What the next stage can know of the key, without working it out."""
        values, like = results[0], FeatureSchema()
        for name in values.origins:
            like = like.merged(self.expression.source(name).feature)
        if not values.is_list or (values.rows == 1 and not values.row_shape):
            lengths = like.lengths if like.lengths == (0, 1) else Extent(1, 1)
        else:
            lengths = like.lengths or _ANY_LENGTH
        steps = None if values.steps is None else like.steps or _ANY_LENGTH
        dtypes = Counter(map(columns.stored_dtype, results))
        return FeatureSchema(max(present, 1), dtypes, lengths, steps)


def _is_one_constant(tree: ast.expr) -> bool:
    unsigned = tree.operand if isinstance(tree, ast.UnaryOp) else tree
    return isinstance(unsigned, ast.Constant) and unsigned.value is not None


def _fellow_in_group(name: str, known: KnownKeys) -> str | None:
    """If the key has one value for each item of a group, or would have, a key that counts them."""
    feature = known.schema.context.get(name)
    is_empty = not (feature and feature.lengths and feature.lengths.high)
    if "/" not in name and (is_empty or (feature and feature.lengths == (1, 1))):
        return None
    description = known.description
    for group in description.groups.values():
        names = [key.name for key in group.keys if key.section == "context"]
        is_member = name in names and description[name].shape == ()
        if names and (is_member or (is_empty and name.startswith(f"{group.name}/"))):
            return max(names, key=lambda fellow: description[fellow].observed.presence)
    return None


def _refuse_faulty_constant(values: Values, place: str) -> None:
    gaps = columns.storable(values).record_gaps
    if gaps is not None and gaps[0].startswith(FAULT):
        raise ExpressionError(f"{gaps[0][1:]}. Correct it.", place)


def assignment(text: str, names: Collection[str]) -> tuple[str, str, str]:
    """The key, the index after it or "", and the expression."""
    unreadable = UsageError(
        f"--put: cannot read '{text[:60]}'. Write KEY=EXPR, as in 'label=label + 1'."
    )
    match = _ASSIGNMENT.fullmatch(text)
    if not match or not match["source"].strip() or match["source"].startswith("="):
        raise unreadable
    index, whole = match["index"] or "", text[: match.start("source") - 1]
    if match["quoted"] is not None:
        name = match["quoted"].replace("``", "`")
    elif whole in names or whole.strip() in names:
        name, index = whole if whole in names else whole.strip(), ""
    else:
        name = match["plain"].strip()
        # As in `label += 1`, or `label[0][1] = 1`.
        if name not in names and name[-1:] in ("", *"+-*/%<>!]"):
            raise unreadable
    if re.search("[\ud800-\udfff]", name):
        raise UsageError("--put: the key is not UTF-8 text. Give it another name.")
    return name, index, match["source"]

"""What the stages know of the keys before any work: a sample's, and rarer ones looked for."""

import ast
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from functools import partial
from typing import TypeVar

from tfrbrowse.codec.chunk import Chunk
from tfrbrowse.dataset.dataset import Dataset
from tfrbrowse.dataset.sampling import Sample, sample_schema
from tfrbrowse.description.model import Description
from tfrbrowse.errors import UsageError
from tfrbrowse.expressions.syntax import (
    OF_VOCABULARIES,
    ExpressionError,
    function_name,
    key_source,
    keys_in,
    parse,
)
from tfrbrowse.formats.pieces import Extent
from tfrbrowse.pipeline.stages.stage import Stage, previewed
from tfrbrowse.records.keys import KeyFilter, advice_on_key, nearest_key
from tfrbrowse.records.schema import Schema

#: How much is read without a word in search of a key that the sample lacks.
SEARCH_BYTES = 64 << 20
_Planned = TypeVar("_Planned")


class UnknownKey(UsageError):
    """A plan needs a key that has not been found yet."""


@dataclass
class KnownKeys:
    """Each stage checks itself against this, and leaves it as the next stage will find it."""

    dataset: Dataset
    schema: Schema
    #: Gives the Description of the stored records. That takes time, so it is asked for late.
    stored_description: Callable[[], Description]
    #: Those planned so far.
    stages: list[Stage] = field(default_factory=list)
    notices: list[str] = field(default_factory=list)
    #: What became of the keys that are no longer there.
    gone: dict[str, str] = field(default_factory=dict)
    #: Whether SEARCH_BYTES have been searched and the data goes on.
    has_searched_long: bool = False
    #: Whether a vital key is then looked for in all the rest.
    is_thorough: bool = True
    _descriptions: list[Description] = field(default_factory=list)

    @property
    def names(self) -> set[str]:
        return {*self.schema.context, *self.schema.sequence}

    @property
    def description(self) -> Description:
        """Of the records as the stages so far leave them."""
        return self._description_after(len(self.stages))

    def description_before(self, stage: Stage) -> Description:
        position = next(place for place, other in enumerate(self.stages) if other is stage)
        return self._description_after(position)

    def _description_after(self, stage_count: int) -> Description:
        if not self._descriptions:
            self._descriptions.append(self.stored_description())
        for stage in self.stages[len(self._descriptions) - 1 : stage_count]:
            self._descriptions.append(stage.describe(self._descriptions[-1]))
        return self._descriptions[stage_count]

    def sample(self, size: int) -> Iterator[Chunk]:
        """Some records as the stages so far leave them, whether or not a filter keeps them."""
        edits = [stage for stage in self.stages if stage.changes_records]
        return Sample(self.dataset, size, partial(previewed, edits)).chunks()

    def description_for(self, tree: ast.expr) -> Description:
        """An expression of single numbers means the same whatever the Description says."""
        features = [self.schema.context.get(name) for name in keys_in(tree)]
        are_single_numbers = all(
            feature and feature.dtype in ("int64", "float") and feature.lengths in ((0, 1), (1, 1))
            for feature in features
        )
        is_plain = are_single_numbers and not any(map(_may_need_description, ast.walk(tree)))
        return Description() if is_plain else self.description

    def parsed(self, text: str, place: str, *, is_vital: bool = True) -> ast.expr:
        try:
            tree = parse(text, self.names | self.gone.keys())
        except ExpressionError as error:
            raise error.at(place) from None
        for name in sorted(keys_in(tree)):
            self.require(name, place, in_expression=True, is_vital=is_vital)
        return tree

    def require(
        self, name: str, place: str, *, in_expression: bool = False, is_vital: bool = True
    ) -> None:
        if name in self.schema.context or name in self.schema.sequence or not self.schema.sampled:
            return
        if name in self.gone:
            raise ExpressionError(f"there is no key '{name}' by then: {self.gone[name]}.", place)
        advice = self._advice(name, in_expression)
        if not self._tolerates_unknown_key(is_vital):
            raise UnknownKey(f"{place}: there is no key '{name}'. {advice}")
        self.notices.append(f"{place}: no record seen so far has the key '{name}'. {advice}")

    def require_matches(self, option: str, keys: KeyFilter, is_vital: bool) -> None:
        """For an option that takes patterns. `option` starts the message.

        With no match at all, a vital option would empty every record, so all the data is searched.
        """
        missing = keys.unmatched(self.names) if self.schema.sampled else []
        for pattern in missing:
            if gone := next(filter(KeyFilter((pattern,)), self.gone), None):
                if not is_vital:
                    # Such an option also serves the edits that come before the key goes.
                    continue
                raise UsageError(
                    f"{option}There is no key '{gone}' by then: {self.gone[gone]}. "
                    "-k comes last, and can leave a key out of the output alone."
                )
            advice = advice_on_key(pattern, self.names)
            if not self._tolerates_unknown_key(is_vital and len(missing) == len(keys.patterns)):
                raise UnknownKey(f"{option}No key matches '{pattern}'. {advice}")
            self.notices.append(
                f"{option}No key in a sample of the records matches '{pattern}'. {advice}"
            )

    def without_notices(self) -> "KnownKeys":
        self.notices.clear()
        return self

    def _tolerates_unknown_key(self, is_vital: bool) -> bool:
        """Whether a key that was not found, but may yet be there, gets only a notice."""
        return self.has_searched_long and not (is_vital and self.is_thorough)

    def _advice(self, name: str, in_expression: bool) -> str:
        nearest = nearest_key(name, self.names)
        is_near = nearest and len(name) > len(nearest.rpartition("/")[2]) / 2
        if not in_expression:
            return f"Did you mean {nearest}?" if is_near else "`tfrbrowse schema` lists the keys."
        if name.lower() == "nan":
            return 'To find NaN, write isnan(key); to make one, float("nan").'
        if nearest and is_near:
            return f"Did you mean {key_source(nearest)}? Text goes in quotes."
        return "Put text in quotes; `tfrbrowse schema` lists the keys."


def _may_need_description(node: ast.AST) -> bool:
    """An index follows a shape, a text may name a class, and a vocabulary may be declared."""
    is_index = isinstance(node, ast.Subscript) and not isinstance(node.value, ast.Dict)
    is_text = isinstance(node, ast.Constant) and isinstance(node.value, str | bytes)
    return is_index or is_text or function_name(node) in OF_VOCABULARIES


@dataclass
class _Search:
    """How far a dataset has been searched for keys."""

    schema: Schema
    stored_bytes: int = 0
    is_complete: bool = False

    @property
    def is_long(self) -> bool:
        return self.stored_bytes >= SEARCH_BYTES and not self.is_complete


def planned(
    plan: Callable[[KnownKeys], _Planned],
    dataset: Dataset,
    description: Callable[[], Description],
    notify: Callable[[str], None],
    stop_if_cancelled: Callable[[], None],
    thorough: bool,
) -> _Planned:
    """Tries `plan` again whenever more keys are found, for as long as it lacks one."""
    search = dataset.remembered(_Search, lambda: _Search(sample_schema(dataset)))
    pieces, has_told = _read_on(dataset, search), False
    while True:
        schema, is_long = search.schema, search.is_long
        known = KnownKeys(
            dataset, schema, description, has_searched_long=is_long, is_thorough=thorough
        )
        try:
            result = plan(known)
        except UnknownKey as unknown:
            if search.is_complete:
                raise
            if is_long and not has_told:
                notify(f"{unknown} Looking through the rest of the data for it.")
                has_told = True
            for _ in pieces:
                stop_if_cancelled()
                if search.schema is not schema or search.is_long != is_long:
                    break
        else:
            for notice in known.notices:
                notify(notice)
            return result


def _read_on(dataset: Dataset, search: _Search) -> Iterator[None]:
    """Reads a piece at a time, and adds its new keys to the search."""
    read = 0
    for source in dataset.sources:
        for piece in source.pieces(whole=False, head=True, last_pass=False):
            for _, item in piece.read(Extent()):
                if isinstance(item, Chunk):
                    search.schema = _widened(search.schema, item)
            read += piece.stored_bytes
            search.stored_bytes = max(search.stored_bytes, read)
            yield
    search.is_complete = True


def _widened(schema: Schema, chunk: Chunk) -> Schema:
    found = chunk.schema(lambda name: name not in schema.context and name not in schema.sequence)
    if not found.context and not found.sequence:
        return schema
    return replace(
        schema, context=schema.context | found.context, sequence=schema.sequence | found.sequence
    )

"""--each and --keep, which work on the items of a group: steps, boxes, the items of a list."""

import ast
import math
import re
import shlex
import sys
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from functools import cached_property
from statistics import median_low

import numpy as np

from tfrbrowse.codec import arrays
from tfrbrowse.codec.batch import Batch, Column
from tfrbrowse.codec.building import batch_of, fixed_column
from tfrbrowse.codec.chunk import Chunk
from tfrbrowse.codec.items import Items, Width
from tfrbrowse.description.groups import SEQUENCE
from tfrbrowse.description.key import KeyDescription, Observed, Role
from tfrbrowse.description.model import Description
from tfrbrowse.errors import RowError, UsageError
from tfrbrowse.expressions.expression import Expression
from tfrbrowse.expressions.syntax import (
    shortened,
)
from tfrbrowse.pipeline.stages.editing import UNREAD
from tfrbrowse.pipeline.stages.editing.aggregates import refuse_aggregates_of_one
from tfrbrowse.pipeline.stages.key_search import KnownKeys
from tfrbrowse.pipeline.stages.stage import Stage, Tally
from tfrbrowse.records.keys import nearest_key
from tfrbrowse.records.record import Feature, FeatureKey
from tfrbrowse.records.schema import Extent, FeatureSchema, Schema

#: These say something of a whole group, and so nothing of one item alone.
_ROLES_IN_A_GROUP: tuple[Role, ...] = ("count", "index", "is_first", "is_last")
#: --each gives its records in pieces that hold about this much of the repeated keys.
_PIECE_BYTES = 16 << 20
#: In so many records, sizes that follow the number of items this closely do not do so by chance.
_RECORDS_TO_COMPARE, _IN_PROPORTION = 32, 0.9999
#: Nor does a list whose length follows it in this share of them, through so many lengths.
_AGREEING_SHARE, _FEWEST_LENGTHS = 0.9, 3


@dataclass(frozen=True)
class Members:
    """The keys of one group, and how each is cut into items."""

    name: str
    #: The option, with which its errors begin.
    place: str
    widths: dict[FeatureKey, Width]
    #: The keys that are known not to belong.
    outsiders: frozenset[FeatureKey]

    @classmethod
    def find(cls, name: str, known: KnownKeys, place: str) -> "Members":
        description = known.description
        name = name.strip().removesuffix("*").removesuffix("/")
        if any(isinstance(stage, Each) and stage.members.name == name for stage in known.stages):
            cause = f"after --each, every item of {name} is a record"
            raise UsageError(f"{place}: {cause}. Choose among them with --where.")
        group = description.group(name)
        name = group.name if group else name
        for stage in known.stages:
            # The records that an earlier --keep has cut show less of which keys go together.
            if isinstance(stage, Keep) and stage.members.name == name:
                return stage.members
        widths: dict[FeatureKey, Width] = dict(group.values_per_item if group else {})
        # A list under the group's name is never left whole in silence: it must fit, or say why not.
        for key, described in description.keys.items():
            is_free = key not in widths and not described.is_declared("group")
            is_packed = described.kind in ("raw", "tensor")
            is_list = not group or is_packed or _may_be_a_list(key, known.schema)
            is_count = described.role == "count" and not _may_be_a_list(key, known.schema)
            if key.name.startswith(f"{name}/") and is_free and is_list and not is_count:
                widths[key] = _row_width(described)
        is_countable = any(
            isinstance(width, int) or key.section == "sequence" for key, width in widths.items()
        )
        if known.schema.sampled and not is_countable:
            raise UsageError(f"{place}: {_no_such_group(name, known)}")
        for counter in (pending := list(widths)):
            counted = description.referent(counter)
            if description[counter].role == "count" and counted and not description[counted].group:
                widths[counted] = counter
                pending.append(counted)
        members = cls(name, place, widths, frozenset(description.keys.keys() - widths.keys()))
        lists = _lists_in_step(members, known)
        return cls(name, place, widths | lists, members.outsiders - lists.keys())

    def includes(self, key: FeatureKey) -> bool:
        """A key that the sample missed belongs if it is named or stored like those that do."""
        if key in self.widths or key in self.outsiders:
            return key in self.widths
        is_feature_list = key.section == "sequence" and self.name in (SEQUENCE, "examples")
        return is_feature_list or key.name.startswith(f"{self.name}/")

    def items(self, batch: Batch) -> Items:
        columns = {key: column for key, column in batch.columns() if self.includes(key)}
        return Items.of(batch.size, columns, {key: self.widths.get(key, 1) for key in columns})

    @contextmanager
    def explaining(self) -> Iterator[None]:
        """Says what to do about a record whose keys do not make whole items."""
        advice = "Leave the record out with --exclude, or give a key its shape or group with --as."
        try:
            yield
        except RowError as error:
            raise RowError(error.row, f"{self.place}: {error.cause}. {advice}") from None

    def item_schema(self, schema: Schema) -> Schema:
        """Of records that hold one item each."""
        context, sequence = dict(schema.context), dict(schema.sequence)
        for key, width in self.widths.items():
            feature = (context if key.section == "context" else sequence).pop(key.name, None)
            if feature and key.section == "context":
                lengths = Extent(width, width) if isinstance(width, int) else Extent(0, 2)
                feature = replace(feature, lengths=lengths)
            if feature:
                context[key.name] = replace(feature, steps=None)
        return replace(schema, context=context, sequence=sequence)

    def item_description(self, description: Description) -> Description:
        """Of records that hold one item each."""
        keys = {}
        for key, known in description.keys.items():
            if key in self.widths:
                known = _without_lengths(replace(known, group=None))
            if known.role in _ROLES_IN_A_GROUP and (key in self.widths or self.is_meant_by(known)):
                known = replace(known, role=None, of=None)
            keys[FeatureKey("context", key.name) if key in self.widths else key] = known
        names = {key.name for key in self.widths}
        declarations = tuple(said for said in description.declarations if said.name not in names)
        return replace(description, keys=keys, declarations=declarations)

    def is_meant_by(self, known: KeyDescription) -> bool:
        """Whether the key's role refers to this group, or to one of its keys."""
        return known.of == self.name or any(key.name == known.of for key in self.widths)


@dataclass(frozen=True)
class Each(Stage):
    """A record for each item. The other keys are repeated."""

    keeps_count = False
    needs_numbers = True
    NEW_KEYS = ("record_number", "item_number")

    members: Members

    @classmethod
    def plan(cls, name: str, known: KnownKeys) -> "Each":
        members = Members.find(name, known, "--each")
        feature_lists = {key.name for key in members.widths if key.section == "sequence"}
        for taken in sorted(known.schema.context.keys() & {*cls.NEW_KEYS, *feature_lists}):
            raise UsageError(
                f"--each would give the key {taken} a second meaning. "
                "Rename it first, in a job of its own."
            )
        known.schema = _with_integers(members.item_schema(known.schema), cls.NEW_KEYS)
        return cls(members)

    @property
    def label(self) -> str:
        return f"--each {shlex.quote(self.members.name)}"

    def describe(self, description: Description) -> Description:
        description = self.members.item_description(description)
        for name in self.NEW_KEYS:
            known = KeyDescription(
                dtype="int64", shape=(), observed=Observed(1.0, Extent(1, 1), True)
            )
            description = description.with_key(name, known)
        return description

    def __call__(self, chunk: Chunk, tally: Tally) -> Chunk:
        return next(self.pieces(chunk, tally, most_bytes=sys.maxsize))

    def pieces(self, chunk: Chunk, tally: Tally, most_bytes: int = _PIECE_BYTES) -> Iterator[Chunk]:
        """Every item gets a copy of the other keys, so all at once they might not fit in memory."""
        batch = chunk.decode(None)
        with self.members.explaining():
            items = self.members.items(batch)
        tally[self.label, "had no items, and so gave no record"] += int((items.counts == 0).sum())
        record_numbers = np.array(chunk.numbers or range(len(chunk)), np.int64)[items.owners]
        numbers = dict(zip(self.NEW_KEYS, [record_numbers, items.numbers], strict=True))
        in_group = {key.name for key in items.columns}
        others = Chunk(batch.only(lambda name: name not in in_group)).stored
        copied = np.cumsum(np.fromiter(map(len, others), np.int64)[items.owners])
        cuts = np.flatnonzero(np.diff(copied // most_bytes)) + 1
        for chosen in np.split(np.arange(len(copied)), cuts):
            with self.members.explaining():
                records = _item_records(batch, items, numbers, chosen)
            yield chunk.becoming(records if records.size else [], items.owners[chosen])


@dataclass(frozen=True)
class Keep(Stage):
    """Keeps the items for which a filter holds, in every key of their group."""

    #: What the filter may use beside the keys.
    NUMBERS = ("item_number", "item_count")

    text: str
    members: Members
    expression: Expression
    #: The keys that must be mended when items go.
    roles: dict[FeatureKey, Role]

    @classmethod
    def plan(cls, text: str, known: KnownKeys) -> "Keep":
        name, source = _group_and_filter(text, known)
        members = Members.find(name, known, "--keep")
        _refuse_packed_items(members, known)
        schema = _with_integers(members.item_schema(known.schema), cls.NUMBERS)
        tree = _parsed(source, members.name, replace(known, schema=schema))
        description = known.description
        in_group = {*cls.NUMBERS, *(key.name for key in members.widths)}
        refuse_aggregates_of_one(tree, in_group, schema, description)
        expression = Expression.of(
            tree, "item filter", "--keep", schema, members.item_description(description)
        )
        expression.check(known.notices.append)
        roles = {}
        for key, described in description.keys.items():
            is_member, role = key in members.widths, described.role
            is_flag = role in ("is_first", "is_last") and is_member
            is_count = role == "count" and not is_member and members.is_meant_by(described)
            is_index = role == "index" and members.is_meant_by(described)
            if role and (is_flag or is_count or is_index):
                roles[key] = role
        return cls(text, members, expression, roles)

    @property
    def label(self) -> str:
        return f"--keep {shlex.quote(shortened(self.text))}"

    def describe(self, description: Description) -> Description:
        shortened_keys = {key: _without_lengths(description[key]) for key in self.members.widths}
        keys = {key: shortened_keys.get(key, known) for key, known in description.keys.items()}
        return replace(description, keys=keys)

    def __call__(self, chunk: Chunk, tally: Tally) -> Chunk:
        batch = chunk.decode(self._is_needed)
        tally[self.label, UNREAD] += len(batch.other)
        with self.members.explaining():
            items = self.members.items(batch)
            records = self._as_records(batch, items)
        is_kept = self._kept(records, items)
        counts = arrays.sums(is_kept, items.bounds)
        is_changed = counts < items.counts
        tally[self.label, "changed"] += int(is_changed.sum())
        tally[self.label, "had no items left"] += int((is_changed & (counts == 0)).sum())
        if not is_changed.any():
            return chunk
        with self.members.explaining():
            columns = {key: items.kept(key, is_kept) for key in items.columns}
        columns.update(self._mended(batch, items, is_kept, columns))
        for key, role in self.roles.items():
            if key in columns and role in ("index", "count"):
                change = "renumbered" if role == "index" else "recounted"
                tally[self.label, f"had {key.name} {change} to match"] += int(is_changed.sum())
        context = {key.name: column for key, column in columns.items() if key.section == "context"}
        sequence = {key.name: column for key, column in columns.items() if key.section != "context"}
        added = batch_of(batch.size, context, sequence, batch.is_sequence)
        return chunk.spliced(is_changed, columns.keys(), added)

    @cached_property
    def _mended_names(self) -> set[str]:
        return {key.name for key in self.roles}

    def _is_needed(self, name: str) -> bool:
        keys = FeatureKey("context", name), FeatureKey("sequence", name)
        is_read = name in self._mended_names or self.expression.wanted(name)
        return is_read or any(map(self.members.includes, keys))

    def _as_records(self, batch: Batch, items: Items) -> Batch:
        numbers = dict(zip(self.NUMBERS, [items.numbers, items.counts[items.owners]], strict=True))
        every_item = np.arange(len(items.owners))
        return _item_records(batch.only(self.expression.wanted), items, numbers, every_item)

    def _kept(self, records: Batch, items: Items) -> np.ndarray:
        """An item that cannot be tested stops the job, since it would otherwise be lost."""
        is_kept = np.zeros(records.size, bool)
        for result in self.expression(records, items.owners):
            try:
                result.raise_faults(self.expression.place)
            except RowError as error:
                item = f" It is item {items.numbers[error.row]}."
                raise RowError(int(items.owners[error.row]), error.cause + item) from None
            is_kept[result.rows] = result.values.items
        return is_kept

    def _mended(
        self, batch: Batch, items: Items, is_kept: np.ndarray, kept: dict[FeatureKey, Column]
    ) -> Iterator[tuple[FeatureKey, Column]]:
        """Counts, flags and indexes, as they must be for the items that are left."""
        new_places = arrays.offsets_of(is_kept)
        for key, column in batch.columns():
            role, column = self.roles.get(key), kept.get(key, column)
            if role is None or "int64" not in column.cells:
                continue
            values, owners = _integers(column)
            starts = items.bounds[owners]
            if role == "count":
                # A count that was not that of these items is left as it is.
                left = new_places[items.bounds[owners + 1]] - new_places[starts]
                values = np.where(values == items.counts[owners], left, values)
            elif role == "index":
                points = (values >= 0) & (values < items.counts[owners])
                targets = np.where(points, starts + values, 0)
                for place in np.flatnonzero(points & ~is_kept[targets])[:1]:
                    raise RowError(
                        int(owners[place]),
                        f"--keep: {key.name} points to item {values[place]}, which would go. "
                        "Keep that item, or remove what points to it first.",
                    )
                values = np.where(points, new_places[targets] - new_places[starts], values)
            elif len(values):
                is_first = np.diff(owners, prepend=-1) > 0
                values = np.where(
                    is_first if role == "is_first" else np.roll(is_first, -1), 1, values
                )
            yield key, _with_values(column, values)


def _beside_item_counts(
    members: Members, keys: list[FeatureKey], known: KnownKeys
) -> dict[FeatureKey, list[tuple[int, Feature]]]:
    """For each context key, its features in a sample, each after its record's number of items."""
    found: dict[FeatureKey, list[tuple[int, Feature]]] = {key: [] for key in keys}
    for chunk in known.sample(_RECORDS_TO_COMPARE) if keys else ():
        with suppress(RowError):
            counts = members.items(chunk.decode(None)).counts.tolist()
            for count, record in zip(counts, chunk.records(), strict=True):
                for key in keys:
                    if feature := record.context.get(key.name):
                        found[key].append((count, feature))
    return found


def _lists_in_step(members: Members, known: KnownKeys) -> dict[FeatureKey, int]:
    """The lists outside the group that grow with it, such as a context key of frame labels."""
    has_steps = any(key.section == "sequence" for key in members.widths)
    lists = [
        key
        for key, other in known.description.keys.items()
        if key in members.outsiders and key.section == "context"
        if _may_be_a_list(key, known.schema) and not other.is_declared("group")
        if other.role != "shape" and (has_steps or not other.group)
    ]
    widths = {}
    for key, features in _beside_item_counts(members, lists, known).items():
        pairs = [(count, len(each.values)) for count, each in features if count and each.values]
        width = median_low([length // count for count, length in pairs] or [0])
        fitting = [count for count, length in pairs if length == count * width]
        # A graph may have the same number of edges for each node.
        are_edges = known.description[key].role == "index" and width > 1
        if are_edges or len(fitting) < _AGREEING_SHARE * len(pairs):
            continue
        if len(set(fitting)) >= _FEWEST_LENGTHS:
            widths[key] = width
        elif width == 1 and max(fitting) > 1 and (has_steps or len(set(fitting)) > 1):
            raise UsageError(
                f"{members.place}: {key.name} has as many values as {members.name} has items, "
                f"perhaps by chance. Cut it with them by --as {key.name}=group:{members.name}, "
                f"or leave it whole by --as {key.name}=group:none."
            )
    return widths


def _refuse_packed_items(members: Members, known: KnownKeys) -> None:
    """One tensor that grows with the group, such as all the actions, would fall out of line."""
    tensors = known.description.where(
        lambda other: (
            other.kind in ("raw", "tensor") and not (other.group or other.is_declared("group"))
        )
    )
    for key, features in _beside_item_counts(members, tensors, known).items():
        pairs = {
            (count, sum(map(len, feature.values)))
            for count, feature in features
            if feature.dtype == "bytes"
        }
        is_varied = len({count for count, _ in pairs}) > 2 and len({size for _, size in pairs}) > 2
        if is_varied and np.corrcoef(np.array(list(pairs)).T)[0, 1] > _IN_PROPORTION:
            raise UsageError(
                f"--keep: {key.name} packs all the items into one value, and would keep them all. "
                f"Unpack it first with --put '{key.name}={key.name} * 1', in a job of its own, "
                f"or leave it whole with --as {key.name}=group:none."
            )


def _group_and_filter(text: str, known: KnownKeys) -> tuple[str, str]:
    """GROUP: EXPR, or GROUP=EXPR as a mapping in Python gives it."""
    for name in sorted(known.description.groups, key=len, reverse=True):
        if match := re.fullmatch(rf"\s*{re.escape(name)}\s*(?::|=(?!=))(.*\S.*)", text, re.DOTALL):
            return name, match[1]
    if match := re.fullmatch(r"\s*([^\s:=<>!(\[]+)\s*(?::|=(?!=))(.*\S.*)", text, re.DOTALL):
        return match[1], match[2]
    example = next(iter(known.description.groups), "steps")
    raise UsageError(
        f"--keep: cannot read '{text[:60]}'. Write GROUP: EXPR, as in '{example}: item_number < 9'."
    )


def _parsed(source: str, group: str, known: KnownKeys) -> ast.expr:
    """A key of the group may be written without the group's name."""
    context = known.schema.context
    full_names = {name.removeprefix(f"{group}/"): name for name in context}
    full_names = {short: name for short, name in full_names.items() if short not in known.names}
    shorts = {short: context[name] for short, name in full_names.items()}
    schema = replace(known.schema, context=context | shorts)
    tree = replace(known, schema=schema).parsed(source, "--keep")
    functions = {node.func for node in ast.walk(tree) if isinstance(node, ast.Call)}
    for node in ast.walk(tree):
        if isinstance(node, ast.Name) and node not in functions:
            node.id = full_names.get(node.id, node.id)
    return tree


def _item_records(
    batch: Batch, items: Items, numbers: dict[str, np.ndarray], chosen: np.ndarray
) -> Batch:
    """A record for each chosen item, with the keys of the batch and one for each of the numbers."""
    context = {
        name: fixed_column(arrays.numbers(values[chosen]), 1) for name, values in numbers.items()
    }
    sequence, is_sequence = {}, np.zeros(batch.size, bool)
    owners, is_whole = items.owners[chosen], len(chosen) == len(items.owners)
    for key, column in batch.columns():
        if key in items.columns:
            context[key.name] = items.split(key) if is_whole else items.split(key).take(chosen)
        elif key.section == "context":
            context.setdefault(key.name, column.take(owners))
        else:
            sequence[key.name] = column.take(owners)
            is_sequence[column.rows] = True
    return batch_of(len(chosen), context, sequence, is_sequence[owners])


def _integers(column: Column) -> tuple[np.ndarray, np.ndarray]:
    """All the integers of a column, and the record of each."""
    values, offsets = column.values_by_record("int64")
    lengths = np.diff(offsets)
    return arrays.number_parts(values), np.repeat(np.arange(len(lengths)), lengths)


def _with_values(column: Column, integers: np.ndarray) -> Column:
    old = column.cells["int64"]
    new = arrays.lists(arrays.numbers(integers), arrays.list_parts(old)[1], arrays.is_valid(old))
    return Column(column.present, {**column.cells, "int64": new}, column.steps)


def _with_integers(schema: Schema, names: tuple[str, ...]) -> Schema:
    feature = FeatureSchema(schema.sampled, Counter({"int64": schema.sampled or 1}), Extent(1, 1))
    return replace(schema, context={**schema.context, **dict.fromkeys(names, feature)})


def _without_lengths(known: KeyDescription) -> KeyDescription:
    rules = replace(known.rules, min_length=None, max_length=None)
    return replace(known, rules=rules, observed=replace(known.observed, lengths=None))


def _may_be_a_list(key: FeatureKey, schema: Schema) -> bool:
    feature = schema.context.get(key.name)
    return key.section == "sequence" or bool(
        feature and feature.lengths and feature.lengths.high > 1
    )


def _row_width(known: KeyDescription) -> int:
    """Of a list that was not inferred to belong: each row of its shape is taken for an item."""
    shape = known.shape or ()
    return abs(math.prod(shape if known.group else shape[1:]))


def _no_such_group(name: str, known: KnownKeys) -> str:
    groups = list(known.description.groups)
    if nearest := nearest_key(name, groups):
        return f"there is no group '{name}'. Did you mean {nearest}?"
    listed = f"The groups are {', '.join(groups)}. " if groups else ""
    return f"there is no group '{name}'. {listed}Make one with --as 'GLOB=group:{name}'."

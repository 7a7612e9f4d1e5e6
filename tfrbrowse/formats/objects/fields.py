"""Many dicts as one list of values for each key.

An object inside a dict gives keys such as a/b. A list of objects is a group: each of its members
gives a key with a value for each item. Where some items lack a member, or hold a list under it, the
key has a step for each item instead, so that it stays in line with the others.
"""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from itertools import compress, repeat
from operator import is_not
from typing import Any, NamedTuple, TypeAlias

import numpy as np
import pyarrow as pa

from tfrbrowse.records.record import SECTIONS, FeatureKey, Section

Object = dict[str, Any]
#: A table stands for objects that all have the same keys, with plain values or lists of them.
Objects: TypeAlias = Sequence[Object] | pa.Table
#: A NumPy array is a list of numbers that needs no Python object for each.
LISTS = frozenset({list, np.ndarray})

_ABSENT = object()
_DEEPEST = 64
#: Keys are rare when a table of every key and object would be this many times the values.
_RARITY = 8


class KeyValues(NamedTuple):
    #: The rows that have the key, and the value of each.
    rows: Sequence[int]
    values: "list[Any] | pa.ChunkedArray"

    def where(self, wanted: Sequence[object]) -> "KeyValues":
        return KeyValues(list(compress(self.rows, wanted)), list(compress(self.values, wanted)))


class Fields:
    def __init__(self, objects: Objects, keeps_as_text: Callable[[str], bool]) -> None:
        """Under a key for which `keeps_as_text` holds, objects are values and give no keys."""
        self.size = len(objects)
        self.by_key: dict[FeatureKey, KeyValues] = {}
        #: The rows that are spelt as a SequenceExample.
        self.sequence_rows: list[int] = []
        #: By row, the base64 of those that are spelt as a payload of neither kind.
        self.payloads: dict[int, str] = {}
        #: By row, why it cannot be a record.
        self.faults: dict[int, str] = {}
        #: The keys of each list of objects. One inside another's item has none of its own.
        self.groups: defaultdict[str, set[str]] = defaultdict(set)
        #: Keys that nest more than feature lists can. They have no Field unless kept as text.
        self.irregular: set[str] = set()
        self._keeps_as_text = keeps_as_text
        if isinstance(objects, pa.Table):
            for name, column in zip(objects.column_names, objects.columns, strict=True):
                self.add(FeatureKey("context", name), KeyValues(range(self.size), column))
            return

        sections: dict[Section, dict[int, Object]] = {section: {} for section in SECTIONS}
        for row, record in enumerate(objects):
            if len(record) == 2 and all(type(record.get(name)) is dict for name in SECTIONS):
                self.sequence_rows.append(row)
                for section in SECTIONS:
                    sections[section][row] = record[section]
            elif len(record) == 1 and is_base64(record.get("payload")):
                self.payloads[row] = record["payload"]["b64"]
            else:
                sections["context"][row] = record
        for section, by_row in sections.items():
            for name, field in _by_member(KeyValues(list(by_row), list(by_row.values()))):
                self._add_nested(FeatureKey(section, name), field, depth=0)

    def add(self, key: FeatureKey, field: KeyValues) -> None:
        if earlier := self.by_key.get(key):
            for row in set(earlier.rows).intersection(field.rows):
                self.faults[row] = f"two values would both have the key '{key.name}'"
            by_row = dict(zip(*earlier, strict=True)) | dict(zip(*field, strict=True))
            field = KeyValues(sorted(by_row), [by_row[row] for row in sorted(by_row)])
        self.by_key[key] = field

    def _add_nested(self, key: FeatureKey, field: KeyValues, depth: int) -> None:
        if not _may_hold_objects(field.values) or depth > _DEEPEST or self._keeps_as_text(key.name):
            self.add(key, field)
            return
        are_objects = list(map(_is_object, field.values))
        for name, member in _by_member(field.where(are_objects)):
            self._add_nested(FeatureKey(key.section, f"{key.name}/{name}"), member, depth + 1)

        are_groups = list(map(_is_list_of_objects, field.values))
        groups = field.where(are_groups)
        members = [self._group(items, key.name, row) for row, items in zip(*groups, strict=True)]
        for name, member in _by_member(KeyValues(groups.rows, members)):
            self.groups[key.name].add(name)
            self.add(FeatureKey(key.section, name), member)

        others = field.where([not (a or b) for a, b in zip(are_objects, are_groups, strict=True)])
        if others.rows:
            self.add(key, others)

    def _group(self, items: list[Object | None], name: str, row: int) -> dict[str, list[Any]]:
        members = self._transposed(items, name, row, depth=0)
        if members is None:
            self.irregular.add(name)
            return {}
        return {key: _with_gaps_as_steps(values) for key, values in members.items()}

    def _transposed(
        self, items: list[Object | None], name: str, row: int, depth: int
    ) -> dict[str, list[Any]] | None:
        """For each key, its value in each item, or None. Gives up if the items share few keys."""
        flat_items = []
        for item in items:
            pairs = list(self._item_values(item or {}, name, row, depth))
            flat_items.append(dict(pairs))
            if len(flat_items[-1]) < len(pairs):
                self.faults[row] = f"two values in an item of '{name}' would have the same key"
        keys: set[str] = set().union(*flat_items)
        if _are_rare(keys, flat_items):
            return None
        return {key: [item.get(key) for item in flat_items] for key in keys}

    def _item_values(
        self, item: Object, prefix: str, row: int, depth: int
    ) -> Iterator[tuple[str, Any]]:
        """Each is one step at most: a value, or a plain list of them."""
        for name, value in item.items():
            key, kind = f"{prefix}/{name}", type(value)
            if value is None or (kind is dict and not value):
                continue
            if kind not in (dict, list) or is_base64(value) or self._keeps_as_text(key):
                yield key, value
            elif depth > _DEEPEST:
                self.irregular.add(key)
            elif kind is dict:
                yield from self._item_values(value, key, row, depth + 1)
            elif _is_list_of_objects(value):
                self.groups.setdefault(key, set())
                members = self._transposed(value, key, row, depth + 1)
                if members is not None and all(map(_is_plain_list, members.values())):
                    yield from members.items()
                else:
                    self.irregular.add(key)
            elif _is_plain_list(value):
                yield key, value
            else:
                self.irregular.add(key)


def is_base64(value: object) -> bool:
    return type(value) is dict and len(value) == 1 and type(value.get("b64")) is str


def _is_object(value: object) -> bool:
    return type(value) is dict and bool(value) and not is_base64(value)


def _is_list_of_objects(value: object) -> bool:
    """A null or an empty object among them is an item that lacks every member."""
    if type(value) is not list:
        return False
    are_items = all(item is None or (type(item) is dict and not is_base64(item)) for item in value)
    return are_items and any(value)


def _is_plain_list(values: list[Any]) -> bool:
    """Whether one feature can hold it."""
    kinds = set(map(type, values))
    if dict in kinds and not all(is_base64(value) for value in values if type(value) is dict):
        return False
    return kinds <= {int, float, bool} or kinds <= {str, bytes, dict}


def _may_hold_objects(values: list[Any]) -> bool:
    """A quick look, at the first item of each list alone."""
    kinds = set(map(type, values))
    if kinds == {list}:
        first_items = map(next, map(iter, values), repeat(_ABSENT))
        return not set(map(type, first_items)).isdisjoint({dict, type(None)})
    return not kinds.isdisjoint({dict, list})


def _with_gaps_as_steps(values: list[Any]) -> list[Any]:
    """None, a step with no kind, can stand only among lists."""
    if not any(value is None for value in values):
        return values
    return [value if value is None or type(value) in LISTS else [value] for value in values]


def _by_member(objects: KeyValues) -> Iterator[tuple[str, KeyValues]]:
    names: set[str] = set().union(*objects.values)
    if _are_rare(names, objects.values):
        by_name: defaultdict[str, dict[int, Any]] = defaultdict(dict)
        for row, members in zip(*objects, strict=True):
            for name, value in members.items():
                by_name[name][row] = value
        for name, by_row in sorted(by_name.items()):
            yield name, KeyValues(list(by_row), list(by_row.values()))
        return
    # With `map`, the loops over the objects run in C.
    for name in sorted(names):
        values = list(map(dict.get, objects.values, repeat(name), repeat(_ABSENT)))
        field = KeyValues(objects.rows, values)
        if object in map(type, values):
            field = field.where(list(map(is_not, values, repeat(_ABSENT))))
        yield name, field


def _are_rare(names: set[str], objects: list[Object]) -> bool:
    return len(names) * len(objects) > _RARITY * (len(objects) + sum(map(len, objects)))

"""What is true of a key after --put, so that later steps and the output's sidecars can rely on it.

Nothing is said that the expression does not show. Values that were only picked or moved keep their
meaning, and the results of arithmetic have none.
"""

import ast
from collections import defaultdict
from dataclasses import replace

import numpy as np

from tfrbrowse.codec import arrays
from tfrbrowse.codec.building import batch_of, fixed_column
from tfrbrowse.description.groups import SEQUENCE
from tfrbrowse.description.key import KeyDescription, Observed
from tfrbrowse.description.model import Description
from tfrbrowse.expressions import columns
from tfrbrowse.expressions.expression import Expression
from tfrbrowse.expressions.functions import table
from tfrbrowse.expressions.syntax import function_name, keys_in
from tfrbrowse.expressions.values import LACK, Values
from tfrbrowse.records.record import FeatureKey, Section

#: What a key is for stays with its name. What its values are comes with the values.
_OF_THE_KEY = ("role", "of", "coordinates")
_OF_THE_VALUES = ("content", "classes", "classes_file", "vocabulary", "unit", "original_dtype")
#: A longer name, joined from more classes, would help nobody.
_MOST_MERGED_CLASSES = 4
_LARGEST_CLASS = 1_000_000


def described(name: str, expression: Expression, description: Description) -> KeyDescription:
    expression = expression.under(description)
    # Its result for a record with no values has the layout and the meaning of all its results.
    values = expression.check(lambda hint: None)[0]
    old, meaning = description[name], values.meaning or KeyDescription()
    is_new = name not in description
    purpose = meaning if is_new and meaning.role in ("mask", "label") else old
    group = _group(name, values, description)
    facts = {
        **{fact: getattr(purpose, fact) for fact in _OF_THE_KEY},
        **{fact: getattr(meaning, fact) for fact in _OF_THE_VALUES},
    }
    declared = {
        **{fact: who for fact, who in purpose.declared.items() if fact in (*_OF_THE_KEY, "group")},
        **{fact: who for fact, who in meaning.declared.items() if fact in _OF_THE_VALUES},
    }
    known = KeyDescription(
        dtype=columns.stored_dtype(values),
        shape=_item_shape(values, group, old),
        group=group,
        observed=Observed(presence=old.observed.presence or 1.0),
        declared=declared,
        **facts,
    )
    if values.kind == "bool" and old.original_dtype == "bool":
        known = replace(known, original_dtype="bool")
    if (classes := _relabelled(expression, values, description)) is not None:
        known = known.declaring("--put", classes=classes)
    if is_new:
        # What was declared of a key that was not there can only be meant for this one.
        for fact, who in old.declared.items():
            known = known.declaring(who, **{fact: getattr(old, fact)})
    elif known.shape == old.shape and old.is_declared("shape"):
        known = known.declaring(old.declared["shape"], shape=old.shape)
    return known


def _group(name: str, values: Values, description: Description) -> str | None:
    """That of the keys whose lengths it has, or else, for a list, its own or its folder's."""
    section: Section = "context" if values.steps is None else "sequence"
    for source in [*sorted(values.origins), name]:
        key = FeatureKey(section, source)
        if key in description and description[key].group and values.is_list:
            return description[key].group
    folders = [group for group in description.groups if name.startswith(f"{group}/")]
    if folders and values.is_list and values.rows is None:
        return folders[0]
    return None if values.steps is None else SEQUENCE


def _item_shape(values: Values, group: str | None, old: KeyDescription) -> tuple[int, ...]:
    if group and values.steps is None:
        is_ragged = values.meaning and values.meaning.shape == (-1,)
        return (-1,) if is_ragged else values.row_shape
    if not values.is_list or (values.rows == 1 and not values.row_shape):
        return old.shape if old.shape == (1,) else ()
    return (values.rows or -1, *values.row_shape)


def _relabelled(
    expression: Expression, values: Values, description: Description
) -> tuple[str, ...] | None:
    """If the expression turns each class number into another, the names by their new numbers."""
    names = keys_in(expression.tree)
    if len(names) != 1 or not description[names[0]].classes or not _is_by_value(expression.tree):
        return None
    label, old_classes = names[0], description[names[0]].classes
    if description[label].dtype != "int64" or values.kind not in ("int64", "bool"):
        return None
    if values.origins != {label}:
        return None
    numbers = np.array([number for number, name in enumerate(old_classes) if name])
    column = fixed_column(arrays.numbers(numbers), 1)
    if description.key(label).section == "sequence":
        batch = batch_of(
            len(numbers), {}, {label: replace(column, steps=np.arange(len(numbers) + 1))}
        )
    else:
        batch = batch_of(len(numbers), {label: column})
    (result,) = expression(batch)
    new = result.values.flat()
    if (new.lengths != 1).any():
        return ()
    # A class for which there is no value keeps its number, as its records do.
    new_numbers = np.where(new.marked(LACK), numbers, new.items).tolist()
    is_gone = new.missing & ~new.marked(LACK)
    merged = defaultdict(list)
    for old, number, gone in zip(numbers.tolist(), new_numbers, is_gone, strict=True):
        if not gone and number >= 0:
            merged[int(number)].append(old_classes[old])
    # A key that holds the classes as text would contradict a joined name.
    most = 1 if description.with_role("names", of=label) else _MOST_MERGED_CLASSES
    if not merged or max(merged) > _LARGEST_CLASS or max(map(len, merged.values())) > most:
        return ()
    return tuple("+".join(merged.get(number, ())) for number in range(max(merged) + 1))


def _is_by_value(tree: ast.expr) -> bool:
    """Whether what becomes of a value depends on nothing but that value."""
    for node in ast.walk(tree):
        if isinstance(node, ast.Subscript) and not isinstance(node.value, ast.Dict):
            return False
        takes_one_list = isinstance(node, ast.Call) and len(node.args) == 1
        if takes_one_list and function_name(node) not in table.OF_NUMBERS:
            return False
    return True

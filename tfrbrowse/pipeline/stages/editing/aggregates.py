"""Refuses a filter of --keep that sums up a group, since it is shown one item at a time."""

import ast
import shlex
from typing import TypeGuard

from tfrbrowse.description.model import Description
from tfrbrowse.errors import UsageError
from tfrbrowse.expressions.functions.table import OF_NUMBERS
from tfrbrowse.expressions.syntax import REDUCTIONS, function_name, functions_in, keys_in, shown
from tfrbrowse.records.schema import Schema


def refuse_aggregates_of_one(
    tree: ast.expr, in_group: set[str], item_schema: Schema, description: Description
) -> None:
    """The filter sees one item, so `reward == max(reward)` would hold for every step."""
    lengths = {
        name: feature.lengths
        for name, feature in item_schema.context.items()
        if description[name].kind not in ("raw", "tensor")
    }
    length_checks = {node.left for node in ast.walk(tree) if _checks_a_length(node)}
    for node in ast.walk(tree):
        name = function_name(node)
        if not isinstance(node, ast.Call) or len(node.args) != 1 or node.keywords:
            continue
        subject, keys = node.args[0], keys_in(node)
        if in_group.isdisjoint(keys) or not _goes_value_by_value(subject):
            continue
        extents = {lengths.get(key) for key in keys}
        if name == "len" and extents == {(1, 1)} and node not in length_checks:
            is_text = description[keys[0]].kind == "text"
            advice = "For the number of items, write item_count."
            advice += f" For a text's length, write chars({shown(subject)})." if is_text else ""
        elif name in set(REDUCTIONS) - {"any", "all"} and extents <= {(0, 1), (1, 1)}:
            put = shlex.quote(f"{name}_of_all={shown(node)}")
            advice = f"For that of all the items, first --put {put}, in a job of its own."
        else:
            continue
        raise UsageError(f"--keep: {shown(node)} sees one item, which has one value. {advice}")


def _checks_a_length(node: ast.AST) -> TypeGuard[ast.Compare]:
    """`len(x) == 1` and `len(x) > 0` look for the rare step that a sample may have missed."""
    match node:
        case ast.Compare(comparators=[ast.Constant(0)]):
            return True
        case ast.Compare(ops=[ast.Eq() | ast.NotEq() | ast.GtE()], comparators=[ast.Constant(1)]):
            return True
    return False


def _goes_value_by_value(tree: ast.expr) -> bool:
    has_list = any(isinstance(node, ast.List | ast.Tuple) for node in ast.walk(tree))
    return not has_list and functions_in(tree) <= OF_NUMBERS.keys()

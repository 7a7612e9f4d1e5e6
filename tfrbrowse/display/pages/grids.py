"""Pages with columns: an array, and the steps of a SequenceExample."""

from typing import Any

from rich.cells import cell_len, set_cell_size

from tfrbrowse.content.meaning import Meaning, shape_text
from tfrbrowse.description.model import Description
from tfrbrowse.description.values import (
    meaning_of_feature,
)
from tfrbrowse.display import cells
from tfrbrowse.display.pages.page import Page, Span
from tfrbrowse.display.safe import safe
from tfrbrowse.display.trees.node import Node
from tfrbrowse.records.record import FeatureKey

_MEASURED_ELEMENTS = 20_000
_MEASURED_STEPS = 100
_WIDEST_COLUMN = 44
_MOST_COLUMNS = 200


def array_page(value: Any, meaning: Meaning | None, width: int) -> Page:
    """Each line starts with the index of its first element."""
    import numpy as np

    from tfrbrowse.content.kinds.arrays import array_of
    from tfrbrowse.display.array_text import element_text, statistics_text

    array = np.asarray(array_of(value, meaning))
    dtype = (meaning and meaning.dtype) or array.dtype.name
    heading = f"{dtype}{shape_text(array.shape)}  {statistics_text(array)}"
    if not array.size:
        return Page(0, lambda index: [], heading)
    shape = array.shape or (1,)
    while len(shape) > 1 and shape[-1] == 1:
        shape = shape[:-1]
    rows = array.reshape(-1, shape[-1])
    if array.size <= _MEASURED_ELEMENTS:
        cell = max(len(element_text(element)) for element in rows.flat)
    elif array.dtype.kind in "iub":
        cell = max(len(str(array.min())), len(str(array.max())))
    else:
        cell = {2: 11, 4: 15, 8: 24}.get(array.itemsize, 50)
    margin = len(",".join(map(str, shape))) + 3
    each = max(1, (width - margin) // (cell + 1))
    if each < shape[-1] and each >= 5:
        each -= each % 5
    wraps = -(-shape[-1] // each)

    def line(index: int) -> list[Span]:
        row, start = index // wraps, index % wraps * each
        place = [*np.unravel_index(row, shape[:-1]), start] if len(shape) > 1 else [start]
        texts = (element_text(element).rjust(cell) for element in rows[row, start : start + each])
        return [(f"[{','.join(map(str, place))}]".ljust(margin), "dim"), (" ".join(texts), "")]

    return Page(len(rows) * wraps, line, heading)


def steps_page(node: Node, description: Description, width: int) -> Page:
    """Every feature list of the record side by side, the node's own first."""
    record = node.record
    assert record and node.key
    names = [node.key.name, *(name for name in record.sequence if name != node.key.name)]
    lists = {name: record.sequence[name] for name in names[:_MOST_COLUMNS]}
    length = max(map(len, lists.values()))

    def text(name: str, step: int) -> str:
        if step >= len(lists[name]):
            return "-"
        feature, key = lists[name][step], FeatureKey("sequence", name)
        meaning = meaning_of_feature(description, record, key, feature)
        return cells.feature_summary(feature, meaning, _WIDEST_COLUMN)

    measured = range(0, length, length // _MEASURED_STEPS + 1)
    widths = {
        name: max(cell_len(one) for one in [safe(name, 40), *(text(name, s) for s in measured)]) + 1
        for name in lists
    }
    margin = max(4, len(f"{length:,}"))

    def line(step: int) -> list[Span]:
        spans = [(f"{step:{margin},}  ", "dim")]
        for name, steps in lists.items():
            dtype = steps[step].dtype if step < len(steps) else None
            spans.append((_padded(text(name, step), widths[name]), dtype or "dim"))
        return spans

    columns = [f"{'step':>{margin}}  ", *(_padded(safe(name, 40), widths[name]) for name in lists)]
    return Page(length, line, columns=tuple(columns))


def _padded(text: str, width: int) -> str:
    cut = cell_len(text) > width
    return set_cell_size(text, width - cut) + "…" * cut + " "

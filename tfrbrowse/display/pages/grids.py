"""Pages with columns: an array, and the items of a group."""

import math
from typing import Any

from tfrbrowse.content.meaning import Meaning, shape_text
from tfrbrowse.description.groups import Group
from tfrbrowse.description.model import Description
from tfrbrowse.description.values import meaning_of_feature
from tfrbrowse.display import cells
from tfrbrowse.display.pages.page import Page, TablePage
from tfrbrowse.display.safe import safe
from tfrbrowse.display.spans import Span
from tfrbrowse.display.table.order import column_ranks
from tfrbrowse.display.table.titles import short_titles
from tfrbrowse.records.record import Feature, FeatureKey, Record

#: In a larger array, the columns are as wide as any number of its type could need.
_MEASURED_ELEMENTS = 20_000
#: By the bytes of a float.
_WIDEST_FLOATS = {2: 11, 4: 15, 8: 24}
_WIDEST_COLUMN = 64


def array_page(value: Any, meaning: Meaning | None, width: int) -> Page:
    """Each line starts with the index of its first element."""
    import numpy as np

    from tfrbrowse.content.kinds.arrays import array_of
    from tfrbrowse.display.array_text import element_text, statistics_text

    array = np.asarray(array_of(value, meaning))
    dtype = (meaning and meaning.dtype) or array.dtype.name
    heading = f"{dtype}{shape_text(array.shape)}  {statistics_text(array)}"
    if not array.size:
        return Page.of([], heading)
    shape = array.shape or (1,)
    while len(shape) > 1 and shape[-1] == 1:
        shape = shape[:-1]
    rows = array.reshape(-1, shape[-1])
    if array.size <= _MEASURED_ELEMENTS:
        cell_width = max(len(element_text(element)) for element in rows.flat)
    elif array.dtype.kind in "iub":
        cell_width = max(len(str(array.min())), len(str(array.max())))
    else:
        cell_width = _WIDEST_FLOATS.get(array.itemsize, _WIDEST_COLUMN)
    margin = len(",".join(map(str, shape))) + 3
    per_line = max(1, (width - margin) // (cell_width + 1))
    if per_line < shape[-1] and per_line >= 5:
        per_line -= per_line % 5  # Round indexes are easier to count from.
    lines_per_row = math.ceil(shape[-1] / per_line)

    def line(index: int) -> list[Span]:
        row, start = index // lines_per_row, index % lines_per_row * per_line
        place = [*np.unravel_index(row, shape[:-1]), start] if len(shape) > 1 else [start]
        texts = (
            element_text(element).rjust(cell_width)
            for element in rows[row, start : start + per_line]
        )
        return [(f"[{','.join(map(str, place))}]".ljust(margin), "dim"), (" ".join(texts), "")]

    return Page(len(rows) * lines_per_row, line, heading)


def items_table(
    record: Record, group: Group, first: FeatureKey | None, description: Description, width: int
) -> TablePage:
    """A row for each item of the group, and a column for each key, led by `first`."""
    counts, ranks = group.item_counts(record), column_ranks(description)
    keys = sorted(counts, key=lambda key: (key != first, ranks.get(key, 0)))
    short = short_titles([key.name for key in keys])

    def cell(number: int, column: int) -> Span:
        key = keys[column]
        if number >= counts[key]:
            return "-", "dim"
        features = record.features(key) or []
        if key.section == "sequence":
            item = features[number]
        else:
            item = Feature(features[0].dtype, group.item(record, key, number))
        is_row = key.section == "context" and item.dtype != "bytes"
        # The shape of a whole list of numbers says nothing of one row of it.
        is_bare = is_row and not description[key].classes
        meaning = None if is_bare else meaning_of_feature(description, record, key, item)
        return cells.feature_summary(item, meaning, _WIDEST_COLUMN, is_row), item.dtype or "dim"

    titles = [safe(short.get(key.name, key.name), _WIDEST_COLUMN) for key in keys]
    return TablePage(math.ceil(max(counts.values(), default=0)), titles, cell)

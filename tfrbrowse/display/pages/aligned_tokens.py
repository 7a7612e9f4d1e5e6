"""Each token over its id, and over what the other lists of the record say of that position."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from rich.cells import cell_len

from tfrbrowse.content.kinds.vocabulary import Vocabulary
from tfrbrowse.description.model import Description
from tfrbrowse.display.pages.page import Page
from tfrbrowse.display.safe import safe
from tfrbrowse.display.spans import Span
from tfrbrowse.records.record import FeatureKey, Record

MOST_TOKENS = 20_000
_MOST_ROWS = 8
_WIDEST_NAME, _WIDEST_CELL = 20, 24
#: For each role of a mask, the value that it has where a position does not count.
_MASKED_AT = {"padding_mask": 0, "loss_mask": 0, "paddings": 1}


class _Row(NamedTuple):
    name: str
    style: str
    cells: list[str]


def alignable(
    record: Record, description: Description, first: FeatureKey | None
) -> list[FeatureKey]:
    """The keys of token ids, led by `first` if that is any list of integers but a mask."""
    keys = []
    for name, feature in record.context.items():
        key, known = FeatureKey("context", name), description[FeatureKey("context", name)]
        is_wanted = known.kind == "tokens" or (key == first and known.role not in _MASKED_AT)
        if is_wanted and feature.dtype == "int64" and len(feature.values) > 1:
            keys.append(key)
    return sorted(keys, key=lambda key: (key != first, key in description.answers))


def aligned_page(
    record: Record,
    key: FeatureKey,
    description: Description,
    vocabulary: Vocabulary | None,
    width: int,
) -> Page:
    names = _names_beside(record, key, description)
    lists = {name: record.context[name].values[:MOST_TOKENS] for name in names}
    ignored, reasons = _ignored(lists, description, vocabulary)
    rows = _rows(lists, description, vocabulary)
    margin = max(5, *(cell_len(safe(name, _WIDEST_NAME)) for name in names))
    columns = zip(*(row.cells for row in rows), strict=True)
    sizes = [max(map(cell_len, column)) + 1 for column in columns]
    stretches = _stretches(sizes, width - margin - 2)

    def line(index: int) -> list[Span]:
        """Each stretch of positions has a line for each row, and then a blank one."""
        stretch, row_number = divmod(index, len(rows) + 1)
        if row_number == len(rows):
            return []
        row, places = rows[row_number], stretches[stretch]
        head = safe(row.name, _WIDEST_NAME) or f"{places.start:,}"
        spans = [(" " * (margin - cell_len(head)) + head + "  ", "key" if row.name else "dim")]
        for place in places:
            text = row.cells[place] + " " * (sizes[place] - cell_len(row.cells[place]))
            spans.append((text, "dim" if ignored[place] else row.style))
        return spans

    count = len(record.context[key.name].values)
    heading = f"{count:,} tokens"
    if count > MOST_TOKENS:
        heading += f", of which the first {MOST_TOKENS:,}"
    if reasons:
        heading += f"; {sum(ignored):,} dimmed, where {' or '.join(reasons)}"
    return Page(len(stretches) * (len(rows) + 1), line, safe(heading, 300))


def _names_beside(record: Record, key: FeatureKey, description: Description) -> list[str]:
    """The key, and those of its length. A source and a target may be as long by chance."""
    count = len(record.context[key.name].values)
    group = description[key].group
    beside = [
        name
        for name, feature in record.context.items()
        if name != key.name and len(feature.values) == count
        if not group or description[name].group in (None, group)
    ]
    return [key.name, *beside][:_MOST_ROWS]


def _rows(
    lists: dict[str, Sequence[Any]], description: Description, vocabulary: Vocabulary | None
) -> list[_Row]:
    (own_name, ids), *others = lists.items()
    rows = [_Row(own_name, "int64", list(map(_value, ids)))]
    if vocabulary:
        rows.insert(0, _Row("", "strong", [_word(vocabulary, token) for token in ids]))
    for name, values in others:
        if vocabulary and description[name].kind == "tokens":
            rows.append(_Row(name, "bytes", [_word(vocabulary, token) for token in values]))
        else:
            rows.append(_Row(name, "", list(map(_value, values))))
    return rows


def _ignored(
    lists: dict[str, Sequence[Any]], description: Description, vocabulary: Vocabulary | None
) -> tuple[list[bool], list[str]]:
    """Which positions a loss would leave out, and the reasons that applied."""
    own_name, ids = next(iter(lists.items()))
    marks = {}
    has_mask = False
    for name, values in lists.items():
        role = description[name].role
        if isinstance(values[0], bytes):
            continue
        if role in _MASKED_AT:
            has_mask = True
            marks[f"{name} is {_MASKED_AT[role]}"] = [mark == _MASKED_AT[role] for mark in values]
        elif role in ("label", "answer"):
            marks[f"{name} is negative"] = [label < 0 for label in values]
    if vocabulary and not has_mask:
        marks[f"{own_name} is padding"] = [token == vocabulary.padding for token in ids]
    marks = {reason: mark for reason, mark in marks.items() if any(mark)}
    return [any(mark[place] for mark in marks.values()) for place in range(len(ids))], list(marks)


def _stretches(sizes: list[int], room: int) -> list[range]:
    """The positions that fit on each line."""
    stretches, start, used = [], 0, 0
    for place, size in enumerate(sizes):
        if used + size > room and place > start:
            stretches.append(range(start, place))
            start, used = place, 0
        used += size
    return [*stretches, range(start, len(sizes))]


def _word(vocabulary: Vocabulary, number: Any) -> str:
    if isinstance(number, int) and vocabulary.has(number):
        return safe(vocabulary.tokens[number] or "", _WIDEST_CELL)
    return f"‹{number}›" if isinstance(number, int) and number >= 0 else _value(number)


def _value(value: Any) -> str:
    if isinstance(value, bytes):
        return safe(value[:100].decode(errors="replace"), _WIDEST_CELL)
    return f"{value:.3g}" if isinstance(value, float) else str(value)

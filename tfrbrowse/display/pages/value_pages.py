"""A whole value as lines that are made only when they are scrolled to."""

import math
import re
from collections.abc import Callable
from functools import partial

from tfrbrowse.content.detection import is_text, parses_as_json
from tfrbrowse.content.kinds.vocabulary import load_vocabulary
from tfrbrowse.description.groups import SEQUENCE, Group
from tfrbrowse.description.model import Description
from tfrbrowse.description.values import meaning_of_bytes
from tfrbrowse.display import cells
from tfrbrowse.display.pages import grids
from tfrbrowse.display.pages.page import Page, TablePage
from tfrbrowse.display.prose import record_text
from tfrbrowse.display.spans import Span, wrapped
from tfrbrowse.display.trees.node import Node
from tfrbrowse.display.trees.wire_nodes import hex_line
from tfrbrowse.display.values import counted, size_text
from tfrbrowse.records.record import Feature

#: Makes a page for a width.
PageMaker = Callable[[int], Page | TablePage]

#: The name of the table of a group's steps or objects.
ITEMS = "Items"
MAX_TEXT_BYTES = 8 << 20
#: A key, a string, a number or word, and punctuation; and the role of each.
_JSON_PARTS = re.compile(r'("(?:\\.|[^"\\])*"(?=:))|("(?:\\.|[^"\\])*"?)|([-\w.+]+)|([^"\w-]+)')
_JSON_ROLES = ("key", "bytes", "int64", "dim")


def page_makers(
    node: Node, description: Description, hide_padding: bool = False
) -> dict[str, PageMaker]:
    """By name, the ways to show a value, the most telling first."""
    group = node.group or (description.group_of(node.key) if node.key else None)
    if not (group and node.record):
        return _makers_of_value(node, description, hide_padding)
    items: PageMaker = partial(grids.items_table, node.record, group, node.key, description)
    if node.group or not isinstance(node.value, Feature | bytes | int | float):
        return {ITEMS: items}
    return {**_makers_of_value(node, description, hide_padding), ITEMS: items}


def _makers_of_value(
    node: Node, description: Description, hide_padding: bool
) -> dict[str, PageMaker]:
    value, meaning = node.value, node.meaning
    if isinstance(value, Feature) and value.dtype == "bytes" and len(value.values) == 1:
        value = value.values[0]
    if isinstance(value, Feature) and value.dtype == "bytes":
        return {"Values": partial(_values_page, node, description)}
    if isinstance(value, Feature):
        makers: dict[str, PageMaker] = {"Numbers": partial(grids.array_page, value, meaning)}
        if value.dtype == "int64" and node.key and description.vocabulary_of(node.key):
            makers["Text"] = partial(_tokens_page, node, description, hide_padding)
        return makers
    if isinstance(value, int | float | complex):
        return {"Number": partial(_text_page, node.summary.encode())}
    if not isinstance(value, bytes):
        # These are the steps of a SequenceExample inside another record, which no group describes.
        assert node.record
        lists = [key for key in node.record.keys() if key.section == "sequence"]  # noqa: SIM118
        steps = Group(SEQUENCE, dict.fromkeys(lists))
        return {ITEMS: partial(grids.items_table, node.record, steps, node.key, description)}
    kind, makers = meaning.kind if meaning else None, {}
    if kind == "json":
        makers["JSON"] = partial(_json_page, value)
    if kind in ("raw", "tensor", "audio"):
        makers["Numbers"] = partial(grids.array_page, value, meaning)
    if kind == "text" or (kind != "plain" and is_text(value)):
        makers["Text"] = partial(_text_page, value)
    return {**makers, "Hex": partial(_hex_page, value)}


def _text_page(value: bytes, width: int) -> Page:
    lines = wrapped(value[:MAX_TEXT_BYTES].decode(errors="surrogateescape"), width)
    note = size_text(len(value))
    if len(value) > MAX_TEXT_BYTES:
        note += f"; the text stops at {size_text(MAX_TEXT_BYTES)}, and Hex has it all"
    return Page(len(lines), lambda index: [(lines[index], "")], note)


def _tokens_page(node: Node, description: Description, hide_padding: bool, width: int) -> Page:
    assert node.record and node.key
    ids, vocabulary = node.value.values, load_vocabulary(description.vocabulary_of(node.key) or "")
    spans, problem = record_text(node.record, node.key, description, vocabulary, None, hide_padding)
    lines = wrapped("".join(text for text, _ in spans), width)
    return Page(len(lines), lambda i: [(lines[i], "")], problem or counted(len(ids), "token"))


def _json_page(value: bytes, width: int) -> Page:
    if len(value) > MAX_TEXT_BYTES or not parses_as_json(value):
        return _text_page(value, width)
    lines = wrapped(_indented(value.decode(errors="surrogateescape")), width)

    def line(index: int) -> list[Span]:
        parts = _JSON_PARTS.finditer(lines[index])
        return [(part[0], _JSON_ROLES[(part.lastindex or 1) - 1]) for part in parts]

    return Page(len(lines), line, size_text(len(value)))


def _indented(text: str) -> str:
    """Moves only white space: json.dumps would round numbers and drop repeated keys."""
    parts, depth = [], 0
    for token in re.findall(r'"(?:\\.|[^"\\])*"|\{\s*\}|\[\s*\]|[][{},:]|[^][{},:"\s]+', text):
        depth += (token in "[{") - (token in "]}")
        indent = "\n" + "  " * min(depth, 20)
        if token in "]}":
            parts.append(indent + token)
        elif token in "[{,":
            parts.append(token + indent)
        else:
            parts.append(": " if token == ":" else token)
    return "".join(parts)


def _hex_page(value: bytes, width: int) -> Page:
    # After the offset, a byte takes three columns as hex and one as a letter.
    per_line = next((count for count in (32, 16) if len("00000000  ") + 4 * count <= width), 8)

    def line(index: int) -> list[Span]:
        start, letters = index * per_line, 3 * per_line
        text = hex_line(value[start : start + per_line], per_line)
        return [(f"{start:08x} ", "dim"), (text[:letters], ""), (text[letters:], "bytes")]

    return Page(math.ceil(len(value) / per_line), line, counted(len(value), "byte"))


def _values_page(node: Node, description: Description, width: int) -> Page:
    values, record, key = node.value.values, node.record, node.key
    digits = len(str(len(values)))

    def line(index: int) -> list[Span]:
        value = values[index]
        meaning = meaning_of_bytes(description, record, key, value) if record and key else None
        text = cells.value_summary(value, meaning, width, quoted=True)
        return [(f"{index:{digits}}  ", "dim"), (text, "")]

    return Page(len(values), line, counted(len(values), "value"))

"""What the preview shows of a record. This runs off the UI thread."""

import os
from typing import NamedTuple

from rich.segment import Segment
from rich.style import Style
from textual.strip import Strip

from tfrbrowse.display.drawing.previews import is_text, previewed
from tfrbrowse.display.pages.value_pages import wrapped
from tfrbrowse.display.prose import joined, token_spans, unpadded
from tfrbrowse.display.safe import safe
from tfrbrowse.display.trees.node import Node
from tfrbrowse.errors import TfrbrowseError
from tfrbrowse.records.record import Feature, FeatureKey
from tfrbrowse.tui.lines import fit
from tfrbrowse.tui.model.rows import Current
from tfrbrowse.tui.model.state import State
from tfrbrowse.tui.theme import THEME

_MOST_TEXTS = 4
_KEY, _DIM = Style(color=THEME.primary, bold=True), Style(dim=True)
_ERROR = Style(color=THEME.error, bold=True)


class Glance(NamedTuple):
    strips: list[Strip]
    centred: bool = True


def glance(state: State, current: Current, key: FeatureKey | None, size: tuple[int, int]) -> Glance:
    nodes = previewed(current.nodes, key)
    number = f"#{current.entry.number:,}"
    if not nodes:
        return Glance([_line(f"{number} has nothing to draw.", _DIM, size[0])])
    if is_text(nodes[0]):
        texts = list(filter(is_text, nodes))[:_MOST_TEXTS]
        return Glance(_texts(state, texts, number, size), centred=False)
    return Glance(_drawn(state, nodes[0], number, size))


def _drawn(state: State, node: Node, number: str, size: tuple[int, int]) -> list[Strip]:
    from tfrbrowse.tui.content.drawing import Framing, draw

    width, height = size
    try:
        room, framing = (width, height - 1), Framing(masks=True)
        drawing = draw(node, state.description, room, framing, None, state.few_colours)
    except TfrbrowseError as error:
        return _paragraph(f"! {number} {node.label}: {safe(str(error), 200)}", _ERROR, width)
    if drawing.problems:
        fault = f"! {number} {'; '.join(drawing.problems)}"
        return [*drawing.strips, *_paragraph(fault, _ERROR, width)[: height - len(drawing.strips)]]
    return [*drawing.strips, _line(f"{number}  {node.label}  {drawing.caption}", _DIM, width)]


def _texts(state: State, nodes: list[Node], number: str, size: tuple[int, int]) -> list[Strip]:
    width, height = size
    texts = [_text(state, node, width * height) for node in nodes]
    bodies = [_paragraph(text, style, width - 2) for text, style, _ in texts]
    # The longest gives up lines until they all fit.
    kept = [min(height, len(body)) for body in bodies]
    while sum(kept) + 2 * len(kept) - 1 > height and max(kept) > 1:
        kept[kept.index(max(kept))] -= 1
    strips: list[Strip] = []
    for node, (_, _, note), body, lines in zip(nodes, texts, bodies, kept, strict=True):
        notes = [number] * (not strips) + [note] + ["the start only"] * (lines < len(body))
        heading = Segment(f"  {'  '.join(filter(None, notes))}", _DIM)
        strips += Strip([Segment(node.label, _KEY), heading]), *body[:lines], Strip([])
    return [Strip([Segment(" "), *strip]) for strip in strips[:-1]]


def _text(state: State, node: Node, most: int) -> tuple[str, Style, str]:
    """Its text, the style of that, and a note on it."""
    value = Feature("bytes", [node.value]) if isinstance(node.value, bytes) else node.value
    steps = [value] if isinstance(value, Feature) else value[:most]
    if not (node.meaning and node.meaning.kind == "tokens"):
        values = list(dict.fromkeys(value.values[:most]))
        values = values if len(values) == 1 else list(value.values[:most])
        texts = [one[: 4 * most].decode(errors="replace") for one in values]
        text = "\n".join(texts) if any(" " in one[:200] for one in texts) else joined(texts)
        return text[: 2 * most], Style(), ""
    try:
        vocabulary = state.load_vocabulary(node.key)
        if vocabulary is None:
            return "Token ids. B chooses a vocabulary; W lines them up.", _DIM, ""
        ids = [one for step in steps if step.dtype == "int64" for one in step.values[:most]]
        ids = unpadded(ids[:most], vocabulary, state.description, node.record, node.key)
        spans, problem = token_spans(ids, vocabulary)
    except TfrbrowseError as error:
        return f"! {error} B chooses another.", _ERROR, ""
    note = "! ids outside " * bool(problem) + safe(os.path.basename(vocabulary.path))
    return "".join(text for text, _ in spans), Style(), note


def _paragraph(text: str, style: Style, width: int) -> list[Strip]:
    return [Strip([Segment(line, style)]) for line in wrapped(text, width)]


def _line(text: str, style: Style, width: int) -> Strip:
    return Strip([Segment(fit(text, width).rstrip(), style)])

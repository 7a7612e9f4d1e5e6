"""What a preview shows of a record: its episode, picture, text or plot. Not for the UI thread."""

import os
from collections.abc import Iterable, Sequence
from dataclasses import replace
from itertools import islice
from typing import NamedTuple

from rich.segment import Segment
from rich.style import Style

from tfrbrowse.content.kinds.vocabulary import load_vocabulary
from tfrbrowse.description.model import Description
from tfrbrowse.display.drawing.drawing import (
    FAINT,
    FAULT,
    HEADING,
    Framing,
    Line,
    Surface,
    text_line,
)
from tfrbrowse.display.drawing.visuals import Rank, Visual
from tfrbrowse.display.pages.value_pages import wrapped
from tfrbrowse.display.prose import joined, record_text
from tfrbrowse.display.safe import safe
from tfrbrowse.display.trees.node import Node
from tfrbrowse.errors import TfrbrowseError
from tfrbrowse.records.record import FeatureKey

_MOST_TEXTS = 4


class Glance(NamedTuple):
    lines: list[Line]
    centred: bool = True


def glance(
    name: str,
    visuals: Sequence[Visual],
    key: FeatureKey | None,
    description: Description,
    surface: Surface,
    offers_keys: bool = True,
) -> Glance:
    """Of the record with that name and those visuals. What shows `key` goes first."""
    offered = [visual for visual in visuals if visual.rank < Rank.ON_REQUEST]
    offered.sort(key=lambda visual: not visual.shows(key))
    if not offered:
        return Glance([text_line(f"{name} has nothing to draw.", FAINT, surface.width)])
    if offered[0].kind == "text":
        nodes = [visual.nodes[0] for visual in offered if visual.kind == "text"][:_MOST_TEXTS]
        return Glance(_texts(nodes, name, description, surface), centred=False)
    hint = "  i plays" if offers_keys else ""
    return Glance(_drawn(offered[0], name, hint, description, surface))


def plain_glance(safe_lines: Iterable[str], surface: Surface) -> Glance:
    shown = islice(safe_lines, surface.height)
    return Glance([text_line(f" {line}", None, surface.width) for line in shown], centred=False)


def _drawn(
    visual: Visual, name: str, hint: str, description: Description, surface: Surface
) -> list[Line]:
    from tfrbrowse.display.drawing.painters import painter_of

    room = replace(surface, height=surface.height - 1)
    drawing = painter_of(visual, description)(room, Framing(masks=True))
    if drawing.problems:
        fault = _paragraph(f"! {name} {'; '.join(drawing.problems)}", FAULT, surface.width)
        return drawing.lines + fault[: surface.height - len(drawing.lines)]
    caption = f"{name}  {visual.name}  {drawing.caption}"
    if visual.kind == "episode":
        caption = f"{name}  step 0 of {drawing.step_count:,}{hint}"
    return [*drawing.lines, text_line(caption, FAINT, surface.width)]


def _texts(nodes: list[Node], name: str, description: Description, surface: Surface) -> list[Line]:
    texts = [_text(node, description, surface.width * surface.height) for node in nodes]
    bodies = [_paragraph(text, style, surface.width - 2) for text, style, _ in texts]
    # Each has a heading, and a blank line parts them. The longest gives up lines until all fit.
    kept = [min(surface.height, len(body)) for body in bodies]
    while sum(kept) + 2 * len(kept) - 1 > surface.height and max(kept) > 1:
        kept[kept.index(max(kept))] -= 1
    lines: list[Line] = []
    for node, (_, _, note), body, count in zip(nodes, texts, bodies, kept, strict=True):
        notes = ["" if lines else name, note, "the start only" if count < len(body) else ""]
        heading = f"  {'  '.join(filter(None, notes))}"
        lines += [Segment(node.label, HEADING), Segment(heading, FAINT)], *body[:count], []
    return [[Segment(" "), *line] for line in lines[:-1]]


def _text(node: Node, description: Description, most: int) -> tuple[str, Style | None, str]:
    """About `most` characters or tokens of its text, the style of that, and a note on it."""
    if not (node.meaning and node.meaning.kind == "tokens" and node.record and node.key):
        values = [node.value] if isinstance(node.value, bytes) else node.value.values[:most]
        values = values[:1] if len(set(values)) == 1 else values
        texts = [value[: 4 * most].decode(errors="replace") for value in values]
        are_sentences = any(" " in text[:200] for text in texts)
        return ("\n".join(texts) if are_sentences else joined(texts))[: 2 * most], None, ""
    path = description.vocabulary_of(node.key)
    if not path:
        return "Token ids. B chooses a vocabulary; W lines them up.", FAINT, ""
    try:
        vocabulary = load_vocabulary(path)
        spans, problem = record_text(node.record, node.key, description, vocabulary, most)
    except TfrbrowseError as error:
        return f"! {error} B chooses another.", FAULT, ""
    note = safe(os.path.basename(path))
    return "".join(text for text, _ in spans), None, f"! ids outside {note}" if problem else note


def _paragraph(text: str, style: Style | None, width: int) -> list[Line]:
    return [[Segment(line, style)] for line in wrapped(text, width)]

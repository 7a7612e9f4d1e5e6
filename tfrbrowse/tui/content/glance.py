"""What a preview shows of a record: its episode, picture, text or plot. Not for the UI thread."""

import os
from collections.abc import Sequence
from dataclasses import replace

from tfrbrowse.content.kinds.vocabulary import load_vocabulary
from tfrbrowse.description.model import Description
from tfrbrowse.display.drawing.drawing import Framing, Line, Surface
from tfrbrowse.display.drawing.visuals import Rank, Visual
from tfrbrowse.display.prose import joined, record_text
from tfrbrowse.display.safe import safe
from tfrbrowse.display.spans import fit_start, wrapped
from tfrbrowse.display.trees.node import Node
from tfrbrowse.errors import TfrbrowseError
from tfrbrowse.records.record import FeatureKey
from tfrbrowse.tui.content.canvas import in_the_middle

_MOST_TEXTS = 4


def glance(
    name: str,
    visuals: Sequence[Visual],
    key: FeatureKey | None,
    description: Description,
    surface: Surface,
    play_hint: str = "i plays",
) -> list[Line]:
    """Of the record with that name and those visuals. What shows `key` goes first."""
    offered = [visual for visual in visuals if visual.rank < Rank.ON_REQUEST]
    offered.sort(key=lambda visual: not visual.shows(key))
    if not offered:
        return in_the_middle([[(f"{name} has nothing to draw.", "dim")]], surface)
    visual = offered[0]
    if visual.kind == "text":
        nodes = [visual.nodes[0] for visual in offered if visual.kind == "text"][:_MOST_TEXTS]
        return _texts(nodes, name, description, surface)

    from tfrbrowse.display.drawing.painters import painter_of  # It needs NumPy.

    room = replace(surface, height=surface.height - 1)
    drawing = painter_of(visual, description)(room, Framing(masks=True))
    caption = f"{name}  {visual.name}  {drawing.caption}"
    if visual.kind == "episode":
        caption = f"{name}  step 0 of {drawing.step_count:,}  {play_hint}".rstrip()
    below = [[(fit_start(caption, surface.width), "dim")]]
    if drawing.problems:
        fault = f"! {name} {'; '.join(drawing.problems)}"
        below = [[(line, "error")] for line in wrapped(fault, surface.width)]
    return in_the_middle([*drawing.lines, *below], surface)


def _texts(nodes: list[Node], name: str, description: Description, surface: Surface) -> list[Line]:
    texts = [_text(node, description, surface.width * surface.height) for node in nodes]
    bodies = [wrapped(text, surface.width - 2) for text, _, _ in texts]
    # Each has a heading, and a blank line parts them. The longest gives up lines until all fit.
    kept = [min(surface.height, len(body)) for body in bodies]
    while sum(kept) + 2 * len(kept) - 1 > surface.height and max(kept) > 1:
        kept[kept.index(max(kept))] -= 1
    lines: list[Line] = []
    for node, (_, role, note), body, count in zip(nodes, texts, bodies, kept, strict=True):
        notes = ["" if lines else name, note, "the start only" if count < len(body) else ""]
        lines.append([(f" {node.label}  ", "key strong"), ("  ".join(filter(None, notes)), "dim")])
        lines += [*([(f" {line}", role)] for line in body[:count]), []]
    return lines


def _text(node: Node, description: Description, most: int) -> tuple[str, str, str]:
    """About `most` characters or tokens of its text, the role of that, and a note on it."""
    if not (node.meaning and node.meaning.kind == "tokens" and node.record and node.key):
        values = [node.value] if isinstance(node.value, bytes) else node.value.values[:most]
        values = values[:1] if len(set(values)) == 1 else values
        texts = [value[: 4 * most].decode(errors="replace") for value in values]
        are_sentences = any(" " in text[:200] for text in texts)
        return ("\n".join(texts) if are_sentences else joined(texts))[: 2 * most], "", ""
    path = description.vocabulary_of(node.key)
    if not path:
        return "Token ids. B chooses a vocabulary; W lines them up.", "dim", ""
    try:
        vocabulary = load_vocabulary(path)
        spans, problem = record_text(node.record, node.key, description, vocabulary, most)
    except TfrbrowseError as error:
        return f"! {error} B chooses another.", "error", ""
    note = safe(os.path.basename(path))
    return "".join(text for text, _ in spans), "", f"! ids outside {note}" if problem else note

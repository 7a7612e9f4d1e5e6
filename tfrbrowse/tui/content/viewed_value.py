"""The value that the user chose to look at, and its like in other records. Off the UI thread."""

from contextlib import suppress
from typing import NamedTuple

from rich.console import Console

from tfrbrowse.display.drawing.visuals import label_texts, visual_nodes, visual_of
from tfrbrowse.display.safe import safe
from tfrbrowse.display.trees.node import Node
from tfrbrowse.display.trees.nodes import key_node
from tfrbrowse.errors import DataError, TfrbrowseError
from tfrbrowse.tui.content.drawing import Drawing, Framing, draw
from tfrbrowse.tui.model.rows import Current
from tfrbrowse.tui.model.state import State


class Request(NamedTuple):
    number: int
    size: tuple[int, int]
    framing: Framing


class Scene(NamedTuple):
    request: Request
    node: Node | None
    drawing: Drawing
    labels: dict[str, str]


class Subject:
    def __init__(self, state: State, node: Node, number: int | None = None) -> None:
        """`number` is of the record that `node` is from."""
        self._state, self._node, self._number = state, node, number
        self._ready: tuple[int, Scene] | None = None

    def scene(self, request: Request) -> Scene:
        state, version = self._state, self._state.loader.version
        if not self._ready or (self._ready[0], self._ready[1].request) != (version, request):
            current = Current(state.loader.entry(request.number), state.loader.describe, version)
            self._ready = version, self._drawn(request, current)
        return self._ready[1]

    def prepare(self, request: Request, console: Console) -> None:
        """Does ahead of time what `scene` and the terminal's codes for it would take."""
        with suppress(TfrbrowseError):
            for strip in self.scene(request).drawing.strips:
                strip.render(console)

    def _drawn(self, request: Request, current: Current) -> Scene:
        description, node = self._state.description, self._node_in(current)
        if node is None:
            cause = "nothing to draw in this record" if current.record else "this record is damaged"
            return Scene(request, None, Drawing(problems=[cause]), {})
        try:
            drawing = draw(
                node,
                description,
                request.size,
                request.framing,
                self._state.graphics,
                self._state.few_colours,
            )
        except DataError as error:
            drawing = Drawing(problems=[safe(str(error), 200)])
        labels = label_texts(node.record, description, 70) if node.record else {}
        return Scene(request, node, drawing, labels)

    def _node_in(self, current: Current) -> Node | None:
        if current.entry.number == self._number:
            return self._node
        record, key = current.record, self._node.key
        node = key_node(record, key, self._state.description) if record and key else None
        return node if node and visual_of(node) else next(iter(visual_nodes(current.nodes)), None)

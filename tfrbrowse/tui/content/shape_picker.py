"""Thumbnails of one raw value in each shape that fits it."""

from dataclasses import replace
from functools import partial

from textual.app import ComposeResult
from textual.binding import Binding

from tfrbrowse.content.meaning import Meaning
from tfrbrowse.description.model import Description
from tfrbrowse.display.drawing.drawing import Framing, Surface
from tfrbrowse.display.drawing.pictures import draw_picture
from tfrbrowse.display.drawing.shapes import fitting_shapes
from tfrbrowse.display.trees.node import Node
from tfrbrowse.errors import DataError
from tfrbrowse.tui.content.canvas import PacedCanvas
from tfrbrowse.tui.content.gallery import GAP, Thumbnail, grid
from tfrbrowse.tui.dialog import Dialog


class ShapePicker(Dialog[str]):
    """Its result is a meaning, as --as takes it."""

    HINTS = (("←↓↑→", "move"), ("Enter", "choose"), ("Esc", "close"))
    BINDINGS = [
        Binding("l,right", "move(1, 0)"),
        Binding("h,left", "move(-1, 0)"),
        Binding("j,down", "move(0, 1)"),
        Binding("k,up", "move(0, -1)"),
        Binding("enter", "choose"),
    ]

    def __init__(self, name: str, value: bytes) -> None:
        super().__init__(f"Shapes that fit the {len(value):,} bytes of {name}, the likeliest first")
        self._value = value
        self._canvas = PacedCanvas(self._resized)
        #: The caption of each is a dtype and a shape.
        self._thumbnails: list[Thumbnail] = []
        self._cursor, self._across, self._tile = 0, 1, Surface(0, 0)

    def body(self) -> ComposeResult:
        yield self._canvas

    def action_move(self, tiles: int, rows: int) -> None:
        cursor = self._cursor + tiles + rows * self._across
        if 0 <= cursor < len(self._thumbnails):
            self._cursor = cursor
            self._show(self._thumbnails)

    def action_choose(self) -> None:
        if self._thumbnails:
            self.dismiss(f"raw:{self._thumbnails[self._cursor].caption}")

    def _resized(self) -> None:
        room = self._canvas.surface
        self._across = max(1, room.width // 36, min(3, room.width // 24))
        down = max(1, min(3, room.height // 10))
        width, height = room.width // self._across - GAP, room.height // down - 1
        self._tile = replace(room, width=max(4, width), height=max(1, height))
        work = partial(self._draw, self._across * down, self._tile)
        self.browser.tasks.start(work, self._show, failed=self._canvas.complain, slot=self)

    def _draw(self, count: int, tile: Surface) -> list[Thumbnail]:
        thumbnails = []
        for shape in fitting_shapes(self._value, count):
            meaning = Meaning("raw", dtype=shape.dtype, shape=shape.sizes)
            node = Node("", value=self._value, meaning=meaning)
            lines = draw_picture(node, Description(), tile, Framing()).lines
            thumbnails.append(Thumbnail(lines, str(shape).removeprefix("raw:")))
        if not thumbnails:
            raise DataError("No height and width make up this many bytes.")
        return thumbnails

    def _show(self, thumbnails: list[Thumbnail]) -> None:
        self._thumbnails, self._cursor = thumbnails, min(self._cursor, len(thumbnails) - 1)
        shown = list(thumbnails)
        shown[self._cursor] = shown[self._cursor]._replace(caption_role="cell")
        self._canvas.show(grid(shown, self._across, self._tile))

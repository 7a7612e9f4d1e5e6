"""Thumbnails of one raw value in each shape that fits it."""

from functools import partial

from rich.segment import Segment
from rich.style import Style
from textual.app import ComposeResult
from textual.binding import Binding
from textual.strip import Strip

from tfrbrowse.content.meaning import Meaning
from tfrbrowse.display.drawing.blocks import blocks
from tfrbrowse.display.drawing.pictures import picture_of
from tfrbrowse.display.drawing.shapes import Shape, fitting_shapes
from tfrbrowse.display.trees.node import Node
from tfrbrowse.errors import DataError
from tfrbrowse.tui.app import Browser
from tfrbrowse.tui.content.canvas import Canvas
from tfrbrowse.tui.content.opaque import OpaqueDialog
from tfrbrowse.tui.lines import fit

_Tiles = list[tuple[Shape, list[Strip]]]
_GAP = 2


class ShapePicker(OpaqueDialog[str]):
    """Its result is a meaning, as --as takes it."""

    HINTS = (("←↓↑→", "move"), ("Enter", "choose"), ("Esc", "close"))
    BINDINGS = [
        Binding("l,right", "move(1, 0)"),
        Binding("h,left", "move(-1, 0)"),
        Binding("j,down", "move(0, 1)"),
        Binding("k,up", "move(0, -1)"),
        Binding("enter", "choose"),
    ]

    def __init__(self, browser: Browser, name: str, value: bytes) -> None:
        super().__init__(f"Shapes that fit the {len(value):,} bytes of {name}, the likeliest first")
        self._state, self._value = browser.state, value
        self._canvas = Canvas(self._resized, centred=False)
        self._tiles: _Tiles = []
        self._cursor, self._across, self._tile = 0, 1, (0, 0)

    def body(self) -> ComposeResult:
        yield self._canvas

    def action_move(self, tiles: int, rows: int) -> None:
        if 0 <= (cursor := self._cursor + tiles + rows * self._across) < len(self._tiles):
            self._cursor = cursor
            self._show(self._tiles)

    def action_choose(self) -> None:
        if self._tiles:
            self.dismiss(str(self._tiles[self._cursor][0]))

    def _resized(self) -> None:
        width, height = self._canvas.size
        self._across, down = max(1, width // 36, min(3, width // 24)), max(1, min(3, height // 10))
        self._tile = max(4, width // self._across - _GAP), max(1, height // down - 1)
        work = partial(self._made, self._across * down, self._tile)
        self.browser.tasks.start(work, self._show, failed=self._canvas.complain, slot=self)

    def _made(self, count: int, tile: tuple[int, int]) -> _Tiles:
        tiles, state = [], self._state
        for shape in fitting_shapes(self._value, count):
            meaning = Meaning("raw", dtype=shape.dtype, shape=shape.sizes)
            node = Node("", value=self._value, meaning=meaning)
            image = picture_of(node, state.description, (tile[0], 2 * tile[1]), stretch=2).image
            lines = blocks(image, few_colours=state.few_colours) if image else []
            tiles.append((shape, [Strip(line) for line in lines]))
        if not tiles:
            raise DataError("No height and width make up this many bytes.")
        return tiles

    def _show(self, tiles: _Tiles) -> None:
        self._tiles, self._cursor = tiles, min(self._cursor, len(tiles) - 1)
        (width, height), columns = self._tile, []
        for index, (shape, strips) in enumerate(tiles):
            style = Style(reverse=True, bold=True) if index == self._cursor else Style(dim=True)
            caption = Strip([Segment(fit(str(shape).removeprefix("raw:"), width), style)])
            lines = [*[Strip([])] * (height - len(strips)), *strips[:height], caption]
            columns.append([line.extend_cell_length(width + _GAP) for line in lines])
        rows = (columns[at : at + self._across] for at in range(0, len(columns), self._across))
        self._canvas.show([Strip.join(line) for row in rows for line in zip(*row, strict=True)])

"""Thumbnails of one key over many records."""

import math
from functools import partial
from typing import NamedTuple

from rich.segment import Segment
from rich.style import Style
from textual import events
from textual.app import ComposeResult
from textual.binding import Binding
from textual.strip import Strip

from tfrbrowse.display.boxes import box_names
from tfrbrowse.display.drawing.blocks import blocks
from tfrbrowse.display.drawing.pictures import picture_of
from tfrbrowse.display.drawing.visuals import label_texts
from tfrbrowse.display.safe import safe
from tfrbrowse.display.trees.nodes import key_node
from tfrbrowse.errors import TfrbrowseError
from tfrbrowse.formats.source import Stored
from tfrbrowse.records.record import FeatureKey, Record
from tfrbrowse.tui.app import Browser
from tfrbrowse.tui.content.canvas import Canvas
from tfrbrowse.tui.content.opaque import OpaqueDialog
from tfrbrowse.tui.lines import fit
from tfrbrowse.tui.theme import THEME

#: About how many pixels across a thumbnail, at each size.
_WIDTHS = (14, 20, 28, 36, 48, 64)
_GAP = 2
#: In a narrower thumbnail, the names of boxes would hide the picture.
_TAGS_FROM = 34
_CURSOR, _DIM = Style(reverse=True, bold=True), Style(dim=True)
_SELECTED = Style(color=THEME.accent, bold=True)


class _Thumbnail(NamedTuple):
    strips: list[Strip]
    caption: str


class Gallery(OpaqueDialog[bool]):
    """Moves the browser's cursor. Its result says whether the user asked to open a picture."""

    HINTS = (("←↓↑→", "move"), ("Space b", "page"), ("+ -", "size"), ("s S", "select"),
             ("Enter", "open"), ("Esc", "close"))  # fmt: skip
    BINDINGS = [
        Binding("l,right", "move(1, 0, 0)"),
        Binding("h,left", "move(-1, 0, 0)"),
        Binding("j,down", "move(0, 1, 0)"),
        Binding("k,up", "move(0, -1, 0)"),
        Binding("space,pagedown", "move(0, 0, 1)"),
        Binding("b,pageup", "move(0, 0, -1)"),
        Binding("plus,equals_sign", "grow(1)"),
        Binding("minus", "grow(-1)"),
        Binding("s", "select('toggle')"),
        Binding("S", "select('select_to_here')"),
        Binding("a", "select('select_all')"),
        Binding("u", "select('select_none')"),
        Binding("tilde", "select('invert')"),
        Binding("enter", "dismiss(True)"),
    ]

    def __init__(self, browser: Browser, key: FeatureKey) -> None:
        super().__init__(f"Gallery  {key.name}")
        self._state, self._key = browser.state, key
        self._scale = 2 if browser.size.width >= 110 else 1
        record = self._state.record
        node = record and key_node(record, key, self._state.description)
        shape = (node and node.meaning and node.meaning.shape) or (3, 4)
        self._aspect = 1.0 if len(shape) < 2 or shape[0] >= shape[1] else 0.75
        self._selected, self._has_chosen_size = "", False
        self._canvas = Canvas(self._resized, centred=False)
        #: By record number and size.
        self._thumbnails: dict[tuple[int, tuple[int, int]], _Thumbnail] = {}

    def body(self) -> ComposeResult:
        yield self._canvas

    def on_click(self, event: events.Click) -> None:
        if offset := event.get_content_offset(self._canvas):
            (width, height), (across, down) = self._tile, self._grid
            x, y = offset.x // (width + _GAP), offset.y // (height + 1)
            if (
                x < across
                and y < down
                and (row := self._first + y * across + x) < self._state.row_count
            ):
                self.action_move(row - self._state.row, 0, 0)
                if event.chain > 1:
                    self.dismiss(True)

    def on_mouse_scroll_down(self) -> None:
        self.action_move(0, 1, 0)

    def on_mouse_scroll_up(self) -> None:
        self.action_move(0, -1, 0)

    def action_move(self, tiles: int, rows: int, pages: int) -> None:
        across, down = self._grid
        self._state.move_to(self._state.row + tiles + across * (rows + down * pages))
        self._redraw()

    def action_grow(self, step: int) -> None:
        self._has_chosen_size = True
        self._scale = max(0, min(self._scale + step, len(_WIDTHS) - 1))
        self._redraw()

    def action_select(self, how: str) -> None:
        getattr(self._state, how)()
        self._redraw()

    @property
    def _tile(self) -> tuple[int, int]:
        """Columns and lines, without the caption."""
        room, height = self._canvas.size.width + _GAP, self._canvas.size.height
        wanted = _WIDTHS[self._scale]
        width = max(4, room // max(1, round(room / (wanted + _GAP))) - _GAP)
        lines = math.ceil(width * self._aspect / 2)
        down = max(1, round(height / (lines + 1)))
        return width, max(1, min(lines, height // down - 1))

    @property
    def _grid(self) -> tuple[int, int]:
        (width, height), size = self._tile, self._canvas.size
        return max(1, (size.width + _GAP) // (width + _GAP)), max(1, size.height // (height + 1))

    @property
    def _first(self) -> int:
        across, down = self._grid
        return self._state.row - self._state.row % (across * down)

    def _resized(self) -> None:
        """A few pictures grow to fill the screen, until the user chooses a size."""
        if not (self._has_chosen_size or self._state.growing):
            least, self._scale = self._scale, len(_WIDTHS) - 1
            while self._scale > least and math.prod(self._grid) < self._state.row_count:
                self._scale -= 1
        self._redraw()

    def _redraw(self) -> None:
        state, tile, (across, down) = self._state, self._tile, self._grid
        rows = range(self._first, min(state.row_count, self._first + across * down))
        numbers = [state.number_at(row) for row in rows]
        self._thumbnails = {
            (n, tile): self._thumbnails[n, tile] for n in numbers if (n, tile) in self._thumbnails
        }
        if missing := [n for n in numbers if (n, tile) not in self._thumbnails]:
            # A row at a time, so that the first pictures appear at once.
            work = partial(self._made, missing[:across], tile)
            self.browser.tasks.start(work, self._add, failed=self._canvas.complain, slot=self)
        strips: list[Strip] = []
        for start in range(0, len(numbers), across):
            tiles = [self._tile_strips(number) for number in numbers[start : start + across]]
            strips += map(Strip.join, zip(*tiles, strict=True))
        self._canvas.show(strips)
        selected = f"{state.selected.count(state.known):,} selected" if state.selected else ""
        if selected != self._selected:
            self._selected = selected
            self.show_hints([*self.HINTS, *[("●", selected)] * bool(selected)])

    def _tile_strips(self, number: int) -> list[Strip]:
        (width, height), state = self._tile, self._state
        strips, caption = self._thumbnails.get((number, self._tile), ([], ""))
        text = fit(f"{'●' * (number in state.selected)}#{number:,}  {caption}", width)
        style = _SELECTED if number in state.selected else _DIM
        label = Strip([Segment(text, _CURSOR if number == state.number else style)])
        lines = [*[Strip([])] * (height - len(strips)), *strips, label]
        return [line.extend_cell_length(width + _GAP) for line in lines]

    def _add(self, made: dict[tuple[int, tuple[int, int]], _Thumbnail]) -> None:
        self._thumbnails.update(made)
        self._redraw()

    def _made(
        self, numbers: list[int], tile: tuple[int, int]
    ) -> dict[tuple[int, tuple[int, int]], _Thumbnail]:
        return {(number, tile): self._thumbnail(number, tile) for number in numbers}

    def _thumbnail(self, number: int, tile: tuple[int, int]) -> _Thumbnail:
        description = self._state.description
        try:
            content = self._state.loader.entry(number).content
        except TfrbrowseError as error:
            return _Thumbnail([], f"! {safe(str(error), 200)}")
        if not isinstance(content, Stored):
            return _Thumbnail([], "! damaged")
        record = Record(content.payload)
        node = key_node(record, self._key, description)
        if node is None or not record.features(self._key):
            return _Thumbnail([], "-")
        picture = picture_of(node, description, (tile[0], 2 * tile[1]), stretch=2)
        labels = list(label_texts(record, description, tile[0]).values())
        if description.boxes and (names := box_names(record, description.boxes[0], description)):
            labels = [names]
        caption = " · ".join([*(f"! {problem}" for problem in picture.problems), *labels])
        tags = picture.tags if tile[0] >= _TAGS_FROM else []
        lines = blocks(picture.image, tags, self._state.few_colours) if picture.image else []
        return _Thumbnail([Strip(line) for line in lines], caption)

"""Thumbnails of one picture over many records."""

import math
from dataclasses import replace
from functools import partial
from typing import NamedTuple

from textual import events
from textual.app import ComposeResult
from textual.binding import Binding

from tfrbrowse.display.boxes import box_names
from tfrbrowse.display.drawing.drawing import Framing, Line, Surface, captioned, side_by_side
from tfrbrowse.display.drawing.painters import painter_of
from tfrbrowse.display.drawing.visuals import Visual, instruction_at, label_texts
from tfrbrowse.display.safe import safe
from tfrbrowse.display.spans import fit
from tfrbrowse.display.trees.nodes import key_node
from tfrbrowse.errors import TfrbrowseError
from tfrbrowse.tui.app import Browser
from tfrbrowse.tui.content.canvas import PacedCanvas
from tfrbrowse.tui.dialog import FullScreen
from tfrbrowse.tui.model.current import RowId

#: About how many columns a thumbnail has, at each size.
_WIDTHS = (14, 20, 28, 36, 48, 64)
GAP = 2


class Thumbnail(NamedTuple):
    lines: list[Line]
    caption: str
    caption_role: str = "dim"


def grid(thumbnails: list[Thumbnail], across: int, tile: Surface) -> list[Line]:
    tiles = [
        captioned(lines, (fit(text, tile.width), role), tile) for lines, text, role in thumbnails
    ]
    rows = (tiles[start : start + across] for start in range(0, len(tiles), across))
    return [line for row in rows for line in side_by_side(row, GAP)]


class Gallery(FullScreen[bool]):
    """Moves the browser's cursor. Its result says whether the user asked to open a picture."""

    BINDINGS = [
        Binding("l,right", "move(1, 0, 0)", "Next record"),
        Binding("h,left", "move(-1, 0, 0)", "Previous record"),
        Binding("j,down", "move(0, 1, 0)", "Down"),
        Binding("k,up", "move(0, -1, 0)", "Up"),
        Binding("space,pagedown", "move(0, 0, 1)", "Page down"),
        Binding("b,pageup", "move(0, 0, -1)", "Page up"),
        Binding("plus,equals_sign", "grow(1)", "Larger thumbnails"),
        Binding("minus", "grow(-1)", "Smaller thumbnails"),
        Binding("enter", "dismiss(True)", "Open the picture"),
    ]

    def __init__(self, browser: Browser, visual: Visual, framing: Framing) -> None:
        super().__init__(f"Gallery  {visual.name}")
        self._state, self._visual = browser.state, visual
        self._framing = replace(framing, box=None)
        self._scale = 2 if browser.size.width >= 110 else 1
        self._has_chosen_size = False
        meaning = visual.nodes[0].meaning
        height, width = (*((meaning and meaning.shape) or ()), 1, 1)[:2]
        self._aspect = 0.75 if height < width else 1.0
        self._canvas = PacedCanvas(self._resized)
        #: They were made for this size of tile and this version of the loader.
        self._thumbnails: dict[RowId, Thumbnail] = {}
        self._made_for: tuple[Surface, int] | None = None

    def body(self) -> ComposeResult:
        yield self._canvas

    def on_click(self, event: events.Click) -> None:
        offset = event.get_content_offset(self._canvas)
        if offset is None:
            return
        across, down = self._grid
        x, y = offset.x // (self._tile.width + GAP), offset.y // (self._tile.height + 1)
        row = self._first_row + y * across + x
        if x < across and y < down and row < self._state.row_count:
            self.action_move(row - self._state.row, 0, 0)
            if event.chain > 1:
                self.dismiss(True)

    def on_mouse_scroll_down(self) -> None:
        self.action_move(0, 1, 0)

    def on_mouse_scroll_up(self) -> None:
        self.action_move(0, -1, 0)

    def action_move(self, tiles: int, rows: int, pages: int) -> None:
        across, down = self._grid
        self._state.move_by(tiles + across * (rows + down * pages))
        self.redraw()

    def action_grow(self, sizes: int) -> None:
        self._has_chosen_size = True
        self._scale = max(0, min(self._scale + sizes, len(_WIDTHS) - 1))
        self.redraw()

    @property
    def _tile(self) -> Surface:
        """The room of one thumbnail, without its caption."""
        canvas = self._canvas.surface
        room = canvas.width + GAP
        width = max(4, room // max(1, round(room / (_WIDTHS[self._scale] + GAP))) - GAP)
        lines = math.ceil(width * self._aspect / 2)
        down = max(1, round(canvas.height / (lines + 1)))
        return replace(canvas, width=width, height=max(1, min(lines, canvas.height // down - 1)))

    @property
    def _grid(self) -> tuple[int, int]:
        """How many tiles fit across and down."""
        tile, size = self._tile, self._canvas.size
        across = (size.width + GAP) // (tile.width + GAP)
        return max(1, across), max(1, size.height // (tile.height + 1))

    @property
    def _first_row(self) -> int:
        return self._state.row - self._state.row % math.prod(self._grid)

    def _resized(self) -> None:
        """A few pictures grow to fill the screen, until the user chooses a size."""
        if not (self._has_chosen_size or self._state.growing):
            least, self._scale = self._scale, len(_WIDTHS) - 1
            while self._scale > least and math.prod(self._grid) < self._state.row_count:
                self._scale -= 1
        self.redraw()

    def redraw(self) -> None:
        if not self._canvas.size.area:
            return
        state, tile, (across, down) = self._state, self._tile, self._grid
        rows = range(self._first_row, min(state.row_count, self._first_row + across * down))
        ids = [state.id_at(row) for row in rows]
        made_for = tile, state.loader.version
        kept = ids if made_for == self._made_for else []
        self._thumbnails = {i: made for i, made in self._thumbnails.items() if i in kept}
        self._made_for = made_for
        if missing := [row_id for row_id in ids if row_id not in self._thumbnails]:
            # A row at a time, so that the first pictures appear at once.
            def make() -> dict[RowId, Thumbnail]:
                return {row_id: self._thumbnail(row_id, tile) for row_id in missing[:across]}

            add = partial(self._add, made_for)
            self.browser.tasks.start(make, add, failed=self._canvas.complain, slot=self)
        self._canvas.show(grid(list(map(self._captioned, ids)), across, tile))
        hints = [("←↓↑→", "move"), ("Enter", "open"), ("+ -", "size")]
        if state.selected:
            hints.insert(0, ("●", f"{state.selected.count(state.known):,} selected"))
        self.show_hints(hints)

    def _add(self, made_for: tuple[Surface, int], made: dict[RowId, Thumbnail]) -> None:
        if made_for == self._made_for:
            self._thumbnails.update(made)
        self.redraw()

    def _captioned(self, row_id: RowId) -> Thumbnail:
        lines, caption, role = self._thumbnails.get(row_id, Thumbnail([], ""))
        caption = f"#{row_id}  {caption}"
        if row_id.number in self._state.selected:
            caption, role = f"●{caption}", "mark"
        return Thumbnail(lines, caption, "cell" if row_id == self._state.row_id else role)

    def _thumbnail(self, row_id: RowId, tile: Surface) -> Thumbnail:
        description = self._state.description
        try:
            record = self._state.loader.read(*row_id).record
        except TfrbrowseError as error:
            return Thumbnail([], f"! {safe(str(error), 200)}")
        if record is None:
            return Thumbnail([], "! damaged")
        keys = [node.key for node in self._visual.nodes if node.key and record.features(node.key)]
        nodes = list(filter(None, (key_node(record, key, description) for key in keys)))
        if len(nodes) < len(self._visual.nodes):
            return Thumbnail([], "-")
        drawing = painter_of(replace(self._visual, nodes=nodes), description)(tile, self._framing)
        labels = list(label_texts(record, description, tile.width).values())
        if description.boxes and (names := box_names(record, description.boxes[0], description)):
            labels = [names]
        if task := instruction_at(record, description, self._framing.step):
            labels.insert(0, safe(task))
        problems = [f"! {problem}" for problem in drawing.problems]
        return Thumbnail(drawing.lines, " · ".join(problems + labels))

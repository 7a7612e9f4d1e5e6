"""Widgets that show drawings. The drawing itself is done off the UI thread."""

import asyncio
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from functools import partial

from textual.filter import ANSIToTruecolor, LineFilter
from textual.strip import Strip
from textual.widget import Widget

from tfrbrowse.display.drawing.drawing import Line, Pixels, Surface, blank, centred, line_width
from tfrbrowse.display.spans import Span, wrapped
from tfrbrowse.errors import TfrbrowseError
from tfrbrowse.tui.lines import Lines

Paint = Callable[[Surface], Sequence[Line]]
#: A row of a picture is sent in pieces of this many characters, which take 5 ms at 2 Mbit/s.
_PIECE_WIDTH = 32


def in_the_middle(lines: Sequence[Line], surface: Surface) -> list[Line]:
    above: list[Line] = [[]] * ((surface.height - len(lines)) // 2)
    return above + centred(lines, surface.width)


class Canvas(Lines):
    """Either `show` it lines, or give it a function to `paint` with, which outlasts a resize."""

    DEFAULT_CSS = "Canvas { height: 1fr; }"

    def __init__(self, id: str | None = None) -> None:
        super().__init__(id)
        self.lines: Sequence[Line] = []
        self._paint: Paint | None = None
        self._delay = 0.0

    @property
    def surface(self) -> Surface:
        return Surface(*self.size, few_colours=self.app.console.color_system == "256")

    def paint(self, paint: Paint, delay: float = 0) -> None:
        def show(lines: Sequence[Line]) -> None:
            if paint is self._paint:
                self.show(lines)

        self._paint, self._delay = paint, delay
        tasks = self.base_app.tasks
        if delay:
            tasks.drop(self)  # The wait starts over.
        if self.size.area:
            work = partial(paint, self.surface)
            tasks.start(work, show, failed=self.complain, slot=self, delay=delay)

    def stop_painting(self) -> None:
        self._paint = None
        self.base_app.tasks.drop(self)

    def show(self, lines: Sequence[Line]) -> None:
        self.lines = lines
        self.redraw()

    def complain(self, error: TfrbrowseError | str) -> None:
        lines = [[(line, "")] for line in wrapped(f"! {error}", self.size.width - 4)]
        self.show(in_the_middle(lines, self.surface))

    def draw(self, width: int, height: int) -> Sequence[Line]:
        return self.lines

    def get_line_filters(self) -> Sequence[LineFilter]:
        """Textual would turn the palette's colours into RGB and then round them to others."""
        filters = super().get_line_filters()
        return [kept for kept in filters if not isinstance(kept, ANSIToTruecolor)]

    def on_resize(self) -> None:
        if self._paint:
            self.paint(self._paint, self._delay)

    def on_unmount(self) -> None:
        self.stop_painting()


class PacedCanvas(Canvas):
    """Its lines go out no faster than they arrive, and the newest always win."""

    def __init__(
        self, resized: Callable[[], None], caught_up: Callable[[], None] = lambda: None
    ) -> None:
        """`caught_up` is called whenever all the lines have gone out."""
        super().__init__()
        self._resized, self._caught_up = resized, caught_up
        self.is_behind = False

    def on_resize(self) -> None:
        self._resized()

    def redraw(self) -> None:
        if not self.base_app.link.write:
            super().redraw()
            self._caught_up()
        elif not self.is_behind:
            self.is_behind = True
            self.run_worker(self._send())

    async def _send(self) -> None:
        link, row = self.base_app.link, -1
        # With nothing of ours before it, this question times the bare round trip.
        link.ask()
        if not self.display:
            # A graphics protocol shows the picture in its place, and that must arrive too.
            await self._painted()
            link.ask()
            await link.room(for_everything=True)
        while changed := self.changed_rows(dict(enumerate(self.lines))):
            # It goes on from where it was, so that a held key cannot starve the lower rows.
            row = next((later for later in changed if later > row), changed[0])
            self.drawn.pop(row, None)
            self.drawn.update(enumerate(self.lines[row : row + 1], start=row))
            await self._send_row(row)
        self.is_behind = False
        self._caught_up()

    async def _send_row(self, row: int) -> None:
        """Textual takes five times as long to paint a picture, so it is bypassed if it can be."""
        link, region = self.base_app.link, self.content_region
        # Textual's cache of lines would not learn of one that bypasses it.
        self._styles_cache.clear()
        pieces = deque(self._pieces(row))
        while pieces and self._is_in_plain_view(row) and self.content_region == region:
            while pieces and not link.is_full:
                link.send(pieces.popleft())
            await link.room()
        if pieces and self.screen.is_active:
            self.repaint([row])
            await self._painted()
            link.count(sum(map(len, pieces)))
            await link.room()

    def _pieces(self, row: int) -> Iterator[str]:
        """The escape codes that paint a row. Each piece starts by moving the cursor."""
        line, (x, y, width, _) = self.drawn.get(row, ()), self.content_region
        codes, start = "", x
        for part in (*line, blank(width - line_width(line))):
            if isinstance(part, Pixels):
                for column in range(0, len(part.text), _PIECE_WIDTH):
                    piece = part.part(column, column + _PIECE_WIDTH)
                    yield f"\x1b[{y + row + 1};{start + 1}H{codes}{self._codes(piece)}"
                    codes, start = "", x + column + len(piece.text)
            elif part[0]:
                codes += self._codes(part)
            x += line_width([part])
        if codes:
            yield f"\x1b[{y + row + 1};{start + 1}H{codes}"

    def _codes(self, part: Span | Pixels) -> str:
        console = self.app.console
        has_colours = console.color_system in ("256", "truecolor") and not self.app.no_color
        if isinstance(part, Pixels) and has_colours:
            return part.escape_codes()
        strip = Strip(self.segments(part))
        for line_filter in self.get_line_filters():
            strip = strip.apply_filter(line_filter, self.background_colors[1])
        return strip.render(console)

    def _is_in_plain_view(self, row: int) -> bool:
        """Whether the row fits, and no dialog or notice covers it."""
        region = self.content_region
        if not self.screen.is_active or line_width(self.drawn.get(row, ())) > region.width:
            return False
        racks = (child for child in self.screen.children if child.id == "textual-toastrack")
        notices = (notice.region for rack in racks for notice in rack.walk_children(Widget))
        return not any(region.y + row in notice.line_range for notice in notices)

    async def _painted(self) -> None:
        painted = asyncio.Event()
        self.call_after_refresh(painted.set)
        await painted.wait()

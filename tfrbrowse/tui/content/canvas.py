"""A widget that shows lines which were drawn elsewhere, and sends only those that changed."""

import asyncio
from collections.abc import Callable, Sequence

from rich.segment import Segment
from textual.filter import ANSIToTruecolor, LineFilter
from textual.geometry import Region
from textual.strip import Strip
from textual.widget import Widget

from tfrbrowse.display.drawing.drawing import Line, Surface, line_width
from tfrbrowse.errors import TfrbrowseError
from tfrbrowse.tui.shell.link import Link


class Canvas(Widget):
    ALLOW_SELECT = False
    DEFAULT_CSS = "Canvas { height: 1fr; }"

    def __init__(self, resized: Callable[[], None], link: Link | None = None) -> None:
        """With a `link`, lines go out no faster than they arrive, and the newest always win."""
        super().__init__()
        self._resized, self._link = resized, link
        #: Called when the terminal has all that was to be shown.
        self.caught_up: Callable[[], None] = lambda: None
        self.is_behind = False
        #: By row: the blank columns before the line, and the line.
        self._wanted: dict[int, tuple[int, Line]] = {}
        self._shown: dict[int, tuple[int, Line]] = {}

    @property
    def surface(self) -> Surface:
        return Surface(*self.size, few_colours=self.app.console.color_system == "256")

    def show(self, lines: Sequence[Line], centred: bool = True) -> None:
        width, height = self.size
        top = max(0, height - len(lines)) // 2 if centred else 0
        self._wanted = {
            row: (max(0, width - line_width(line)) // 2 if centred else 0, line)
            for row, line in enumerate(lines, start=top)
        }
        if not (self._link and self._link.write):
            self._paint(self._changed_rows())
            self.caught_up()
        elif not self.is_behind:
            self.is_behind = True
            self.run_worker(self._send(self._link))

    def say(self, text: str) -> None:
        from tfrbrowse.display.pages.value_pages import wrapped

        self.show([[Segment(line)] for line in wrapped(text, self.size.width - 4)])

    def complain(self, error: TfrbrowseError) -> None:
        self.say(f"! {error}")

    async def _send(self, link: Link) -> None:
        last_row = -1
        while changed := self._changed_rows():
            # It goes on from where it was, so that a held key cannot starve the lower rows.
            changed.sort(key=lambda row: (row <= last_row, row))
            rows = changed[: link.slice_lines]
            last_row = rows[-1]
            self._paint(rows)
            painted = asyncio.Event()
            self.call_after_refresh(painted.set)
            await painted.wait()
            await link.deliver(len(rows))
        self.is_behind = False
        self.caught_up()

    def _changed_rows(self) -> list[int]:
        rows = sorted(self._wanted.keys() | self._shown.keys())
        return [row for row in rows if self._wanted.get(row) != self._shown.get(row)]

    def _paint(self, rows: list[int]) -> None:
        for row in rows:
            self._shown.pop(row, None)
            if row in self._wanted:
                self._shown[row] = self._wanted[row]
        if rows:
            self.refresh(*(Region(0, row, self.size.width, 1) for row in rows))

    def render_line(self, y: int) -> Strip:
        width, base = self.size.width, self.rich_style
        left, line = self._shown.get(y, (0, []))
        # Pixels have both their colours, and combining thousands of styles is slow.
        segments = [
            part if part.style and part.style.bgcolor else Segment(part.text, base + part.style)
            for part in line
        ]
        used = left + line_width(line)
        padded = [Segment(" " * left, base), *segments, Segment(" " * (width - used), base)]
        return Strip(padded, max(used, width)).crop(0, width)

    def get_line_filters(self) -> Sequence[LineFilter]:
        """Textual would turn the palette's colours into RGB and then round them to others."""
        filters = super().get_line_filters()
        return [kept for kept in filters if not isinstance(kept, ANSIToTruecolor)]

    def on_resize(self) -> None:
        self._resized()

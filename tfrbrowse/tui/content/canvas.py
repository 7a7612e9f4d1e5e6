"""A widget that shows lines which were drawn elsewhere, and sends only those that changed."""

import asyncio
from collections.abc import Callable, Sequence

from rich.segment import Segment
from textual.filter import ANSIToTruecolor, LineFilter
from textual.geometry import Region
from textual.strip import Strip
from textual.widget import Widget

from tfrbrowse.display.drawing.drawing import Line, Pixels, Surface, line_width
from tfrbrowse.errors import TfrbrowseError
from tfrbrowse.tui.shell.link import Link


class Canvas(Widget):
    ALLOW_SELECT = False
    DEFAULT_CSS = "Canvas { height: 1fr; }"

    def __init__(self, resized: Callable[[], None], link: Link | None = None) -> None:
        """With a `link`, lines go out no faster than they arrive, and the newest always win.

        Such a canvas has no border or padding.
        """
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
            rows = self._changed_rows()
            self._take(rows)
            self._repaint(rows)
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
        if not self.display:
            # A graphics protocol shows the picture in its place, and that must arrive too.
            await self._painted()
            await link.deliver(0)
        last_row = -1
        while changed := self._changed_rows():
            # It goes on from where it was, so that a held key cannot starve the lower rows.
            changed.sort(key=lambda row: (row <= last_row, row))
            rows = changed[: link.slice_lines]
            last_row = rows[-1]
            self._take(rows)
            if self._is_in_plain_view:
                link.send("".join(map(self._escape_codes, rows)))
            else:
                self._repaint(rows)
                await self._painted()
            await link.deliver(len(rows))
        self.is_behind = False
        self.caught_up()

    async def _painted(self) -> None:
        painted = asyncio.Event()
        self.call_after_refresh(painted.set)
        await painted.wait()

    def _changed_rows(self) -> list[int]:
        rows = sorted(self._wanted.keys() | self._shown.keys())
        return [row for row in rows if self._wanted.get(row) != self._shown.get(row)]

    def _take(self, rows: list[int]) -> None:
        for row in rows:
            self._shown.pop(row, None)
            if row in self._wanted:
                self._shown[row] = self._wanted[row]

    def _repaint(self, rows: list[int]) -> None:
        if rows:
            self.refresh(*(Region(0, row, self.size.width, 1) for row in rows))

    @property
    def _is_in_plain_view(self) -> bool:
        """Whether nothing covers it or changes its colours, so Textual need not paint it."""
        has_colours = (
            self.app.console.color_system in ("256", "truecolor") and not self.app.no_color
        )
        return has_colours and self.screen.is_active and not self.screen.query("Toast")

    def _escape_codes(self, row: int) -> str:
        parts, region = self._padded(row), self.content_region
        if row >= region.height or line_width(parts) > region.width:
            self._repaint([row])  # It was drawn for a larger screen.
            return ""
        codes = [f"\x1b[{region.y + row + 1};{region.x + 1}H"]
        for part in parts:
            if isinstance(part, Pixels):
                codes.append(part.escape_codes())
            else:
                codes.append(Strip([part]).render(self.app.console))
        return "".join(codes)

    def _padded(self, row: int) -> Line:
        """On the widget's own background, and at least as wide as the widget."""
        left, line = self._shown.get(row, (0, []))
        right = self.size.width - left - line_width(line)
        base = self.rich_style
        return [
            part if isinstance(part, Pixels) else Segment(part.text, base + part.style)
            for part in (Segment(" " * left), *line, Segment(" " * right))
            if part.text
        ]

    def render_lines(self, crop: Region) -> list[Strip]:
        if not self._link:
            return super().render_lines(crop)
        # Textual's cache of lines knows nothing of those that were sent past it.
        strips = [self.render_line(row).crop(crop.x, crop.right) for row in crop.line_range]
        for line_filter in self.get_line_filters():
            strips = [
                strip.apply_filter(line_filter, self.background_colors[1]) for strip in strips
            ]
        return strips

    def render_line(self, y: int) -> Strip:
        segments: list[Segment] = []
        for part in self._padded(y):
            segments += part.segments() if isinstance(part, Pixels) else [part]
        return Strip(segments).crop(0, self.size.width)

    def get_line_filters(self) -> Sequence[LineFilter]:
        """Textual would turn the palette's colours into RGB and then round them to others."""
        filters = super().get_line_filters()
        return [kept for kept in filters if not isinstance(kept, ANSIToTruecolor)]

    def on_resize(self) -> None:
        self._resized()

"""Lines that were drawn elsewhere, shown in the middle of a widget."""

from collections.abc import Callable, Sequence

from rich.segment import Segment
from textual.filter import ANSIToTruecolor, LineFilter
from textual.geometry import Region
from textual.strip import Strip
from textual.widget import Widget

from tfrbrowse.errors import TfrbrowseError


class Canvas(Widget):
    ALLOW_SELECT = False
    DEFAULT_CSS = "Canvas { height: 1fr; }"

    def __init__(self, resized: Callable[[], None], centred: bool = True) -> None:
        super().__init__()
        self._resized = resized
        self.centred = centred
        self._strips: list[Strip] = []

    def show(self, strips: list[Strip]) -> None:
        before, self._strips = self._strips, strips
        if len(before) != len(strips):
            self.refresh()
            return
        rows = [y for y, strip in enumerate(strips) if strip != before[y]]
        if rows:
            self.refresh(*(Region(0, self._top + y, self.size.width, 1) for y in rows))

    def say(self, text: str) -> None:
        from tfrbrowse.display.pages.value_pages import wrapped

        self.show([Strip([Segment(line)]) for line in wrapped(text, self.size.width - 4)])

    def complain(self, error: TfrbrowseError) -> None:
        self.say(f"! {error}")

    def render_line(self, y: int) -> Strip:
        width, base = self.size.width, self.rich_style
        if not 0 <= y - self._top < len(self._strips):
            return Strip.blank(width, base)
        strip = self._strips[y - self._top]
        spare = max(0, width - strip.cell_length)
        left = spare // 2 if self.centred else 0
        # Pixels have both their colours, and combining thousands of styles is slow.
        segments = [
            one if one.style and one.style.bgcolor else Segment(one.text, base + one.style)
            for one in strip
        ]
        padded = [Segment(" " * left, base), *segments, Segment(" " * (spare - left), base)]
        return Strip(padded, strip.cell_length + spare).crop(0, width)

    def get_line_filters(self) -> Sequence[LineFilter]:
        """The colours here are as the terminal should get them."""
        return [one for one in super().get_line_filters() if not isinstance(one, ANSIToTruecolor)]

    def on_resize(self) -> None:
        self._resized()

    @property
    def _top(self) -> int:
        return max(0, self.size.height - len(self._strips)) // 2 if self.centred else 0

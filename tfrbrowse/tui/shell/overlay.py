"""The frame that every overlay shares."""

from collections.abc import Sequence
from typing import TypeVar

from textual import events, on
from textual.app import ComposeResult
from textual.await_complete import AwaitComplete
from textual.binding import Binding
from textual.containers import Vertical
from textual.content import Content
from textual.screen import ModalScreen
from textual.widgets import Input, Static

from tfrbrowse.display.safe import safe
from tfrbrowse.tui.shell.hints import Hint, HintBar

_Result = TypeVar("_Result")
_AROUND_TEXT = 6
#: In a smaller terminal, a dialog shows less at once.
_ROOMY_WIDTH, _ROOMY_HEIGHT = 110, 32


class Overlay(ModalScreen[_Result]):
    """Subclasses give `body` and `HINTS`. It fills the screen unless it has class `small`."""

    HINTS: Sequence[Hint] = (("Esc", "close"),)
    BINDINGS = [Binding("escape,q", "close", show=False)]
    DEFAULT_CSS = """
    Overlay {
        align: center middle;
        background: $background 60%;
        & > #frame {
            width: 100%;
            height: 100%;
            padding: 0 1;
            background: $background;
            border: round $primary;
            border-title-color: $text-primary;
            border-title-style: bold;
        }
        &.small > #frame { width: 64; max-width: 100%; height: auto; max-height: 100%; }
        HintBar { dock: bottom; }
    }
    """

    def __init__(self, title: str, classes: str | None = None) -> None:
        super().__init__(classes=classes)
        self.frame = Vertical(id="frame")
        self.hint_bar = HintBar(self.HINTS)
        self._shown_title = ""
        self.retitle(title)

    def body(self) -> ComposeResult:
        raise NotImplementedError

    @property
    def text_width(self) -> int:
        """Of a list that fills the frame, less its cursor's mark and its scroll bar."""
        return self.app.size.width - _AROUND_TEXT

    @property
    def is_cramped(self) -> bool:
        return self.app.size.width < _ROOMY_WIDTH or self.app.size.height < _ROOMY_HEIGHT

    def retitle(self, title: str) -> None:
        if title != self._shown_title:
            self._shown_title = title
            self.frame.border_title = Content(safe(title, 200))

    def compose(self) -> ComposeResult:
        with self.frame:
            yield from self.body()
            yield self.hint_bar

    def dismiss(self, result: _Result | None = None) -> AwaitComplete:
        # Textual pops whichever screen is on top, so a second click would close another.
        return super().dismiss(result) if self.is_active else AwaitComplete.nothing()

    def action_close(self) -> None:
        self.dismiss()

    @on(events.DescendantFocus)
    def _stop_blinking(self, event: events.DescendantFocus) -> None:
        # A blinking cursor keeps an SSH link busy.
        if isinstance(event.widget, Input):
            event.widget.cursor_blink = False


class Confirm(Overlay[bool]):
    HINTS = (("y", "yes"), ("n", "no"))
    BINDINGS = [Binding("y", "dismiss(True)"), Binding("n", "close")]
    DEFAULT_CSS = "Confirm #question { padding: 1 0; }"

    def __init__(self, title: str, question: str) -> None:
        super().__init__(title, classes="small")
        self._question = question

    def body(self) -> ComposeResult:
        yield Static(Content(safe(self._question)), id="question")

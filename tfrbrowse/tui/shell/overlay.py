"""The frame that every overlay shares."""

from collections.abc import Callable, Sequence
from typing import Any, TypeVar

from textual import events, on
from textual.app import ComposeResult
from textual.await_complete import AwaitComplete
from textual.binding import Binding
from textual.containers import Vertical
from textual.content import Content
from textual.screen import ModalScreen
from textual.widgets import Input, Static

from tfrbrowse.display.safe import safe

_Result = TypeVar("_Result")


def hints_text(hints: Sequence[tuple[str, str]]) -> Content:
    parts = [
        Content.assemble((key, "bold $text-accent"), (f" {label}", "$text-muted"))
        for key, label in hints
    ]
    return Content("  ").join(parts)


class Overlay(ModalScreen[_Result]):
    """Subclasses give `body` and `HINTS`. It fills the screen unless it has class `small`."""

    HINTS: Sequence[tuple[str, str]] = (("Esc", "close"),)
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
        #dialog-hints { dock: bottom; height: 1; text-wrap: nowrap; text-overflow: ellipsis; }
    }
    """

    def __init__(self, title: str, classes: str | None = None) -> None:
        super().__init__(classes=classes)
        self.frame = Vertical(id="frame")
        self._shown_title, self._shown_hints = "", list(self.HINTS)
        self.retitle(title)

    def body(self) -> ComposeResult:
        raise NotImplementedError

    def retitle(self, title: str) -> None:
        if title != self._shown_title:
            self._shown_title = title
            self.frame.border_title = Content(safe(title, 200))

    def show_hints(self, hints: Sequence[tuple[str, str]]) -> None:
        if list(hints) != self._shown_hints:
            self._shown_hints = list(hints)
            self.query_one("#dialog-hints", Static).update(hints_text(hints), layout=False)

    def compose(self) -> ComposeResult:
        self._fit_terminal()
        with self.frame:
            yield from self.body()
            yield Static(hints_text(self.HINTS), id="dialog-hints")

    def call_after_refresh(self, callback: Callable[..., Any], *args: Any, **kwargs: Any) -> bool:
        # Textual makes the call even if the dialog has been closed and emptied by then.
        return super().call_after_refresh(
            lambda: callback(*args, **kwargs) if self.is_attached and self.display else None
        )

    def dismiss(self, result: _Result | None = None) -> AwaitComplete:
        # Textual pops whichever screen is on top, so a second click would close another.
        return super().dismiss(result) if self.is_active else AwaitComplete.nothing()

    def action_close(self) -> None:
        self.dismiss()

    def on_resize(self) -> None:
        self._fit_terminal()

    @on(events.DescendantFocus)
    def _stop_blinking(self, event: events.DescendantFocus) -> None:
        # A blinking cursor keeps an SSH link busy.
        if isinstance(event.widget, Input):
            event.widget.cursor_blink = False

    def _fit_terminal(self) -> None:
        self.set_class(self.app.size.width < 110 or self.app.size.height < 32, "cramped")


class Confirm(Overlay[bool]):
    HINTS = (("y", "yes"), ("n", "no"))
    BINDINGS = [Binding("y", "dismiss(True)"), Binding("n", "close")]
    DEFAULT_CSS = "Confirm #question { padding: 1 0; }"

    def __init__(self, title: str, question: str) -> None:
        super().__init__(title, classes="small")
        self._question = question

    def body(self) -> ComposeResult:
        yield Static(Content(safe(self._question)), id="question")

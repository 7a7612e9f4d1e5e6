"""Overlays that belong to the browser."""

from collections.abc import Callable, Sequence
from functools import cached_property
from typing import Any, TypeVar, cast

from textual import events
from textual.app import ComposeResult
from textual.binding import Binding
from textual.content import Content
from textual.geometry import Region
from textual.widgets import Input, Static

from tfrbrowse.display.safe import safe
from tfrbrowse.errors import TfrbrowseError
from tfrbrowse.tui.app import Browser
from tfrbrowse.tui.help import Help
from tfrbrowse.tui.shell.hints import Hint, key_label
from tfrbrowse.tui.shell.overlay import Confirm, Overlay

__all__ = ["Confirm", "Dialog", "FullScreen", "Question"]

_Result = TypeVar("_Result")


class Dialog(Overlay[_Result]):
    @cached_property
    def browser(self) -> Browser:
        """It is kept, since a job may outlive its dialog, which then no longer knows its app."""
        return cast(Browser, self.app)

    def on_unmount(self) -> None:
        """A task with the dialog as its slot ends with the dialog."""
        self.browser.tasks.drop(self)


class Question(Dialog[None]):
    """A line to type, over any screen. If `answer` raises one of our errors, it stays open."""

    HINTS = (("Enter", "save"), ("Esc", "cancel"))
    DEFAULT_CSS = """
    Question { align: center bottom; background: transparent; }
    Question.small > #frame { width: 100%; }
    Question #complaint { color: $text-error; min-height: 1; }
    """

    def __init__(self, title: str, answer: Callable[[str], object], value: str) -> None:
        super().__init__(title, classes="small")
        self._answer = answer
        # The text starts selected, so that typing replaces it and an arrow key keeps it.
        self._field = Input(value, compact=True)
        self._complaint = Static(id="complaint")

    def body(self) -> ComposeResult:
        yield from (self._field, self._complaint)

    def on_input_submitted(self) -> None:
        try:
            self._answer(self._field.value)
        except TfrbrowseError as error:
            self._complaint.update(Content(safe(str(error), 300)))
        else:
            self.dismiss()
            self.browser.later(self.browser.sync)


class FullScreen(Dialog[_Result]):
    """Shows records in place of the table. The keys that work `everywhere` work in it."""

    BINDINGS = [Binding("question_mark,f1", "help")]
    DEFAULT_CSS = "FullScreen { background: $background; }"

    def redraw(self) -> None:
        """Catches up with the cursor, the selection and the records."""
        raise NotImplementedError

    def show_hints(self, own: Sequence[Hint]) -> None:
        shared = self.browser.keymap.hints("s r d U", self.browser.state)
        self.hint_bar.show([*own, *shared, ("?", "keys"), ("Esc", "close")])

    def on_mount(self) -> None:
        self.browser.record_changed.subscribe(self, lambda current: self.redraw())

    def on_screen_resume(self) -> None:
        self.redraw()

    def on_key(self, event: events.Key) -> None:
        action = self.browser.keymap.by_key.get(event.key)
        if action and action.everywhere:
            event.stop()
            self.browser.perform(action.name)
            self.redraw()

    def action_help(self) -> None:
        own = [
            (" ".join(map(key_label, binding.key.split(",")[:2])), binding.description)
            for binding in self.BINDINGS
            if isinstance(binding, Binding) and binding.description
        ]
        shared = [(action.shown_keys, action.help) for action in self.browser.keymap.everywhere]
        self.app.push_screen(Help({"Here": own, "As in the table": shared}))

    def refresh(self, *regions: Region, **options: Any) -> Any:
        # Textual passes on the regions that change in the screen behind, hidden though it is.
        # Repainting them would send each picture three times.
        return self if regions else super().refresh(**options)

"""Overlays that belong to the browser."""

from collections.abc import Sequence
from typing import Any, TypeVar, cast

from textual import events
from textual.binding import Binding
from textual.geometry import Region

from tfrbrowse.tui.action import key_label
from tfrbrowse.tui.app import Browser
from tfrbrowse.tui.help import Help, HelpLine
from tfrbrowse.tui.shell.overlay import Confirm, Overlay, hints_text

__all__ = ["Confirm", "Dialog", "FullScreen"]

_Result = TypeVar("_Result")
#: The columns of a dialog's border and padding.
_FRAME_WIDTH = 4


class Dialog(Overlay[_Result]):
    @property
    def browser(self) -> Browser:
        return cast(Browser, self.app)

    def on_unmount(self) -> None:
        """A task with the dialog as its slot ends with the dialog."""
        self.browser.tasks.drop(self)


class FullScreen(Dialog[_Result]):
    """Shows records in place of the table. The keys that work `everywhere` work in it."""

    BINDINGS = [Binding("question_mark,f1", "help")]
    DEFAULT_CSS = "FullScreen { background: $background; }"

    def redraw(self) -> None:
        """Catches up with the cursor, the selection and the records."""
        raise NotImplementedError

    def shared_hints(self) -> list[tuple[str, str]]:
        actions = self.browser.keymap.everywhere
        hints = [(action.shown_keys[0], action.hint_for(self.browser.state)) for action in actions]
        return [(key, label) for key, label in hints if label]

    def show_hints(self, hints: Sequence[tuple[str, str]]) -> None:
        """As many as fit before the two that never give way."""
        shown = [*hints, ("?", "keys"), ("Esc", "close")]
        while len(shown) > 2 and hints_text(shown).cell_length > self.size.width - _FRAME_WIDTH:
            del shown[-3]
        super().show_hints(shown)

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
            HelpLine(" ".join(map(key_label, binding.key.split(",")[:2])), binding.description)
            for binding in self.BINDINGS
            if isinstance(binding, Binding) and binding.description
        ]
        shared = list(map(HelpLine.of, self.browser.keymap.everywhere))
        self.app.push_screen(Help({"Here": own, "As in the table": shared}))

    def refresh(self, *regions: Region, **options: Any) -> Any:
        # Textual passes on the regions that change in the screen behind, hidden though it is.
        # Repainting them would send each picture three times.
        return self if regions else super().refresh(**options)

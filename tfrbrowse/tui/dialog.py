"""An overlay that belongs to the browser."""

from typing import TypeVar, cast

from tfrbrowse.tui.app import Browser
from tfrbrowse.tui.shell.overlay import Confirm, Overlay, hints_text

__all__ = ["Confirm", "Dialog", "hints_text"]

_Result = TypeVar("_Result")


class Dialog(Overlay[_Result]):
    @property
    def browser(self) -> Browser:
        return cast(Browser, self.app)

    def on_unmount(self) -> None:
        """A task with the dialog as its slot ends with the dialog."""
        self.browser.tasks.drop(self)

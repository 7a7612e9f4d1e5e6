"""Asks what to open: a file when the command line names none, or one of a folder's datasets."""

import os
from collections.abc import Callable
from contextlib import suppress
from typing import Any, NamedTuple, TypeVar

from textual.binding import Binding
from textual.screen import Screen

from tfrbrowse.display.safe import safe
from tfrbrowse.display.spans import Span
from tfrbrowse.display.values import size_text
from tfrbrowse.errors import os_cause
from tfrbrowse.formats import registry
from tfrbrowse.storage.locations.paths import natural_key
from tfrbrowse.tui.chooser import Chooser
from tfrbrowse.tui.shell.base_app import BaseApp

_Result = TypeVar("_Result")


class FolderItem(NamedTuple):
    name: str
    is_folder: bool


class FileChooser(Chooser[FolderItem]):
    HINTS = (("Enter", "open"), ("ctrl+o", "open this whole folder"), ("Esc", "quit"))
    BINDINGS = [Binding("ctrl+o", "open_folder"), Binding("ctrl+c", "close", priority=True)]

    def __init__(self) -> None:
        self._folder = os.getcwd()
        super().__init__(self._folder, _items(self._folder))

    def label(self, item: FolderItem) -> str:
        return item.name

    def spans(self, item: FolderItem) -> list[Span]:
        if item.is_folder:
            return [(f"{safe(item.name)}/", "key")]
        size = ""
        with suppress(OSError):
            size = size_text(os.path.getsize(os.path.join(self._folder, item.name)))
        role = "" if registry.by_extension(item.name, writing=False) else "dim"
        return [(safe(item.name), role), (f"  {size}", "dim")]

    def picked(self, item: FolderItem) -> None:
        path = os.path.normpath(os.path.join(self._folder, item.name))
        if not item.is_folder:
            self.app.exit(path)
            return
        try:
            self.items, self._folder = _items(path), path
        except OSError as error:
            self.choices.base_app.say(f"{path}: {os_cause(error)}.", severity="error")
        self.retitle(self._folder)
        self.field.value = ""
        self.narrow()

    def action_open_folder(self) -> None:
        self.app.exit(self._folder)


class Picker(BaseApp[_Result]):
    """Shows one screen, and ends with its result."""

    def __init__(self, screen: Callable[[], Screen[Any]], complaint: str = "") -> None:
        super().__init__()
        self._make_screen, self._complaint = screen, complaint

    def on_mount(self) -> None:
        self.push_screen(self._make_screen(), self.exit)
        if self._complaint:
            self.say(self._complaint, severity="error")


def _items(folder: str) -> list[FolderItem]:
    with os.scandir(folder) as entries:
        items = [
            FolderItem(e.name, os.path.isdir(e)) for e in entries if not e.name.startswith(".")
        ]
    items.sort(key=lambda item: (not item.is_folder, natural_key(item.name)))
    return [FolderItem("..", True), *items]

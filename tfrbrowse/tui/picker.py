"""Asks which file to open when the command line names none."""

import os
from contextlib import suppress
from typing import NamedTuple

from textual.app import App
from textual.binding import Binding

from tfrbrowse.display.safe import safe
from tfrbrowse.display.values import size_text
from tfrbrowse.errors import os_cause
from tfrbrowse.formats import registry
from tfrbrowse.storage.locations.paths import natural_key
from tfrbrowse.tui.chooser import Chooser
from tfrbrowse.tui.lines import Span
from tfrbrowse.tui.shell.notices import Notices
from tfrbrowse.tui.theme import THEME


class Item(NamedTuple):
    name: str
    is_folder: bool


class FileChooser(Chooser[Item]):
    HINTS = (("Enter", "open"), ("ctrl+o", "open this whole folder"), ("Esc", "quit"))
    BINDINGS = [Binding("ctrl+o", "open_folder"), Binding("ctrl+c", "close", priority=True)]

    def __init__(self) -> None:
        self._folder = os.getcwd()
        super().__init__(self._folder, _items(self._folder))

    def label(self, item: Item) -> str:
        return item.name

    def spans(self, item: Item) -> list[Span]:
        if item.is_folder:
            return [(f"{safe(item.name)}/", "key")]
        size = ""
        with suppress(OSError):
            size = size_text(os.path.getsize(os.path.join(self._folder, item.name)))
        role = "" if registry.by_extension(item.name, writing=False) else "dim"
        return [(safe(item.name), role), (f"  {size}", "dim")]

    def picked(self, item: Item) -> None:
        path = os.path.normpath(os.path.join(self._folder, item.name))
        if not item.is_folder:
            self.app.exit(path)
            return
        try:
            self.items, self._folder = _items(path), path
        except OSError as error:
            Notices(self.app).say([f"{path}: {os_cause(error)}."], "error")
        self.retitle(self._folder)
        self.field.value = ""
        self.narrow()

    def action_open_folder(self) -> None:
        self.app.exit(self._folder)


class Picker(App[str]):
    ENABLE_COMMAND_PALETTE = False

    def on_mount(self) -> None:
        self.register_theme(THEME)
        self.theme = THEME.name
        self.push_screen(FileChooser(), lambda _: self.exit())


def _items(folder: str) -> list[Item]:
    with os.scandir(folder) as entries:
        items = [Item(e.name, os.path.isdir(e)) for e in entries if not e.name.startswith(".")]
    items.sort(key=lambda item: (not item.is_folder, natural_key(item.name)))
    return [Item("..", True), *items]

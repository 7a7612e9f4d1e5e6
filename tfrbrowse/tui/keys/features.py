"""The modules that the keys lead to. Each is imported when a key first needs it.

Most of them need NumPy or Arrow, which would double the time to the first paint.
"""

# ruff: noqa: F401
from importlib import import_module
from importlib.util import find_spec
from types import ModuleType
from typing import TYPE_CHECKING

_PACKAGES = ("keys", "query", "content", "writing", "corrections", "audit")

if TYPE_CHECKING:
    from tfrbrowse.tui.audit import findings
    from tfrbrowse.tui.content import aligned, showing, tokens, view_as
    from tfrbrowse.tui.corrections import items, listing, saving, values
    from tfrbrowse.tui.keys import columns, copying, each, general, jumping, reloading, selecting
    from tfrbrowse.tui.query import (
        diff,
        filtering,
        frequencies,
        searching,
        sorting,
        sql,
        statistics,
        verify,
    )
    from tfrbrowse.tui.writing import edit, export
else:

    def __getattr__(name: str) -> ModuleType:
        for package in _PACKAGES:
            if find_spec(path := f"tfrbrowse.tui.{package}.{name}"):
                return import_module(path)
        raise AttributeError(name)

"""The modules that the keys lead to. Each is imported only when one of its functions is called.

Most of them need NumPy or Arrow, which would double the time to the first paint.
"""

# ruff: noqa: F401
from collections.abc import Callable
from importlib import import_module
from importlib.util import find_spec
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

    class _Deferred:
        def __init__(self, module: str) -> None:
            self._module = module

        def __getattr__(self, name: str) -> Callable[..., object]:
            def call(*arguments: object, **keywords: object) -> object:
                paths = (f"tfrbrowse.tui.{package}.{self._module}" for package in _PACKAGES)
                module = import_module(next(filter(find_spec, paths)))
                return getattr(module, name)(*arguments, **keywords)

            return call

    def __getattr__(module: str) -> _Deferred:
        if module.startswith("_"):
            raise AttributeError(module)
        return _Deferred(module)

"""Browse, check and convert TFRecord files.

The names in __all__ are the public interface. Every module below this one is private.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from tfrbrowse.api.keywords import *  # noqa: F403

# ruff: noqa: F405
__all__ = [
    "audit",
    "check",
    "convert",
    "count",
    "diff",
    "load_dataset",
    "open",
    "schema",
    "spec",
    "sql",
    "stats",
    "text",
    "verify",
    "write",
]

_MODULES = {"load_dataset": "loading", "open": "reading", "write": "frames"}


def __getattr__(name: str) -> Any:
    # Imported on first use, so that the command line starts without them.
    if name not in __all__:
        raise AttributeError(f"module 'tfrbrowse' has no attribute '{name}'")
    return getattr(import_module(f"tfrbrowse.api.{_MODULES.get(name, 'commands')}"), name)


def __dir__() -> list[str]:
    return __all__

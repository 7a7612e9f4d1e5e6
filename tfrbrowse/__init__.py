"""Browse, check and convert TFRecord files.

The names in __all__ are the public interface. Every module below this one is private.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from tfrbrowse.api.checking import check
    from tfrbrowse.api.converting import convert
    from tfrbrowse.api.loading import load_dataset
    from tfrbrowse.api.reading import open

__all__ = ["check", "convert", "load_dataset", "open"]

_MODULES = {
    "check": "checking",
    "convert": "converting",
    "load_dataset": "loading",
    "open": "reading",
}


def __getattr__(name: str) -> Any:
    # Imported on first use, so that the command line starts without them.
    if name not in _MODULES:
        raise AttributeError(f"module 'tfrbrowse' has no attribute '{name}'")
    return getattr(import_module(f"tfrbrowse.api.{_MODULES[name]}"), name)


def __dir__() -> list[str]:
    return __all__

"""Pictures at full resolution, in terminals that speak the Kitty or Sixel protocol."""

import os
from importlib import import_module
from typing import Any

from tfrbrowse.errors import UsageError


def prepare(protocol: str) -> None:
    """The library questions the terminal when it is imported, which must precede the app."""
    if protocol == "kitty":
        # A cell names its picture by a 24-bit colour, and SSH does not pass this variable on.
        os.environ["COLORTERM"] = "truecolor"
    try:
        import_module("textual_image.widget")
        cell_pixels()
    except ImportError as error:
        raise UsageError(
            f"--graphics {protocol} needs an extra. Run: pip install 'tfrbrowse[graphics]'"
        ) from error
    except (ValueError, OSError) as error:
        raise UsageError(
            "The terminal did not answer about graphics in time. Leave out --graphics."
        ) from error


def image_widget(protocol: str) -> Any:
    widgets = import_module("textual_image.widget")
    return (widgets.TGPImage if protocol == "kitty" else widgets.SixelImage)(id="graphic")


def cell_pixels() -> tuple[int, int]:
    width, height = import_module("textual_image.widget").get_cell_size()
    return width, height

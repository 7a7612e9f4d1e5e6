"""Sends text to the clipboard, through SSH and tmux too."""

import os
import subprocess
from contextlib import suppress
from typing import Any

from textual.app import App

from tfrbrowse.display.values import size_text
from tfrbrowse.errors import UsageError

#: Terminals and tmux drop a longer clipboard sequence without a word.
MAX_COPY_BYTES = 500_000


def send(app: App[Any], text: str) -> int:
    """Returns the number of bytes sent. A terminal never says whether it took them."""
    data = text.encode()
    refuse_if_large(len(data))
    app.copy_to_clipboard(text)
    if os.environ.get("TMUX"):
        # By default tmux drops the escape sequence, but it passes on a buffer of its own.
        with suppress(OSError, subprocess.TimeoutExpired):
            command = ["tmux", "load-buffer", "-w", "-"]
            subprocess.run(command, input=data, capture_output=True, timeout=2)
    return len(data)


def refuse_if_large(size: int) -> None:
    if size > MAX_COPY_BYTES:
        limit = size_text(MAX_COPY_BYTES)
        raise UsageError(f"That is over {limit}, too much for a terminal. Press x to export it.")

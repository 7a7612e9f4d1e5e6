"""Messages and progress, on standard error."""

import sys
import time
from typing import TYPE_CHECKING, Any

from tfrbrowse.display.safe import safe

if TYPE_CHECKING:
    from tfrbrowse.pipeline.progress import Progress

_QUIET_SECONDS = 0.5


class PipeClosed(Exception):
    """Whoever read the output has had enough. Click would turn BrokenPipeError into exit 1."""

    def __init__(self, status: int) -> None:
        #: What the command would have ended with.
        self.status = status


def say(message: str) -> None:
    print(safe(message), file=sys.stderr)


class ProgressBar:
    """Appears only on a terminal, and only once a job has taken a noticeable time."""

    def __init__(self) -> None:
        self._enabled = sys.stderr.isatty()
        self._started = time.monotonic()
        self._bar: Any = None
        self._said: set[str] = set()

    def update(self, progress: "Progress") -> None:
        if progress.finished:
            self.close()
        elif self._enabled and time.monotonic() - self._started > _QUIET_SECONDS:
            self._bar = self._bar or self._open()
            total = None if progress.fraction is None else 1
            self._bar.update(
                0, total=total, completed=progress.fraction, description=safe(str(progress))
            )

    def say(self, message: str) -> None:
        """A job that makes several passes would otherwise say the same thing in each."""
        if message not in self._said:
            self._said.add(message)
            self.close()
            say(message)

    def close(self) -> None:
        if self._bar:
            self._bar.stop()
        self._bar = None

    def _open(self) -> Any:
        from rich import progress
        from rich.console import Console

        bar = progress.Progress(
            progress.BarColumn(bar_width=20),
            progress.TaskProgressColumn(),
            progress.TextColumn("{task.description}", markup=False),
            console=Console(stderr=True),
            transient=True,
            redirect_stdout=False,
            redirect_stderr=False,
        )
        bar.add_task("", total=None)
        bar.start()
        return bar

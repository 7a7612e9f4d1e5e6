"""Starts the browser on a terminal, and cleans up however it ends."""

import os
import signal
import sys
from collections.abc import Sequence

from tfrbrowse.dataset.dataset import Dataset
from tfrbrowse.errors import UsageError
from tfrbrowse.pipeline.job import Job
from tfrbrowse.pipeline.stages import planning
from tfrbrowse.tui.model.memory import Memory
from tfrbrowse.tui.model.state import Settings, State

# Python's default of 5 ms lets a busy thread delay every step of a repaint by as much.
_SWITCH_SECONDS = 0.001
_HANG_UP_SECONDS = 2


def require_terminal() -> None:
    if not sys.stdout.isatty():
        raise UsageError(
            "The browser needs a terminal. To print records, use `tfrbrowse cat PATH`."
        )


def launch(source: Job | Sequence[str], settings: Settings | None = None) -> None:
    """Browse a job's dataset, or some paths."""
    job = source if isinstance(source, Job) else Job(Dataset(source))
    # A file that is no TFRecord is better named on the command line than in an empty browser.
    _ = job.dataset.sources[0].compression
    require_terminal()
    state = State(job, settings or Settings())
    memory = Memory(state)
    memory.recall()
    if state.loader.editor:
        # A wrong edit, too, is better named on the command line.
        state.loader.editor.stages()
    if state.corrections.is_named and len(state.corrections):
        planning.record_stages(job)
    elif len(state.corrections):
        state.notices.append("Your corrections are as you left them. H lists them.")
    elif related := state.corrections.files_of_related_data():
        state.notices.append(
            f"These records were corrected among other files, or with other options: {related[0]}"
        )
    take_terminal()
    if state.graphics:
        from tfrbrowse.tui.content import graphics

        graphics.prepare(state.graphics)
    from tfrbrowse.tui.app import Browser
    from tfrbrowse.tui.keys import KEYMAP
    from tfrbrowse.tui.shell import escapes

    app = Browser(state, KEYMAP)

    def hung_up(number: int, frame: object) -> None:
        memory.keep()
        app.tasks.close()
        # Textual may wait for ever to restore a terminal that has gone.
        signal.alarm(_HANG_UP_SECONDS)
        raise SystemExit(128 + number)

    escapes.install(
        lambda: bool(app.screen_stack and app.focused and app.focused.check_consume_key("b", "b"))
    )
    signal.signal(signal.SIGHUP, hung_up)
    sys.setswitchinterval(_SWITCH_SECONDS)
    try:
        app.run()
    finally:
        app.tasks.close()
    if app.return_code:
        raise SystemExit(app.return_code)
    memory.keep()


def take_terminal() -> None:
    """Textual reads keys from descriptor 0, which may carry the data, and draws on 2."""
    if not os.isatty(0):
        os.dup2(os.open(os.ttyname(1), os.O_RDWR), 0)
    if not os.isatty(2):
        os.dup2(1, 2)

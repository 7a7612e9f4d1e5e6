"""Starts the browser on a terminal, and cleans up however it ends."""

import gc
import os
import signal
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import partial

from tfrbrowse.errors import TfrbrowseError, UsageError
from tfrbrowse.pipeline.job import Job
from tfrbrowse.tui.model.datasets import Choice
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


def pick_file() -> str | None:
    require_terminal()
    take_terminal()
    from tfrbrowse.tui.picker import FileChooser, Picker

    return Picker[str](FileChooser).run()


def launch_from_list(
    title: str, choices: Sequence[Choice], job_of: Callable[[Choice], Job], settings: Settings
) -> None:
    """Goes back and forth between the list and the browser, until the user quits either."""
    require_terminal()
    take_terminal()
    _prepare_graphics(settings)
    from tfrbrowse.tui.dataset_list import DatasetList
    from tfrbrowse.tui.picker import Picker

    choice, complaint = None, ""
    while choice := Picker[Choice](partial(DatasetList, title, choices, choice), complaint).run():
        complaint = ""
        try:
            if not launch(job_of(choice), replace(settings, is_from_list=True)):
                return
        except TfrbrowseError as error:
            complaint = str(error)


def launch(job: Job, settings: Settings) -> bool:
    """Browses the job's dataset, and says whether the user asked for the list of datasets."""
    # A file that is no TFRecord is better named on the command line than in an empty browser.
    _ = job.dataset.sources[0].compression
    require_terminal()
    state = State(job, settings)
    memory = Memory(state)
    memory.recall()
    if state.loader.editor:
        # A wrong edit, too, is better named on the command line.
        state.loader.editor.stages()
    if state.corrections.is_named and len(state.corrections):
        _ = job.selecting(where=None).planner.record_stages
    elif len(state.corrections):
        state.notices.append("Your corrections are as you left them. H lists them.")
    elif related := state.corrections.files_of_related_data():
        state.notices.append(
            "This file was corrected while it was open with other files or options. "
            f"To see those corrections, open it so again, or give --patch {related[0]}"
        )
    take_terminal()
    _prepare_graphics(settings)
    with _uncollected():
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
    return bool(app.return_value)


@contextmanager
def _uncollected() -> Iterator[None]:
    """For imports, which make many objects and no garbage."""
    gc.disable()
    try:
        yield
    finally:
        # This pair makes every object old without a look at it, so no collection is due.
        gc.freeze()
        gc.unfreeze()
        gc.enable()


def _prepare_graphics(settings: Settings) -> None:
    if settings.graphics:
        from tfrbrowse.tui.content import graphics

        graphics.prepare(settings.graphics)


def take_terminal() -> None:
    """Textual reads keys from descriptor 0, which may carry the data, and draws on 2."""
    # Textual paints on the next tick of this clock, so at its usual 60 a key may wait 17 ms more.
    os.environ.setdefault("TEXTUAL_FPS", "200")
    if not os.isatty(0):
        os.dup2(os.open(os.ttyname(1), os.O_RDWR), 0)
    if not os.isatty(2):
        os.dup2(1, 2)

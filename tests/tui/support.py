"""Drives the browser without a terminal."""

import asyncio
import os
import time
from contextlib import asynccontextmanager

from textual import events
from textual.keys import _character_to_key, key_to_character

from tfrbrowse.dataset.dataset import Dataset
from tfrbrowse.pipeline.job import Job
from tfrbrowse.pipeline.selection import Selection
from tfrbrowse.tui.app import Browser
from tfrbrowse.tui.keys import KEYMAP
from tfrbrowse.tui.model.memory import Memory
from tfrbrowse.tui.model.state import Settings, State

#: Generous, for a loaded machine. Set it lower to see a failure sooner.
PATIENCE_SECONDS = float(os.environ.get("TFRBROWSE_TEST_PATIENCE", 120))


def browser(*paths, selection=None, read=None, remembering=False, **settings):
    job = Job(Dataset([str(path) for path in paths], read), selection or Selection())
    state = State(job, Settings(**settings))
    app = Browser(state, KEYMAP)
    if remembering:
        app.memory = Memory(state)
        app.memory.recall()
    return app


@asynccontextmanager
async def browsing(*paths, size=(120, 36), **options):
    """Yields a pilot once the files are indexed and sampled and the first rows are drawn."""
    async with browser(*paths, **options).run_test(size=size, notifications=True) as pilot:
        await settled(pilot)
        yield pilot
        # The pilot ends the app at once, which crashes a dialog that is half built.
        for opened in pilot.app.screen_stack:
            await opened._mounted_event.wait()


async def until(pilot, condition, seconds=PATIENCE_SECONDS):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, f"gave up waiting; the screen is:\n{screen(pilot)}"
        assert pilot.app.is_running, "the app has ended"
        await asyncio.sleep(0.01)
    await painted(pilot)


async def painted(pilot):
    """Until every message has been handled, and the screen laid out and painted.

    The pilot's own pause guesses that from the process's use of the CPU, which load upsets.
    """
    app, deadline = pilot.app, time.monotonic() + PATIENCE_SECONDS
    while time.monotonic() < deadline:
        await pilot.pause(0)
        top = app.screen
        is_due = top._layout_required or top._repaint_required or top._dirty_widgets
        if app._batch_count or not (app.is_running and is_due):
            return
        top._on_timer_update()
    raise AssertionError("the screen never came to rest")


async def shown(pilot, text, seconds=PATIENCE_SECONDS):
    await until(pilot, lambda: text in screen(pilot), seconds)


async def settled(pilot):
    """Waits until no job runs and the rows in view are read."""
    app, state = pilot.app, pilot.app.state

    def is_quiet():
        if app.tasks.jobs or not (state.index_error or state.inference and state.dataset.complete):
            return False
        app.sync()
        return state.loader.is_idle and not state.loader.new_keys

    await until(pilot, is_quiet)
    await until(pilot, is_quiet)


async def press(pilot, *keys):
    """Presses keys, letting the browser settle after each."""
    for key in keys:
        burst(pilot, key)
        await painted(pilot)
        await until(pilot, lambda: pilot.app.typeahead.is_idle)
        await settled(pilot)


async def enter(pilot, key, text):
    """Answers the prompt that a key opens."""
    await pilot.press(key)
    pilot.app.focused.value = text
    await press(pilot, "enter")


def burst(pilot, *keys):
    """Keys that arrive together."""
    for key in keys:
        name = _character_to_key(key) if len(key) == 1 else key
        pilot.app.post_message(events.Key(name, key if len(key) == 1 else key_to_character(key)))


def screen(pilot):
    """The text on the top screen."""
    return "\n".join(strip.text for strip in pilot.app.screen._compositor.render_strips())

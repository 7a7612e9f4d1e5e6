"""Shows the selection alone, and keeps it in a file that `-r @FILE` reads."""

import os
from functools import partial

from tfrbrowse.display.values import counted
from tfrbrowse.errors import UsageError
from tfrbrowse.pipeline.job import Job
from tfrbrowse.pipeline.record_lists import parse_records, record_numbers
from tfrbrowse.pipeline.selection import Selection
from tfrbrowse.storage.output import Destination
from tfrbrowse.tui.app import Browser
from tfrbrowse.tui.model.ranges import END
from tfrbrowse.tui.panes.prompt import PathCompleter

_LABEL = "the selection"


def narrow(browser: Browser) -> None:
    state = browser.state
    if state.matches and state.matches.label == _LABEL:
        browser.narrow(state.ordered(Selection()) if state.matches.is_reordered else None)
    else:
        browser.narrow(state.ordered(Selection(records=_selected(browser))), _LABEL)


def save(browser: Browser) -> None:
    def write(typed: str, force: bool = False) -> None:
        state, path = browser.state, os.path.expanduser(typed.strip())
        if path in ("", "-"):
            raise UsageError("Name the file to write.")
        if state.matches and state.matches.selected and state.growing:
            raise UsageError("The filter is still adding to the selection. Wait for it to end.")
        if os.path.isfile(path) and not force:
            browser.ask_to_replace(f"{path} exists.", partial(write, typed, force=True))
            return
        inputs = tuple(file.name for file in state.job().files)
        with Destination(path, force, inputs).open() as stream:
            stream.write(f"{state.selected}\n".replace(",", "\n").encode())
        state.kept = str(state.selected)
        count = counted(state.selected.count(state.known), "record number")
        browser.say(f"Saved {count}. On the command line: -r @{path}")

    _selected(browser)
    browser.main.prompt.ask("Save the selection as", write, "selection.txt")


def load(browser: Browser) -> None:
    state = browser.state

    def read(typed: str) -> None:
        if path := os.path.expanduser(typed.strip()):
            terms = parse_records(f"@{path}")
            browser.tasks.start_job(
                "loading", state.stored_job(), lambda job: _runs(terms, job), add
            )

    def add(runs: list[range]) -> None:
        before, was_empty = state.selected.count(state.known), not state.selected
        state.unlink_selection()
        for run in runs:
            state.selected.put(run.start, run.stop)
        if was_empty:
            state.kept = str(state.selected)
        added = counted(state.selected.count(state.known) - before, "record")
        browser.say(f"Added {added} to the selection.")

    hint = "a file with a record number or a slice on each line"
    browser.main.prompt.ask("Add to the selection", read, "", hint, PathCompleter())


def _runs(terms: list[int | slice], job: Job) -> list[range]:
    runs = []
    for term in terms:
        job.stop_if_cancelled()
        if isinstance(term, slice) and not term.step and min(term.start or 0, term.stop or 0) >= 0:
            runs.append(range(END)[term])
        else:
            runs += (range(number, number + 1) for number in record_numbers([term], job.dataset))
    return sorted(filter(None, runs), key=lambda run: run.start)


def _selected(browser: Browser) -> str:
    if not browser.state.selected:
        raise UsageError("Nothing is selected. s selects a record, and a adds all that are shown.")
    return str(browser.state.selected)

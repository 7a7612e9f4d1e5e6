"""Keys that build up a selection, show it, and keep it in a file that `-r @FILE` reads."""

import os

from tfrbrowse.display.values import counted
from tfrbrowse.errors import UsageError
from tfrbrowse.pipeline.job import Job
from tfrbrowse.pipeline.record_lists import parse_records, record_numbers
from tfrbrowse.pipeline.selection import Selection
from tfrbrowse.storage.output import Destination
from tfrbrowse.tui.action import ActionGroup
from tfrbrowse.tui.app import Browser
from tfrbrowse.tui.model.ranges import END
from tfrbrowse.tui.panes.prompt import PathCompleter
from tfrbrowse.tui.shell.overlay import Confirm

KEYS = ActionGroup[Browser]("Select")
_LABEL = "the selection"


@KEYS.on("s", "Select or unselect the record, and move on", hint="select", everywhere=True)
def select(browser: Browser) -> None:
    state = browser.state
    state.toggle()
    # Under --each, the rows of one record are selected together.
    later = range(state.row + 1, state.row_count)
    state.move_to(next((row for row in later if state.number_at(row) != state.number), state.row))


@KEYS.on("S", "Select from the last mark to here", everywhere=True)
def select_range(browser: Browser) -> None:
    browser.state.select_to_here()


@KEYS.on("a", "Add all records, or all matches, to the selection", everywhere=True)
def select_all(browser: Browser) -> None:
    if browser.state.selects_next_matches is None:
        browser.state.select_all()
    else:
        browser.state.selects_next_matches = True


@KEYS.on("tilde", "Invert the selection, among the records shown", everywhere=True)
def invert(browser: Browser) -> None:
    browser.state.invert()


@KEYS.on("u", "Select none", everywhere=True)
def select_none(browser: Browser) -> None:
    browser.state.select_none()


@KEYS.on("asterisk", "Show only the selected, or all again")
def only_selected(browser: Browser) -> None:
    state = browser.state
    if state.matches and state.matches.label == _LABEL:
        browser.narrow(state.ordered(Selection()) if state.matches.is_reordered else None)
    else:
        browser.narrow(state.ordered(Selection(records=_selected(browser))), _LABEL)


@KEYS.on("w", "Save the selection, for -r @FILE")
def save_selection(browser: Browser) -> None:
    def save(typed: str, force: bool = False) -> None:
        state, path = browser.state, os.path.expanduser(typed.strip())
        if path in ("", "-"):
            raise UsageError("Name the file to write.")
        if state.matches and state.matches.selected and state.growing:
            raise UsageError("The filter is still adding to the selection. Wait for it to end.")
        if os.path.isfile(path) and not force:

            def answered(yes: bool | None) -> None:
                if yes:
                    browser.later(save, typed, True)

            question = Confirm("Replace", f"{path} exists. Write over it?")
            browser.later(browser.push_screen, question, answered)
            return
        inputs = tuple(file.name for file in state.job().files)
        with Destination(path, force, inputs).open() as stream:
            stream.write(f"{state.selected}\n".replace(",", "\n").encode())
        state.kept = str(state.selected)
        count = counted(state.selected.count(state.known), "record number")
        browser.say(f"Saved {count}. On the command line: -r @{path}")

    _selected(browser)
    browser.main.prompt.ask("Save the selection as", save, "selection.txt")


@KEYS.on("L", "Load a saved selection")
def load_selection(browser: Browser) -> None:
    state = browser.state

    def load(typed: str) -> None:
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
    browser.main.prompt.ask("Add to the selection", load, "", hint, PathCompleter())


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

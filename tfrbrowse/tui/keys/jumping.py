"""Moves of the cursor that take more than a step."""

import re
from dataclasses import replace

from tfrbrowse.errors import UsageError
from tfrbrowse.formats.source import Problem
from tfrbrowse.pipeline.job import Job
from tfrbrowse.tui.app import Browser


class _Found(Exception):
    """Ends the pass that looks for damage."""

    def __init__(self, number: int) -> None:
        self.number = number


def enter(browser: Browser) -> None:
    """In the tree, a value or a group opens in full."""
    node = browser.node if browser.pane is browser.main.record else None
    if node is None or (node.value is None and node.group is None):
        browser.pane.activate()
    else:
        from tfrbrowse.tui.content.showing import show_value  # It needs NumPy.

        show_value(browser, node)


def ask(browser: Browser) -> None:
    state = browser.state

    def go(text: str) -> None:
        dataset = state.dataset
        typed = re.sub(r"[\s,_#]", "", text)
        if re.fullmatch(r"\d{1,3}(\.\d+)?%", typed):
            share = float(typed[:-1]) / 100
            state.head_for(lambda: int(dataset.known * share) if dataset.complete else None)
        elif re.fullmatch(r"-?\d{1,18}", typed):
            number = int(typed)
            if dataset.complete and not -dataset.known <= number < dataset.known:
                raise UsageError(f"There are {dataset.known:,} records, numbered from 0.")
            if number >= 0:
                state.go_to(number)
            else:
                state.head_for(lambda: dataset.known + number if dataset.complete else None)
        elif typed:
            raise UsageError("Give a record number, such as 1204 or -1, or a share, such as 50%.")

    browser.main.prompt.ask("Go to", go, placeholder="1204, -1 or 50%")


def next_file(browser: Browser) -> None:
    state, dataset = browser.state, browser.state.dataset
    if state.number is None:
        return
    file = dataset.file_of(state.number) + 1
    if file == len(dataset.sources):
        raise UsageError("This is the last file.")
    # Where that file starts is known only once the index has reached it.
    state.head_for(lambda: dataset.starts[file] if file < len(dataset.starts) else None)


def previous_file(browser: Browser) -> None:
    state, dataset = browser.state, browser.state.dataset
    if state.number is not None:
        state.go_to(dataset.starts[dataset.file_of(max(0, state.number - 1))])


def next_fault(browser: Browser) -> None:
    state = browser.state
    here = state.number or 0
    flagged = [number for numbers in state.flagged.values() for number in numbers]

    def arrive(number: int | None) -> None:
        if number is None:
            browser.say("No damage after this record.")
        else:
            browser.go_to(number)

    if flagged:
        arrive(min((number for number in flagged if number > here), default=min(flagged)))
    else:
        # The index checks headers alone, so a bad payload takes reading to find.
        job = state.stored_job().selecting(records=f"{here + 1}:" if here else None)
        browser.tasks.start_job(
            "looking for damage", job, lambda job: _first_damaged(job, here), arrive
        )


def _first_damaged(job: Job, after: int) -> int | None:
    def stop(problem: Problem) -> None:
        if problem.record is not None and problem.record > after:
            raise _Found(problem.record)

    try:
        for _ in replace(job, on_problem=stop).numbers():
            pass
    except _Found as found:
        return found.number
    return None

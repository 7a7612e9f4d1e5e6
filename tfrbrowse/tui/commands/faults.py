"""Finds the next record that is damaged, or that a check has flagged."""

from dataclasses import replace

from tfrbrowse.formats.source import Problem
from tfrbrowse.pipeline.job import Job
from tfrbrowse.tui.app import Browser


class _Found(Exception):
    def __init__(self, number: int) -> None:
        self.number = number


def go_to_next(browser: Browser) -> None:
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
        browser.tasks.start_job("looking for damage", job, lambda job: _first(job, here), arrive)


def _first(job: Job, after: int) -> int | None:
    def stop(problem: Problem) -> None:
        if problem.record is not None and problem.record > after:
            raise _Found(problem.record)

    try:
        for _ in replace(job, on_problem=stop).numbers():
            pass
    except _Found as found:
        return found.number
    return None

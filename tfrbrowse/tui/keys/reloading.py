"""Reads the files again, once or whenever they grow."""

from tfrbrowse.dataset.dataset import Dataset
from tfrbrowse.errors import TfrbrowseError, UsageError
from tfrbrowse.pipeline.job import Job
from tfrbrowse.tui.app import Browser
from tfrbrowse.tui.model.ranges import END

_FOLLOW_SECONDS = 1
#: The name of the badge, and the slot of the task.
_FOLLOW = "follow"


def reload(browser: Browser) -> None:
    _refuse_pipes(browser)

    def done(dataset: Dataset) -> None:
        _switch_to(browser, dataset)
        if "spec" in browser.main.panes:
            browser.perform("ctrl+r")
        browser.say("Reloaded.")

    browser.tasks.start_job("reloading", browser.state.job(), _reopened, done)


def follow(browser: Browser) -> None:
    state = browser.state
    if state.badges.pop(_FOLLOW, None):
        browser.tasks.drop(_FOLLOW)
        return
    _refuse_pipes(browser)
    state.go_to(END)
    state.badges[_FOLLOW] = "following"
    _follow(browser)


def _switch_to(browser: Browser, dataset: Dataset) -> None:
    """Browse another reading of the same files, keeping the cursor and the filter."""
    browser.state.replace_dataset(dataset)
    browser.background.survey()
    browser.refresh_rows()


def _reopened(job: Job) -> Dataset:
    """Indexed as far as the old one, so that the table does not shrink and grow again."""
    dataset = Dataset(job.dataset.paths, job.dataset.options, view=job.dataset.view)
    while dataset.known <= job.dataset.known and not dataset.complete:
        job.stop_if_cancelled()
        dataset.advance()
    return dataset


def _follow(browser: Browser) -> None:
    """Looks at the files' size once, after a pause, and then starts over."""
    state, job = browser.state, browser.state.job()

    def reopened_if_changed() -> Dataset | None:
        old = job.dataset
        if old.complete and Dataset(old.paths, old.options).stored_bytes != old.stored_bytes:
            return _reopened(job)
        return None

    def show(dataset: Dataset | None) -> None:
        if dataset:
            was_at_end = state.row >= state.row_count - 1
            _switch_to(browser, dataset)
            if was_at_end:
                state.go_to(END)
        _follow(browser)

    def stop(error: TfrbrowseError) -> None:
        del state.badges[_FOLLOW]
        browser.say(f"Stopped following. {error}")

    browser.tasks.start(reopened_if_changed, show, failed=stop, slot=_FOLLOW, delay=_FOLLOW_SECONDS)


def _refuse_pipes(browser: Browser) -> None:
    if browser.state.dataset.stored_bytes is None:
        raise UsageError("A pipe cannot be read again. Its new records appear by themselves.")

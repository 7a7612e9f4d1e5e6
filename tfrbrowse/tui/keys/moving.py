"""Keys that move the cursor."""

import re
from dataclasses import replace

from tfrbrowse.errors import UsageError
from tfrbrowse.formats.source import Problem
from tfrbrowse.pipeline.job import Job
from tfrbrowse.tui.action import ActionGroup
from tfrbrowse.tui.app import Browser

KEYS = ActionGroup[Browser]("Move")


class _Found(Exception):
    """Ends the pass that looks for damage."""

    def __init__(self, number: int) -> None:
        self.number = number


@KEYS.on("enter", "Open the record, then the value", hint="open")
def open_line(browser: Browser) -> None:
    node = browser.node if browser.pane is browser.main.record else None
    if node is None or (node.value is None and node.group is None):
        browser.pane.activate()
        return
    from tfrbrowse.tui.content.showing import show_value

    show_value(browser, node)


@KEYS.on("j down", "Down")
def down(browser: Browser) -> None:
    browser.pane.move(1)


@KEYS.on("k up", "Up")
def up(browser: Browser) -> None:
    browser.pane.move(-1)


@KEYS.on("h left", "Previous column; in the tree, close")
def left(browser: Browser) -> None:
    browser.pane.sideways(-1)


@KEYS.on("l right", "Next column; in the tree, open")
def right(browser: Browser) -> None:
    browser.pane.sideways(1)


@KEYS.on("space", "Page down; in the tree, fold", hint="fold")
def page_or_fold(browser: Browser) -> None:
    if browser.pane is browser.main.record:
        browser.main.record.fold()
    else:
        page_down(browser)


@KEYS.on("pagedown", "Page down")
def page_down(browser: Browser) -> None:
    browser.pane.move_by_pages(1)


@KEYS.on("b pageup", "Page up")
def page_up(browser: Browser) -> None:
    browser.pane.move_by_pages(-1)


@KEYS.on("ctrl+d", "Half a page down")
def half_down(browser: Browser) -> None:
    browser.pane.move_by_pages(0.5)


@KEYS.on("ctrl+u", "Half a page up")
def half_up(browser: Browser) -> None:
    browser.pane.move_by_pages(-0.5)


@KEYS.on("g home", "First line")
def first_line(browser: Browser) -> None:
    browser.pane.move_to(0)


@KEYS.on("G end", "Last line")
def last_line(browser: Browser) -> None:
    browser.pane.move_to_end()


@KEYS.on("0", "First column")
def first_column(browser: Browser) -> None:
    browser.state.columns.move_to(0)


@KEYS.on("dollar_sign", "Last column")
def last_column(browser: Browser) -> None:
    columns = browser.state.columns
    columns.move_to(len(columns.shown) - 1)


@KEYS.on("colon", "Go to a record: 1204, -1 or 50%", hint="go to")
def go_to(browser: Browser) -> None:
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


@KEYS.on("right_square_bracket", "Next record", hint="next")
def next_record(browser: Browser) -> None:
    browser.state.move_by(1)


@KEYS.on("left_square_bracket", "Previous record")
def previous_record(browser: Browser) -> None:
    browser.state.move_by(-1)


@KEYS.on("right_curly_bracket", "Next file")
def next_file(browser: Browser) -> None:
    state, dataset = browser.state, browser.state.dataset
    if state.number is None:
        return
    file = dataset.file_of(state.number) + 1
    if file == len(dataset.sources):
        raise UsageError("This is the last file.")
    # Where that file starts is known only once the index has reached it.
    state.head_for(lambda: dataset.starts[file] if file < len(dataset.starts) else None)


@KEYS.on("left_curly_bracket", "Previous file")
def previous_file(browser: Browser) -> None:
    state, dataset = browser.state, browser.state.dataset
    if state.number is not None:
        state.go_to(dataset.starts[dataset.file_of(max(0, state.number - 1))])


@KEYS.on("exclamation_mark", "Next damaged or failing record")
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


@KEYS.on("f", "Find a key", hint="find key")
def find_key(browser: Browser) -> None:
    from tfrbrowse.tui.key_dialogs import FindKey

    browser.push_screen(FindKey("Find a key", browser))

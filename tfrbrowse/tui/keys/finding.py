"""Keys that search, filter and sort the table, and that open reports on the whole data."""

from tfrbrowse.tui.action import ActionGroup
from tfrbrowse.tui.app import Browser

KEYS = ActionGroup[Browser]("Find and analyse")


@KEYS.on("ampersand", "Filter; empty clears", hint="filter")
def filter_records(browser: Browser) -> None:
    from tfrbrowse.tui.query import filtering

    filtering.ask(browser)


@KEYS.on("slash", "Search keys and values", hint="search")
def search(browser: Browser) -> None:
    from tfrbrowse.tui.query import searching

    searching.ask(browser)


@KEYS.on("n", "Next match")
def next_match(browser: Browser) -> None:
    from tfrbrowse.tui.query import searching

    searching.forward(browser)


@KEYS.on("N", "Previous match")
def previous_match(browser: Browser) -> None:
    from tfrbrowse.tui.query import searching

    searching.backward(browser)


@KEYS.on("o", "Sort by the column: up, down, then as stored", hint="sort")
def sort(browser: Browser) -> None:
    from tfrbrowse.tui.query import sorting

    sorting.by_column(browser)


@KEYS.on("O", "Sort by an expression; the same one again reverses")
def sort_by(browser: Browser) -> None:
    from tfrbrowse.tui.query import sorting

    sorting.ask(browser)


@KEYS.on("A", "Audit: what would spoil training", hint="audit")
def audit(browser: Browser) -> None:
    from tfrbrowse.tui.audit import screen

    screen.show(browser)


@KEYS.on("I", "Statistics and warnings", hint="stats")
def statistics(browser: Browser) -> None:
    from tfrbrowse.tui.query.statistics import StatisticsView

    browser.push_screen(StatisticsView())


@KEYS.on("F", "Frequencies of the key's values", hint="frequencies")
def frequencies(browser: Browser) -> None:
    from tfrbrowse.tui.query import frequencies

    frequencies.show(browser)


@KEYS.on("Q", "Query in SQL")
def query(browser: Browser) -> None:
    from tfrbrowse.tui.query.sql import QueryPane

    browser.push_screen(QueryPane())


@KEYS.on("D", "Compare with other data")
def compare(browser: Browser) -> None:
    from tfrbrowse.tui.query import diff

    diff.ask(browser)


@KEYS.on("V", "Verify every checksum")
def verify(browser: Browser) -> None:
    from tfrbrowse.tui.query.verify import VerifyView

    browser.push_screen(VerifyView("Verify"))

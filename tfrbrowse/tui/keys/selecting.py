"""Keys that select records, and that take records or values out of the browser."""

from tfrbrowse.tui.action import ActionGroup
from tfrbrowse.tui.app import Browser

KEYS = ActionGroup[Browser]("Select, edit and export")


@KEYS.on("E", "Edit, deduplicate, shuffle or split, into a new file", hint="edit")
def edit(browser: Browser) -> None:
    from tfrbrowse.tui.writing import edit

    edit.show(browser)


@KEYS.on("x ctrl+s", "Export or convert the selection, else the record", hint="export")
def export(browser: Browser) -> None:
    from tfrbrowse.tui.writing import export

    export.show(browser)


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
    from tfrbrowse.tui.commands import selections

    selections.show_only(browser)


@KEYS.on("w", "Save the selection, for -r @FILE")
def save_selection(browser: Browser) -> None:
    from tfrbrowse.tui.commands import selections

    selections.ask_to_save(browser)


@KEYS.on("L", "Load a saved selection")
def load_selection(browser: Browser) -> None:
    from tfrbrowse.tui.commands import selections

    selections.ask_to_load(browser)


@KEYS.on("y", "Copy the value", hint="copy", needs_record=True)
def copy_value(browser: Browser) -> None:
    from tfrbrowse.tui.commands import copying

    copying.copy_value(browser)


@KEYS.on("Y", "Copy the record as JSON", needs_record=True)
def copy_record(browser: Browser) -> None:
    from tfrbrowse.tui.commands import copying

    copying.copy_record(browser)


@KEYS.on("p", "Print the value plainly, for the mouse", needs_record=True)
def print_value(browser: Browser) -> None:
    from tfrbrowse.tui.commands import copying

    copying.print_value(browser)

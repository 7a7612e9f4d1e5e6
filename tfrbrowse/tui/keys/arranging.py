"""Keys that arrange the panes and the columns."""

from tfrbrowse.errors import UsageError
from tfrbrowse.tui.action import ActionGroup
from tfrbrowse.tui.app import Browser

KEYS = ActionGroup[Browser]("Arrange")


@KEYS.on("1", "Table pane")
def table(browser: Browser) -> None:
    browser.open_pane("table")


@KEYS.on("2", "Record pane")
def record(browser: Browser) -> None:
    browser.open_pane("record")


@KEYS.on("3", "Schema pane")
def schema(browser: Browser) -> None:
    browser.open_pane("schema")


@KEYS.on("4", "Spec pane: check a parse spec")
def spec(browser: Browser) -> None:
    if "spec" not in browser.main.panes:
        from tfrbrowse.tui.spec.pane import SpecPane

        browser.main.add_pane(SpecPane(id="spec"))
    browser.open_pane("spec")


@KEYS.on("5", "Hide or show the preview")
def preview(browser: Browser) -> None:
    main = browser.main
    if not main.may_preview:
        raise UsageError("There is nothing to preview here, or no room. i shows a picture or plot.")
    main.preview.is_wanted = not main.preview.is_wanted
    main.place_panes()


@KEYS.on("tab", "Next pane")
def next_pane(browser: Browser) -> None:
    browser.open_pane(browser.main.neighbour(1))


@KEYS.on("shift+tab", "Previous pane")
def previous_pane(browser: Browser) -> None:
    browser.open_pane(browser.main.neighbour(-1))


@KEYS.on("z", "Zoom the pane")
def zoom(browser: Browser) -> None:
    browser.main.toggle_zoom()


@KEYS.on("e", "Expand a branch and its siblings")
def expand(browser: Browser) -> None:
    browser.main.record.fold_siblings(is_open=True)


@KEYS.on("c", "Collapse them")
def collapse(browser: Browser) -> None:
    browser.main.record.fold_siblings(is_open=False)


@KEYS.on("minus", "Hide or show the column", hint="hide")
def hide_column(browser: Browser) -> None:
    columns = browser.state.columns
    if browser.pane is browser.main.table:
        columns.hide(columns.hidden | set(columns.current_keys))
    elif browser.key:
        columns.hide(columns.hidden ^ {browser.key})


@KEYS.on("underscore", "Widen or narrow the column")
def fit_column(browser: Browser) -> None:
    columns = browser.state.columns
    columns.fitted ^= {columns.current if browser.pane is browser.main.table else browser.key}
    browser.state.restyle()


@KEYS.on("C", "Choose columns")
def choose_columns(browser: Browser) -> None:
    from tfrbrowse.tui.key_dialogs import ChooseColumns

    browser.push_screen(ChooseColumns("Columns", browser))

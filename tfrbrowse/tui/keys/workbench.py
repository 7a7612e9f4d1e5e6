"""Keys of the parse-spec workbench. If it is not open yet, any of them only opens it."""

from typing import TYPE_CHECKING, cast

from tfrbrowse.tui.action import ActionGroup
from tfrbrowse.tui.app import Browser

if TYPE_CHECKING:
    from tfrbrowse.tui.spec.pane import SpecPane

KEYS = ActionGroup[Browser]("Parse specs")


def _workbench(browser: Browser) -> "SpecPane | None":
    if "spec" in browser.main.panes:
        return cast("SpecPane", browser.main.panes["spec"])
    browser.open_pane("spec")
    return None


@KEYS.on("ctrl+n", "Go to the next problem's line and its first failing record")
def spec_next_problem(browser: Browser) -> None:
    if pane := _workbench(browser):
        pane.next_problem()


@KEYS.on("ctrl+f", "Apply the checked fix; ctrl+z undoes it")
def spec_apply_fix(browser: Browser) -> None:
    if pane := _workbench(browser):
        pane.apply_fix()


@KEYS.on("ctrl+r", "Check the spec on all records again")
def spec_check(browser: Browser) -> None:
    if pane := _workbench(browser):
        pane.check()


@KEYS.on("ctrl+t", "Try the parse function: this alone runs the spec's code")
def spec_ask_function(browser: Browser) -> None:
    if pane := _workbench(browser):
        pane.ask_function()


@KEYS.on("ctrl+g", "Give values to free names, as --set does")
def spec_ask_values(browser: Browser) -> None:
    if pane := _workbench(browser):
        pane.ask_values()


@KEYS.on("ctrl+l", "Check the next of the file's specs")
def spec_next_spec(browser: Browser) -> None:
    if pane := _workbench(browser):
        pane.next_spec()


@KEYS.on("ctrl+o", "Open a spec, a script or a schema.pbtxt")
def spec_ask_file(browser: Browser) -> None:
    if pane := _workbench(browser):
        pane.ask_file()


@KEYS.on("ctrl+down", "Scroll the results down")
def spec_scroll_findings_down(browser: Browser) -> None:
    if pane := _workbench(browser):
        pane.scroll_findings_down()


@KEYS.on("ctrl+up", "Scroll the results up")
def spec_scroll_findings_up(browser: Browser) -> None:
    if pane := _workbench(browser):
        pane.scroll_findings_up()


@KEYS.on("", "Save the spec (ctrl+s in its pane; there, ctrl+c copies it)")
def spec_ask_destination(browser: Browser) -> None:
    if pane := _workbench(browser):
        pane.ask_destination()

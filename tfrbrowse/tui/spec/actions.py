from functools import partial
from typing import TYPE_CHECKING

from tfrbrowse.tui.action import Action

if TYPE_CHECKING:
    from tfrbrowse.tui.app import Browser


def _in_pane(method: str, browser: "Browser") -> None:
    """The first use of any of these keys only opens the workbench."""
    if pane := browser.main.panes.get("spec"):
        getattr(pane, method)()
    else:
        browser.open_pane("spec")


ACTIONS: list[Action] = [
    Action(key, f"spec_{method}", help, partial(_in_pane, method))
    for key, method, help in [
        ("ctrl+n", "next_problem", "Go to the next problem's line and its first failing record"),
        ("ctrl+f", "apply_fix", "Apply the checked fix; ctrl+z undoes it"),
        ("ctrl+r", "check", "Check the spec on all records again"),
        ("ctrl+t", "ask_function", "Try the parse function: this alone runs the spec's code"),
        ("ctrl+g", "ask_values", "Give values to free names, as --set does"),
        ("ctrl+l", "next_spec", "Check the next of the file's specs"),
        ("ctrl+o", "ask_file", "Open a spec, a script or a schema.pbtxt"),
        ("ctrl+down", "scroll_findings_down", "Scroll the results down"),
        ("ctrl+up", "scroll_findings_up", "Scroll the results up"),
        ("", "ask_destination", "Save the spec (ctrl+s in its pane; there, ctrl+c copies it)"),
    ]
]

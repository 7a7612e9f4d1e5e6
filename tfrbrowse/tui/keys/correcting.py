"""Keys that correct records by hand. Each correction is saved at once, and no input changes.

None waits for the screen to read its record, or the text typed after it would be taken for keys.
"""

from functools import partial

from tfrbrowse.description.groups import Boxes
from tfrbrowse.tui.action import ActionGroup
from tfrbrowse.tui.app import Browser
from tfrbrowse.tui.model.state import State

KEYS = ActionGroup[Browser]("Correct by hand")


def _offer_boxes(state: State) -> str:
    return "boxes" if state.description.boxes else ""


def _offer_list(state: State) -> str:
    return "corrections" if len(state.corrections) else ""


@KEYS.on("equals_sign", "Change the value, or choose its class", hint="change")
def change_value(browser: Browser) -> None:
    from tfrbrowse.tui.corrections import saving, values

    if browser.main.pane_name == "table" and isinstance(browser.state.columns.current, Boxes):
        correct_boxes(browser)
    else:
        values.ask_value(saving.Target.under_cursor(browser), values.spot_under_cursor(browser))


@KEYS.on("r", "Relabel or remove a box", offer=_offer_boxes, everywhere=True)
def correct_boxes(browser: Browser) -> None:
    from tfrbrowse.tui.corrections import items, saving

    items.show_boxes(saving.Target.under_cursor(browser), browser.state.item)


@KEYS.on("d", "Remove the record, with a reason; or bring it back", hint="remove", everywhere=True)
def remove_record(browser: Browser) -> None:
    from tfrbrowse.tui.corrections import saving, values

    target = saving.Target.under_cursor(browser)
    if browser.state.corrections.removal(target.number):
        saving.undo(browser, target.number)
    else:
        values.ask_removal(target, partial(browser.state.move_by, 1))


@KEYS.on("U ctrl+z", "Undo the last correction", hint="undo", everywhere=True)
def undo(browser: Browser) -> None:
    from tfrbrowse.tui.corrections import saving

    browser.go_to(saving.undo(browser).record)


@KEYS.on("H", "List the corrections, and write a corrected copy", offer=_offer_list)
def list_corrections(browser: Browser) -> None:
    from tfrbrowse.tui.corrections.listing import CorrectionList

    browser.push_screen(CorrectionList())

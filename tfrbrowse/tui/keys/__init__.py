"""Every key of the main screen, under the headings of the help."""

from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING, Any, cast

from textual.screen import Screen

from tfrbrowse.display.drawing.visuals import Rank, Visual, step_groups
from tfrbrowse.tui.action import Action, Keymap
from tfrbrowse.tui.app import Browser
from tfrbrowse.tui.keys import features
from tfrbrowse.tui.lines import MOVES, Move
from tfrbrowse.tui.model.state import State

if TYPE_CHECKING:
    from tfrbrowse.tui.spec.pane import SpecPane

Key = Action[Browser]
_VERBS = {"episode": "play", "picture": "image", "bands": "image", "sound": "sound", "plot": "plot"}


# The hints of the keys that suit only some data


def _visuals(state: State) -> list[Visual]:
    """Of the last record that was read, so that the footer keeps still while the next one is."""
    return state.loader.current.visuals if state.loader.current else []


def _if_drawn(state: State) -> str:
    kinds = (visual.kind for visual in _visuals(state) if visual.rank < Rank.ON_REQUEST)
    return next((_VERBS[kind] for kind in kinds if kind in _VERBS), "")


def _if_pictures(state: State) -> str:
    return "gallery" if any(visual.has_thumbnail for visual in _visuals(state)) else ""


def _if_groups(state: State) -> str:
    if state.edits.each:
        return "whole records"
    if step_groups(state.description):
        return "each step"
    return "each box" if any(boxes.group for boxes in state.description.boxes) else ""


def _if_tokens(hint: str) -> Callable[[State], str]:
    return lambda state: hint if state.description.tokens else ""


def _opens(dialog: Callable[[], Screen[Any]]) -> Callable[[Browser], object]:
    return lambda app: app.push_screen(dialog())


def _move(move: Move) -> Key:
    return Key(move.keys, move.help, lambda app: move.run(app.pane), move.hint)


def _open_workbench(app: Browser) -> None:
    if "spec" not in app.main.panes:
        from tfrbrowse.tui.spec.pane import SpecPane

        app.main.add_pane(SpecPane(id="spec"))
    app.open_pane("spec")


def _spec(keys: str, help: str, run: Callable[["SpecPane"], object], name: str = "") -> Key:
    """A key of the workbench. If that is not open yet, the key only opens it."""

    def open_or_run(app: Browser) -> None:
        if "spec" in app.main.panes:
            run(cast("SpecPane", app.main.panes["spec"]))
        else:
            _open_workbench(app)

    return Key(keys, help, open_or_run, name=name)


_of_record = partial(Key, needs_record=True)
_anywhere = partial(Key, everywhere=True)

_SEE = [
    _of_record(
        "i",
        "Play the episode, or show the image, sound or plot",
        features.showing.show_visual,
        _if_drawn,
    ),
    _of_record("M", "Gallery of the records' images", features.showing.show_gallery, _if_pictures),
    Key("X", "A row for each step or object, and back", features.each.toggle, _if_groups),
    Key("t", "Token ids as text", features.tokens.toggle, _if_tokens("text")),
    Key(
        "J", "Scroll that text down", lambda app: features.tokens.scroll(app, 1), _if_tokens("down")
    ),
    Key("K", "Scroll that text up", lambda app: features.tokens.scroll(app, -1), _if_tokens("up")),
    _of_record(
        "W",
        "Line up tokens with their ids, masks and labels",
        features.aligned.show,
        _if_tokens("line up"),
    ),
    Key("B", "Choose the vocabulary", features.tokens.ask_vocabulary, _if_tokens("vocabulary")),
    Key("P", "Hide or show padding tokens", features.tokens.toggle_padding, _if_tokens("padding")),
    Key("v", "View a key as…", features.view_as.ask, "view as"),
    Key("Z", "Save the description of the keys", features.view_as.ask_to_save),
]
_FIND = [
    Key("ampersand", "Filter; empty clears", features.filtering.ask, "filter"),
    Key("slash", "Search keys and values", features.searching.ask, "search"),
    Key("n", "Next match", lambda app: features.searching.step(app, 1)),
    Key("N", "Previous match", lambda app: features.searching.step(app, -1)),
    Key("o", "Sort by the column: up, down, off", features.sorting.cycle, "sort"),
    Key("O", "Sort by an expression; again reverses", features.sorting.ask),
    Key("A", "Audit: what would spoil training", features.findings.show, "audit"),
    Key("I", "Statistics and warnings", features.statistics.show, "stats"),
    Key("F", "Frequencies of the values", features.frequencies.show, "counts"),
    Key("Q", "Query in SQL", _opens(features.sql.QueryView)),
    Key("D", "Compare with other data", features.diff.ask),
    Key("V", "Verify every checksum", _opens(features.verify.VerifyView)),
]
_SELECT = [
    _anywhere("s", "Select or unselect, and move on", lambda app: app.state.select(), "select"),
    _anywhere("S", "Select from the last mark to here", lambda app: app.state.select_to_here()),
    _anywhere("a", "Add all records, or all matches", lambda app: app.state.select_all()),
    _anywhere("tilde", "Invert, among the records shown", lambda app: app.state.invert()),
    _anywhere("u", "Select none", lambda app: app.state.select_none()),
    Key("asterisk", "Show only the selected, or all", features.selecting.narrow),
    Key("w", "Save the selection, for -r @FILE", features.selecting.save),
    Key("L", "Load a saved selection", features.selecting.load),
]
_EXPORT = [
    Key("E", "Edit, shuffle or split into a new file", features.edit.show, "edit"),
    Key("x ctrl+s", "Export or convert records", features.export.show, "export"),
    _of_record("y", "Copy the value", features.copying.copy_value, "copy"),
    _of_record("Y", "Copy the record as JSON", features.copying.copy_record),
    _of_record("p", "Print the value for the mouse", features.copying.print_value),
]
# None of these waits for the screen to read its record, or the text typed after it would be taken
# for keys.
_CORRECT = [
    Key("equals_sign", "Change the value, or choose its class", features.items.change, "change"),
    _anywhere(
        "r",
        "Relabel or remove a box",
        features.items.correct_boxes,
        lambda state: "boxes" if state.description.boxes else "",
    ),
    _anywhere(
        "d",
        "Remove the record, with a reason; or bring it back",
        features.values.toggle_removal,
        "remove",
    ),
    _anywhere(
        "U ctrl+z",
        "Undo the last correction",
        lambda app: app.go_to(features.saving.undo(app).record),
        "undo",
    ),
    Key(
        "H",
        "List the corrections, and write a corrected copy",
        _opens(features.listing.CorrectionList),
        lambda state: "corrections" if len(state.corrections) else "",
    ),
]
_MOVE = [
    Key("enter", "Open the record, then the value", features.jumping.enter, "open"),
    *map(_move, MOVES),
    Key("0", "First column", lambda app: app.state.columns.move_to(0)),
    Key("dollar_sign", "Last column", lambda app: app.state.columns.move_to_end()),
    Key("colon", "Go to a record: 1204, -1 or 50%", features.jumping.ask, "go to"),
    Key("right_square_bracket", "Next record", lambda app: app.state.move_by(1), "next"),
    Key("left_square_bracket", "Previous record", lambda app: app.state.move_by(-1)),
    Key("right_curly_bracket", "Next file", features.jumping.next_file),
    Key("left_curly_bracket", "Previous file", features.jumping.previous_file),
    Key("exclamation_mark", "Next damaged or failing record", features.jumping.next_fault),
    Key("f", "Find a key", _opens(features.columns.FindKey), "find key"),
]
_ARRANGE = [
    Key("1", "Table pane", lambda app: app.open_pane("table")),
    Key("2", "Record pane", lambda app: app.open_pane("record")),
    Key("3", "Schema pane", lambda app: app.open_pane("schema")),
    Key("4", "Spec pane: check a parse spec", _open_workbench, name="spec"),
    Key("5", "Hide or show the preview", lambda app: app.main.toggle_preview()),
    Key("tab", "Next pane", lambda app: app.open_pane(app.main.neighbour(1))),
    Key("shift+tab", "Previous pane", lambda app: app.open_pane(app.main.neighbour(-1))),
    Key("z", "Zoom the pane", lambda app: app.main.toggle_zoom()),
    Key("e", "Expand a branch and its siblings", lambda app: app.main.record.fold_siblings(True)),
    Key("c", "Collapse them", lambda app: app.main.record.fold_siblings(False)),
    Key("minus", "Hide or show the column", features.columns.hide, "hide"),
    Key("underscore", "Widen or narrow the column", features.columns.widen),
    Key("C", "Choose columns", _opens(features.columns.ChooseColumns)),
]
_SPECS = [
    _spec(
        "ctrl+n", "Go to the next problem and its first record", lambda pane: pane.next_problem()
    ),
    _spec("ctrl+f", "Apply the checked fix; ctrl+z undoes it", lambda pane: pane.apply_fix()),
    _spec("ctrl+r", "Check the spec on all records again", lambda pane: pane.check()),
    _spec(
        "ctrl+t",
        "Try the parse function: this alone runs your code",
        lambda pane: pane.ask_function(),
    ),
    _spec("ctrl+g", "Give values to free names, as --set does", lambda pane: pane.ask_values()),
    _spec("ctrl+l", "Check the next of the file's specs", lambda pane: pane.next_spec()),
    _spec("ctrl+o", "Open a spec, a script or a schema.pbtxt", lambda pane: pane.ask_file()),
    _spec("ctrl+down", "Scroll the results down", lambda pane: pane.scroll_findings_down()),
    _spec("ctrl+up", "Scroll the results up", lambda pane: pane.scroll_findings_up()),
    _spec(
        "",
        "Save the spec (ctrl+s in its pane; there, ctrl+c copies it)",
        lambda pane: pane.ask_destination(),
        name="spec_ask_destination",
    ),
]
_RELOAD = [
    Key("R", "Reload the files", features.reloading.reload),
    Key("T", "Follow files that are being written", features.reloading.follow),
]
_GENERAL = [
    Key("ctrl+p", "Command palette", features.general.show_palette),
    Key("", "Theme: change the colours", features.general.ask_theme, name="theme"),
    Key(
        "",
        "Forget this data's views, vocabulary and columns",
        features.general.forget,
        name="forget",
    ),
    Key("ctrl+c", "Cancel the job; if there is none, quit", Browser.action_interrupt),
    Key("escape", "Back to the table; there, clear the filter and the sort", Browser.back),
    Key("question_mark f1", "Help", features.general.show_help, "help"),
    Key(
        "q", "Back; from the table, to the list of datasets or quit", Browser.back_or_leave, "quit"
    ),
]

KEYMAP = Keymap(
    groups={
        "See values": _SEE,
        "Find and analyse": _FIND,
        "Select": _SELECT,
        "Edit, export and copy": _EXPORT,
        "Correct by hand": _CORRECT,
        "Move": _MOVE,
        "Arrange": _ARRANGE,
        "Parse specs": _SPECS,
        "Files that change": _RELOAD,
        "General": _GENERAL,
    },
    footers={
        "table": "H i M X t E Enter & = x A W / s I o : ? q",
        "record": "i Enter = r Space ] y f x ? q",
        "schema": "v Enter I F f - x ? q",
    },
)

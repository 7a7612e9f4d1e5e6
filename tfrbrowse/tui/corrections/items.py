"""Corrects the items of a group: relabels or removes a box, or trims an episode."""

from dataclasses import replace
from functools import partial

from textual.app import ComposeResult
from textual.binding import Binding

from tfrbrowse.description.groups import Boxes
from tfrbrowse.display.drawing.drawing import Framing
from tfrbrowse.display.drawing.pictures import draw_picture
from tfrbrowse.display.safe import safe
from tfrbrowse.display.trees.nodes import key_node
from tfrbrowse.display.values import feature_text
from tfrbrowse.errors import UsageError
from tfrbrowse.records.record import Feature, Record
from tfrbrowse.tui.app import Browser
from tfrbrowse.tui.content.canvas import Canvas, in_the_middle
from tfrbrowse.tui.corrections import saving
from tfrbrowse.tui.corrections.changes import Spot, values_of
from tfrbrowse.tui.corrections.saving import Target
from tfrbrowse.tui.corrections.values import ask_value, spot_under_cursor
from tfrbrowse.tui.dialog import Dialog
from tfrbrowse.tui.lists import Entries, plain


def change(browser: Browser) -> None:
    """Changes whatever is under the cursor."""
    if browser.pane is browser.main.table and isinstance(browser.state.columns.current, Boxes):
        correct_boxes(browser)
    else:
        ask_value(Target.under_cursor(browser), spot_under_cursor(browser))


def correct_boxes(browser: Browser) -> None:
    show_boxes(Target.under_cursor(browser), browser.state.item)


def trim(browser: Browser, group: str, first: int, last: int) -> None:
    """Keeps the steps from `first` to `last`, both included, of the record under the cursor."""
    why = f"kept {group} {first} to {last}"
    keep(Target.under_cursor(browser), group, f"{first} <= item_number <= {last}", why)


def keep(target: Target, group: str, condition: str, why: str) -> None:
    """Saves what --keep makes of the record, so that counts and flags stay true."""
    correction = target.edited(keep=[f"{group}: {condition}"])
    if not (correction.put or correction.cut):
        raise UsageError("That would change nothing.")
    target.save(replace(correction, why=why))


def show_boxes(target: Target, box: int | None) -> None:
    browser, state = target.browser, target.browser.state
    sets = [boxes for boxes in state.description.boxes if target.record.features(boxes.keys[0])]
    if not sets:
        raise UsageError("This record has no boxes.")
    boxes = next((boxes for boxes in sets if browser.key in boxes.all_keys), sets[0])
    if boxes.keys[0].section == "sequence":
        raise UsageError("These boxes belong to frames. Change one in the tree, with =.")
    browser.push_screen(BoxList(boxes, target.number, box))


class BoxList(Dialog[None]):
    """The picture, with the box under the cursor standing out, over a list of its boxes."""

    HINTS = (("j k", "box"), ("Enter", "relabel"), ("d", "remove"), ("U", "undo"), ("Esc", "close"))
    BINDINGS = [Binding("d,delete", "remove"), Binding("U,ctrl+z", "undo")]
    DEFAULT_CSS = "BoxList { background: $background; } BoxList Entries { max-height: 30%; }"

    def __init__(self, boxes: Boxes, number: int, box: int | None) -> None:
        super().__init__(f"Boxes of #{number:,}")
        self._boxes, self._number = boxes, number
        self._target = Target.at(self.browser, number)
        self._canvas, self._list = Canvas(), Entries(moved=self._draw)
        self._first = box

    def body(self) -> ComposeResult:
        yield from (self._canvas, self._list)

    def on_mount(self) -> None:
        self._show(self._first)
        self.browser.record_changed.subscribe(self, lambda _: self._show(self._list.cursor))

    def action_undo(self) -> None:
        saving.undo(self.browser, self._number)
        self._show(self._list.cursor)

    def action_remove(self) -> None:
        box = self._list.cursor
        if self._boxes.group is None:
            raise UsageError("The box's keys form no group. Declare one: 'GLOB=group:NAME' in v.")
        why = f"removed box {box} {self._label(self._target.record, box)}".strip()
        keep(self._target, self._boxes.group, f"item_number != {box}", why)
        self._show(box)

    def _relabel(self, box: int) -> None:
        key = self._boxes.label or self._boxes.names
        if key is None:
            raise UsageError("These boxes have no labels.")
        ask_value(Target.at(self.browser, self._number), Spot(key, index=box))

    def _show(self, cursor: int | None) -> None:
        self._target = Target.at(self.browser, self._number)
        record = self._target.record
        sides = self._boxes.coordinates({key: values_of(record, key) for key in self._boxes.keys})
        entries = [
            plain(
                (f"{box:>2} ", "mark"),
                (f"{self._label(record, box):<16} ", ""),
                (
                    feature_text(Feature("float", [float(s) for s in corners]), 40, brief=True),
                    "dim",
                ),
                run=partial(self._relabel, box),
            )
            for box, corners in enumerate(zip(*sides.values(), strict=False))
        ]
        self._list.styles.height = max(1, len(entries))
        self._list.show(entries or [plain((" No boxes.", "dim"))], cursor)

    def _draw(self) -> None:
        description, record = self.browser.state.description, self._target.record
        key = self._boxes.picture or next(iter(description.pictures), None)
        framing = Framing(box=self._list.cursor)
        if node := key and key_node(record, key, description):
            draw = partial(draw_picture, node, description)
            self._canvas.paint(lambda room: in_the_middle(draw(room, framing).lines, room))

    def _label(self, record: Record, box: int) -> str:
        for key in filter(None, [self._boxes.names, self._boxes.label]):
            for value in values_of(record, key)[box : box + 1]:
                if isinstance(value, bytes):
                    return safe(value.decode(errors="replace"), 30)
                meaning = self.browser.state.description.meaning(key)
                return safe((meaning and meaning.class_name(int(value))) or str(value), 30)
        return ""

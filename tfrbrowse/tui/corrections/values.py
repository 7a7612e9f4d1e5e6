"""Asks for a new value, for a class, or for why a record should go."""

import json
from functools import partial
from weakref import WeakKeyDictionary

from tfrbrowse.codec.patch import Json
from tfrbrowse.dataset.dataset import Dataset
from tfrbrowse.dataset.sampling import Sample
from tfrbrowse.description.model import Description
from tfrbrowse.display.safe import safe
from tfrbrowse.errors import UsageError
from tfrbrowse.records.record import Feature, FeatureKey, Record
from tfrbrowse.tui.app import Browser
from tfrbrowse.tui.chooser import Chooser
from tfrbrowse.tui.corrections.changes import LabelClass, LabelClasses, Spot
from tfrbrowse.tui.corrections.saving import Target, undo
from tfrbrowse.tui.dialog import Question

#: A longer value cannot be edited well on one line.
_LONGEST_TYPED = 2000
_classes: WeakKeyDictionary[Dataset, dict[FeatureKey, tuple[Description, LabelClasses]]]
_classes = WeakKeyDictionary()


def spot_under_cursor(browser: Browser) -> Spot:
    tree, key, shown = browser.main.record, browser.key, browser.state.loader.current
    node = tree.node if browser.pane is tree else None
    if key is None or (node and shown and node.record is not shown.record):
        raise UsageError("Move to one of the record's own keys, or to one of its values.")
    if node is None:
        return Spot(key)
    is_in_step = isinstance(node.value, Feature) or node.index is not None
    step = node.position if key.section == "sequence" and is_in_step else None
    return Spot(key, step, node.index)


def ask_value(target: Target, spot: Spot) -> None:
    browser, old = target.browser, spot.read(target.record)
    description = browser.state.description
    values = old if isinstance(old, list) else [old]
    if spot.key.section == "sequence" and spot.step is None:
        raise UsageError("Unfold the key with Space, and choose a step.")
    if LabelClasses.are_held_by(spot.key, description) and len(values) <= 1:
        browser.push_screen(ClassChooser(target, spot))
        return
    features = target.record.features(spot.key)
    own_dtype = features[spot.step or 0].dtype if features else None
    is_text = (own_dtype or description[spot.key].dtype) == "bytes"
    # An episode repeats its instruction at every step, and it is corrected at all of them.
    is_one_text = is_text and all(value == values[0] for value in values)
    if any(isinstance(value, dict) and value for value in values):
        raise UsageError("These bytes are not text. A patch file can give them as base64.")
    if not values or values[0] in (None, {}):
        text, is_plain = "", is_text
    elif is_one_text:
        # What cannot stand on one line as it is, is typed as JSON.
        is_plain = str(values[0]).isprintable()
        text = str(values[0]) if is_plain else json.dumps(values[0])
    else:
        text, is_plain = ", ".join(map(json.dumps, values)), False
    if len(text) > _LONGEST_TYPED and len(values) > 1 and not is_one_text:
        raise UsageError("This list is long. Unfold it with Space, and choose one value.")

    def save(typed: str) -> None:
        if typed == text:
            return
        new: list[Json] = [typed] if is_plain else _parsed(typed)
        if is_one_text and len(new) == 1:
            new *= max(1, len(values))
        if spot.index is not None and len(new) != 1:
            raise UsageError("Give one value.")
        put = spot.put(target.record, new if spot.index is None else new[0])
        target.put(put, f"{spot}: {safe(text, 40) or 'nothing'} -> {safe(typed, 40)}")

    title = f"{spot} of #{target.number:,}"
    if is_one_text and len(values) > 1:
        title += f", all {len(values):,} times"
    browser.push_screen(Question(title, save, text))


def toggle_removal(browser: Browser) -> None:
    target, corrections = Target.under_cursor(browser), browser.state.corrections

    def remove(why: str) -> None:
        target.remove(why.strip())
        browser.state.move_by(1)

    if corrections.removal(target.number):
        undo(browser, target.number)
    else:
        reasons = [earlier.why for earlier in corrections.patch.corrections if earlier.remove]
        title = f"Remove #{target.number:,}, because…"
        browser.push_screen(Question(title, remove, reasons[-1] if reasons else ""))


def classes_of(dataset: Dataset, description: Description, key: FeatureKey) -> LabelClasses:
    """It may read a sample, so it is not for the UI thread."""
    known = _classes.setdefault(dataset, {})
    if key not in known or known[key][0] is not description:
        known[key] = description, LabelClasses.of(key, description, map(Record, Sample(dataset)))
    return known[key][1]


def _parsed(typed: str) -> list[Json]:
    words = {"nan": "NaN", "inf": "Infinity", "-inf": "-Infinity"}
    inside = typed.strip().removeprefix("[").removesuffix("]")
    try:
        values: list[Json] = json.loads(
            f"[{words.get(inside.lower(), inside)}]", parse_constant=str
        )
    except (ValueError, RecursionError):
        raise UsageError('Give numbers, or "text" in quotes, with commas between.') from None
    return values


class ClassChooser(Chooser[LabelClass]):
    """A class that is not listed can be typed: its number, and its name if the data has names."""

    DEFAULT_CSS = """
    ClassChooser { align: right bottom; background: transparent; }
    ClassChooser > #frame { max-width: 44; max-height: 16; }
    """

    def __init__(self, target: Target, spot: Spot) -> None:
        super().__init__(f"{spot} of #{target.number:,}", [])
        self._target, self._spot = target, spot
        self._known: LabelClasses | None = None
        self._is_enter_waiting = False
        self.field.placeholder = "Type a name or a number"

    def on_mount(self) -> None:
        browser = self._target.browser
        state = browser.state
        work = partial(classes_of, state.dataset, state.description, self._spot.key)
        browser.tasks.start(work, self._offer)

    def label(self, item: LabelClass) -> str:
        return str(item)

    def narrow(self) -> None:
        super().narrow()
        typed = self.field.value.strip()
        # Whoever types 1 or "cat" means neither 12 nor "bobcat".
        exact = [
            item
            for item in self.items
            if typed.casefold() in (str(item.number), item.name.casefold())
        ]
        new = self._known.typed(typed) if self._known and not exact else None
        listed = list(self.choices.items)
        if new and new.number is not None:
            exact = [new]
        self.choices.items = list(dict.fromkeys([*exact, *listed, *filter(None, [new])]))
        self.choices.redraw()

    def picked(self, item: LabelClass) -> None:
        assert self._known
        browser, target = self._target.browser, self._target
        old = self._known.at(target.record, self._spot)
        if old != item:
            why = f"{self._spot}: {old or 'nothing'} -> {item}"
            browser.attempt(self._save, self._known, item, why)
        self.dismiss()

    def on_input_submitted(self) -> None:
        self._is_enter_waiting = self._known is None

    def _save(self, classes: LabelClasses, item: LabelClass, why: str) -> None:
        self._target.put(classes.put(self._target.record, self._spot, item), why)

    def _offer(self, classes: LabelClasses) -> None:
        if not self.is_active:
            return
        self._known, self.items = classes, classes.known
        self.narrow()
        old = classes.at(self._target.record, self._spot)
        if not self.field.value and old in self.items:
            self.choices.move_to(self.items.index(old))
            self.choices.redraw()
        if self._is_enter_waiting and self.choices.items:
            self.picked(self.choices.items[self.choices.cursor])

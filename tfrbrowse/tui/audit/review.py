"""Reviews a finding's records one at a time. Each verdict is one key, and moves on."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial

from textual.app import ComposeResult
from textual.binding import Binding

from tfrbrowse.checks.evidence.exhibits import Exhibits, shown_numbers
from tfrbrowse.checks.fixing import left_out_by, title
from tfrbrowse.codec.patch import Correction, Patch
from tfrbrowse.display.drawing.drawing import Line, Surface
from tfrbrowse.display.safe import safe
from tfrbrowse.display.spans import Span, paragraph
from tfrbrowse.errors import TfrbrowseError, UsageError
from tfrbrowse.findings import Finding
from tfrbrowse.records.record import Record
from tfrbrowse.tui.app import Browser
from tfrbrowse.tui.audit import panel
from tfrbrowse.tui.content.canvas import Canvas
from tfrbrowse.tui.content.showing import show_at
from tfrbrowse.tui.corrections import saving
from tfrbrowse.tui.corrections.changes import LabelClass, Spot, in_words
from tfrbrowse.tui.corrections.items import show_boxes
from tfrbrowse.tui.corrections.saving import Target
from tfrbrowse.tui.corrections.values import ask_value, classes_of
from tfrbrowse.tui.dialog import Dialog
from tfrbrowse.tui.model.state import State


def shown_record(state: State, number: int) -> Record | None:
    """As the table shows it, with its corrections. It is not for the UI thread."""
    # After --each, a number stands for many records, and any of them may be the one at fault.
    is_one_record = not state.edits.each and state.dataset.reach(number)
    return state.loader.read(number).record if is_one_record else None


def explanation(finding: Finding, width: int) -> list[Line]:
    doubt = " (suspected)" if finding.severity != "note" and not finding.proven else ""
    spans = [(f"{safe(finding.cause, 400)}{doubt}. ", ""), (finding.fault.why, "dim")]
    return [*paragraph(spans, width)]


def open_record(browser: Browser, finding: Finding, number: int) -> None:
    """A step, frame or box opens on the stage. Any other fault is under the table's cursor."""
    known = browser.state.description[finding.keys[0]] if finding.keys else None
    is_seen = known and (known.group or known.is_picture or known.role == "box")
    browser.state.go_to(number)
    if is_seen and number in finding.positions:
        show_at(browser, number, finding.keys[0], finding.positions[number])


def suggestion(target: Target, finding: Finding) -> Correction | None:
    """The smallest change that would mend this record, as far as the audit knows."""
    state, number, fix = target.browser.state, target.number, finding.fix
    if fix is None:
        return None
    position = finding.positions.get(number)
    if number in finding.suggested:
        key, value = finding.keys[0], finding.suggested[number]
        classes = classes_of(state.dataset, state.description, key)
        usual = LabelClass(value, "") if isinstance(value, int) else LabelClass(None, str(value))
        new = next((known for known in classes.known if known.number == value), usual)
        spot = Spot(key, index=position)
        why = f"{spot}: {classes.at(target.record, spot)} -> {new}"
        return Correction(number, classes.put(target.record, spot, new), why=why)
    if fix.edits and number not in left_out_by(finding):
        correction = target.edited(**fix.edits)
        return replace(correction, why=f"{finding.check}: {in_words(correction)}")
    return Correction(number, remove=True, why=finding.check) if fix.leaves_out else None


class ReviewScreen(Dialog[None]):
    HINTS = (
        ("a", "accept"),
        ("k", "keep"),
        ("d", "remove"),
        ("=", "change"),
        ("r", "boxes"),
        ("U", "undo"),
        ("h", "back"),
        ("Esc", "close"),
    )
    BINDINGS = [
        Binding("a", "accept"),
        Binding("k", "keep"),
        Binding("d", "remove"),
        Binding("equals_sign", "change"),
        Binding("r", "boxes"),
        Binding("U,ctrl+z", "undo"),
        Binding("l,right", "step(1)"),
        Binding("h,left", "step(-1)"),
    ]
    DEFAULT_CSS = "ReviewScreen { background: $background; }"

    def __init__(self, finding: Finding, exhibits: Exhibits, place: int, audited: Patch) -> None:
        """`audited` holds the corrections that the audit saw."""
        super().__init__(f"Review: {title(finding)}")
        self._finding, self._exhibits, self._audited = finding, exhibits, audited
        self._numbers, self._place = shown_numbers(finding), place
        #: Each verdict so far: its place among the records, and whether it saved a correction.
        self._verdicts: list[tuple[int, bool]] = []
        self._count_before_dialog: int | None = None
        self._panel = Canvas()

    def body(self) -> ComposeResult:
        yield self._panel

    def on_screen_suspend(self) -> None:
        self._count_before_dialog = len(self.browser.state.corrections)

    def on_screen_resume(self) -> None:
        """What was changed in a dialog can be undone like a verdict."""
        if self._count_before_dialog is not None:
            added = len(self.browser.state.corrections) - self._count_before_dialog
            self._verdicts += [(self._place, True)] * added
        self.action_step(0)

    def action_step(self, steps: int) -> None:
        """The place after the last record sums up, so that a held key stops there."""
        self._place = max(0, min(self._place + steps, len(self._numbers)))
        self._panel.paint(partial(self._lines, self.browser, self._place))

    def action_accept(self) -> None:
        self._decide(lambda target: target.save(self._offer(target)))

    def action_keep(self) -> None:
        self._decide(None)

    def action_remove(self) -> None:
        self._decide(lambda target: target.remove(self._finding.check))

    def action_change(self) -> None:
        if self._place < len(self._numbers) and self._finding.keys:
            self._change(self._numbers[self._place])

    def action_boxes(self) -> None:
        for number in self._numbers[self._place :][:1]:
            show_boxes(Target.at(self.browser, number), self._finding.positions.get(number))

    def action_undo(self) -> None:
        """Goes back over the last verdict."""
        if self._verdicts:
            self._place, is_saved = self._verdicts.pop()
            if is_saved:
                self.browser.attempt(saving.undo, self.browser, self._numbers[self._place])
            self.action_step(0)

    def _decide(self, correct: Callable[[Target], None] | None) -> None:
        if self._place == len(self._numbers):
            return
        if correct:
            correct(Target.at(self.browser, self._numbers[self._place]))
        self._verdicts.append((self._place, correct is not None))
        self.action_step(1)

    def _offer(self, target: Target) -> Correction:
        """The suggestion, or a UsageError that says why there is none."""
        corrections = target.browser.state.corrections
        match = None if self._finding.matches_other else self._finding.matches.get(target.number)
        if match is not None and corrections.removal(match):
            raise UsageError(f"Record {match:,} is removed, so this is no longer a copy.")
        if corrections.of(target.number) != self._audited.by_record.get(target.number, []):
            # Its boxes may have moved up, so the finding's position could now mean another.
            raise UsageError("It has been corrected since the audit.")
        correction = suggestion(target, self._finding)
        if correction is None or not (correction.put or correction.cut or correction.remove):
            raise UsageError("The audit has no fix to suggest.")
        return correction

    def _change(self, number: int) -> None:
        key, position = self._finding.keys[0], self._finding.positions.get(number)
        known = self.browser.state.description[key]
        if key.section == "sequence":
            spot = Spot(key, step=position)
        elif known.values_per_item == 1 or not known.group:
            spot = Spot(key, index=position)
        else:
            raise UsageError("Each item has several values. Change one of them in the tree.")
        ask_value(Target.at(self.browser, number), spot)

    def _lines(self, browser: Browser, place: int, surface: Surface) -> Sequence[Line]:
        corrections, total = browser.state.corrections, len(self._numbers)
        if place == total:
            removed = sum(bool(corrections.removal(number)) for number in self._numbers)
            changed = sum(bool(corrections.of(number)) for number in self._numbers) - removed
            kept = total - changed - removed
            summary = f"{changed:,} changed, {removed:,} removed, {kept:,} left as they were."
            advice = " Esc goes back to the findings. In the table, H writes a corrected copy."
            spans = [("That was the last record: ", "strong"), (summary, ""), (advice, "dim")]
            return paragraph(spans, surface.width)
        number = self._numbers[place]
        status: list[Span] = [(f"{place + 1:,} of {total:,}  ", "strong")]
        if done := corrections.of(number):
            status.append((f"✎ {safe(in_words(done[-1]), 150)}  ", "key"))
        try:
            offer = self._offer(Target.at(browser, number))
            why = offer.why.removeprefix(f"{self._finding.check}: ")
            words = f"remove record {number:,}" if offer.remove else why
            status += ("a:", "mark"), (f" {safe(words, 200)}", "")
        except TfrbrowseError as error:
            status.append((safe(str(error), 200), "dim"))
        lines = [
            *explanation(self._finding, surface.width)[:2],
            *paragraph(status, surface.width)[:2],
            [],
        ]
        return panel.sides_under(lines, self._exhibits.of(self._finding, number), surface)

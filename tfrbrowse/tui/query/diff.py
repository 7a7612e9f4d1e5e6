"""Compares the open data, A, with other data, B."""

from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING

from textual.binding import Binding

from tfrbrowse.display.safe import safe
from tfrbrowse.display.spans import fit_end
from tfrbrowse.display.values import counted
from tfrbrowse.operations.diff import Diff
from tfrbrowse.pipeline.selection import Selection
from tfrbrowse.records.record import FeatureKey
from tfrbrowse.tui.app import Browser
from tfrbrowse.tui.panes.prompt import PathCompleter
from tfrbrowse.tui.query.report import Entry, Report, aligned, plain, wrapped

if TYPE_CHECKING:
    from tfrbrowse.checks.diff import Comparison
    from tfrbrowse.summaries.comparison import Difference

_PAIRS = 50
_ROLES = ["key", "dim", "", "", "float"]


def ask(browser: Browser) -> None:
    def compare(path: str) -> None:
        if path.strip():
            # Once the prompt has given the focus back.
            browser.later(browser.push_screen, DiffView(path.strip()))

    placeholder = "a file, folder, glob, shard pattern or URL"
    browser.main.prompt.ask("Compare with", compare, "", placeholder, PathCompleter())


class DiffView(Report):
    HINTS = (("Enter", "show in the table"), ("r", "record by record"), ("Esc", "close"))
    BINDINGS = [Binding("r", "compare(True)")]

    def __init__(self, path: str) -> None:
        super().__init__("Diff")
        self._path = path

    def on_mount(self) -> None:
        self.action_compare(False)

    def action_compare(self, by_record: bool) -> None:
        job = self.browser.state.stored_job().selecting(skip_damaged=True)
        request = Diff.build(
            job.dataset.paths[0],
            self._path,
            by_record=by_record,
            first=_PAIRS if by_record else Diff.first,
        )
        self.start("comparing", job, lambda a: request.apply(a, request.beside(a)), self._present)

    def _present(self, comparison: "Comparison") -> None:
        paths = " ".join(self.browser.state.dataset.paths), self._path
        entries = [
            plain(
                (f" {side}  ", "mark"),
                (fit_end(safe(path), self.text_width - 28), "strong"),
                (f"  {counted(summary.records, 'record')}", "dim"),
            )
            for side, path, summary in zip("AB", paths, (comparison.a, comparison.b), strict=True)
        ]
        numbers = "" if comparison.same_records else comparison.shared[0].numbers
        show = partial(self.lead_to, Selection(records=numbers), "in both") if numbers else None
        role = "float" if numbers else "bytes"
        entries += [plain(), *wrapped(comparison.verdict, role, self.text_width, show)]
        entries += wrapped(comparison.hint, "float", self.text_width)
        if self.browser.state.edits.changes_records:
            entries += wrapped("A is as stored, before the edits.", "dim", self.text_width)
        if not comparison.same_records:
            entries += self._section("Schema", comparison.schema, None, "The schemas agree.")
            entries += self._section("Drift", comparison.drift, None, "No drift.")
        first_pair = len(entries) + 2 if comparison.pairs else None
        for a, b, differences in comparison.pairs or ():
            entries += self._section(f"Record {a:,}" + f", {b:,} of B" * (a != b), differences, a)
        if comparison.pairs == []:
            entries += plain(), plain((" The records agree place by place.", "dim"))
        self.entries.show(entries, first_pair)

    def _section(
        self, name: str, differences: "list[Difference]", number: int | None, if_none: str = ""
    ) -> list[Entry]:
        if not differences:
            return [plain(), plain((f" {if_none or name}", "dim"))]
        texts = [[name, "what", "A", "B", "distance"], *(one.texts() for one in differences)]
        most = max(16, self.text_width // 4 - 1)
        texts = [[fit_end(key, most), *rest] for key, *rest in texts]
        heading, *rows = aligned(texts, [4], most)
        entries = [plain(), plain(("".join(heading), "heading"))]
        for row, difference in zip(rows, differences, strict=True):
            run: Callable[[], None] = partial(self._go_to, number, difference.key)
            entries.append(plain(*zip(row, _ROLES, strict=True), run=run))
        return entries

    def _go_to(self, number: int | None, key: FeatureKey | None) -> None:
        browser = self.browser
        self.dismiss()
        if number is not None:
            browser.go_to(number)
        if key and key in browser.state.columns.every:
            browser.reveal(key)
        browser.open_pane("table")

"""Compares the open data, A, with other data, B."""

from functools import partial

from textual.binding import Binding

from tfrbrowse.checks.diff import Comparison
from tfrbrowse.display.safe import safe
from tfrbrowse.display.spans import aligned, fit_end
from tfrbrowse.display.values import counted
from tfrbrowse.operations.diff import Diff
from tfrbrowse.pipeline.selection import Selection
from tfrbrowse.summaries.comparison import Difference
from tfrbrowse.tui.app import Browser
from tfrbrowse.tui.lists import ListLine, note, plain
from tfrbrowse.tui.panes.prompt import PathCompleter
from tfrbrowse.tui.query.report import ReportView

_MOST_PAIRS = 50
#: After the key's column, the title and the role of each.
_COLUMNS = {"what": "dim", "A": "", "B": "", "distance": "float"}
#: Beside a path, for its letter and its count of records.
_AROUND_PATH = 28


def ask(browser: Browser) -> None:
    def compare(path: str) -> None:
        if path.strip():
            browser.push_screen(DiffView(path.strip()))

    placeholder = "a file, folder, glob, shard pattern or URL"
    browser.main.prompt.ask("Compare with", compare, "", placeholder, PathCompleter())


class DiffView(ReportView):
    HINTS = (("Enter", "show in the table"), ("r", "record by record"), ("Esc", "close"))
    BINDINGS = [Binding("r", "compare(True)")]

    def __init__(self, path: str) -> None:
        super().__init__("Diff")
        self._path = path

    def on_mount(self) -> None:
        self.action_compare(by_record=False)

    def action_compare(self, by_record: bool) -> None:
        job = self.browser.state.stored_job().selecting(skip_damaged=True)
        first = _MOST_PAIRS if by_record else Diff.first
        request = Diff.build(job.dataset.paths[0], self._path, by_record=by_record, first=first)
        self.start("comparing", job, lambda a: request.apply(a, request.beside(a)), self._present)

    def _present(self, comparison: Comparison) -> None:
        entries = self._verdict(comparison)
        if not comparison.same_records:
            entries += self._table("Schema", comparison.schema, None, "The schemas agree.")
            entries += self._table("Drift", comparison.drift, None, "No drift.")
        # The cursor goes past the first pair's blank line and heading.
        cursor = len(entries) + 2 if comparison.pairs else None
        for a, b, differences in comparison.pairs or ():
            name = f"Record {a:,}" if a == b else f"Record {a:,}, {b:,} of B"
            entries += self._table(name, differences, a, name)
        if comparison.pairs == []:
            entries += plain(), plain((" The records agree place by place.", "dim"))
        self.entries.show(entries, cursor)

    def _verdict(self, comparison: Comparison) -> list[ListLine]:
        state, width = self.browser.state, self.text_width
        sides = ("A", " ".join(state.dataset.paths), comparison.a), ("B", self._path, comparison.b)
        entries = [
            plain(
                (f" {letter}  ", "mark"),
                (fit_end(safe(path), width - _AROUND_PATH), "strong"),
                (f"  {counted(summary.records, 'record')}", "dim"),
            )
            for letter, path, summary in sides
        ]
        shared = "" if comparison.same_records else comparison.shared[0].numbers
        show = partial(self.show_records, Selection(records=shared), "in both") if shared else None
        entries += plain(), *note(comparison.verdict, "float" if shared else "bytes", width, show)
        if comparison.hint:
            entries += note(comparison.hint, "float", width)
        if state.edits.changes_records:
            entries += note("A is as stored, before the edits.", "dim", width)
        return entries

    def _table(
        self, name: str, differences: list[Difference], number: int | None, if_none: str
    ) -> list[ListLine]:
        if not differences:
            return [plain(), plain((f" {if_none}", "dim"))]
        widest = max(16, self.text_width // 4 - 1)
        texts = [[name, *_COLUMNS], *(difference.texts() for difference in differences)]
        texts = [[fit_end(key, widest), *rest] for key, *rest in texts]
        heading, *rows = aligned(texts, right=[len(_COLUMNS)], widest=widest)
        entries = [plain(), plain(("".join(heading), "heading"))]
        for row, difference in zip(rows, differences, strict=True):
            spans = zip(row, ["key", *_COLUMNS.values()], strict=True)
            entries.append(plain(*spans, run=partial(self.show_record, number, difference.key)))
        return entries

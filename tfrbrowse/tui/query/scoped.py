"""A view of statistics: of every record, or with m, of those that the table is narrowed to."""

import math
import re
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING
from weakref import WeakKeyDictionary

from rich.cells import cell_len
from textual.binding import Binding

from tfrbrowse.content.kinds.vocabulary import Vocabulary
from tfrbrowse.dataset.dataset import Dataset
from tfrbrowse.display.safe import safe
from tfrbrowse.display.spans import Span, fit
from tfrbrowse.errors import TfrbrowseError
from tfrbrowse.operations.stats import Stats
from tfrbrowse.pipeline.job import Job
from tfrbrowse.pipeline.selection import Selection
from tfrbrowse.records.record import FeatureKey
from tfrbrowse.tui.model.matches import unordered
from tfrbrowse.tui.query.report import Entry, Report

if TYPE_CHECKING:
    from tfrbrowse.checks.statistics import Statistics
    from tfrbrowse.summaries.text import Bar

#: Those of whole datasets, so that coming back from a warning's records costs no second pass.
#: Each comes after the edits, corrections and description under which it holds.
_known: "WeakKeyDictionary[Dataset, tuple[object, Statistics]]" = WeakKeyDictionary()
_BAR_WIDTH = 60
DTYPE_ROLES = {"int64": "int64", "float": "float", "bytes": "bytes", "mixed": "error"}


class ScopedReport(Report):
    BINDINGS = [Binding("m", "toggle_scope")]

    def __init__(self, name: str, keys: str | None = None) -> None:
        super().__init__(name)
        self._name_shown = name
        self._keys = keys
        self._scope: Selection | None = None
        self._vocabulary: Vocabulary | None = None

    def prepare(self, job: Job, statistics: "Statistics") -> None:
        """Work on the result that is too slow for the thread that draws."""

    def present(self, statistics: "Statistics") -> None:
        raise NotImplementedError

    def on_mount(self) -> None:
        self.call_after_refresh(self._compute)

    def scope_hints(self) -> list[tuple[str, str]]:
        hint = "m", "all records" if self._scope else "matches only"
        return [hint] if self.browser.state.matches else []

    def action_toggle_scope(self) -> None:
        if matches := self.browser.state.matches:
            unsorted = unordered(matches.selection)
            narrowed = unsorted if unsorted.limit is None else matches.selection
            self._scope = None if self._scope else narrowed
            self._compute()

    def lead_to_key(self, key: FeatureKey | None, selection: Selection, label: str = "") -> None:
        browser = self.browser
        if self._scope and selection.where:
            both = self._scope.where and f"({self._scope.where}) and ({selection.where})"
            selection = Selection(records=self._scope.records, where=both or selection.where)
        self.lead_to(selection, label)
        if key:
            browser.reveal(key)

    def bar_entries(self, key: FeatureKey, bars: "list[Bar]", role: str) -> list[Entry]:
        bars = [bar._replace(label=self._named(key, bar.label)) for bar in bars]
        most = max((bar.times for bar in bars), default=0)
        label_width = max((cell_len(bar.label) for bar in bars), default=0)
        count_width = max((len(bar.count_text) for bar in bars), default=0)

        def spans(bar: "Bar", width: int) -> list[Span]:
            label = fit(bar.label, min(label_width, width // 2), right=role != "bytes")
            figures = f"  {bar.count_text:>{count_width}} {bar.share:>6} "
            room = max(1, min(_BAR_WIDTH, width - cell_len(label + figures) - 2))
            # Full blocks would merge the bars into one slab.
            drawn = "▇" * math.ceil(room * bar.times / max(1, most))
            return [(f" {label}", ""), (figures, "dim"), (drawn, role)]

        def run(bar: "Bar") -> None:
            if not bar.where:
                self.browser.say("No filter finds these records.")
            else:
                self.lead_to_key(key, Selection(where=bar.where))

        return [Entry(partial(spans, bar), partial(run, bar)) for bar in bars]

    def _named(self, key: FeatureKey, label: str) -> str:
        """A token id or a class number, after the word that it stands for."""
        meaning, words = self.browser.state.description.meaning(key), self._vocabulary
        if not (meaning and re.fullmatch(r"[\d,]{1,12}", label)):
            return label
        number = int(label.replace(",", ""))
        is_token = meaning.kind == "tokens" and words and words.has(number)
        name = words.tokens[number] if words and is_token else meaning.class_name(number)
        return f"{safe(name, 40)} {label:>6}" if name else label

    def _compute(self) -> None:
        state, scope = self.browser.state, self._scope
        conditions = state.edits, state.corrections.version, state.view
        if state.matches:
            label = (scope and state.matches.label) or "all records"
            self.retitle(f"{self._name_shown}: {label}")
            self.show_hints([*self.scope_hints(), *self.HINTS])

        def work(job: Job) -> "Statistics":
            known_under, found = _known.get(job.dataset, (None, None))
            if scope or found is None or known_under != conditions:
                found = Stats.of(job).apply(job)
                if not (scope or self._keys):
                    _known[job.dataset] = conditions, found
            with suppress(TfrbrowseError):  # The views of the text say what is wrong with it.
                self._vocabulary = state.load_vocabulary() if state.token_keys() else None
            self.prepare(job, found)
            return found

        selection = replace(scope or Selection(), keys=self._keys, skip_damaged=True)
        self.start("statistics", state.job(selection), work, self.present)

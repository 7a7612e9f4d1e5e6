"""A view of statistics: of every record, or with m, of those that the table is narrowed to."""

import math
import re
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import Generic, TypeVar
from weakref import WeakKeyDictionary

from rich.cells import cell_len
from textual.binding import Binding

from tfrbrowse.checks.statistics import Statistics
from tfrbrowse.content.kinds.vocabulary import Vocabulary
from tfrbrowse.dataset.dataset import Dataset
from tfrbrowse.display.safe import safe
from tfrbrowse.display.spans import Span, fit
from tfrbrowse.errors import TfrbrowseError, UsageError
from tfrbrowse.operations.stats import Stats
from tfrbrowse.pipeline.job import Job
from tfrbrowse.pipeline.selection import Selection
from tfrbrowse.records.record import FeatureKey
from tfrbrowse.summaries.text import Bar
from tfrbrowse.tui.lists import ListLine
from tfrbrowse.tui.model.matches import unordered
from tfrbrowse.tui.query.report import ReportView

_Shown = TypeVar("_Shown")
#: Those of whole datasets, so that coming back from a warning's records costs no second pass.
#: Each comes after the edits, corrections and description under which it holds.
_known: WeakKeyDictionary[Dataset, tuple[object, Statistics]] = WeakKeyDictionary()
_LONGEST_BAR = 60


class ScopedView(ReportView, Generic[_Shown]):
    """Subclasses give `prepare`, which runs off the UI thread, and `present`."""

    BINDINGS = [Binding("m", "toggle_scope")]

    def __init__(self, subject: str, keys: str | None = None) -> None:
        super().__init__(subject)
        self._subject, self._keys = subject, keys
        #: None for every record.
        self._scope: Selection | None = None
        self._vocabulary: Vocabulary | None = None

    def prepare(self, job: Job, statistics: Statistics) -> _Shown:
        raise NotImplementedError

    def present(self, prepared: _Shown) -> None:
        raise NotImplementedError

    def on_mount(self) -> None:
        self._compute()

    def action_toggle_scope(self) -> None:
        if matches := self.browser.state.matches:
            # The order matters only where it decides which records -n keeps.
            selection = matches.selection
            narrowed = unordered(selection) if selection.limit is None else selection
            self._scope = None if self._scope else narrowed
            self._compute()

    def show_hints(self, *more: tuple[str, str]) -> None:
        scope = [("m", "all records" if self._scope else "matches only")]
        self.hint_bar.show([*(scope if self.browser.state.matches else ()), *more, *self.HINTS])

    def show_records(self, selection: Selection, label: str, key: FeatureKey | None = None) -> None:
        """Those of them that are in the scope."""
        if self._scope and selection.where:
            both = self._scope.where and f"({self._scope.where}) and ({selection.where})"
            selection = Selection(records=self._scope.records, where=both or selection.where)
        super().show_records(selection, label, key)

    def bar_entries(self, key: FeatureKey, bars: list[Bar], role: str) -> list[ListLine]:
        bars = [bar._replace(label=self._named(key, bar.label)) for bar in bars]
        most = max((bar.times for bar in bars), default=0)
        label_width = max((cell_len(bar.label) for bar in bars), default=0)
        count_width = max((len(bar.count_text) for bar in bars), default=0)

        def spans(bar: Bar, width: int) -> list[Span]:
            label = fit(bar.label, min(label_width, width // 2), right=role != "bytes")
            figures = f"  {bar.count_text:>{count_width}} {bar.share:>6} "
            room = max(1, min(_LONGEST_BAR, width - cell_len(label + figures) - 2))
            # Full blocks would merge the bars into one slab.
            drawn = "▇" * math.ceil(room * bar.times / max(1, most))
            return [(f" {label}", ""), (figures, "dim"), (drawn, role)]

        def show_records(bar: Bar) -> None:
            if not bar.where:
                raise UsageError("No filter finds these records.")
            self.show_records(Selection(where=bar.where), "", key)

        return [ListLine(partial(spans, bar), partial(show_records, bar)) for bar in bars]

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
            self.retitle(f"{self._subject}: {(scope and state.matches.label) or 'all records'}")
        self.show_hints()

        def work(job: Job) -> _Shown:
            known_under, statistics = _known.get(job.dataset, (None, None))
            if scope or statistics is None or known_under != conditions:
                statistics = Stats.of(job).apply(job)
                if not (scope or self._keys):
                    _known[job.dataset] = conditions, statistics
            with suppress(TfrbrowseError):  # The views of the text say what is wrong with it.
                self._vocabulary = state.load_vocabulary() if state.description.tokens else None
            return self.prepare(job, statistics)

        selection = replace(scope or Selection(), keys=self._keys, skip_damaged=True)
        self.start("statistics", state.job(selection), work, self.present)

"""The warnings and a row for each key, over the page of the key under the cursor."""

import math
from functools import partial
from typing import NamedTuple

from rich.cells import cell_len
from textual.app import ComposeResult
from textual.binding import Binding
from textual.containers import Horizontal
from textual.content import Content
from textual.widget import Widget

from tfrbrowse.checks.statistics import Statistics, warning_selection, warning_text
from tfrbrowse.display.safe import safe
from tfrbrowse.display.spans import Span, aligned, fit, fit_end
from tfrbrowse.display.values import counted, size_text
from tfrbrowse.pipeline.job import Job
from tfrbrowse.records.record import FeatureKey
from tfrbrowse.summaries import overview, text
from tfrbrowse.summaries.summary import Summary
from tfrbrowse.summaries.values import Texts
from tfrbrowse.tui.app import Browser
from tfrbrowse.tui.lists import Entries, ListLine, note, plain, title
from tfrbrowse.tui.query.scoped import ScopedView

#: The columns that a narrow terminal does without, the least missed first.
_SPARED = ["bytes", "median", "std", "distinct", "mean", "present", "length"]
_BINS, _MOST_VALUES = 12, 20
_SPARKS = " ▁▂▃▄▅▆▇█"
_DTYPE_ROLES = {"int64": "int64", "float": "float", "bytes": "bytes", "mixed": "error"}


class _Prepared(NamedTuple):
    statistics: Statistics
    rows: dict[FeatureKey, text.StatsRow]
    charts: list[overview.Chart]


def show(browser: Browser) -> None:
    browser.push_screen(StatisticsView())


class StatisticsView(ScopedView[_Prepared]):
    HINTS = (("Enter", "open the key, or show the records"), ("Esc", "back"))
    BINDINGS = [Binding("c", "charts")]
    DEFAULT_CSS = """
    StatisticsView {
        #page, #charts { border-top: solid $foreground 25%; border-title-color: $text-primary; }
        #page { width: 3fr; }
        #charts { width: 2fr; }
    }
    """

    def __init__(self) -> None:
        super().__init__("Statistics")
        self._page, self._charts = Entries("page"), Entries("charts")
        self._charts.border_title = "The data as a whole (c)"
        self._lower = Horizontal(self._page, self._charts)
        self._lower.display = False
        self._summary: Summary | None = None
        self._keys_by_line: dict[int, FeatureKey] = {}
        self._key_on_page: FeatureKey | None = None

    def body(self) -> ComposeResult:
        yield from (self.entries, self._lower)

    def prepare(self, job: Job, statistics: Statistics) -> _Prepared:
        summary = statistics.summary
        rows = {key: _row(summary, key) for key, _ in summary.items()}
        return _Prepared(statistics, rows, overview.charts(job, summary))

    def present(self, prepared: _Prepared) -> None:
        summary, warnings = prepared.statistics.summary, prepared.statistics.warnings
        self._summary, self._key_on_page, self._keys_by_line = summary, None, {}
        facts = [counted(summary.records, "record"), counted(len(summary.features), "key")]
        facts += size_text(summary.stored_bytes), counted(len(warnings), "warning")
        entries = [plain((f" {' · '.join(facts)}", "strong"))]
        for warning in warnings:
            if warning.key:
                self._keys_by_line[len(entries)] = warning.key
            label = "" if warning.where else warning.check.replace("_", " ")
            run = partial(self.show_records, warning_selection(warning), label, warning.key)
            role = "dim" if warning.check == "constant" else "float"
            entries += note(f"! {warning_text(warning)}", role, self.text_width, run)
        if prepared.rows:
            heading, *rows = self._table(list(prepared.rows.values()))
            entries += plain(), heading
            self._keys_by_line.update(enumerate(prepared.rows, start=len(entries)))
            entries += rows

        charts = []
        for chart in prepared.charts:
            charts.append(title(f"{chart.title}: {safe(chart.key.name, 200)}"))
            charts += self.bar_entries(chart.key, chart.bars, "key")
        self._charts.show(charts)
        self.entries.show(entries)
        if charts:
            self.show_hints(("c", "charts"))

    def cursor_moved(self) -> None:
        keys = self._keys_by_line
        key = keys.get(self.entries.cursor) or self._key_on_page or next(iter(keys.values()), None)
        if self._summary and key and key != self._key_on_page:
            self._key_on_page = key
            self._page.border_title = Content(f" {safe(key.name, 200)} ")
            self._page.show(self._page_entries(self._summary, key))
            self._arrange(self.entries)

    def action_charts(self) -> None:
        if self._charts.count:
            self._arrange(self.entries if self._charts.has_focus else self._charts)

    def action_close(self) -> None:
        if self._lower.has_focus_within:
            self._arrange(self.entries)
        else:
            self.dismiss()

    def on_resize(self) -> None:
        self._arrange(self.focused or self.entries)

    def _table(self, rows: list[text.StatsRow]) -> list[ListLine]:
        """A heading, the rows, and a footnote if they need one."""
        names, key_width = text.StatsRow._fields, max(20, self.text_width // 4)
        texts = [names, *(row._replace(key=fit_end(row.key, key_width)) for row in rows)]
        heading, *cells = aligned(texts, [names.index(name) for name in text.RIGHT], widest=60)
        widths = dict(zip(names, map(len, heading), strict=True))
        if self.is_cramped:
            # What follows the histogram may be cut off before any column is.
            widths["values"] = min(widths["values"], _BINS + 2)

        def spans(texts: list[str], roles: dict[str, str], width: int) -> list[Span]:
            shown = dict(zip(names, texts, strict=True))
            for name in _SPARED:
                if sum(widths[kept] for kept in shown) > width:
                    del shown[name]
            # Full blocks would run into the row above.
            values = shown.pop("values").rstrip().replace("█", "▇")
            shown["values"] = fit(values, width - sum(map(cell_len, shown.values())))
            return [(cell, roles.get(name, "")) for name, cell in shown.items()]

        entries = [ListLine(partial(spans, heading, dict.fromkeys(names, "heading")))]
        for row, padded in zip(rows, cells, strict=True):
            role = _DTYPE_ROLES.get(row.dtype, "dim")
            roles = {"key": "key", "dtype": role, "values": role, "length": "dim", "bytes": "dim"}
            roles["present"] = "dim" if row.present == "100%" else "strong"
            entries.append(
                ListLine(partial(spans, padded, roles), partial(self._arrange, self._page))
            )
        if any(row.distinct.startswith("~") for row in rows):
            entries.append(plain((f" {text.APPROXIMATE}", "dim")))
        return entries

    def _page_entries(self, summary: Summary, key: FeatureKey) -> list[ListLine]:
        feature = summary.features[key]
        facts = text.facts(feature, summary)
        entries = [plain((f" {name:<10}", "dim"), (fact, "")) for name, fact in facts]
        if figures := text.table_of(feature):
            right = [place for place, name in enumerate(figures.heading) if name != "name"]
            heading, *rows = map("".join, aligned([figures.heading, *figures.rows], right))
            entries += title(figures.title), plain((heading, "dim"))
            entries += [plain((row, "")) for row in rows]
        for name, bars in text.charts(summary, key, _BINS, _MOST_VALUES):
            entries += title(name), *self.bar_entries(key, bars, feature.main_dtype or "")
        return entries

    def _arrange(self, focused: Widget) -> None:
        """Shows every list where there is room, and else only the one in use."""
        shows_all = not self.is_cramped and self._key_on_page is not None
        for entries in self.entries, self._page, self._charts:
            entries.display = entries is focused or (shows_all and entries.count > 0)
        self._lower.display = self._page.display or self._charts.display
        self.entries.styles.max_height = self.entries.count + 1 if shows_all else None
        self.set_focus(focused)


def _row(summary: Summary, key: FeatureKey) -> text.StatsRow:
    """Numbers come with a histogram. Bytes get one: of the values if they repeat, else of sizes."""
    row, texts = text.stats_row(summary, key), summary.features[key].values
    if not (isinstance(texts, Texts) and texts.count):
        return row
    if row.values.endswith("%"):
        counts = [common.times for common in texts.top(_BINS)]
        spark = "".join(_SPARKS[math.ceil(8 * count / counts[0])] for count in counts)
    else:
        spark = text.sparkline(texts.sizes)
    return row._replace(values=f"{fit(spark, _BINS)} {row.values}")

"""The warnings and a row for each key, over the page of the key under the cursor."""

import math
from functools import partial
from typing import TYPE_CHECKING

from rich.cells import cell_len
from textual.app import ComposeResult
from textual.binding import Binding
from textual.containers import Horizontal
from textual.content import Content
from textual.widget import Widget

from tfrbrowse.display.safe import safe
from tfrbrowse.display.spans import Span, fit, fit_end
from tfrbrowse.display.values import counted, size_text
from tfrbrowse.pipeline.job import Job
from tfrbrowse.records.record import FeatureKey
from tfrbrowse.tui.query.report import Entries, Entry, aligned, plain, title, wrapped
from tfrbrowse.tui.query.scoped import DTYPE_ROLES, ScopedReport

if TYPE_CHECKING:
    from tfrbrowse.checks.statistics import Statistics
    from tfrbrowse.summaries.overview import Chart
    from tfrbrowse.summaries.summary import Summary
    from tfrbrowse.summaries.text import StatsRow

#: The columns that a narrow terminal does without, the least missed first.
_SPARED = ["bytes", "median", "std", "distinct", "mean", "present", "length"]
_BINS, _TOP = 12, 20
_SPARKS = " ▁▂▃▄▅▆▇█"


class StatisticsView(ScopedReport):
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
        self.page, self.charts = Entries("page"), Entries("charts")
        self.charts.border_title = "The data as a whole (c)"
        self._lower = Horizontal(self.page, self.charts)
        self._lower.display = False
        self.entries.after_move = self._follow
        self._summary: Summary | None = None
        self._keys_by_line: dict[int, FeatureKey] = {}
        self._paged: FeatureKey | None = None
        #: By summary, since a pass that was cancelled may still finish.
        self._rows: dict[int, dict[FeatureKey, StatsRow]] = {}
        self._charts: dict[int, list[Chart]] = {}

    def body(self) -> ComposeResult:
        yield from (self.entries, self._lower)

    def prepare(self, job: Job, statistics: "Statistics") -> None:
        from tfrbrowse.summaries.overview import charts

        summary = statistics.summary
        self._rows[id(summary)] = {key: _row(summary, key) for key, _ in summary.items()}
        self._charts[id(summary)] = charts(job, summary)

    def present(self, statistics: "Statistics") -> None:
        from tfrbrowse.checks.statistics import warning_selection, warning_text

        summary, warnings = statistics.summary, statistics.warnings
        self._summary, self._paged, self._keys_by_line = summary, None, {}
        facts = [counted(summary.records, "record"), counted(len(summary.features), "key")]
        facts += size_text(summary.stored_bytes), counted(len(warnings), "warning")
        entries = [plain((f" {' · '.join(facts)}", "strong"))]
        for warning in warnings:
            key = warning.key
            if key:
                self._keys_by_line[len(entries)] = key
            label = "" if warning.where else warning.check.replace("_", " ")
            run = partial(self.lead_to_key, key, warning_selection(warning), label)
            role = "dim" if warning.check == "constant" else "float"
            entries += wrapped(f"! {warning_text(warning)}", role, self.text_width, run)
        if summary.features:
            entries.append(plain())
            self._add_table(entries, summary)
        self.charts.show(
            [line for chart in self._charts[id(summary)] for line in self._chart(chart)]
        )
        self.entries.show(entries)
        chart_hints = [("c", "charts")] if self.charts.count else []
        self.show_hints([*self.scope_hints(), *chart_hints, *self.HINTS])

    def action_charts(self) -> None:
        if self.charts.count:
            self._arrange(self.entries if self.charts.has_focus else self.charts)

    def action_close(self) -> None:
        if self._lower.has_focus_within:
            self._arrange(self.entries)
        else:
            self.dismiss()

    def on_resize(self) -> None:
        self.call_after_refresh(self._arrange, self.focused or self.entries)

    def _add_table(self, entries: list[Entry], summary: "Summary") -> None:
        from tfrbrowse.summaries.text import APPROXIMATE, RIGHT, StatsRow

        by_key, names = self._rows[id(summary)], StatsRow._fields
        keys, rows = list(by_key), list(by_key.values())
        rows = [row._replace(key=fit_end(row.key, max(20, self.text_width // 4))) for row in rows]
        heading, *cells = aligned([names, *rows], [names.index(name) for name in RIGHT], 60)

        # What follows a histogram may be cut off before any column is.
        note_width = max(0, len(heading[-1]) - _BINS - 2) * self.has_class("cramped")

        def spans(texts: list[str], roles: dict[str, str], width: int) -> list[Span]:
            shown = list(range(len(names)))
            for name in _SPARED:
                if sum(len(heading[i]) for i in shown) > width + note_width:
                    shown.remove(names.index(name))
            *columns, (last, role) = [(texts[i], roles.get(names[i], "")) for i in shown]
            room = width - sum(cell_len(text) for text, _ in columns)
            # Full blocks would run into the row above.
            return [*columns, (fit(last.rstrip().replace("█", "▇"), room), role)]

        entries.append(Entry(partial(spans, heading, dict.fromkeys(names, "heading"))))
        for key, row, texts in zip(keys, rows, cells, strict=True):
            role = DTYPE_ROLES.get(row.dtype, "dim")
            roles = {"key": "key", "dtype": role, "values": role, "length": "dim", "bytes": "dim"}
            roles["present"] = "dim" if row.present == "100%" else "strong"
            self._keys_by_line[len(entries)] = key
            entries.append(Entry(partial(spans, texts, roles), partial(self._arrange, self.page)))
        if any(row.distinct.startswith("~") for row in rows):
            entries.append(plain((f" {APPROXIMATE}", "dim")))

    def _follow(self) -> None:
        if len(self.entries.entries) < 2:
            return  # It shows progress, or an error.
        keys = self._keys_by_line
        key = keys.get(self.entries.cursor) or self._paged or next(iter(keys.values()), None)
        if self._summary and key and key != self._paged:
            self._paged = key
            self.page.border_title = Content(f" {safe(key.name, 200)} ")
            self.page.show(self._page_entries(self._summary, key))
            self._arrange(self.entries)

    def _page_entries(self, summary: "Summary", key: FeatureKey) -> list[Entry]:
        from tfrbrowse.summaries.text import charts, facts, table_of

        feature = summary.features[key]
        entries = [
            plain((f" {name:<10}", "dim"), (fact, "")) for name, fact in facts(feature, summary)
        ]
        if figures := table_of(feature):
            right = [place for place, name in enumerate(figures.heading) if name != "name"]
            heading, *rows = map("".join, aligned([figures.heading, *figures.rows], right))
            entries += [title(figures.title), plain((heading, "dim"))]
            entries += [plain((row, "")) for row in rows]
        for name, bars in charts(summary, key, _BINS, _TOP):
            entries += [title(name), *self.bar_entries(key, bars, feature.main_dtype or "")]
        return entries

    def _chart(self, chart: "Chart") -> list[Entry]:
        bars = self.bar_entries(chart.key, chart.bars, "key")
        return [title(f"{chart.title}: {safe(chart.key.name, 200)}"), *bars]

    def _arrange(self, focused: Widget) -> None:
        """Every list where there is room; else the one in use."""
        roomy = not self.has_class("cramped") and self._paged is not None
        for entries in self.entries, self.page, self.charts:
            entries.display = roomy and bool(entries.count) or entries is focused
        self._lower.display = self.page.display or self.charts.display
        self.entries.styles.max_height = self.entries.count + 1 if roomy else None
        self.set_focus(focused)


def _row(summary: "Summary", key: FeatureKey) -> "StatsRow":
    """Numbers come with a histogram. Bytes get one: of the values if they repeat, else of sizes."""
    from tfrbrowse.summaries.text import sparkline, stats_row
    from tfrbrowse.summaries.values import Texts

    row, texts = stats_row(summary, key), summary.features[key].values
    if not (isinstance(texts, Texts) and texts.count):
        return row
    if row.values.endswith("%"):
        counts = [common.times for common in texts.top(_BINS)]
        spark = "".join(_SPARKS[math.ceil(8 * count / counts[0])] for count in counts)
    else:
        spark = sparkline(texts.sizes)
    return row._replace(values=f"{fit(spark, _BINS)} {row.values}")

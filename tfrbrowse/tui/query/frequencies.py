"""The most frequent values of the key under the cursor."""

from typing import TYPE_CHECKING

from tfrbrowse.errors import UsageError
from tfrbrowse.records.keys import KeyFilter
from tfrbrowse.records.record import FeatureKey
from tfrbrowse.tui.app import Browser
from tfrbrowse.tui.query.report import plain
from tfrbrowse.tui.query.scoped import ScopedReport

if TYPE_CHECKING:
    from tfrbrowse.checks.statistics import Statistics

_MOST = 1000


def show(browser: Browser) -> None:
    if not browser.key:
        raise UsageError("Put the cursor on a key first.")
    browser.push_screen(FrequenciesView(browser.key))


class FrequenciesView(ScopedReport):
    HINTS = (("Enter", "show the records"), ("Esc", "close"))

    def __init__(self, key: FeatureKey) -> None:
        super().__init__(f"Frequencies of {key.name}", str(KeyFilter.exactly([key.name])) or None)
        self._key = key

    def present(self, statistics: "Statistics") -> None:
        from tfrbrowse.summaries.text import facts, frequency_bars

        summary = statistics.summary
        feature = summary.features.get(self._key)
        if not feature:
            self.entries.show([plain((" None of these records has the key.", "dim"))])
            return
        bars = frequency_bars(summary, self._key, _MOST)
        figures = dict(facts(feature, summary))
        figures["shown"] = f"the {_MOST:,} most frequent" * (len(bars) == _MOST)
        if feature.dtype == "mixed":
            figures["dtypes"] += f"; only the {feature.main_dtype} values are listed"
        names = [name for name in ("present", "dtypes", "values", "shown") if figures.get(name)]
        entries = [plain((f" {name:<9}", "dim"), (figures[name], "")) for name in names]
        entries += [plain(), *self.bar_entries(self._key, bars, feature.main_dtype or "")]
        self.entries.show(entries)

"""The most frequent values of the key under the cursor."""

from tfrbrowse.checks.statistics import Statistics
from tfrbrowse.pipeline.job import Job
from tfrbrowse.records.keys import KeyFilter
from tfrbrowse.records.record import FeatureKey
from tfrbrowse.summaries.summary import Summary
from tfrbrowse.summaries.text import facts, frequency_bars
from tfrbrowse.tui.app import Browser
from tfrbrowse.tui.lists import plain
from tfrbrowse.tui.query.scoped import ScopedView

_MOST_BARS = 1000


def show(browser: Browser) -> None:
    browser.push_screen(FrequenciesView(browser.required_key))


class FrequenciesView(ScopedView[Summary]):
    HINTS = (("Enter", "show the records"), ("Esc", "close"))

    def __init__(self, key: FeatureKey) -> None:
        super().__init__(f"Frequencies of {key.name}", str(KeyFilter.exactly([key.name])) or None)
        self._key = key

    def prepare(self, job: Job, statistics: Statistics) -> Summary:
        return statistics.summary

    def present(self, summary: Summary) -> None:
        feature = summary.features.get(self._key)
        if not feature:
            self.entries.show([plain((" None of these records has the key.", "dim"))])
            return
        bars = frequency_bars(summary, self._key, _MOST_BARS)
        figures = dict(facts(feature, summary))
        if len(bars) == _MOST_BARS:
            figures["shown"] = f"the {_MOST_BARS:,} most frequent"
        if feature.dtype == "mixed":
            figures["dtypes"] += f"; only the {feature.main_dtype} values are listed"
        names = [name for name in ("present", "dtypes", "values", "shown") if figures.get(name)]
        entries = [plain((f" {name:<9}", "dim"), (figures[name], "")) for name in names]
        entries += plain(), *self.bar_entries(self._key, bars, feature.main_dtype or "")
        self.entries.show(entries)

"""/, n and N: one pass finds the matches, and the cursor steps through them as they come."""

from array import array
from bisect import bisect_left, bisect_right
from collections.abc import Sequence
from weakref import WeakKeyDictionary

from tfrbrowse.display.safe import safe
from tfrbrowse.errors import Cancelled, TfrbrowseError, UsageError
from tfrbrowse.pipeline.job import Job
from tfrbrowse.records.record import FeatureKey
from tfrbrowse.tui.app import Browser

_latest: "WeakKeyDictionary[Browser, _Searching]" = WeakKeyDictionary()


def ask(browser: Browser) -> None:
    def begin(text: str) -> None:
        _forget(browser)
        if text:
            _latest[browser] = _Searching(browser, text)
            _latest[browser].step(0)

    browser.main.prompt.ask("Search", begin, placeholder="text in a key or a value, or a number")


def forward(browser: Browser) -> None:
    _current(browser).step(1)


def backward(browser: Browser) -> None:
    _current(browser).step(-1)


def _forget(browser: Browser) -> None:
    if searching := _latest.pop(browser, None):
        searching.running.cancel()
    browser.state.badges.pop("search", None)


def _current(browser: Browser) -> "_Searching":
    searching = _latest.get(browser)
    if not searching:
        raise UsageError("There is no search yet. Press / to start one.")
    if searching.is_stale:
        _forget(browser)
        _latest[browser] = _Searching(browser, searching.text)
    return _latest[browser]


class _Searching:
    """Among the records that the table shows."""

    def __init__(self, browser: Browser, text: str) -> None:
        self.text = text
        self._browser = browser
        state = self._state = browser.state
        self._dataset, self._matches = state.dataset, state.matches
        #: In a sorted table, or one of items, matches are kept by row and not by record number.
        self._by_row = bool(state.matches and (state.matches.is_reordered or state.matches.items))
        self._edits = state.edits
        self._numbers = array("q")
        self._keys: list[FeatureKey | None] = []
        self._complete = self._stopped = False
        #: A step that waits for more matches: its direction, and where the cursor stood.
        self._waiting: tuple[int, int] | None = None
        self._position: int | None = None
        job = state.job(state.matches.selection if state.matches else None)
        job = job.selecting(keys=None, skip_damaged=True)
        self.running = browser.tasks.start_job(
            "searching", job, self._search, self._finish, failed=self._stop
        )

    @property
    def is_stale(self) -> bool:
        state = self._state
        return (
            self._stopped
            or state.dataset is not self._dataset
            or state.edits is not self._edits
            or state.matches is not self._matches
        )

    @property
    def _here(self) -> int:
        return self._state.row if self._by_row else self._state.number or 0

    def step(self, direction: int) -> None:
        """To the next match or the one before; with 0, the record under the cursor will do."""
        self._waiting = direction, self._here
        self._catch_up()

    def _search(self, job: Job) -> None:
        from tfrbrowse.expressions.search import Search

        state, passed = self._state, 0
        tokens = tuple(state.token_keys())
        vocabulary = state.load_vocabulary() if tokens else None
        search = Search(self.text, vocabulary.path, tokens) if vocabulary else Search(self.text)
        for places, hits in job.map(search):
            if hits:
                numbers = [passed + row if self._by_row else places.numbers[row] for row, _ in hits]
                self._browser.later(self._add, numbers, [key for _, key in hits])
            passed += len(places)

    def _add(self, numbers: Sequence[int], keys: Sequence[FeatureKey | None]) -> None:
        for number, key in zip(numbers, keys, strict=True):
            # --records may give them in any order.
            position = bisect_left(self._numbers, number)
            self._numbers.insert(position, number)
            self._keys.insert(position, key)
        self._catch_up()

    def _finish(self, _: None) -> None:
        self._complete = True
        self._catch_up()

    def _stop(self, error: TfrbrowseError) -> None:
        self._stopped = True
        if not isinstance(error, Cancelled):
            raise error

    def _catch_up(self) -> None:
        if self.running.cancelled.is_set() or self.is_stale:
            return
        count = len(self._numbers)
        if self._waiting and self._waiting[1] == self._here:
            direction, here = self._waiting
            position = (bisect_right if direction > 0 else bisect_left)(self._numbers, here)
            is_settled = position < count and (direction >= 0 or position > 0)
            if count and (is_settled or self._complete):
                self._arrive((position - (direction < 0)) % count)
        place = "" if self._position is None else f"{self._position + 1:,} of "
        found = f"{place}{count:,}{'' if self._complete else '+'}"
        shown = "not found" if self._complete and not count else found
        self._state.badges["search"] = f"/{safe(self.text, 20)} {shown}"

    def _arrive(self, position: int) -> None:
        self._waiting, self._position = None, position
        (self._state.move_to if self._by_row else self._state.go_to)(self._numbers[position])
        if key := self._keys[position]:
            self._browser.reveal(key)

"""/, n and N: one pass finds the matches, and the cursor steps through them as they come."""

from array import array
from bisect import bisect_left, bisect_right
from weakref import WeakKeyDictionary

from tfrbrowse.display.safe import safe
from tfrbrowse.errors import UsageError
from tfrbrowse.expressions.search import Search
from tfrbrowse.pipeline.job import Job
from tfrbrowse.records.record import FeatureKey
from tfrbrowse.tui.app import Browser

#: The slot of the task, and the name of its badge in the status line.
_SEARCH = "search"
_latest: "WeakKeyDictionary[Browser, _Hits]" = WeakKeyDictionary()


def ask(browser: Browser) -> None:
    def begin(text: str) -> None:
        browser.tasks.drop(_SEARCH)
        browser.state.badges.pop(_SEARCH, None)
        _latest.pop(browser, None)
        if text:
            _latest[browser] = _Hits(browser, text)
            _latest[browser].step(0)

    browser.main.prompt.ask("Search", begin, placeholder="text in a key or a value, or a number")


def step(browser: Browser, direction: int) -> None:
    if browser not in _latest:
        raise UsageError("There is no search yet. Press / to start one.")
    if _latest[browser].is_stale:
        _latest[browser] = _Hits(browser, _latest[browser].text)
    _latest[browser].step(direction)


class _Hits:
    """Where a text occurs among the records that the table shows.

    A hit's place is its record's number. In a sorted table, or one of items, it is its row.
    """

    def __init__(self, browser: Browser, text: str) -> None:
        self.text, self._browser = text, browser
        state = self._state = browser.state
        self._table = state.dataset, state.edits, state.matches
        self._by_row = bool(state.matches and (state.matches.is_reordered or state.matches.items))
        #: In order, and beside each the key that has the text.
        self._places = array("q")
        self._keys: list[FeatureKey | None] = []
        self._is_complete = False
        #: A step that waits for more hits: its direction, and where the cursor stood.
        self._waiting: tuple[int, int] | None = None
        #: Which of the hits the cursor was last taken to.
        self._visited: int | None = None
        job = state.table_job().selecting(keys=None, skip_damaged=True)
        browser.tasks.start_job("searching", job, self._search, self._finish, slot=_SEARCH)

    @property
    def is_stale(self) -> bool:
        """Whether the table has changed since, or the pass stopped short."""
        table = self._state.dataset, self._state.edits, self._state.matches
        is_stopped = not (self._is_complete or self._browser.tasks.is_busy(_SEARCH))
        return is_stopped or any(a is not b for a, b in zip(table, self._table, strict=True))

    @property
    def _here(self) -> int:
        return self._state.row if self._by_row else self._state.number or 0

    def step(self, direction: int) -> None:
        """To the next hit or the one before; with 0, the record under the cursor will do."""
        self._waiting = direction, self._here
        self._catch_up()

    def _search(self, job: Job) -> None:
        tokens, rows_passed = tuple(self._state.description.tokens), 0
        vocabulary = self._state.load_vocabulary() if tokens else None
        search = Search(self.text, vocabulary.path, tokens) if vocabulary else Search(self.text)
        for places, hits in job.map(search):
            for_rows = range(rows_passed, rows_passed + len(places))
            named = for_rows if self._by_row else places.numbers
            if hits:
                self._browser.later(self._add, [(named[row], key) for row, key in hits])
            rows_passed += len(places)

    def _add(self, hits: list[tuple[int, FeatureKey | None]]) -> None:
        for place, key in hits:
            # --records may give them in any order.
            position = bisect_left(self._places, place)
            self._places.insert(position, place)
            self._keys.insert(position, key)
        self._catch_up()

    def _finish(self, _: None) -> None:
        self._is_complete = True
        self._catch_up()

    def _catch_up(self) -> None:
        """Takes the step that waits, if it now can, and brings the badge up to date."""
        if self.is_stale or _latest.get(self._browser) is not self:
            return
        count = len(self._places)
        if count and self._waiting and self._waiting[1] == self._here:
            direction, here = self._waiting
            following = (bisect_right if direction > 0 else bisect_left)(self._places, here)
            wanted = following - 1 if direction < 0 else following
            # It wraps round only once every hit is known.
            if self._is_complete or 0 <= wanted <= following < count:
                self._visit(wanted % count)
        found = f"{count:,}" if self._is_complete else f"{count:,}+"
        if self._visited is not None:
            found = f"{self._visited + 1:,} of {found}"
        elif self._is_complete and not count:
            found = "not found"
        self._state.badges[_SEARCH] = f"/{safe(self.text, 20)} {found}"

    def _visit(self, hit: int) -> None:
        self._waiting, self._visited = None, hit
        move = self._state.move_to if self._by_row else self._state.go_to
        move(self._places[hit])
        if key := self._keys[hit]:
            self._browser.reveal(key)

"""The tokens of the record under the cursor, lined up with their ids, masks and labels."""

from functools import partial

from textual.binding import Binding

from tfrbrowse.display.pages.aligned_tokens import alignable, aligned_page
from tfrbrowse.display.pages.page import Page
from tfrbrowse.errors import DataError, UsageError
from tfrbrowse.records.record import FeatureKey
from tfrbrowse.tui.app import Browser
from tfrbrowse.tui.content.viewer import Pager
from tfrbrowse.tui.model.current import RowId


def show(browser: Browser) -> None:
    state = browser.state
    keys = alignable(state.record, state.description, browser.key) if state.record else []
    if not keys:
        raise UsageError("This record has no token ids. Put the cursor on a list of integers.")
    browser.push_screen(AlignedTokens(browser, keys))


class AlignedTokens(Pager):
    BINDINGS = [
        Binding("right_square_bracket,n", "step(1)"),
        Binding("left_square_bracket,p", "step(-1)"),
        Binding("tab", "next_key", priority=True),
        Binding("W", "close"),
    ]

    def __init__(self, browser: Browser, keys: list[FeatureKey]) -> None:
        super().__init__()
        self._state, self._keys = browser.state, keys

    def action_step(self, records: int) -> None:
        self._state.move_to(self._state.row + records)
        self.make()

    def action_next_key(self) -> None:
        self._keys.append(self._keys.pop(0))
        self.make()

    def make(self) -> None:
        row_id, key = self._state.row_id or RowId(0), self._keys[0]
        self.retitle(f"#{row_id}  {key.name}")
        other = [("Tab", "other key")] if len(self._keys) > 1 else []
        self.hint_bar.show([("j k", "move"), ("] [", "record"), *other, ("Esc", "close")])
        self.view.move_to(0)
        self.ask(partial(self._page, row_id, key))

    def _page(self, row_id: RowId, key: FeatureKey, width: int) -> Page:
        state = self._state
        record = state.loader.read(*row_id).record
        if record is None or key not in alignable(record, state.description, key):
            raise DataError(f"This record has no token ids in {key.name}.")
        return aligned_page(record, key, state.description, state.load_vocabulary(key), width)

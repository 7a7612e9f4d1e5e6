"""A pane that shows the token ids of the record under the cursor as text."""

import os
from dataclasses import replace
from functools import partial

from tfrbrowse.description.values import meaning_of_feature
from tfrbrowse.display.pages.page import Page
from tfrbrowse.display.prose import record_text
from tfrbrowse.display.safe import safe
from tfrbrowse.display.spans import Span, paragraph
from tfrbrowse.errors import TfrbrowseError, UsageError
from tfrbrowse.records.record import FeatureKey, Record
from tfrbrowse.tui.app import Browser
from tfrbrowse.tui.lists import PageView
from tfrbrowse.tui.model.current import Current, RowId

MAX_TOKENS = 2000
_MOST_KEYS = 4


def toggle(browser: Browser) -> None:
    state, description = browser.state, browser.state.description
    # A vocabulary beside the data is found only with the sample.
    may_have_one = description.vocabulary or state.inference is None
    if panes := browser.main.query(TokenPane):
        panes.remove()
    elif may_have_one or description.where(lambda known: known.vocabulary):
        _show(browser)
    else:
        ask_vocabulary(browser)


def scroll(browser: Browser, pages: int) -> None:
    panes = browser.main.query(TokenPane)
    if not panes:
        raise UsageError("There is no text to scroll. t shows token ids as text.")
    panes.first().move_by_pages(pages)
    panes.first().redraw()


def ask_vocabulary(browser: Browser) -> None:
    def chosen(path: str) -> None:
        if path.strip():
            browser.change_view(vocab=path.strip())
            _show(browser)

    example = "vocab.txt, vocab.json, tokenizer.json or a SentencePiece model"
    browser.main.prompt.ask("vocabulary", chosen, browser.state.view.vocab or "", example)


def toggle_padding(browser: Browser) -> None:
    state = browser.state
    state.view = replace(state.view, hide_padding=not state.view.hide_padding)
    for pane in browser.main.query(TokenPane):
        pane.follow()
    browser.say(f"Padding is {'hidden' if state.view.hide_padding else 'shown'} in text.")


def _show(browser: Browser) -> None:
    if panes := browser.main.query(TokenPane):
        panes.first().follow()
    else:
        browser.main.mount(TokenPane(browser), before="#status")


class TokenPane(PageView, can_focus=False):
    DEFAULT_CSS = """
    TokenPane {
        height: 36%;
        max-height: 18;
        padding: 0 1;
        border: round $foreground 25%;
        border-title-color: $foreground 60%;
        border-subtitle-color: $foreground 60%;
    }
    """

    def __init__(self, browser: Browser) -> None:
        super().__init__(resized=self.follow)
        self._browser, self._state = browser, browser.state
        #: A list of integers that was under the cursor is shown first, whatever it looks like.
        self._first_key = browser.key
        self._row_id: RowId | None = None
        self.add_class("aside")
        self.shows_cursor = False
        self.border_subtitle = "J K scroll  t close  P padding  B vocabulary"

    def on_mount(self) -> None:
        self._browser.record_changed.subscribe(self, lambda current: self.follow())

    def on_unmount(self) -> None:
        self._browser.tasks.drop(self)

    def follow(self) -> None:
        if current := self._state.current:
            work = partial(self._page, current, self.size.width - 1)
            self._browser.tasks.start(work, partial(self._show_text, current.id), slot=self)
        elif self._state.number is None:
            self._browser.tasks.drop(self)
            self.show(Page.of([]), 0)

    def _show_text(self, row_id: RowId, page: Page) -> None:
        """The same record comes again when a vocabulary has loaded, and keeps its place."""
        self.show(page, self.cursor if row_id == self._row_id else 0)
        self._row_id = row_id

    def _page(self, current: Current, width: int) -> Page:
        heading = f"Text of #{current.id}"
        lines: list[list[Span]] = []
        try:
            if shown := self._state.load_vocabulary():
                heading += f"  {safe(os.path.basename(shown.path), 60)} ({shown.kind})"
            if record := current.record:
                for key in self._token_keys(record):
                    lines += *paragraph(self._text(record, key), width), []
        except TfrbrowseError as error:
            lines = paragraph([(f"! {safe(str(error))} B chooses another.", "error")], width)
        return Page.of(lines or [[("No token ids here. v says what a key holds.", "dim")]], heading)

    def _text(self, record: Record, key: FeatureKey) -> list[Span]:
        state = self._state
        if not (vocabulary := state.load_vocabulary(key)):
            return [(f"{safe(key.name, 60)} has no vocabulary. B chooses one.", "dim")]
        spans, problem = record_text(
            record, key, state.description, vocabulary, MAX_TOKENS, state.view.hide_padding
        )
        if sum(len(step.values) for step in record.features(key) or []) > MAX_TOKENS:
            spans.append((f" … only the first {MAX_TOKENS:,} tokens", "dim"))
        name = f"{safe(key.name, 60)}  ", "key strong"
        return [name, (f"! {problem}\n" if problem else "", "error"), *spans]

    def _token_keys(self, record: Record) -> list[FeatureKey]:
        keys = []
        for key in sorted(record.keys(), key=lambda key: key != self._first_key):
            steps = record.features(key) or []
            if not steps or any(step.dtype != "int64" for step in steps[:MAX_TOKENS]):
                continue
            meaning = meaning_of_feature(self._state.loader.describe(record), record, key, steps[0])
            is_chosen = key == self._first_key and len(steps) + len(steps[0].values) > 2
            if is_chosen or (meaning and meaning.kind == "tokens"):
                keys.append(key)
        return keys[:_MOST_KEYS]

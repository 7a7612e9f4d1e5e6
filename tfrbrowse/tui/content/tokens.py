"""A pane that shows the token ids of the record under the cursor as text."""

import os
from dataclasses import replace
from functools import partial

from textual.app import ComposeResult
from textual.containers import VerticalScroll
from textual.content import Content
from textual.widgets import Static

from tfrbrowse.description.values import (
    meaning_of_feature,
)
from tfrbrowse.display.prose import record_text
from tfrbrowse.display.safe import safe
from tfrbrowse.errors import TfrbrowseError, UsageError
from tfrbrowse.records.record import FeatureKey, Record
from tfrbrowse.tui.app import Browser
from tfrbrowse.tui.model.current import Current

MAX_TOKENS = 2000
_MOST_KEYS = 4
_STYLES = {"": "", "error": "bold $text-error", "dim": "$text-accent"}


def toggle(browser: Browser) -> None:
    description = browser.state.description
    if panes := browser.main.query(TokenPane):
        panes.remove()
    elif description.vocabulary or description.where(lambda known: known.vocabulary):
        _use(browser, description.vocabulary or browser.state.view.vocab)
    else:
        ask_vocabulary(browser)


def scroll(browser: Browser, pages: int) -> None:
    panes = browser.main.query(TokenPane)
    if not panes:
        raise UsageError("There is no text to scroll. t shows token ids as text.")
    pane = panes.first()
    pane.scroll_relative(y=pages * pane.size.height, animate=False)


def ask_vocabulary(browser: Browser) -> None:
    def chosen(path: str) -> None:
        if path.strip():
            _use(browser, path.strip())

    example = "vocab.txt, vocab.json, tokenizer.json or a SentencePiece model"
    browser.main.prompt.ask("vocabulary", chosen, browser.state.view.vocab or "", example)


def toggle_padding(browser: Browser) -> None:
    state = browser.state
    state.view = replace(state.view, hide_padding=not state.view.hide_padding)
    for pane in browser.main.query(TokenPane):
        pane.follow(state.current)
    browser.say(f"Padding is {'hidden' if state.view.hide_padding else 'shown'} in text.")


def _use(browser: Browser, vocabulary: str | None) -> None:
    state = browser.state
    state.change_view(replace(state.view, vocab=vocabulary))
    browser.background.sample()
    if panes := browser.main.query(TokenPane):
        panes.first().follow(state.current)
    else:
        browser.main.mount(TokenPane(browser), before="#status")


class TokenPane(VerticalScroll, can_focus=False):
    DEFAULT_CSS = """
    TokenPane {
        height: 36%;
        max-height: 18;
        padding: 0 1;
        border: round $foreground 25%;
        border-title-color: $foreground 60%;
        border-subtitle-color: $foreground 60%;
        scrollbar-size-vertical: 1;
    }
    """

    def __init__(self, browser: Browser) -> None:
        super().__init__(classes="aside")
        self._browser, self._state = browser, browser.state
        #: A list of integers that was under the cursor is shown first, whatever it looks like.
        self._chosen = browser.key
        self._text = Static()
        self.border_title = "Text"
        self.border_subtitle = "J K scroll  t close  P padding  B vocabulary"

    def compose(self) -> ComposeResult:
        yield self._text

    def on_mount(self) -> None:
        self._browser.record_changed.subscribe(self, self.follow)
        self.follow(self._state.current)

    def on_unmount(self) -> None:
        self._browser.tasks.drop(self)

    def follow(self, current: Current | None) -> None:
        if current:
            work = partial(self._decoded, current)
            self._browser.tasks.start(work, self._show, failed=self._failed, slot=self)
        elif self._state.number is None:
            self._browser.tasks.drop(self)
            self._show(("Text", Content()))

    def _decoded(self, current: Current) -> tuple[str, Content]:
        record, description = current.record, self._state.description
        shown = self._state.load_vocabulary()
        paragraphs = []
        for key in self._token_keys(record) if record else ():
            vocabulary = self._state.load_vocabulary(key)
            if vocabulary is None or record is None:
                continue
            hides = self._state.view.hide_padding
            spans, problem = record_text(record, key, description, vocabulary, MAX_TOKENS, hides)
            styled = [(text, _STYLES[role]) for text, role in spans]
            count = sum(len(step.values) for step in record.features(key) or [])
            more = f" … only the first {MAX_TOKENS:,} tokens" if count > MAX_TOKENS else ""
            paragraphs.append(
                Content.assemble(
                    (f"{safe(key.name, 60)}  ", "bold $text-primary"),
                    (f"! {problem}\n" if problem else "", "$text-error"),
                    *styled,
                    (more, "$text-muted"),
                )
            )
        title = f"Text of #{current.id}"
        if shown:
            title += f"  {os.path.basename(shown.path)} ({shown.kind})"
        nothing = Content.styled("No token ids here. v says what a key holds.", "$text-muted")
        text = Content("\n\n").join(paragraphs) if paragraphs else nothing
        return title, text

    def _token_keys(self, record: Record) -> list[FeatureKey]:
        keys = []
        for key in sorted(record.keys(), key=lambda key: key != self._chosen):
            steps = record.features(key) or []
            if not steps or any(step.dtype != "int64" for step in steps[:MAX_TOKENS]):
                continue
            meaning = meaning_of_feature(self._state.loader.describe(record), record, key, steps[0])
            is_chosen = key == self._chosen and len(steps) + len(steps[0].values) > 2
            if is_chosen or (meaning and meaning.kind == "tokens"):
                keys.append(key)
        return keys[:_MOST_KEYS]

    def _show(self, result: tuple[str, Content]) -> None:
        self.border_title = Content(safe(result[0], 100))
        self._text.update(result[1])
        self.scroll_home(animate=False)

    def _failed(self, error: TfrbrowseError) -> None:
        text = f"! {safe(str(error))} B chooses another."
        self._text.update(Content.styled(text, "$text-error"))

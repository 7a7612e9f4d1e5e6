"""The lines above and below the panes: the title and the status."""

import os
from collections.abc import Iterator
from dataclasses import replace
from itertools import chain

from rich.cells import cell_len
from textual import events

from tfrbrowse.display.safe import safe
from tfrbrowse.display.schema_text import kinds_text
from tfrbrowse.display.spans import Span, fit
from tfrbrowse.display.values import counted, size_text
from tfrbrowse.records.record import FeatureKey
from tfrbrowse.tui.lines import Lines
from tfrbrowse.tui.model.datasets import title_of
from tfrbrowse.tui.panes.prompt import Prompt
from tfrbrowse.tui.shell.host import Host

PANES = ("table", "record", "schema", "spec")


class TitleBar(Lines):
    def __init__(self, host: Host) -> None:
        super().__init__("title")
        self.browser = host
        #: The columns of each pane's tab.
        self._tabs: dict[str, range] = {}

    def on_click(self, event: events.Click) -> None:
        for name, columns in self._tabs.items():
            if event.x in columns:
                self.browser.open_pane(name)

    def draw(self, width: int, height: int) -> list[list[Span]]:
        browser, state = self.browser, self.browser.state
        dataset = state.dataset
        names = PANES if browser.main.shows_one_pane else PANES[3:]
        tabs = [f" {PANES.index(name) + 1} {name.title()} " for name in names]
        room = width - sum(map(len, tabs))
        self._tabs, x = {}, room
        for name, tab in zip(names, tabs, strict=True):
            self._tabs[name] = range(x, x + len(tab))
            x += len(tab)

        facts = []
        current = state.loader.current
        if len(dataset.sources) > 1:
            file = dataset.file_of(current.entry.number) if current else 0
            facts.append(f"file {file + 1:,}/{len(dataset.sources):,}")
        if state.inference:
            kinds = kinds_text(state.inference.schema, state.inference.description)
            facts += [kinds, size_text(dataset.stored_bytes or 0)]
        if current:
            source = current.entry.source
            facts += [source.format, source.compression]
        facts = [fact for fact in facts if fact not in ("tfrecord", "none", "0 B")]
        name = safe(title_of(dataset, current.entry.source if current else dataset.sources[0]))
        name = f" {fit(name, max(16, room * 2 // 3)).rstrip()}  "
        while facts and len(" · ".join(facts)) >= room - cell_len(name):
            facts.pop()
        details = fit(" · ".join(facts), room - cell_len(name))
        roles = ["cell" if name == browser.main.pane_name else "dim" for name in names]
        return [[(name, "strong"), (details, "dim"), *zip(tabs, roles, strict=True)]]


class StatusBar(Lines):
    def __init__(self, host: Host, prompt: Prompt) -> None:
        super().__init__("status")
        self.browser, self._prompt = host, prompt

    def draw(self, width: int, height: int) -> list[list[Span]]:
        if self._prompt.complaint:
            return [[(fit(f" {safe(self._prompt.complaint)}", width), "error")]]
        parts = chain(self._place(), self._work(), self._changes(), self._rows(), self._asides())
        return [[(f" {text} ", role) for text, role in parts]]

    def _place(self) -> Iterator[Span]:
        state = self.browser.state
        total = _so_far(state.known, is_growing=not state.dataset.complete)
        yield (
            f"{total} records" if state.number is None else f"#{state.row_id} of {total}",
            "strong",
        )
        if state.index_error:
            yield f"stopped: {safe(state.index_error)}", "error"
        elif state.opening:
            yield "types provisional", "float"
        elif state.index_paused and not state.dataset.complete:
            yield "indexing paused (G counts all)", "dim"
        elif not state.dataset.complete:
            yield f"indexing{self._indexed()}", "float"
        if state.selected:
            yield f"{state.selected.count(state.known):,} selected", "mark"

    def _work(self) -> Iterator[Span]:
        for task in self.browser.tasks.jobs:
            fraction, records = task.progress.fraction, task.progress.records
            done = counted(records, "record") if fraction is None else f"{fraction:.0%}"
            yield f"{safe(task.title)} {done}", "float"

    def _changes(self) -> Iterator[Span]:
        state = self.browser.state
        if len(state.corrections):
            yield counted(len(state.corrections), "correction"), "mark"
        if state.corrections.stale_count:
            yield f"{state.corrections.stale_count:,} not applied (H)", "error"
        if state.edits.each:
            yield f"--each {safe(state.edits.each, 40)}", "mark"
        if self._is_edited:
            yield "edited", "mark"

    def _rows(self) -> Iterator[Span]:
        state, matches = self.browser.state, self.browser.state.matches
        if matches and matches.is_reordered:
            yield safe(matches.order_text, 60), "key"
        if matches and (matches.label or not matches.is_reordered):
            count = _so_far(state.row_count, state.growing)
            count = f"stopped at {count}" if matches.stopped else count
            noun = "matching" if state.edits.keeps_count else "rows"
            yield f"{count} {noun} {safe(matches.label, 200)}", "key"
            if matches.selection.where and self._is_edited:
                yield "before the edits", "dim"

    def _asides(self) -> Iterator[Span]:
        state, main = self.browser.state, self.browser.main
        for badge in state.badges.values():
            yield safe(badge), ""
        path = state.description.vocabulary
        if path and path in state.loader.vocabularies and not state.view.vocab:
            yield f"text by {safe(os.path.basename(path), 40)}, a guess (B)", "dim"
        column = state.columns.current
        if main.pane_name == "table" and isinstance(column, FeatureKey):
            name = safe(column.name, 200)
            if not state.columns.title(column).startswith(name):
                yield name, "dim"
        if main.pane_name == "table" and state.columns.hidden:
            yield f"{counted(len(state.columns.hidden), 'column')} hidden (C)", "dim"
        if main.pane_name == "schema" and main.shows_one_pane and state.inference:
            yield f"schema from {state.inference.basis}", "dim"

    @property
    def _is_edited(self) -> bool:
        """--each has a note of its own, and comes before the filter."""
        return replace(self.browser.state.edits, each=None).changes_records

    def _indexed(self) -> str:
        dataset = self.browser.state.dataset
        reached = min(len(dataset.starts), len(dataset.sources)) - 1
        source = dataset.sources[reached]
        within = source.progress / source.file.size if source.progress and source.file.size else 0
        share = (reached + within) / len(dataset.sources)
        return f" {min(0.99, share):.0%}" if share else ""


def _so_far(count: int, is_growing: bool) -> str:
    return f"{count:,}+" if is_growing else f"{count:,}"

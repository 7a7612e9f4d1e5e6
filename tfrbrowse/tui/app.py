"""The app: it joins the state to the panes, the keys and the background tasks."""

import os
import sys
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import replace
from functools import partial
from typing import Any

from textual import events
from textual.screen import Screen
from textual.signal import Signal
from textual.widgets import Input

from tfrbrowse.display.trees.node import Node, unfolded
from tfrbrowse.display.values import counted, size_text
from tfrbrowse.errors import Cancelled, TfrbrowseError, UsageError
from tfrbrowse.pipeline.job import Job
from tfrbrowse.pipeline.selection import Selection
from tfrbrowse.pipeline.stages.options import Edits
from tfrbrowse.records.record import FeatureKey
from tfrbrowse.tui.action import Keymap
from tfrbrowse.tui.model.background import Background
from tfrbrowse.tui.model.current import Current
from tfrbrowse.tui.model.matches import Matches, rows_of, unordered
from tfrbrowse.tui.model.state import State
from tfrbrowse.tui.panes.main_screen import MainScreen
from tfrbrowse.tui.panes.pane import Pane
from tfrbrowse.tui.shell.base_app import BaseApp
from tfrbrowse.tui.shell.clipboard import send
from tfrbrowse.tui.shell.hints import Hint
from tfrbrowse.tui.shell.overlay import Confirm
from tfrbrowse.tui.shell.typeahead import Typeahead

#: The first paint waits this long for a record. Painting empty panes first would delay that.
_FIRST_RECORD_SECONDS = 0.2
#: The slot of the task that finds the records of the table's filter or sort.
_MATCHING = "matching"


class Browser(BaseApp[bool]):
    """Its result says whether the user asked to go back to the list of datasets."""

    def __init__(self, state: State, keymap: "Keymap[Browser]") -> None:
        super().__init__()
        self.state = state
        self.keymap = keymap
        for key, action in keymap.by_key.items():
            self.bind(key, f"perform('{action.name}')", show=False)
        self.main: MainScreen = MainScreen(self)
        self.background = Background(state, self.tasks)
        #: Published when the record under the cursor has been read or restyled, or there is none.
        self.record_changed: Signal[Current | None] = Signal(self, "record_changed")
        #: Each may give a reason to ask before quitting, such as "The spec is not saved."
        self.quit_guards: list[Callable[[], str | None]] = []
        self.typeahead = Typeahead(self, self._deliver)
        #: What waits for a record to be read, and that record's number if it is known yet.
        self._held: tuple[Callable[[], object], int | None] | None = None
        self._published: Current | None = None
        #: Holds back the first paint until this is closed.
        self._unpainted = ExitStack()

    # What is under the cursor

    @property
    def pane(self) -> Pane:
        """The list that movement keys act on."""
        pane = self.main.panes[self.main.pane_name]
        return pane if isinstance(pane, Pane) else self.main.table

    @property
    def key(self) -> FeatureKey | None:
        return self.pane.key

    @property
    def required_key(self) -> FeatureKey:
        if self.key is None:
            raise UsageError("Put the cursor on a key first.")
        return self.key

    @property
    def node(self) -> Node | None:
        """In the tree, the line under the cursor; elsewhere, the record's node for `key`."""
        if self.state.current is None:
            return None
        self.main.record.catch_up()
        if self.pane is self.main.record:
            return self.main.record.node
        nodes = unfolded(self.state.current.nodes)
        return next((node for node in nodes if node.key == self.key), None)

    # What features may ask for

    def sync(self) -> None:
        """Brings the screen up to date with the state. Actions and callbacks get this free."""
        if not self.main.is_mounted or not self.is_running:
            return
        state = self.state
        state.catch_up()
        self._release_held()
        self.main.redraw()
        if (current := state.current) and current is not self._published:
            if self._published is None:
                self._unpainted.close()
                self.call_after_refresh(self.background.painted)
            self._published = current
            self.record_changed.publish(current)
        elif self._published and (state.number is None or state.loader.current is None):
            self._published = None
            self.record_changed.publish(None)

    def copy(self, text: str, what: str) -> None:
        self.say(f"Sent {what} to the clipboard ({size_text(send(self, text))}).")

    def perform(self, name: str) -> None:
        """Runs the action of this name."""
        action = self.keymap.by_name[name]
        if action.needs_record:
            self.attempt(self.once_read, partial(action.run, self))
        else:
            self._call_off_held()
            self.attempt(action.run, self)

    def once_read(self, run: Callable[[], object]) -> None:
        """Runs when the cursor's record has been found and read. Any other key calls that off."""
        state = self.state
        if not (state.is_reading or state.is_seeking):
            self._call_off_held()
            run()
            return
        number = None if state.is_seeking else state.number
        self._held = run, number
        state.badges["waiting"] = "reading…" if number is None else f"reading #{number:,}…"

    def hints(self) -> list[Hint]:
        """For the footer. The workbench names its own, since they change with its verdict."""
        name = self.main.pane_name
        if name not in self.keymap.footers:
            return list(getattr(self.main.panes[name], "hints", ()))
        *hints, leave = self.keymap.hints(self.keymap.footers[name], self.state)
        return [*hints, ("q", "datasets") if self.state.is_from_list else leave]

    def hint_clicked(self, label: str) -> None:
        if self.main.pane_name in self.keymap.footers:
            self.perform(self.keymap.by_label[label].name)
        else:
            self.simulate_key("escape" if label == "Esc" else label)

    def confirm(self, title: str, question: str, then: Callable[[], object]) -> None:
        def answered(is_yes: bool | None) -> None:
            if is_yes:
                self.later(then)

        self.push_screen(Confirm(title, question), answered)

    def ask_to_replace(self, obstacle: str, then: Callable[[], object]) -> None:
        self.confirm("Replace", f"{obstacle} Write over it?", then)

    def open_pane(self, name: str) -> None:
        if name in self.main.panes:
            self.main.open_pane(name)
            self.sync()
        else:
            self.perform(name)  # The action of a pane's name builds it on first use.

    def reveal(self, key: FeatureKey) -> None:
        """Puts the cursor of every pane on a key."""
        for pane in self.main.table, self.main.record, self.main.schema:
            pane.reveal(key)
        self.sync()

    def go_to(self, number: int) -> None:
        """To exactly this record, lifting the filter if it hides it."""
        if self.state.matches and number not in self.state.matches.numbers:
            self.narrow(None)
        self.state.go_to(number)
        self.sync()

    def narrow(
        self,
        selection: Selection | None,
        label: str = "",
        selected: bool = False,
        refused: Callable[[UsageError], object] | None = None,
    ) -> None:
        """Shows only these records, as they are found; with None, every record again.

        `refused` hears of a mistake in the selection that came to light before any record did.
        """
        state = self.state
        self.tasks.drop(_MATCHING)
        state.badges.pop("search", None)
        if selection is None and state.edits.keeps_count:
            state.show(None)
            return
        # Where a record gives several rows, or none, only a pass can tell what the rows are.
        selection = selection or Selection()
        matches = Matches(label or selection.where or "", selection)

        def show() -> None:
            if state.matches is not matches and not task.cancelled.is_set():
                state.show(matches)
                if selected:
                    state.select_all()

        def search(job: Job) -> None:
            for numbers, items in rows_of(job, edits):
                self.later(show)
                self.later(state.add_matches, matches, numbers, items)
            self.later(show)
            self.later(setattr, matches, "complete", True)

        def stop(error: TfrbrowseError) -> None:
            matches.stopped = True
            if refused and isinstance(error, UsageError) and not matches.numbers:
                refused(error)
            elif not isinstance(error, Cancelled):
                raise error

        job, edits = state.job(selection).selecting(skip_damaged=True), state.edits
        task = self.tasks.start_job(matches.doing, job, search, failed=stop, slot=_MATCHING)
        # A sort finds nothing until it has seen everything, and till then the table is usable.
        if not (matches.is_reordered and state.current and state.edits.keeps_count):
            show()

    def refresh_rows(self) -> None:
        """Find the matches again, since the records have changed."""
        state, number = self.state, self.state.number
        matches = state.matches
        if matches and state.selects_the_matches:
            state.select_none()
            matches.selected = True
        state.show(None)
        if matches and not matches.selection.is_as_stored:
            self.narrow(matches.selection, matches.label, selected=matches.selected)
        else:
            self.narrow(None, selected=bool(matches and matches.selected))
        state.go_to(number or 0)

    def change_view(self, **changes: Any) -> None:
        """Says what the keys hold. A mistake raises UsageError, and changes nothing."""
        self.state.change_view(replace(self.state.view, **changes))
        self.background.sample()

    def edit(self, edits: Edits) -> None:
        """From now on show, count and export the records with these edits. No file changes."""
        self.state.replace_edits(edits)
        self.background.sample()
        self.refresh_rows()
        self.sync()

    def back(self) -> None:
        """Undoes one thing at a time, until the table shows every record."""
        matches = self.state.matches
        if self.main.pane_name != "table":
            self.open_pane("table")
        elif self.main.zoomed:
            self.main.toggle_zoom()
        elif self.state.edits.each and matches and matches.selection.is_as_stored:
            self.perform("X")
        elif matches:
            self.narrow(None)

    def back_or_leave(self) -> None:
        if self.main.pane_name != "table":
            self.open_pane("table")
        else:
            self.leave(to_list=self.state.is_from_list)

    def leave(self, to_list: bool = False) -> None:
        reasons = [f"Still {running.title}." for running in self.tasks.jobs if running.precious]
        reasons += filter(None, (guard() for guard in self.quit_guards))
        state = self.state
        if (count := state.selected.count(state.known)) and str(state.selected) != state.kept:
            reasons.append(
                f"The selection of {counted(count, 'record')} is not saved (w saves it)."
            )
        if reasons:
            self.confirm("Quit", f"{' '.join(reasons)} Quit anyway?", partial(self.exit, to_list))
        else:
            self.exit(to_list)

    # Textual's side

    def get_default_screen(self) -> Screen[None]:
        return self.main

    def on_mount(self) -> None:
        # Starting a worker needs a real descriptor, which Textual's stand-in for stderr lacks.
        sys.stderr = open(os.devnull, "w")  # noqa: SIM115
        self.state.changed = self.ask_for_sync
        self.state.dataset.notify = partial(self.later, partial(self.say, severity="warning"))
        self._unpainted.enter_context(self.batch_update())
        self.set_timer(_FIRST_RECORD_SECONDS, self._unpainted.close)
        self.background.start()
        selection = self.state.initial_selection
        if not (selection.is_as_stored and self.state.edits.keeps_count):
            label = "" if unordered(selection).is_as_stored else "the command line"
            self.narrow(selection, selection.where or label)
        for notice in self.state.notices:
            self.say(notice)
        if self.state.spec_path:
            self.call_after_refresh(self.open_pane, "spec")

    def on_unmount(self) -> None:
        self.background.close()
        self.tasks.close()

    async def on_event(self, event: events.Event) -> None:
        if isinstance(event, events.Key | events.Paste) and not event.is_forwarded:
            self.background.key_pressed()
            await self.typeahead.take(event)
        elif isinstance(event, events.CursorPosition):
            self.link.answered()
        elif not self._points_at_removed_widget(event):
            await super().on_event(event)

    def action_perform(self, name: str) -> None:
        self.perform(name)

    async def action_quit(self) -> None:
        self.leave()

    def action_interrupt(self) -> None:
        running = [task for task in self.tasks.jobs if not task.cancelled.is_set()]
        if running:
            running[-1].cancel()
            self.say(f"Cancelled {running[-1].title}.")
        elif self.main.pane_name != "spec" and not isinstance(self.focused, Input):
            self.leave()

    async def _deliver(self, event: events.Event) -> bool:
        """Hands over a key or a paste, and says whether its effect is still to come."""
        key = event if isinstance(event, events.Key) else None
        focused = self.focused
        if key and isinstance(focused, Pane) and key.key in self.keymap.by_key:
            self.perform(self.keymap.by_key[key.key].name)
            return self.screen is not self.main
        await super().on_event(event)
        return not (key and key.is_printable and isinstance(focused, Input))

    def _points_at_removed_widget(self, event: events.Event) -> bool:
        """Textual crashes if the mouse meets what is gone but still painted, such as a notice."""
        if not isinstance(event, events.MouseDown | events.MouseMove) or event.is_forwarded:
            return False
        widgets = self.screen.get_widgets_at(event.x, event.y)
        return any(widget.parent is None for widget, _ in widgets)

    def _release_held(self) -> None:
        if self._held is None:
            return
        (run, number), state = self._held, self.state
        if number is not None and number != state.number:
            self._call_off_held()
        elif not (state.is_reading or state.is_seeking):
            self._held = None
            del state.badges["waiting"]
            self.attempt(run)

    def _call_off_held(self) -> None:
        """By now it might act on another value than the one that it was meant for."""
        if self._held:
            number, self._held = self._held[1], None
            del self.state.badges["waiting"]
            record = "the record" if number is None else f"#{number:,}"
            self.say(f"Called off: {record} was still loading.", severity="warning")

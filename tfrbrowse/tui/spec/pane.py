"""The workbench: an editor, TensorFlow's verdict, and the tensors of the current record."""

import os
import shlex
from typing import TYPE_CHECKING, cast

from textual.app import ComposeResult
from textual.binding import Binding
from textual.containers import Vertical, VerticalScroll
from textual.content import Content
from textual.timer import Timer
from textual.widget import Widget
from textual.widgets import Static

from tfrbrowse.display.safe import safe
from tfrbrowse.errors import UsageError
from tfrbrowse.specs.checking import Outcome
from tfrbrowse.specs.judging.patching import patched
from tfrbrowse.specs.reading.notebook import is_notebook
from tfrbrowse.specs.reading.settings import parse_settings
from tfrbrowse.specs.reading.source_file import read_source
from tfrbrowse.specs.running.slicing.programs import parse_functions
from tfrbrowse.specs.writing.survey import starting_source
from tfrbrowse.storage.output import Destination
from tfrbrowse.tui.dialog import Confirm
from tfrbrowse.tui.shell.timers import SureTimers
from tfrbrowse.tui.spec import verdict
from tfrbrowse.tui.spec.editor import SpecEditor
from tfrbrowse.tui.spec.session import Session

if TYPE_CHECKING:
    from tfrbrowse.tui.app import Browser

_TYPING_SECONDS = 0.08
_WIDE_COLUMNS = 110


class SpecPane(Widget, SureTimers):
    BINDINGS = [
        Binding("ctrl+s", "app.perform('spec_ask_destination')", priority=True),
        Binding("ctrl+c", "interrupt_or_copy", priority=True),
    ]
    DEFAULT_CSS = """
    SpecPane {
        layout: vertical;
        SpecEditor { height: 1fr; }
        #findings { height: 1fr; }
        #verdict { height: auto; padding: 0 1; background: $panel; }
        #results { height: 1fr; padding: 0 1; scrollbar-size: 0 1; }
        #details { margin-bottom: 1; }
        #tensors { text-wrap: nowrap; text-overflow: ellipsis; }
        &.wide {
            layout: horizontal;
            SpecEditor { width: 5fr; }
            #findings { width: 4fr; border-left: solid $foreground 25%; }
        }
    }
    """

    def __init__(self, id: str) -> None:
        super().__init__(id=id)
        self.editor = SpecEditor()
        self.session = Session(self.browser, self._show)
        self._verdict = Static("Reading the records…", id="verdict")
        self._details, self._tensors = Static(id="details"), Static(id="tensors")
        self._results = VerticalScroll(self._details, self._tensors, id="results", can_focus=False)
        self._typing: Timer | None = None
        #: The text as it was opened or last saved.
        self._saved = ""
        self._visited = -1
        self.on_resize()

    @property
    def browser(self) -> "Browser":
        return cast("Browser", self.app)

    @property
    def hints(self) -> list[tuple[str, str]]:
        outcome = self.session.outcome
        offers = [
            ("ctrl+g", "values", outcome.suggested),
            ("ctrl+f", "fix", outcome.review and outcome.review.fixed),
            ("ctrl+n", "go to", verdict.marks(outcome)),
        ]
        always = [("Esc", "leave"), ("ctrl+t", "run"), ("ctrl+s", "save"), ("ctrl+o", "open")]
        return [*((key, label) for key, label, apt in offers if apt), *always, ("ctrl+c", "copy")]

    def compose(self) -> ComposeResult:
        yield self.editor
        yield Vertical(self._verdict, self._results, id="findings")

    def focus(self, scroll_visible: bool = True) -> "SpecPane":
        self.editor.focus(scroll_visible)
        return self

    def on_mount(self) -> None:
        browser, state = self.browser, self.browser.state
        browser.record_changed.subscribe(self, lambda _: self.session.parse_current())
        browser.quit_guards.append(
            lambda: None if self.editor.text == self._saved else "The spec is not saved."
        )
        browser.later(self._set_values, state.spec_values)
        if state.spec_path:
            browser.later(self._open, state.spec_path)
        else:
            browser.tasks.start_job(
                "writing a spec",
                state.job(),
                starting_source,
                self._begin,
            )

    def on_unmount(self) -> None:
        self.session.cancel()
        self.session.worker.shutdown()

    def on_resize(self) -> None:
        self.set_class(self.app.size.width >= _WIDE_COLUMNS, "wide")

    def on_text_area_changed(self) -> None:
        self.session.cancel()
        if self._typing:
            self._typing.stop()
        self._typing = self.set_timer(_TYPING_SECONDS, self.check)

    def action_interrupt_or_copy(self) -> None:
        if self.browser.tasks.jobs and not self.editor.selected_text:
            self.browser.action_interrupt()
        else:
            text = self.editor.selected_text
            what = "the selection" if text else "the spec"
            self.browser.later(self.browser.copy, text or self.editor.text, what)

    # The actions

    def scroll_findings_down(self) -> None:
        self._results.scroll_relative(y=3, animate=False)

    def scroll_findings_up(self) -> None:
        self._results.scroll_relative(y=-3, animate=False)

    def check(self) -> None:
        self.session.check(self.editor.text)

    def next_problem(self) -> None:
        outcome = self.session.outcome
        places = [(problem.line, problem.record) for problem in verdict.problems_of(outcome)]
        places = places or [(line, None) for line in sorted(verdict.marks(outcome))]
        if not places:
            raise UsageError("The spec has no problem to go to.")
        self._visited = (self._visited + 1) % len(places)
        line, record = places[self._visited]
        if line:
            self.editor.move_cursor((line - 1, 0), center=True)
        if record is not None:
            self.browser.go_to(record)

    def apply_fix(self) -> None:
        outcome = self._current()
        review = outcome.review
        if not (review and review.fixed and outcome.chosen):
            raise UsageError("There is no fix to apply.")
        patch = patched(outcome.script, outcome.chosen.spec, review.changes, review.fixed)
        if not patch:
            # The text is no longer that file's, so saving should not offer to replace it.
            self.session.path = None
            self.browser.say(
                "The fix cannot be made in place, so it replaces the text. ctrl+z undoes."
            )
        self.editor.rewrite(patch or f"import tensorflow as tf\n\n{review.report.fixed_spec}")

    def next_spec(self) -> None:
        outcome = self._current()
        if len(outcome.specs) < 2 or outcome.chosen is None:
            raise UsageError("The text holds no other spec.")
        labels = [spec.label for spec in outcome.specs]
        following = outcome.specs[(labels.index(outcome.chosen.label) + 1) % len(labels)]
        self.session.name = str(following.line)
        self.editor.move_cursor((following.line - 1, 0), center=True)
        self.check()

    def ask_values(self) -> None:
        given = {name: repr(value) for name, value in self.session.settings.items()}
        suggested = self.session.outcome.suggested
        asked = {name: "" if value is None else value for name, value in suggested.items()}
        pairs = shlex.join(f"{name}={value}" for name, value in (given | asked).items())

        def submit(text: str) -> None:
            try:
                self._set_values(shlex.split(text))
            except ValueError as error:
                raise UsageError(f"{error}. Give NAME=VALUE pairs.") from None
            self.check()

        self.browser.main.prompt.ask("Values", submit, safe(pairs), "args.length=256 bands=3")

    def ask_function(self) -> None:
        def submit(text: str) -> None:
            name, _, python = (part.strip() for part in text.partition("--python"))
            self.session.python = python.lstrip("=").strip("'\"") or None
            self.session.run(self.editor.text, name)

        offered = parse_functions(self.editor.text)[-1:]
        offered += ["--python", self.session.python] if self.session.python else []
        self.browser.main.prompt.ask(
            "Run the function [--python PATH]", submit, " ".join(offered), "parse"
        )

    def ask_file(self) -> None:
        self.browser.main.prompt.ask("Open", self._open, placeholder="train.py or schema.pbtxt")

    def ask_destination(self) -> None:
        path = self.session.path
        offered = safe(path) if path and not is_notebook(path) else "spec.py"
        self.browser.main.prompt.ask("Save as", self._save, offered, "empty to copy it instead")

    def _current(self) -> Outcome:
        if self.session.outcome.script.source != self.editor.text:
            raise UsageError("The latest edit has not been checked yet. Try again in a moment.")
        return self.session.outcome

    def _begin(self, source: str) -> None:
        if not self.editor.text:
            self.editor.text = self.editor.stand_in = self._saved = source

    def _set_values(self, pairs: list[str]) -> None:
        self.session.settings = parse_settings(pairs)

    def _open(self, path: str) -> None:
        path = os.path.expanduser(path.strip())
        if not os.path.isfile(path):
            raise UsageError(f"{path or 'That'} is not a file. Give the path of a spec.")
        source = read_source(path)
        if self.editor.text:
            self.editor.rewrite(source)
        else:
            self.editor.text = source
        self._saved, self.session.path, self.session.name = self.editor.text, path, None

    def _save(self, path: str) -> None:
        path, text = os.path.expanduser(path.strip()), self.editor.text
        if path in ("", "-"):
            self.browser.copy(text, "the spec")
            return
        if is_notebook(path):
            raise UsageError("The editor holds a script, not a notebook. Save it as a .py file.")
        inputs = tuple(source.file.name for source in self.browser.state.dataset.sources)
        destination = Destination(path, True, inputs)
        destination.check()

        def write() -> None:
            with destination.open() as stream:
                stream.write(text.encode())
            self._saved, self.session.path = text, path
            self.browser.say(f"Saved {path}.")

        if os.path.lexists(path):
            question = Confirm("Save", f"{path} exists. Replace it?")
            self.app.push_screen(question, lambda yes: self.browser.later(write) if yes else None)
        else:
            write()

    def _show(self) -> None:
        session, state = self.session, self.browser.state
        outcome, ran = session.outcome, session.outcome.ran
        waiting = "Checking…" if session.worker.is_ready else "Starting TensorFlow…"
        headline = verdict.headline(outcome, session.is_final) or Content.styled(
            waiting, "$text-muted"
        )
        if session.trouble:
            headline = Content.styled(safe(session.trouble, 300), "bold $text-warning")
        self._verdict.update(headline)
        details = verdict.details(outcome, session.is_final, session.damaged)
        self._details.update(details)
        self._details.display = bool(details.plain)
        if ran and ran.tensors:
            table = verdict.tensor_table(f"What {ran.name} returns", ran.tensors)
        elif session.tensors:
            table = verdict.tensor_table(f"Record {session.tensors[0]:,}", session.tensors[1])
        else:
            table = Content()
        self._tensors.update(table)
        marks = verdict.marks(outcome)
        self.editor.mark(marks)
        if marks and self._saved == outcome.script.source and self.editor.cursor_location == (0, 0):
            # In a long script, the spec is likely to be out of sight.
            self.editor.move_cursor((min(marks) - 1, 0), center=True)
        state.badges["spec"] = verdict.badge(outcome, session.is_final)
        state.flagged["spec"] = outcome.review.failing if outcome.review else []

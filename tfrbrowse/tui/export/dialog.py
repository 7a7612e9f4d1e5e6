"""The export and conversion dialog. It builds the same Export and Job as `convert`."""

from functools import partial
from typing import TYPE_CHECKING

from textual import events, on
from textual.app import ComposeResult
from textual.binding import Binding
from textual.containers import Horizontal, Vertical, VerticalScroll
from textual.content import Content
from textual.timer import Timer
from textual.widgets import Button, Checkbox, Input, Label, ProgressBar, Select, Static

from tfrbrowse.display.safe import safe
from tfrbrowse.display.values import counted
from tfrbrowse.errors import Cancelled, TfrbrowseError
from tfrbrowse.formats import registry
from tfrbrowse.formats.options import ReadOptions
from tfrbrowse.jobs.export import Export
from tfrbrowse.jobs.export_command import export_command
from tfrbrowse.jobs.export_preview import Preview, preview
from tfrbrowse.jobs.job import Job
from tfrbrowse.jobs.progress import Progress
from tfrbrowse.tui.dialog import Confirm, Dialog
from tfrbrowse.tui.export.draft import Draft
from tfrbrowse.tui.export.input_options import InputOptions, has_input_options
from tfrbrowse.tui.export.key_list import KeyList
from tfrbrowse.tui.export.tick import Tick
from tfrbrowse.tui.running import Running

if TYPE_CHECKING:
    from tfrbrowse.tui.app import Browser

_PAUSE_SECONDS = 0.15
_SWITCHES = {"scalars": "Scalars", "keep_formulas": "Keep formulas"}


def open_export(browser: "Browser") -> None:
    browser.push_screen(ExportDialog(Draft(browser.state)))


class ExportDialog(Dialog[None]):
    AUTO_FOCUS = "#output"
    BINDINGS = [
        Binding("ctrl+s", "write"),
        Binding("down", "app.focus('keys')"),
        Binding("ctrl+y", "copy_command"),
        Binding("ctrl+o", "input_options"),
    ]
    DEFAULT_CSS = """
    ExportDialog {
        .row { height: 1; margin-top: 1; }
        &.cramped .row { margin-top: 0; }
        .row > Label { width: 8; color: $text-muted; }
        .row > .later { width: auto; padding: 0 1 0 2; }
        .row > Tick { margin-left: 2; }
        .row > Input:focus, .row > Select:focus > SelectCurrent {
            background: $primary 35%;
            text-style: bold;
        }
        #output { width: 1fr; }
        #format { width: 24; }
        #records { width: 24; }
        #engine { width: 14; }
        #compression { width: 9; }
        #shards { width: 7; }
        #write { margin-left: 2; min-width: 10; }
        #form, #middle { height: 1fr; }
        #middle { margin: 1 0; }
        #keys { width: 34%; min-width: 26; max-width: 48; height: 100%; }
        #right { margin-left: 1; }
        #preview-title { background: $panel; text-style: bold; padding: 0 1; }
        #preview-area { padding: 0 1; background: $surface; scrollbar-size-vertical: 1; }
        #preview-area:focus { background-tint: $foreground 5%; }
        #preview { text-wrap: nowrap; text-overflow: ellipsis; }
        #preview.wrapped { text-wrap: wrap; text-overflow: fold; }
        #notices { max-height: 4; color: $text-warning; }
        #command { max-height: 3; margin-bottom: 1; color: $text-success; }
        #progress { height: 1; margin-bottom: 1; display: none; }
        #progress ProgressBar, #progress Bar { width: 1fr; }
        #written { padding-left: 2; }
        &.writing #progress { display: block; }
    }
    """

    def __init__(self, draft: Draft) -> None:
        converts = draft.format.name == "tfrecord"
        super().__init__("Convert" if converts else "Export")
        self.draft = draft
        self._keys = KeyList(draft, self._changed)
        self._pause: Timer | None = None
        self._previewing: Running | None = None
        self._writing: Running | None = None

    def body(self) -> ComposeResult:
        draft = self.draft
        formats = [(one.title, name) for name, one in registry.usable(writing=True).items()]
        scopes = {"all records": "all", draft.scope: "selected"}
        with Vertical(id="form"):
            with Horizontal(classes="row"):
                yield Label("File")
                yield Input(draft.output, id="output", compact=True, select_on_focus=False)
                button = Button("Write", "primary", id="write", compact=True)
                button.can_focus = False
                yield button
            with Horizontal(classes="row"):
                yield Label("Format")
                yield _select("format", formats, draft.format.name)
                yield Label("Compression", classes="later compression")
                yield _select("compression", _plain("none", "gzip", "zlib"), draft.compression)
                yield Label("Shards", classes="later shards")
                yield Input(
                    placeholder="none",
                    restrict=r"([1-9]\d{0,4})?",
                    id="shards",
                    compact=True,
                    classes="shards",
                )
                for name, label in _SWITCHES.items():
                    yield Tick(label, False, name)
            with Horizontal(classes="row"):
                yield Label("Records")
                yield _select("records", list(scopes.items())[::-1], "selected")
                yield Label("Engine", classes="later")
                yield _select("engine", _plain("numpy", "tensorflow"), draft.engine)
                yield Tick("Skip damaged", draft.skip_damaged, "skip")
            with Horizontal(id="middle"):
                yield self._keys
                with Vertical(id="right"):
                    yield Static("Preview", id="preview-title")
                    with VerticalScroll(id="preview-area"):
                        yield Static(id="preview")
                    yield Static(id="notices")
        yield Static(id="command")
        with Horizontal(id="progress"):
            yield ProgressBar(show_eta=False)
            yield Label(id="written")

    def on_mount(self) -> None:
        self.call_after_refresh(self._changed)

    def on_unmount(self) -> None:
        if self._previewing:
            self._previewing.cancel()

    @on(events.DescendantFocus)
    def _focus_moved(self) -> None:
        self._hint()

    def on_input_changed(self, event: Input.Changed) -> None:
        if event.input.id == "shards":
            self.draft.options["shards"] = int(event.value) if event.value else None
        elif event.value == event.input.value != self.draft.output:
            self.draft.choose_output(event.value)
        self._changed(typing=True)

    def on_select_changed(self, event: Select.Changed) -> None:
        draft, value = self.draft, str(event.value)
        if event.select.id == "format":
            draft.choose_format(value)
        elif event.select.id == "compression":
            draft.choose_compression(value)
        elif event.select.id == "records":
            draft.everything = value == "all"
        else:
            draft.engine = value
        self._changed()

    def on_checkbox_changed(self, event: Checkbox.Changed) -> None:
        if event.checkbox.id == "skip":
            self.draft.skip_damaged = event.value
        else:
            self.draft.options[str(event.checkbox.id)] = event.value
        self._changed()

    def on_input_submitted(self) -> None:
        self.action_write()

    def on_button_pressed(self) -> None:
        self.action_write()

    def action_close(self) -> None:
        if self._writing:
            self._writing.cancel()
        else:
            self.dismiss()

    def action_copy_command(self) -> None:
        try:
            self.browser.copy(export_command(self.draft.job(), self.draft.request()), "the command")
        except TfrbrowseError as error:
            self._complain(error)

    def action_input_options(self) -> None:
        def chosen(options: ReadOptions | None) -> None:
            self.draft.choose_read(options or self.draft.read)
            self._changed()

        if has_input_options(self.draft) and not self._writing:
            self.app.push_screen(InputOptions(self.draft), chosen)

    def action_write(self) -> None:
        if self._writing or not (built := self._built()):
            return
        job, request = built
        self._stop_previewing()
        self._progressed(Progress(0, None))
        self._set_writing(
            self.browser.jobs.start(
                "exporting",
                job,
                request.run,
                partial(self._wrote, request),
                failed=self._failed,
                progressed=self._progressed,
                precious=True,
            )
        )

    def _changed(self, typing: bool = False) -> None:
        """Brings the fields, the command and, after a pause, the preview in line with the draft."""
        draft = self.draft
        with self.prevent(Select.Changed, Input.Changed):
            self.query_one("#format", Select).value = draft.format.name
            self.query_one("#compression", Select).value = draft.compression
            if not typing and (output := self.query_one("#output", Input)).value != draft.output:
                output.value, output.cursor_position = draft.output, len(draft.output)
        for option in "compression", "shards", *_SWITCHES:
            self.query(f".{option}").set(display=draft.writes(option))
        self._keys.redraw()
        self._stop_previewing()
        if self._built():
            self._pause = self.set_timer(_PAUSE_SECONDS, self._start_preview)

    def _built(self) -> tuple[Job, Export] | None:
        try:
            job, request = self.draft.job(), self.draft.request()
            request.check()
        except TfrbrowseError as error:
            self._complain(error)
            self.query_one("#command", Static).update("")
            return None
        command = safe(export_command(job, request), 3 * self.frame.size.width - 20)
        self.query_one("#command", Static).update(Content.assemble(("$ ", "dim"), command))
        return job, request

    def _stop_previewing(self) -> None:
        if self._pause:
            self._pause.stop()
        if self._previewing:
            self._previewing.cancel()

    def _start_preview(self) -> None:
        if self._writing or not (built := self._built()):
            return
        job, request = built
        numbers, notices = self.draft.first_numbers(), list[str]()

        def work(job: Job) -> Preview:
            return preview(job, request, numbers, notices.append)

        def finished(outcome: Preview | TfrbrowseError) -> None:
            if job.cancelled.is_set() or not self.is_attached:
                return
            if isinstance(outcome, Preview):
                self._show(outcome, [*self.draft.notices, *notices])
            else:
                self._complain(outcome)

        self._previewing = self.browser.jobs.start(
            "previewing", job, work, finished, failed=finished
        )

    def _show(self, shown: Preview, notices: list[str]) -> None:
        self.draft.learn(shown.schema)
        self._keys.redraw()
        text = Content("\n".join(shown.lines)).highlight_regex(r"(?m)^#.*", style="dim")
        if is_json := "json" in self.draft.format.name:
            text = text.highlight_regex(r'"[^"\n]*":', style="$text-primary")
        title = f"Preview of {counted(shown.schema.sampled, 'record')}"
        self._fill(
            title, text, wrapped=is_json or self.draft.format.name == "text", notices=notices
        )

    def _complain(self, error: TfrbrowseError, title: str = "Preview") -> None:
        self._fill(title, Content.styled(safe(str(error), 1000), "bold $text-error"), True, [])

    def _fill(self, title: str, text: Content, wrapped: bool, notices: list[str]) -> None:
        self.query_one("#preview-title", Static).update(title)
        self.query_one("#preview", Static).set_class(wrapped, "wrapped").update(text)
        said = self.query_one("#notices", Static)
        said.update(Content("\n".join(safe(notice, 300) for notice in dict.fromkeys(notices))))
        said.display = bool(notices)

    def _set_writing(self, writing: Running | None) -> None:
        self._writing = writing
        self.set_class(writing is not None, "writing")
        self.query_one("#form").disabled = writing is not None
        if not writing:
            self.query_one("#output").focus()
        self._hint()

    def _progressed(self, progress: Progress) -> None:
        if self.is_attached:
            total = None if progress.fraction is None else 1
            self.query_one(ProgressBar).update(total=total, progress=progress.fraction or 0)
            self.query_one("#written", Label).update(counted(progress.records, "record"))

    def _wrote(self, request: Export, count: int) -> None:
        self.browser.say(f"Wrote {counted(count, 'record')} to {request.written}")
        self._set_writing(None)
        if self.is_current:
            self.dismiss()

    def _failed(self, error: TfrbrowseError) -> None:
        self._set_writing(None)
        obstacle, is_in_the_way, _ = str(error).partition(" Pass --force")
        if isinstance(error, Cancelled):
            self.browser.say("Cancelled. Nothing was written.")
        elif is_in_the_way and not self.draft.force:
            self.app.push_screen(Confirm("Replace", f"{obstacle} Write over it?"), self._confirmed)
        else:
            self._complain(error, "Nothing was written")

    def _confirmed(self, yes: bool | None) -> None:
        if yes:
            self.draft.force = True
            self.action_write()

    def _hint(self) -> None:
        hints = [("ctrl+s", "write"), ("Tab", "next")]
        if self._keys.has_focus:
            hints += [("Space", "tick"), ("a", "all")] + [("t", "type")] * self.draft.reads("types")
        else:
            hints += [("↓", "keys")] * isinstance(self.focused, Input)
            hints += [("ctrl+o", "input")] * has_input_options(self.draft)
            hints += [("ctrl+y", "copy")]
        self.show_hints([("Esc", "cancel")] if self._writing else [*hints, ("Esc", "close")])


def _select(name: str, options: list[tuple[str, str]], value: str) -> Select[str]:
    return Select(options, value=value, allow_blank=False, compact=True, id=name, classes=name)


def _plain(*names: str) -> list[tuple[str, str]]:
    return [(name, name) for name in names]

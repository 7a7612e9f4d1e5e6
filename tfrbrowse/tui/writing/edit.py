"""The edit dialog: every option that changes or chooses records, and what they do to one."""

from collections.abc import Callable
from functools import partial
from weakref import WeakKeyDictionary

from textual.binding import Binding

from tfrbrowse.errors import TfrbrowseError
from tfrbrowse.formats.options import OutputOptions
from tfrbrowse.operations.convert import Convert
from tfrbrowse.options import Option
from tfrbrowse.pipeline.job import Job
from tfrbrowse.pipeline.selection import Selection
from tfrbrowse.records.schema import Schema
from tfrbrowse.storage.locations.paths import natural_key
from tfrbrowse.tui.app import Browser
from tfrbrowse.tui.form import rows_of
from tfrbrowse.tui.writing.comparison import compare
from tfrbrowse.tui.writing.dialog import Previewed, WritingDialog
from tfrbrowse.tui.writing.draft import ConvertDraft, input_stem

#: The browser sets these in other ways: by the selection, the columns, B, = and its command line.
_NOT_IN_THE_FORM = ("records", "keys", "vocab", "temp_dir", "patch")
#: What was typed is still there after Esc.
_drafts: WeakKeyDictionary[Browser, ConvertDraft] = WeakKeyDictionary()


def show(browser: Browser, **options: object) -> None:
    """With these options of `convert` on top of the table's edits, or else as it was left."""
    state = browser.state
    if options or browser not in _drafts:
        ending = ".tfrecord.gz" if state.dataset.paths[0].endswith(".gz") else ".tfrecord"
        _drafts[browser] = ConvertDraft(state, f"{input_stem(state.dataset)}-edited{ending}")
    draft = _drafts[browser]
    draft.catch_up()
    draft.add(**options)
    browser.push_screen(EditDialog(draft))


def _rows(draft: ConvertDraft) -> list[list[Option]]:
    options = Convert.options()
    names = [*Selection.options(), *OutputOptions.options()]
    output = options["output"]._replace(help="The new file. The input is never changed.")
    return [
        [output, options["shard_size"]],
        [draft.scope_option],
        *rows_of(options[name] for name in names if name not in _NOT_IN_THE_FORM),
    ]


class EditDialog(WritingDialog):
    AUTO_FOCUS = ".put"
    DOING = "editing"
    BINDINGS = [
        Binding("ctrl+t", "try_in_table"),
        Binding("pagedown", "step(1)"),
        Binding("pageup", "step(-1)"),
    ]
    HINTS = (
        ("ctrl+s", "write"),
        ("ctrl+t", "try in table"),
        ("PgDn", "next record"),
        ("ctrl+y", "copy"),
        ("Esc", "close"),
    )

    def __init__(self, draft: ConvertDraft) -> None:
        super().__init__("Edit", draft, _rows(draft))
        self._row = self.browser.state.row
        self.learn(Schema())

    def previewer(self, request: Convert, width: int) -> Callable[[Job], Previewed]:
        state = self.browser.state
        number = state.number_at(self._row) if self._row < state.row_count else None
        return partial(compare, number=number, width=width)

    def learn(self, schema: Schema) -> None:
        """Tab completes the keys of the data, stored or edited."""
        keys = [*self.browser.state.columns.every, *(key for key, _ in schema.items())]
        names = {key.name for key in keys if key and key.name.isprintable()}
        self.form.names[:] = sorted(names, key=natural_key)

    def on_input_submitted(self) -> None:
        self.form.action_row(1)

    def action_step(self, rows: int) -> None:
        self._row = max(0, min(self._row + rows, self.browser.state.row_count - 1))
        self.show_draft()

    def action_try_in_table(self) -> None:
        """Shows every record with the edits. Nothing is written."""
        if self.writing:
            return
        browser = self.browser
        try:
            edits = self.draft.edits()
        except TfrbrowseError as error:
            self.complain(error)
            return

        def check(job: Job) -> None:
            _ = job.selecting(**vars(edits)).quick_planner().record_stages

        def apply(_: None) -> None:
            self.dismiss()
            browser.edit(edits)

        job = browser.state.stored_job()
        browser.tasks.start_job(
            "checking the edits", job, check, apply, failed=self.complain, slot=self
        )

"""A line of SQL, its result as a table, and a way to write that to a file."""

from dataclasses import replace
from functools import partial

import pyarrow as pa
from textual.app import ComposeResult
from textual.binding import Binding
from textual.content import Content
from textual.widgets import Input, Static

from tfrbrowse.display.pages.page import TablePage
from tfrbrowse.display.safe import safe
from tfrbrowse.display.spans import Span
from tfrbrowse.display.values import counted
from tfrbrowse.errors import TfrbrowseError
from tfrbrowse.operations.sql import Sql
from tfrbrowse.pipeline.output.export import Written
from tfrbrowse.queries.result import QueryResult, cell_text, is_number
from tfrbrowse.storage.staging import OutputExists
from tfrbrowse.tui.dialog import Dialog, Question
from tfrbrowse.tui.lists import PageView

_FIRST_QUERY = "select * from data limit 100"
_WIDEST_TITLE = 40


class QueryView(Dialog[None]):
    """The table `data` holds the records that the browser's table shows."""

    HINTS = (
        ("Enter", "run"),
        ("Tab", "query or result"),
        ("ctrl+s", "export"),
        ("ctrl+y", "copy the command"),
        ("Esc", "close"),
    )
    BINDINGS = [Binding("ctrl+s", "export"), Binding("ctrl+y", "copy_command")]
    DEFAULT_CSS = "QueryView #status { max-height: 4; padding: 0 1; margin-bottom: 1; }"

    def __init__(self) -> None:
        state = self.browser.state
        super().__init__(f"SQL on data: {state.matches.label}" if state.matches else "SQL on data")
        self._query = Input(state.query or _FIRST_QUERY, compact=True)
        self._status, self._table = Static(id="status"), PageView()

    def body(self) -> ComposeResult:
        yield from (self._query, self._status, self._table)

    def on_mount(self) -> None:
        self._start()

    def on_input_submitted(self) -> None:
        self._start()

    def action_export(self) -> None:
        self.app.push_screen(Question("Write the result to", self._start, "result.parquet"))

    def action_copy_command(self) -> None:
        request = Sql.of(self.browser.state.table_job(), query=self._query.value)
        self.browser.copy(request.command_line(), "the command")

    def _start(self, path: str = "", force: bool = False) -> None:
        """With no path, the result is shown."""
        state, output = self.browser.state, path.strip() or None
        state.query, job = self._query.value, state.table_job()
        self._say("Reading…")
        self.browser.tasks.start_job(
            "querying",
            job,
            replace(Sql.of(job, query=state.query, output=output), force=force).apply,
            self._finished,
            failed=partial(self._failed, output, force),
            progressed=lambda progress: self._say(f"Reading: {progress}"),
            precious=output is not None,
            slot=self,
        )

    def _finished(self, result: QueryResult | Written) -> None:
        if isinstance(result, QueryResult):
            rows = result.rows
            self._table.show(_table_of(rows), 0)
            self._say(f"{counted(len(rows), 'row')}, {counted(rows.num_columns, 'column')}")
        else:
            self._say(" ".join(result.remarks()), "$text-success")

    def _failed(self, output: str | None, was_forced: bool, error: TfrbrowseError) -> None:
        if output and isinstance(error, OutputExists) and not was_forced:
            self._say("Nothing was written.")
            self.browser.ask_to_replace(error.obstacle, partial(self._start, output, force=True))
            return
        self._say(str(error), "$text-error")
        if not output:
            self._table.show(_table_of(pa.table({})), 0)

    def _say(self, text: str, style: str = "$text-muted") -> None:
        self._status.update(Content.styled(safe(text, 1000), style))


def _table_of(rows: pa.Table) -> TablePage:
    numeric = {place for place, field in enumerate(rows.schema) if is_number(field.type)}

    def cell(row: int, column: int) -> Span:
        return cell_text(rows[column][row].as_py()), "float" if column in numeric else "bytes"

    titles = [safe(name, _WIDEST_TITLE) for name in rows.column_names]
    return TablePage(len(rows), titles, cell, numeric)

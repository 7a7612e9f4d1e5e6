"""The query pane: a line of SQL, its result as a table, and a way to write that to a file."""

from dataclasses import replace
from functools import partial

import pyarrow as pa
from rich.cells import cell_len
from textual.app import ComposeResult
from textual.binding import Binding
from textual.content import Content
from textual.widgets import Input, Static

from tfrbrowse.display.safe import safe
from tfrbrowse.display.spans import Span, fit
from tfrbrowse.display.values import counted
from tfrbrowse.errors import TfrbrowseError
from tfrbrowse.operations.sql import Sql
from tfrbrowse.pipeline.job import Job
from tfrbrowse.pipeline.output.export import Written
from tfrbrowse.pipeline.progress import Progress
from tfrbrowse.queries.result import QueryResult, cell_text, is_number
from tfrbrowse.storage.staging import OutputExists
from tfrbrowse.tui.dialog import Confirm, Dialog
from tfrbrowse.tui.lines import CursorLines

FIRST_QUERY = "select * from data limit 100"


class ResultTable(CursorLines):
    HEADING_LINES = 1

    def __init__(self) -> None:
        super().__init__()
        self._rows = pa.table({})
        self._first_column = 0
        self._lines: dict[int, list[Span]] = {}

    @property
    def count(self) -> int:
        return len(self._rows)

    def show(self, rows: pa.Table) -> None:
        self._rows, self._first_column, self.top = rows, 0, 0
        self.move_to(0)
        self.redraw()

    def heading(self, width: int, shown: range) -> list[list[Span]]:
        """Only the cells in view become text, so the result may have any size."""
        page = self._rows.slice(shown.start, len(shown))
        self._lines, titles = {index: [] for index in shown}, ""
        for position in range(self._first_column, page.num_columns):
            if cell_len(titles) >= width:
                break
            field = page.field(position)
            cells = [cell_text(value) for value in page.column(position).to_pylist()]
            title, is_right = safe(field.name, width // 2), is_number(field.type)
            size = max(map(cell_len, [title, *cells]))
            titles += f" {fit(title, size, is_right)} "
            for index, cell in zip(shown, cells, strict=True):
                role = "float" if is_right else "bytes"
                self._lines[index].append((f" {fit(cell, size, is_right)} ", role))
        return [[(fit(titles.rstrip(), width), "heading")]] if titles else [[]]

    def line(self, index: int, width: int) -> list[Span]:
        return self._lines[index]

    def sideways(self, steps: int) -> None:
        self._first_column = max(0, min(self._first_column + steps, self._rows.num_columns - 1))


class QueryPane(Dialog[None]):
    HINTS = (
        ("Enter", "run"),
        ("Tab", "query or result"),
        ("ctrl+s", "export"),
        ("ctrl+y", "copy the command"),
        ("Esc", "close"),
    )
    BINDINGS = [Binding("ctrl+s", "ask_for_output"), Binding("ctrl+y", "copy_command")]
    DEFAULT_CSS = """
    QueryPane {
        #status { height: auto; max-height: 4; padding: 0 1; margin-bottom: 1; }
        #output { display: none; }
    }
    """

    def __init__(self) -> None:
        super().__init__("SQL on the table data")
        self._query = Input(self.browser.state.query or FIRST_QUERY, id="query", compact=True)
        self._output = Input(
            placeholder="The new file, such as result.parquet", id="output", compact=True
        )
        self._status, self._table = Static(id="status"), ResultTable()

    def body(self) -> ComposeResult:
        yield from (self._query, self._output, self._status, self._table)

    def on_mount(self) -> None:
        if matches := self.browser.state.matches:
            self.retitle(f"SQL on the table data: {matches.label}")
        self._start()

    def on_input_submitted(self, event: Input.Submitted) -> None:
        if event.input is self._query:
            self._start()
        elif event.value.strip():
            self._start(event.value.strip())

    def action_ask_for_output(self) -> None:
        self._output.display = True
        self.set_focus(self._output)

    def action_copy_command(self) -> None:
        request = self._request(self._job(), self._output.value.strip() or None)
        self.browser.copy(request.command_line(), "the command")

    def _job(self) -> Job:
        """The records that the table shows."""
        state = self.browser.state
        return state.job(state.matches.selection if state.matches else None)

    def _request(self, job: Job, output: str | None) -> Sql:
        return Sql.of(job, query=self._query.value, output=output)

    def _start(self, output: str | None = None, force: bool = False) -> None:
        self.browser.state.query = self._query.value
        job = self._job()
        self._progressed(Progress(0, None))
        self.browser.tasks.start_job(
            "querying",
            job,
            replace(self._request(job, output), force=force).apply,
            self._finished,
            failed=partial(self._failed, None if force else output),
            progressed=self._progressed,
            precious=output is not None,
            slot=self,
        )

    def _progressed(self, progress: Progress) -> None:
        self._say(f"Reading: {progress}")

    def _finished(self, result: QueryResult | Written) -> None:
        if isinstance(result, QueryResult):
            self._table.show(result.rows)
            columns = counted(result.rows.num_columns, "column")
            self._say(f"{counted(len(result.rows), 'row')}, {columns}")
        else:
            self._output.display = False
            self.set_focus(self._query)
            self._say(" ".join(result.remarks()), "$text-success")

    def _failed(self, output: str | None, error: TfrbrowseError) -> None:
        self._say(str(error), "$text-error")
        if output and isinstance(error, OutputExists):
            question = Confirm("Replace", f"{error.obstacle} Write over it?")
            self.app.push_screen(question, lambda yes: self._start(output, True) if yes else None)
        elif not output:
            self._table.show(pa.table({}))

    def _say(self, text: str, style: str = "$text-muted") -> None:
        self._status.update(Content.styled(safe(text, 1000), style))

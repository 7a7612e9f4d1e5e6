"""What the first records will look like, or why they cannot be written."""

from collections.abc import Callable

from textual.app import ComposeResult
from textual.containers import Vertical, VerticalScroll
from textual.content import Content
from textual.widgets import Static

from tfrbrowse.display.safe import safe
from tfrbrowse.display.values import counted
from tfrbrowse.errors import TfrbrowseError
from tfrbrowse.pipeline.job import Job
from tfrbrowse.pipeline.output.export import Export
from tfrbrowse.pipeline.output.preview import Preview, preview
from tfrbrowse.tui.dialog import TYPING_PAUSE_SECONDS
from tfrbrowse.tui.export.draft import Draft
from tfrbrowse.tui.tasks import Tasks


class PreviewPane(Vertical):
    DEFAULT_CSS = """
    PreviewPane {
        margin-left: 1;
        #preview-title { background: $panel; text-style: bold; padding: 0 1; }
        #preview-area { padding: 0 1; background: $surface; scrollbar-size-vertical: 1; }
        #preview-area:focus { background-tint: $foreground 5%; }
        #preview { text-wrap: nowrap; text-overflow: ellipsis; }
        #preview.wrapped { text-wrap: wrap; text-overflow: fold; }
        #notices { max-height: 4; color: $text-warning; }
    }
    """

    def __init__(self, tasks: Tasks, draft: Draft, learned: Callable[[], None]) -> None:
        """`learned` is called when a preview has told the draft of keys and types."""
        super().__init__()
        self._tasks = tasks
        self._draft = draft
        self._learned = learned
        self._heading = Static("Preview", id="preview-title")
        self._text, self._notices = Static(id="preview"), Static(id="notices")

    def compose(self) -> ComposeResult:
        yield self._heading
        yield VerticalScroll(self._text, id="preview-area")
        yield self._notices

    def start(self, job: Job, request: Export) -> None:
        numbers, notices = self._draft.first_numbers(), list[str]()
        self._tasks.start_job(
            "previewing",
            job,
            lambda job: preview(job, request, numbers, notices.append),
            lambda shown: self._show(shown, [*self._draft.notices, *notices]),
            failed=self.complain,
            slot=self.screen,
            delay=TYPING_PAUSE_SECONDS,
        )

    def complain(self, error: TfrbrowseError) -> None:
        self._tasks.drop(self.screen)
        self._fill("Preview", Content.styled(safe(str(error), 1000), "bold $text-error"), True, [])

    def _show(self, shown: Preview, notices: list[str]) -> None:
        self._draft.learn(shown.schema)
        self._learned()
        format = self._draft.format.name
        text = Content("\n".join(shown.lines)).highlight_regex(r"(?m)^#.*", style="dim")
        if is_json := "json" in format:
            text = text.highlight_regex(r'"[^"\n]*":', style="$text-primary")
        title = f"Preview of {counted(shown.schema.sampled, 'record')}"
        self._fill(title, text, is_json or format == "text", notices)

    def _fill(self, title: str, text: Content, wrapped: bool, notices: list[str]) -> None:
        self._heading.update(title)
        self._text.set_class(wrapped, "wrapped").update(text)
        self._notices.update(Content("\n".join(safe(one, 300) for one in dict.fromkeys(notices))))
        self._notices.display = bool(notices)

"""Everything the browser knows: the cursor, the rows in view, the selection and the schema."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace

from tfrbrowse.content.kinds.vocabulary import Vocabulary, load_vocabulary
from tfrbrowse.content.options import ViewOptions
from tfrbrowse.dataset.dataset import Dataset
from tfrbrowse.description.declaring import declare
from tfrbrowse.description.model import Description
from tfrbrowse.formats.source import Source
from tfrbrowse.pipeline.job import Job
from tfrbrowse.pipeline.selection import Selection
from tfrbrowse.pipeline.stages.options import Edits
from tfrbrowse.records.record import FeatureKey, Record
from tfrbrowse.summaries.inference import Inference
from tfrbrowse.tui.model.columns import Columns
from tfrbrowse.tui.model.corrections import Corrections
from tfrbrowse.tui.model.current import Current
from tfrbrowse.tui.model.cursor import Cursor
from tfrbrowse.tui.model.editing import Editor
from tfrbrowse.tui.model.rows import RowLoader


@dataclass(frozen=True)
class Settings:
    """What `tfrbrowse browse` was told besides the job."""

    view: ViewOptions = field(default_factory=ViewOptions)
    graphics: str | None = None
    spec_path: str | None = None
    #: NAME=VALUE, from --set.
    spec_values: tuple[str, ...] = ()
    #: Whether the data was chosen from a list of datasets, which `q` then goes back to.
    is_from_list: bool = False


class State(Cursor):
    """Changed only on the UI thread; call `app.sync()` afterwards."""

    def __init__(self, job: Job, settings: Settings) -> None:
        super().__init__(job.dataset)
        self._job = job
        #: What the user has said of the keys. `change_view` replaces it.
        self.view = settings.view
        self.graphics = settings.graphics
        #: The step or box that the stage shows of the record under the cursor, while it is open.
        self.item: int | None = None
        self.is_from_list = settings.is_from_list
        self.spec_path = settings.spec_path
        self.spec_values = settings.spec_values
        #: What is done to each record before it is shown, counted or exported.
        self.edits = replace(job.selection.part(Edits), vocab=None, patch=None)
        #: By hand. They come before the edits.
        self.corrections = Corrections(job.dataset, job.selection.patch)
        self._corrections_shown = self.corrections.version
        self.initial_selection = replace(job.selection, **vars(Edits()))
        self.inference: Inference | None = None
        self.index_paused = False
        #: What was last typed in the query pane.
        self.query = ""
        self.columns = Columns(job.selection.key_filter)
        #: Records that `!` visits besides the damage that indexing finds, by who reported them.
        self.flagged: dict[str, Sequence[int]] = {}
        #: Short notes for the status line, by who wrote them.
        self.badges: dict[str, str] = {}
        #: To be said once the screen is up.
        self.notices: list[str] = []
        #: Called from any thread when there is something new to show.
        self.changed: Callable[[], None] = lambda: None
        # The sidecars and the sample come later, so that the first paint waits for neither.
        declared = declare(self.view)
        self.loader = RowLoader(
            job.dataset, declared, self.columns, self.corrections, lambda: self.changed()
        )
        self._source: Source | None = None
        if self.edits.changes_records:
            self._read_afresh()
        elif opening := job.dataset.opening():
            self.opening = self.loader.dataset = opening

    def job(self, selection: Selection | None = None) -> Job:
        """A fresh job, fit to run beside the screen. By default it takes every record.

        The records are as the table shows them, unless `selection` has edits of its own.
        """
        return self.uncorrected_job(selection).selecting(patch=self.corrections.path_for_jobs())

    def uncorrected_job(self, selection: Selection | None = None) -> Job:
        selection = selection or Selection()
        if not selection.part(Edits).changes_records:
            selection = replace(selection, **self.edits.changed())
        vocab, temp_dir = selection.vocab or self.view.vocab, self._job.selection.temp_dir
        selection = replace(selection, vocab=vocab, temp_dir=temp_dir, patch=None)
        return replace(self.stored_job(), selection=selection)

    def table_job(self) -> Job:
        """The records that the table shows, in its order."""
        return self.job(self.matches.selection if self.matches else None)

    def stored_job(self) -> Job:
        """Every record, with no edits."""
        workers = replace(self._job.workers, isolated=True)
        return Job(self.dataset, Selection(), workers, self._job.engine, view=self.view)

    def replace_dataset(self, dataset: Dataset) -> None:
        self.dataset, self.index_error = dataset, None
        self.flagged.clear()
        self.badges.pop("search", None)
        self._read_afresh()

    def replace_edits(self, edits: Edits) -> None:
        self.edits, self.inference = replace(edits, vocab=None), None
        self.view = replace(self.view, vocab=edits.vocab or self.view.vocab)
        self.loader.description = declare(self.view)
        self.badges.pop("search", None)
        self._read_afresh()
        self.loader.new_keys.clear()
        self.columns.forget()

    @property
    def description(self) -> Description:
        return self.loader.description

    def change_view(self, view: ViewOptions) -> None:
        """Shows its declarations at once. `Background.sample` then infers the rest afresh.

        Raises UsageError, and changes nothing, if the view has a mistake.
        """
        declared = declare(view)
        self.view = view
        self.loader.description = self.description.overruled_by(declared)
        self.loader.invalidate()

    def load_vocabulary(self, key: FeatureKey | None = None) -> Vocabulary | None:
        """The key's own, the one chosen, or the one beside the data. Not for the UI thread."""
        key = key or next(iter(self.description.tokens), None)
        path = self.description.vocabulary_of(key) if key else self.description.vocabulary
        if not path:
            return None
        vocabulary = load_vocabulary(path)
        if vocabulary is not self.loader.vocabularies.get(path):
            self.loader.vocabularies[path] = vocabulary
            self.loader.invalidate()
        return vocabulary

    @property
    def current(self) -> Current | None:
        """None until the record under the cursor has been read."""
        current = self.loader.current
        return current if current and current.id == self.row_id else None

    @property
    def is_reading(self) -> bool:
        """Whether the record under the cursor is still to come."""
        if self.row_id is None or self.current:
            return False
        row = self.loader.rows.get(self.row_id)
        return not (row and row.fault)

    @property
    def record(self) -> Record | None:
        return self.current.record if self.current else None

    def catch_up(self) -> None:
        """Take in what the background threads have found."""
        real = self.dataset
        if self._corrections_shown != self.corrections.version:
            self._corrections_shown = self.corrections.version
            self.loader.switch(self.loader.dataset, self.loader.editor)
        if self.opening and (real.known or real.complete or self.index_error):
            self._read_afresh()
        while self.loader.new_keys:
            self.columns.add(self.loader.new_keys.pop(0))
        self.columns.follow(self.description)
        current = self.loader.current
        is_one_of_many = len(self.dataset.sources) > 1
        if is_one_of_many and current and current.keys and current.entry.source is not self._source:
            self._source = current.entry.source
            self.columns.enter_file(current.keys)
        self.advance()

    def _read_afresh(self) -> None:
        editor = Editor(self.uncorrected_job()) if self.edits.changes_records else None
        self.opening = None
        self.loader.switch(self.dataset, editor)

"""A request holds the options of one command, and carries it out."""

import shlex
from collections.abc import Callable, Iterable, Sequence
from dataclasses import KW_ONLY, dataclass, replace
from typing import Any, ClassVar, Generic, NamedTuple, Protocol, TypeVar

from tfrbrowse.content.options import ViewOptions
from tfrbrowse.dataset.dataset import Dataset
from tfrbrowse.display.report import Report
from tfrbrowse.formats.contract import Notify
from tfrbrowse.formats.options import ReadOptions
from tfrbrowse.options import Options, Path, arguments, flag, group, many, path
from tfrbrowse.pipeline.executors.workers import Workers, WorkOptions
from tfrbrowse.pipeline.job import Job
from tfrbrowse.pipeline.progress import Progress
from tfrbrowse.pipeline.record_lists import files_named, spelt_out
from tfrbrowse.pipeline.selection import Selection

_Report = TypeVar("_Report", bound=Report, covariant=True)
_Request = TypeVar("_Request", bound="JobRequest[Any]")


class OpenedRecords(Protocol):
    """What `tfrbrowse.open` returned. The Python functions turn it into a path."""

    def _as_path(self) -> str: ...


Paths = Path | OpenedRecords | Iterable[Path | OpenedRecords]


class Watcher(NamedTuple):
    notify: Notify
    on_progress: Callable[[Progress], None] = lambda progress: None
    #: Takes each line of the account that a job ends with.
    tell: Notify = lambda line: None


@dataclass(frozen=True)
class Request(Options, Generic[_Report]):
    """Its docstring is the command's help. Make one with `build`, which takes flat keywords."""

    #: Whether the command takes --json.
    has_json: ClassVar[bool] = False

    def __post_init__(self) -> None:
        super().__post_init__()
        self.refuse_senseless()

    def perform(self, watcher: Watcher) -> _Report:
        raise NotImplementedError

    def command_line(self) -> str:
        return shlex.join(["tfrbrowse", type(self).__name__.lower(), *self.words()])


@dataclass(frozen=True, kw_only=True)
class JobRequest(Request[_Report]):
    """A request that reads records."""

    selection: Selection = group(Selection)
    meaning: ViewOptions = group(ViewOptions)
    work: WorkOptions = group(WorkOptions)
    read: ReadOptions = group(ReadOptions)

    @classmethod
    def of(cls: type[_Request], job: Job, **options: object) -> _Request:
        """The request that would open this job, less the job's options that it has no use for."""
        offered = cls.options()
        inherited = job.dataset.options.changed() | job.selection.changed() | {"engine": job.engine}
        given = {name for name, value in (inherited | options).items() if value}
        for name in inherited.keys() & offered.keys() - set(cls.always_used):
            if offered[name].needs and given.isdisjoint(offered[name].needs):
                del inherited[name]
        return cls.build(paths=job.dataset.paths, **(inherited | options))

    def job(self, paths: Sequence[str], watcher: Watcher, read: ReadOptions | None = None) -> Job:
        selection = self.selection
        if selection.vocab:
            from tfrbrowse.content.small_files import require

            require(selection.vocab)
        # A file of numbers may be a pipe, which can be read only once.
        records = selection.records and spelt_out(selection.records, "--records")
        exclude = selection.exclude and spelt_out(selection.exclude, "--exclude")
        dataset = Dataset(
            paths, read or self.read, watcher.notify, selection.temp_dir, self.meaning
        )
        job = self.job_on(dataset, replace(selection, records=records, exclude=exclude), watcher)
        if self.meaning.changed():
            # A mistake in them is refused even by a command that would never have looked.
            dataset.declared(job.view)
        return job

    def job_on(self, dataset: Dataset, selection: Selection, watcher: Watcher) -> Job:
        return Job(
            dataset,
            selection,
            Workers(self.work.jobs, self.work.scheduler),
            self.work.engine,
            watcher.notify,
            watcher.on_progress,
            view=self.view,
            number_files=files_named(self.selection.records, self.selection.exclude),
        )

    @property
    def view(self) -> ViewOptions:
        """What the request says of the meaning of values, outright or by its input options."""
        return self.read.viewed(self.meaning)


@dataclass(frozen=True)
class Reading(JobRequest[_Report]):
    """A request that reads one dataset. The browser, which has its own open, calls `apply`."""

    paths: Paths = arguments("PATH...")
    _: KW_ONLY

    @property
    def path_list(self) -> tuple[str, ...]:
        assert isinstance(self.paths, tuple)
        return self.paths

    @property
    def mends(self) -> bool:
        """Whether the command ends with an account of what each step did."""
        return self.selection.mends

    def open(self, watcher: Watcher) -> Job:
        return self.job(self.path_list, watcher)

    def apply(self, job: Job) -> _Report:
        raise NotImplementedError

    def perform(self, watcher: Watcher) -> _Report:
        job = self.open(watcher)
        try:
            if job.selection.keys or job.selection.sort:
                # Planning checks these, which a count or a sample would otherwise pass over.
                _ = job.steps
            report = self.apply(job)
        finally:
            job.workspace.clear()
        if self.mends and job.account.read:
            for line in job.account.lines():
                watcher.tell(line)
        return report


def output_option(*, required: bool = False) -> Any:
    return path("OUT", "Where to write; - is standard output.", "-o", required=required)


def force_option(*other_outputs: str) -> Any:
    return flag("Replace the output if it exists.", needs=("output", *other_outputs))


def set_option() -> Any:
    return many("NAME=VALUE", "Give a free name of the spec: args.length=256.")

"""A job is a source, a list of stages, and the means to run them. Printing one shows its list.

Whoever calls `map` is the sink. Commands and the browser's dialogs make the same jobs.
"""

from __future__ import annotations

import threading
from collections.abc import Callable, Collection, Generator, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import takewhile
from typing import TYPE_CHECKING, Any, TypeVar

from tfrbrowse.codec.chunk import Chunk
from tfrbrowse.content.options import ViewOptions
from tfrbrowse.dataset.dataset import Dataset
from tfrbrowse.dataset.sampling import DEFAULT_SAMPLE, Sample, stored_description
from tfrbrowse.errors import DataError, UsageError
from tfrbrowse.formats.contract import Notify, NumberedResults, PassHints
from tfrbrowse.formats.options import ReadOptions
from tfrbrowse.formats.places import Places
from tfrbrowse.formats.source import Problem
from tfrbrowse.pipeline.account import Account
from tfrbrowse.pipeline.executors.dispatcher import stop_if_set
from tfrbrowse.pipeline.executors.workers import Workers, WorkOptions
from tfrbrowse.pipeline.planning import Planner
from tfrbrowse.pipeline.progress import Progress
from tfrbrowse.pipeline.selection import Selection
from tfrbrowse.pipeline.sources import FileSource, SegmentSource
from tfrbrowse.pipeline.spilling.spill import SpillArea
from tfrbrowse.pipeline.stages.key_choice import KeyChoice
from tfrbrowse.pipeline.stages.stage import Stage, Step, previewed
from tfrbrowse.pipeline.stages.whole import Hold, WholeStage, run_whole_stages
from tfrbrowse.pipeline.workspace import Workspace
from tfrbrowse.records.keys import KeyFilter
from tfrbrowse.records.record import Kind
from tfrbrowse.records.schema import Schema
from tfrbrowse.storage.locations.files import InputFile
from tfrbrowse.storage.locations.shards import SHARD_PATTERN
from tfrbrowse.storage.spool import Spool
from tfrbrowse.storage.tfrecord.identify import named_like_tfrecord

if TYPE_CHECKING:
    from typing_extensions import Unpack

    from tfrbrowse.description.model import Description
    from tfrbrowse.pipeline.runner import Stream

_Result = TypeVar("_Result")
_Owner = TypeVar("_Owner")


def named_like_shards(path: str) -> bool:
    return named_like_tfrecord(path) or bool(SHARD_PATTERN.fullmatch(path))


def _ignore(_: object) -> None:
    pass


@dataclass(frozen=True)
class Job:
    dataset: Dataset
    selection: Selection = field(default_factory=Selection)
    workers: Workers = field(default_factory=Workers)
    engine: str = WorkOptions.engine
    notify: Notify = _ignore
    on_progress: Callable[[Progress], None] = _ignore
    #: Takes the damage, and what TensorFlow would lose in silence, in place of the usual handling.
    on_problem: Callable[[Problem], None] | None = None
    #: What the user says the keys mean.
    view: ViewOptions = field(default_factory=ViewOptions)
    #: The files that --records and --exclude named. Their numbers are in the selection.
    number_files: tuple[str, ...] = ()
    #: Stages that come after those of the selection. Only --keys follows them.
    last: tuple[WholeStage, ...] = ()
    #: Changes to the Description that no step can foresee, since only a whole pass shows them.
    amendments: tuple[Callable[[Description], Description], ...] = ()
    #: If not None, only the dataset's sources at these positions are read.
    only_files: frozenset[int] | None = None
    cancelled: threading.Event = field(default_factory=threading.Event)
    account: Account = field(default_factory=Account)
    workspace: Workspace = field(default_factory=Workspace)

    # The list

    @property
    def source(self) -> FileSource:
        selection = self.selection
        return FileSource(self.dataset, selection.records, selection.exclude, self.only_files)

    @cached_property
    def planner(self) -> Planner:
        selection, keys = replace(self.selection, keys=None), self.selection.keys
        ours = Planner(
            self.source, selection, self.view, self.cancelled, self.notify, self.workers, keys
        )
        return self.workspace.planners.setdefault(ours, ours)

    @cached_property
    def steps(self) -> list[Step]:
        """In order. Planning checks each against a sample of the records."""
        steps = [*self._selected_steps, *self.last]
        if keys := self.selection.key_filter:
            if patterns := keys.unmatched(name for step in steps for name in step.new_keys):
                self.planner.require_keys("", KeyFilter(tuple(patterns)))
            steps.append(KeyChoice(keys))
        return steps

    @property
    def _selected_steps(self) -> list[Step]:
        planned, paths = self.workspace.steps, list(self.selection.not_in)
        if self.planner not in planned:
            planned[self.planner] = self.planner.steps(self.other_dataset(paths) if paths else None)
        return planned[self.planner]

    def quick_planner(self, where: str | None = None) -> Planner:
        """For a look at the edits and this filter. It never searches all the data for a key."""
        return replace(self.selecting(where=where).planner, is_thorough=False)

    def check_viewed_keys(self, view: ViewOptions) -> None:
        """Tells of a key in --as that no record has."""
        for text in view.view_as:
            from tfrbrowse.description.language import parse_declaration

            keys = KeyFilter((parse_declaration(text).name,))
            try:
                self.planner.require_keys("--as: ", keys, is_vital=False)
            except UsageError as unknown:
                self.notify(str(unknown))

    def __str__(self) -> str:
        lines = [f"read {self.source.label}"]
        for step in self.steps:
            manner = "after a whole pass" if isinstance(step, WholeStage) else "chunk by chunk"
            lines.append(f"  {step.label} ({manner})")
        return "\n".join(lines)

    # What is known of the records

    @cached_property
    def declared(self) -> Description:
        """What options and sidecars say of the stored records. Only the first are read."""
        return self.dataset.declared(self.view)

    @property
    def declared_in_full(self) -> Description:
        """`declared`, with the groups that a reader of JSON or tables finds in its first pass."""
        self.index_to(0)
        return self.dataset.declared(self.view)

    @property
    def known_before_sampling(self) -> Description:
        """For `infer` to complete. Stages carry roles over to the keys that they change."""
        is_edited = self.selection.changes_records
        return self.selecting(keys=None).description if is_edited else self.declared_in_full

    @property
    def stored_description(self) -> Description:
        """`declared`, completed from a sample of the stored records."""
        return stored_description(self.dataset, self.view, self.stop_if_cancelled)

    @cached_property
    def description(self) -> Description:
        """What is true of the records that reach the sink."""
        description = self.stored_description
        for step in self.steps:
            description = step.describe(description)
        for amend in self.amendments:
            description = amend(description)
        return description.with_options_unused_by(self.stored_description)

    @property
    def files(self) -> list[InputFile]:
        return [source.file for source in self.dataset.sources]

    @property
    def stored_kind(self) -> Kind | None:
        """What the records really are, where they are only read as Examples of their fields."""
        layout = self.dataset.layout
        return layout.stored_kind if layout and not self.selection.changes_records else None

    # Jobs like this one

    def selecting(self, **changes: Any) -> Job:
        return replace(self, selection=replace(self.selection, **changes))

    def without_message_keys(self) -> Job:
        """For work on the payloads themselves. A selection that needs their keys keeps them."""
        if not self.selection.is_as_stored or self.selection.keys or self.dataset.layout is None:
            return self
        return replace(self, dataset=self.dataset.without_message_keys())

    def quietly(self) -> Job:
        """For a further pass, which gives no notices and stays out of this job's account."""
        return replace(self, notify=_ignore, account=Account())

    def then(self, stage: WholeStage) -> Job:
        return replace(self, last=(*self.last, stage))

    def held(self) -> Job:
        """For a sink that makes several passes: edited records are spilled, and not made again."""
        return self.then(Hold())

    def of_files(self, positions: Collection[int]) -> Job:
        """The same steps on some files alone, with an account of its own.

        The numbers in --records, --exclude and --patch still count through all the files.
        """
        return replace(self, only_files=frozenset(positions), account=Account())

    def other(self, paths: Sequence[str]) -> Job:
        """Every record of other data, as stored, by the same workers."""
        return replace(
            self,
            dataset=self.other_dataset(paths),
            selection=Selection(
                skip_damaged=self.selection.skip_damaged, temp_dir=self.selection.temp_dir
            ),
            last=(),
            only_files=None,
            account=Account(),
            workspace=Workspace(),
        )

    def other_dataset(self, paths: Sequence[str]) -> Dataset:
        opened, key = self.workspace.other_datasets, tuple(paths)
        if key not in opened:
            # The input options of a table are not those of the TFRecords that were made from it.
            is_native = all(map(named_like_shards, paths))
            options = ReadOptions() if is_native else self.dataset.options
            opened[key] = Dataset(
                paths,
                options,
                self.notify,
                self.selection.temp_dir,
                self.view,
                self.dataset.sources,
            )
        return opened[key]

    # Passes over the records

    def prepare(self, *, wants_payloads: bool = True, last_pass: bool = False) -> Stream:
        """Runs the whole stages, unless that has been done. What remains is one pass."""
        key = self.source, self.planner.selection
        done = self.workspace.done
        # The user's function may be slow, random or keep a state, so it gets each record once.
        if self._ends_in_user_code and (done[key, True] or not last_pass):
            return self.held().prepare()
        # What was prepared with its payloads also serves those who do without them.
        wants_payloads = wants_payloads or bool(done[key, True] or self.last)
        return run_whole_stages(
            self._stream(), self.steps, done[key, wants_payloads], wants_payloads
        )

    @property
    def _ends_in_user_code(self) -> bool:
        last_stages = takewhile(lambda step: isinstance(step, Stage), reversed(self.steps))
        return any(step.runs_user_code for step in last_stages)

    def map(
        self, work: Callable[[Chunk], _Result], **hints: Unpack[PassHints]
    ) -> Generator[tuple[Places, _Result], None, None]:
        """The result of `work`, which must pickle, for each chunk that leaves the last stage."""
        return self.prepare(last_pass=hints.get("last_pass", False)).map(work, **hints)

    def places(self) -> Iterator[Places]:
        """Which records are selected, a chunk at a time. None of their values is spilled."""
        stream = self.selecting(keys=None).prepare(wants_payloads=False)
        return (places for places, _ in stream.map(len, is_light=True))

    def count(self) -> int:
        """For a sink that will then read them all."""
        # A cluster's workers write their own shards from segments, which also give the count.
        source = (self.held() if self.workers.scheduler else self).prepare().source
        if isinstance(source, SegmentSource):
            return sum(segment.count for segment in source.segments)
        return sum(map(len, self.places()))

    def numbers(self) -> Iterator[Sequence[int]]:
        """The numbers of the selected records, a chunk at a time, once they are indexed."""
        for places in self.places():
            # A pass reads without the index, but whoever takes these will read by number.
            self.index_to(max(places.numbers))
            yield places.numbers

    def feed(
        self,
        work: Callable[[Chunk], Any],
        shares: list[tuple[_Owner, int]],
        sink: Callable[[list[tuple[_Owner, int]], NumberedResults], None],
        is_light: bool,
    ) -> None:
        """As in `Records`. On a cluster the results stay in the workers."""
        if self.workers.scheduler:
            self.held().prepare().hand_out(work, shares, sink)
        else:
            results = self.map(work, bulky=True, is_light=is_light)
            sink(shares, ((places.numbers, result) for places, result in results))

    def full_schema(self) -> Schema:
        schema = Schema()
        for _, part in self.map(Chunk.schema):
            schema.merge(part)
        return schema

    # A look at a few records

    def sample(self, size: int = DEFAULT_SAMPLE) -> Sample:
        """Edited payloads from all over the dataset, whichever records and keys are selected."""
        return Sample(self.dataset, size, self.edited if self.selection.changes_records else None)

    def sample_schema(self) -> Schema:
        """Of the sample's chosen keys."""
        return self.sample().schema(self.selection.key_filter)

    def edited(self, chunk: Chunk) -> Chunk:
        """The chunk after the steps that change records, less the records that one fails on."""
        return previewed([step for step in self._selected_steps if step.changes_records], chunk)

    # What the passes need

    def _stream(self) -> Stream:
        # A count and the browser's first screen make no pass.
        from tfrbrowse.pipeline.runner import Stream

        return Stream(
            self.source,
            self.workers,
            self.engine,
            self.spill_area,
            self.account,
            self.cancelled,
            self.notify,
            self.on_progress,
            on_damage=self.meet_damage,
            stops_at_damage=not (self.on_problem or self.selection.skip_damaged),
            on_oddity=self.on_problem,
            keeps_messages=self.keeps_messages,
        )

    @property
    def keeps_messages(self) -> bool:
        """Whether no step edits the records, so that other messages keep their bytes."""
        return not any(s.changes_records for s in self.steps if not isinstance(s, KeyChoice))

    @property
    def spill_area(self) -> SpillArea:
        return self.workspace.spill_area(self.selection.temp_dir)

    def spool(self) -> Spool:
        """For a sink that must keep something on disk until it has seen every record."""
        return Spool(self.spill_area.local_folder)

    def stop_if_cancelled(self) -> None:
        stop_if_set(self.cancelled)

    def index_to(self, number: float) -> None:
        self.dataset.index_to(number, self.stop_if_cancelled)

    def meet_damage(self, problem: Problem) -> None:
        if self.on_problem:
            self.on_problem(problem)
        elif self.selection.skip_damaged:
            size = problem.damage.end - problem.damage.offset
            has_size_to_add = size > 0 and "bytes" not in problem.damage.cause
            self.notify(f"Skipped {problem}" + (f" ({size:,} bytes)" if has_size_to_add else ""))
        else:
            raise DataError(f"{problem}. Pass --skip-damaged to go on past it.")

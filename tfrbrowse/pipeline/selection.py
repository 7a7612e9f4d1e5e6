"""Which records and keys a command works on and in which order: the options, and their stages.

A new whole stage needs its own file, and here its option and a line in `plan_steps`.
"""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING, Protocol

from tfrbrowse.options import count, flag, listed, many, path, text
from tfrbrowse.pipeline.known_keys import require_keys
from tfrbrowse.pipeline.sources import FileSource
from tfrbrowse.pipeline.stages import planning
from tfrbrowse.pipeline.stages.limiting import Limit, TakeFirst
from tfrbrowse.pipeline.stages.options import Edits
from tfrbrowse.pipeline.stages.stage import Stage, Step, WholeStage
from tfrbrowse.records.keys import KeyFilter

if TYPE_CHECKING:
    from tfrbrowse.description.model import Description


def _all_of(filters: Sequence[str]) -> str:
    return filters[0] if len(filters) == 1 else " and ".join(f"({part})" for part in filters)


@dataclass(frozen=True, kw_only=True)
class Selection(Edits):
    heading = "Selection"

    records: str | None = listed(
        "Numbers and slices: 0:10,42,-1; or @FILE, one a line.", "-r", when_empty="0:0"
    )
    exclude: str | None = listed("Leave out these records, written as for -r.")
    where: str | None = text("EXPR", "A filter: 'label == 3 and len(ids) > 8'.", "-w", join=_all_of)
    not_in: Collection[str] = many("PATH", "Leave out records that this other data has too.")
    unique: bool = flag("Keep the first of each set of equal records.")
    near: bool = flag("Also match near copies of pictures and texts.", needs=("unique", "not_in"))
    identity: str | None = listed(
        "The keys that make two records equal; all by default.", needs=("unique", "not_in")
    )
    sample: int | None = count("Draw N records uniformly at random.")
    sort: str | None = listed(
        "A stable sort: 'user, time'. Records with no value come last.",
        metavar="EXPR",
        excludes=("shuffle",),
    )
    descending: bool = flag("Sort from the largest down.", needs=("sort",))
    shuffle: bool = flag("Shuffle all the records, uniformly.")
    pack_tokens: str | None = text("KEY=LENGTH", "Pack documents of token ids into full rows.")
    seed: int = count(
        "The seed of --sample, --shuffle and splits; 0 by default.",
        default=0,
        needs=("sample", "shuffle", "split_into"),
    )
    limit: int | None = count("Stop after N matches.", "-n")
    keys: str | None = listed("Only these keys: 'label,image/*'.", "-k")
    skip_damaged: bool = flag("Go on past damage, and say what was skipped.")
    temp_dir: str | None = path("DIR", "For spill files; by default, beside the output.")

    @property
    def key_filter(self) -> KeyFilter | None:
        return None if self.keys is None else KeyFilter.parse(self.keys)

    @property
    def changes_records(self) -> bool:
        return super().changes_records or bool(self.pack_tokens)

    @property
    def keeps_count(self) -> bool:
        return super().keeps_count and not self.pack_tokens

    @property
    def remaking_option(self) -> str | None:
        """The option, if any, after which a record number no longer names just one record."""
        given = {"--each": self.each, "--map": self.map, "--pack-tokens": self.pack_tokens}
        return next((option for option, value in given.items() if value), None)

    def gives_key(self, name: str) -> bool:
        return super().gives_key(name) and (self.key_filter is None or self.key_filter(name))

    @property
    def takes_every_record(self) -> bool:
        choices = self.records, self.exclude, self.where, self.limit, self.sample
        leaves_some_out = any(choice is not None for choice in choices)
        return self.keeps_count and not (leaves_some_out or self.unique or self.not_in)

    @property
    def is_arranged(self) -> bool:
        """Whether a stage must see every record before it gives any."""
        return bool(self.unique or self.not_in or self.sort or self.shuffle or self.pack_tokens)

    @property
    def is_as_stored(self) -> bool:
        """Whether every record comes, unchanged and in its order. Keys may still be chosen."""
        return self.takes_every_record and not (self.changes_records or self.is_arranged)

    @property
    def mends(self) -> bool:
        """Whether the job ends with an account of its steps."""
        return self.changes_records or self.is_arranged or self.exclude is not None


class SelectedData(planning.EditedData, Protocol):
    """What stages are planned against. A job is one."""

    @property
    def selection(self) -> Selection: ...

    def other(self, paths: Sequence[str]) -> planning.EditedData: ...


def plan_steps(
    data: SelectedData,
    source: FileSource,
    first: Sequence[Stage] = (),
    last: Sequence[WholeStage] = (),
) -> list[Step]:
    """Every step but --keys, in order. A stage's module is imported only if it is used."""
    selection = data.selection
    steps: list[Step] = [*first, *planning.record_stages(data, selection.where)]
    if selection.not_in:
        steps.append(_not_in(data))
    if selection.unique:
        steps.append(_unique(data))
    if selection.unique and selection.near:
        steps.append(_near_unique(data))
    if selection.sample is not None:
        _add_sample(steps, selection.sample, selection, source)
    if selection.sort:
        steps.append(plan_sort(data))
    if selection.shuffle:
        steps.append(_shuffle(selection))
    if selection.pack_tokens:
        steps.append(_pack(data))
    if selection.limit is not None:
        _add_limit(steps, selection.limit)
    return [*steps, *last]


def plan_editing_steps(data: SelectedData) -> list[Step]:
    """Only the steps that change records, for a look at a sample."""
    steps: list[Step] = [*planning.record_stages(data)]
    return [*steps, _pack(data)] if data.selection.pack_tokens else steps


def plan_sort(data: SelectedData, *, thorough: bool = True) -> WholeStage:
    from tfrbrowse.pipeline.stages.arranging.sorting import Sort

    selection = data.selection
    plan = partial(Sort.plan, selection.sort or "", selection.descending, _most_wanted(selection))
    return planning.after_edits(plan, data, thorough=thorough)


def _not_in(data: SelectedData) -> WholeStage:
    from tfrbrowse.pipeline.stages.arranging.repeats import NotIn

    selection = data.selection
    keys = _identity_keys(data)
    other = data.other(list(selection.not_in))
    if keys:
        place = f"--identity, in {other.dataset.paths[0]}: "
        require_keys(place, keys, other)
    if not selection.near:
        return NotIn.plan(keys, planning.edited_schema(data), other.dataset)
    from tfrbrowse.pipeline.stages.arranging.near_copies import NearNotIn

    return NearNotIn.plan(keys, _edited_description(data), other.stored_description, other.dataset)


def _unique(data: SelectedData) -> WholeStage:
    from tfrbrowse.pipeline.stages.arranging.repeats import Identity, Unique

    return Unique(Identity(_identity_keys(data)))


def _near_unique(data: SelectedData) -> WholeStage:
    from tfrbrowse.pipeline.stages.arranging.near_copies import NearUnique

    return NearUnique.plan(_identity_keys(data), _edited_description(data))


def _edited_description(data: SelectedData) -> "Description":
    return planning.after_edits(lambda known: known.description, data)


def _identity_keys(data: SelectedData) -> KeyFilter | None:
    if not data.selection.identity:
        return None
    keys = KeyFilter.parse(data.selection.identity)
    require_keys("--identity: ", keys, data)
    return keys


def _shuffle(selection: Selection) -> WholeStage:
    from tfrbrowse.pipeline.stages.arranging.reordering import Shuffle

    return Shuffle(most=_most_wanted(selection), seed=selection.seed)


def _most_wanted(selection: Selection) -> int | None:
    """Of the ordered records. After packing, -n counts rows, which any number of them may fill."""
    return None if selection.pack_tokens else selection.limit


def _pack(data: SelectedData) -> WholeStage:
    from tfrbrowse.pipeline.stages.packing.stage import Pack

    return planning.after_edits(partial(Pack.plan, data.selection.pack_tokens or ""), data)


def _add_sample(steps: list[Step], size: int, selection: Selection, source: FileSource) -> None:
    """Where it can, it draws stored records by number, so that only those are read and edited."""
    from tfrbrowse.pipeline.stages.arranging.sampling import Sample, SampleByNumber

    position = _once_count_is_final(steps)
    if any(step.changes_records or isinstance(step, WholeStage) for step in steps[:position]):
        steps.append(Sample(size, selection.seed))
        return
    # Drawing from all the numbers could draw damage, and skipping that would leave too few.
    draws_from_all = source.is_everything and not position and not selection.skip_damaged
    steps.insert(position, SampleByNumber(size, selection.seed, source.dataset, draws_from_all))


def _add_limit(steps: list[Step], limit: int) -> None:
    if steps and isinstance(steps[-1], WholeStage) and steps[-1].gives_segments:
        steps.append(TakeFirst(limit))
    else:
        # Before the edits that keep the count, which then spare the records past the limit.
        steps.insert(_once_count_is_final(steps), Limit(limit))


def _once_count_is_final(steps: Sequence[Step]) -> int:
    """The position after the last step that may remove or add records."""
    position = len(steps)
    while position and steps[position - 1].keeps_count:
        position -= 1
    return position

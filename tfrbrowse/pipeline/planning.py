"""Turns a selection into its steps, each checked against the keys that the data has by then.

A step's module is imported only if it is used, since most of them need NumPy.
"""

from __future__ import annotations

import threading
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import TYPE_CHECKING, TypeVar

from tfrbrowse.caching import unlocked_cached_property
from tfrbrowse.content.options import ViewOptions
from tfrbrowse.dataset.dataset import Dataset
from tfrbrowse.dataset.sampling import stored_description
from tfrbrowse.formats.contract import Notify
from tfrbrowse.pipeline.executors.dispatcher import stop_if_set
from tfrbrowse.pipeline.executors.workers import Workers
from tfrbrowse.pipeline.selection import Selection
from tfrbrowse.pipeline.sources import FileSource
from tfrbrowse.pipeline.stages.stage import Limit, Stage, Step
from tfrbrowse.pipeline.stages.whole import TakeFirst, WholeStage
from tfrbrowse.records.keys import KeyFilter
from tfrbrowse.records.record import Record

if TYPE_CHECKING:
    from tfrbrowse.pipeline.stages.key_search import KnownKeys

_Planned = TypeVar("_Planned")


@dataclass(frozen=True)
class Planner:
    """Equal planners would make the same plan, so the jobs of one workspace share the first."""

    source: FileSource
    #: Without --keys.
    selection: Selection
    view: ViewOptions
    cancelled: threading.Event
    notify: Notify
    workers: Workers = field(compare=False)
    #: --keys adds no step here, but an edit need not keep true a key that it leaves out.
    keys: str | None = field(compare=False)
    #: If not, the search for a key that the sample lacks stops short of all the data.
    is_thorough: bool = True

    @property
    def record_stages(self) -> list[Stage]:
        """The edits, with the filter in its place among them."""
        has_any = self.selection.where or self.selection.changes_records
        return self.edited_keys.stages if has_any else []

    @unlocked_cached_property
    def edited_keys(self) -> KnownKeys:
        """The keys as the edits leave them. Counts and lengths are only estimates."""
        return self._searching(self._plan_edits)

    def steps(self, not_in: Dataset | None) -> list[Step]:
        """Every step but --keys, in order. `not_in` is the data that --not-in names."""
        selection = self.selection
        steps: list[Step] = [*self.record_stages]
        if not_in is not None:
            steps.append(self._not_in(not_in))
        if selection.unique:
            steps += self._unique()
        if selection.sample is not None:
            self._add_sample(steps, selection.sample)
        if selection.sort:
            steps.append(self.sort(selection.sort))
        if selection.shuffle:
            from tfrbrowse.pipeline.stages.arranging.reordering import Shuffle

            steps.append(Shuffle(most=self._most_wanted, seed=selection.seed))
        if selection.pack_tokens:
            from tfrbrowse.pipeline.stages.packing.stage import Pack

            steps.append(self._after_edits(partial(Pack.plan, selection.pack_tokens)))
        if selection.limit is not None:
            _add_limit(steps, selection.limit)
        return steps

    def sort(self, text: str) -> WholeStage:
        from tfrbrowse.pipeline.stages.arranging.sorting import Sort

        descending = self.selection.descending
        return self._after_edits(partial(Sort.plan, text, descending, self._most_wanted))

    def require_keys(self, option: str, keys: KeyFilter, is_vital: bool = True) -> None:
        """Catches a misspelt key. `KnownKeys.require_matches` explains the arguments."""
        dataset = self.source.dataset
        if not self.selection.changes_records and dataset.reach(0):
            # The first record usually has them all, and then no sample need be drawn.
            first = Record(dataset.payload(0) or b"")
            if not keys.unmatched([*first.context, *first.sequence]):
                return
        self._after_edits(lambda known: known.require_matches(option, keys, is_vital))

    def _not_in(self, other: Dataset) -> WholeStage:
        from tfrbrowse.pipeline.stages.arranging.repeats import NotIn

        keys = self._identity_keys
        if keys:
            theirs = replace(self, source=FileSource(other), selection=Selection())
            theirs.require_keys(f"--identity, in {other.paths[0]}: ", keys)
        if not self.selection.near:
            return NotIn.plan(keys, self.edited_keys.schema, other)
        from tfrbrowse.pipeline.stages.arranging.near_copies import NearNotIn

        their_description = stored_description(other, self.view, self._stop_if_cancelled)
        return NearNotIn.plan(keys, self.edited_keys.description, their_description, other)

    def _unique(self) -> list[WholeStage]:
        from tfrbrowse.pipeline.stages.arranging.repeats import Identity, Unique

        exact = Unique(Identity(self._identity_keys))
        if not self.selection.near:
            return [exact]
        from tfrbrowse.pipeline.stages.arranging.near_copies import NearUnique

        return [exact, NearUnique.plan(self._identity_keys, self.edited_keys.description)]

    @unlocked_cached_property
    def _identity_keys(self) -> KeyFilter | None:
        if not self.selection.identity:
            return None
        keys = KeyFilter.parse(self.selection.identity)
        self.require_keys("--identity: ", keys)
        return keys

    @property
    def _most_wanted(self) -> int | None:
        """Of the ordered records. After packing, -n counts rows, which any number may fill."""
        return None if self.selection.pack_tokens else self.selection.limit

    def _add_sample(self, steps: list[Step], size: int) -> None:
        """Where it can, it draws stored records by number, so that only those are read."""
        from tfrbrowse.pipeline.stages.arranging.sampling import SampleByNumber, SampleOfArrivals

        selection, source = self.selection, self.source
        position = _once_count_is_final(steps)
        if any(step.changes_records or isinstance(step, WholeStage) for step in steps[:position]):
            steps.append(SampleOfArrivals(size, selection.seed))
            return
        # Drawing from all the numbers could draw damage, and skipping that would leave too few.
        draws_from_all = source.is_everything and not position and not selection.skip_damaged
        steps.insert(position, SampleByNumber(size, selection.seed, source.dataset, draws_from_all))

    def _after_edits(self, plan: Callable[[KnownKeys], _Planned]) -> _Planned:
        """The edits are planned again only if `plan` needs a key that has yet to be found."""
        from tfrbrowse.pipeline.stages.key_search import UnknownKey

        known = replace(self.edited_keys, notices=[])
        try:
            result = plan(known)
        except UnknownKey:
            return self._searching(lambda wider: plan(self._plan_edits(wider).without_notices()))
        for notice in known.notices:
            self.notify(notice)
        return result

    def _plan_edits(self, known: KnownKeys) -> KnownKeys:
        selection = replace(self.selection, keys=self.keys)
        # One at a time, because each stage is planned against what the earlier ones leave.
        for stage in selection.stages(selection.where, known, self.workers, self.cancelled):
            known.stages.append(stage)
        return known

    def _searching(self, plan: Callable[[KnownKeys], _Planned]) -> _Planned:
        from tfrbrowse.pipeline.stages.key_search import planned

        dataset, stop = self.source.dataset, self._stop_if_cancelled
        description = partial(stored_description, dataset, self.view, stop)
        return planned(plan, dataset, description, self.notify, stop, self.is_thorough)

    @property
    def _stop_if_cancelled(self) -> Callable[[], None]:
        return partial(stop_if_set, self.cancelled)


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

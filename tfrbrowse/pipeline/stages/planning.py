"""Plans the stages that filter and change records against the keys that the data has."""

import threading
from collections.abc import Callable
from typing import TYPE_CHECKING, Protocol, TypeVar

from tfrbrowse.dataset.dataset import Dataset
from tfrbrowse.pipeline.executors.workers import Workers
from tfrbrowse.pipeline.stages.options import Edits
from tfrbrowse.pipeline.stages.stage import Stage
from tfrbrowse.records.schema import Schema

if TYPE_CHECKING:
    from tfrbrowse.description.model import Description
    from tfrbrowse.pipeline.stages.key_search import KnownKeys

_Planned = TypeVar("_Planned")


class EditedData(Protocol):
    """A dataset and the edits that decide which keys it ends up with. A job is one."""

    @property
    def dataset(self) -> Dataset: ...

    @property
    def selection(self) -> Edits: ...

    @property
    def stored_description(self) -> "Description": ...

    @property
    def workers(self) -> Workers: ...

    @property
    def cancelled(self) -> threading.Event: ...

    @property
    def notify(self) -> Callable[[str], None]: ...

    @property
    def stop_if_cancelled(self) -> Callable[[], None]: ...


def record_stages(
    data: EditedData, where: str | None = None, *, thorough: bool = True
) -> list[Stage]:
    """The edits, with the filter `where` in its place among them.

    Unless `thorough`, the search for a key that the sample lacks stops short of all the data.
    """
    if not (where or data.selection.changes_records):
        return []
    return _planned(lambda known: _add_stages(data, where, known), data, thorough)


def after_edits(
    plan: Callable[["KnownKeys"], _Planned], data: EditedData, *, thorough: bool = True
) -> _Planned:
    """`plan` finds the keys as the edits will leave them."""

    def both(known: "KnownKeys") -> _Planned:
        _add_stages(data, None, known)
        known.notices.clear()
        return plan(known)

    return _planned(both, data, thorough)


def edited_schema(data: EditedData, *, thorough: bool = True) -> Schema:
    """The keys and dtypes that the edits will leave. Counts and lengths are only estimates."""
    return after_edits(lambda known: known.schema, data, thorough=thorough)


def _planned(plan: Callable[["KnownKeys"], _Planned], data: EditedData, thorough: bool) -> _Planned:
    from tfrbrowse.pipeline.stages.key_search import planned

    def description() -> "Description":
        return data.stored_description

    return planned(plan, data.dataset, description, data.notify, data.stop_if_cancelled, thorough)


def _add_stages(data: EditedData, where: str | None, known: "KnownKeys") -> list[Stage]:
    # One at a time, because each stage is planned against what the earlier ones leave.
    for stage in data.selection.stages(where, known, data.workers, data.cancelled):
        known.stages.append(stage)
    return known.stages

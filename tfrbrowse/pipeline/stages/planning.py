"""The stages that filter and change records, in the order that records pass them."""

from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING, Any, TypeVar

from tfrbrowse.dataset.dataset import Dataset
from tfrbrowse.formats.contract import Notify
from tfrbrowse.pipeline.stages.options import Edits
from tfrbrowse.pipeline.stages.stage import Stage
from tfrbrowse.records.schema import Schema

if TYPE_CHECKING:
    from tfrbrowse.pipeline.stages.key_search import KnownKeys

_Planned = TypeVar("_Planned")


def filters(where: str | None, given: Edits, dataset: Dataset, notify: Notify) -> list[Stage]:
    if not where:
        return []
    from tfrbrowse.pipeline.stages.filtering import compile_filter

    return [compile_filter(where, dataset, notify, given.vocab)]


def edits(given: Edits, dataset: Dataset, notify: Notify, **search: Any) -> list[Stage]:
    """These neither remove records nor reorder them. `search` is for `planned`."""
    if not given.changes_records:
        return []
    from tfrbrowse.pipeline.stages.key_search import planned

    return planned(partial(_edits, given), dataset, given.vocab, notify, **search)


def after_edits(
    plan: Callable[["KnownKeys"], _Planned],
    given: Edits,
    dataset: Dataset,
    notify: Notify,
    **search: Any,
) -> _Planned:
    """`plan` finds the keys as the edits will leave them."""
    from tfrbrowse.pipeline.stages.key_search import planned

    def both(known: "KnownKeys") -> _Planned:
        _edits(given, known)
        known.notices.clear()
        return plan(known)

    return planned(both, dataset, given.vocab, notify, **search)


def edited_schema(given: Edits, dataset: Dataset, notify: Notify, **search: Any) -> Schema:
    """The keys and dtypes that the edits will leave. Counts and lengths are only estimates."""
    return after_edits(lambda known: known.schema, given, dataset, notify, **search)


def _edits(given: Edits, known: "KnownKeys") -> list[Stage]:
    stages: list[Stage] = []
    if given.changes_records:
        from tfrbrowse.pipeline.stages.editing.dropping import Drop
        from tfrbrowse.pipeline.stages.editing.putting import Put
        from tfrbrowse.pipeline.stages.editing.renaming import Rename

        stages += [Rename.plan(given.rename, known)] if given.rename else []
        stages += [Put.plan(text, known) for text in given.put]
        stages += [Drop.plan(given.drop, known)] if given.drop else []
    return stages

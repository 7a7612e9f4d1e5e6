"""The options that change records, and their stages.

A new stage needs its own file, and here its option and a line in `Edits.stages`. A stage's module
is imported only if it is used, since most of them need NumPy.
"""

import threading
from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

from tfrbrowse.content.options import VocabularyOption
from tfrbrowse.options import listed, many, path, text
from tfrbrowse.pipeline.executors.workers import Workers
from tfrbrowse.pipeline.stages.stage import Stage
from tfrbrowse.records.keys import KeyFilter

if TYPE_CHECKING:
    from tfrbrowse.pipeline.stages.key_search import KnownKeys


@dataclass(frozen=True, kw_only=True)
class Edits(VocabularyOption):
    heading = "Edits"

    patch: str | None = path("FILE", "Apply the corrections that the browser saved there.")
    each: str | None = text("GROUP", "Make a record of each item of a group: 'steps'.")
    keep: Collection[str] = many("GROUP:EXPR", "Keep some items of a group: 'steps: reward > 0'.")
    rename: Collection[str] = many("OLD=NEW", "Rename a key, or many: 'image/*=img/*'.")
    put: Collection[str] = many("KEY=EXPR", "Set a key: 'label={0: 1, 1: 0}.get(label, label)'.")
    resize: str | None = text("H,W", "Resize the pictures, with their masks, sizes and boxes.")
    map: str | Callable[[dict[str, Any]], object] | None = text(
        "FILE.py:FUNCTION", "Pass each record through your own function.", takes_function=True
    )
    drop: str | None = listed("Leave out these keys: 'id,image/*'.")

    @property
    def changes_records(self) -> bool:
        names = Edits.options().keys() - VocabularyOption.options().keys()
        return any(getattr(self, name) for name in names)

    def gives_key(self, name: str) -> bool:
        """False for a key that is left out after the edits."""
        return not (self.drop and KeyFilter.parse(self.drop)(name))

    @property
    def keeps_count(self) -> bool:
        """Whether the edits give one record for each that they get."""
        return not (self.patch or self.each or self.map)

    def stages(
        self, where: str | None, known: "KnownKeys", workers: Workers, cancelled: threading.Event
    ) -> Iterator[Stage]:
        """In the order that records pass them, with the filter `where` in its place."""
        if self.patch:
            from tfrbrowse.pipeline.stages.patching import ApplyPatch

            yield ApplyPatch.plan(self.patch, known)
        if self.each:
            from tfrbrowse.pipeline.stages.editing.groups import Each

            yield Each.plan(self.each, known)
        if where:
            from tfrbrowse.pipeline.stages.filtering import Where

            yield Where.plan(where, known)
        for condition in self.keep:
            from tfrbrowse.pipeline.stages.editing.groups import Keep

            yield Keep.plan(condition, known)
        if self.rename:
            from tfrbrowse.pipeline.stages.editing.renaming import Rename

            yield Rename.plan(self.rename, known)
        if self.put or self.resize:
            from tfrbrowse.pipeline.stages.editing.resizing import puts_and_resizing

            # Without the user's function, which may not pickle.
            is_written = replace(self, map=None).gives_key
            yield from puts_and_resizing(self.put, self.resize, is_written, known)
        if self.map:
            from tfrbrowse.pipeline.stages.mapping.stage import Map

            yield Map.plan(self.map, known, workers, cancelled)
        if self.drop:
            from tfrbrowse.pipeline.stages.editing.dropping import Drop

            yield Drop.plan(self.drop, known)

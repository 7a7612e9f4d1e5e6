"""The options of the stages that change records."""

from collections.abc import Callable, Collection
from dataclasses import dataclass
from typing import Any

from tfrbrowse.content.options import VocabularyOption
from tfrbrowse.options import listed, many, path, text
from tfrbrowse.records.keys import KeyFilter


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
        edits = self.patch, self.each, self.keep, self.rename, self.put, self.resize, self.drop
        return any(edits) or bool(self.map)

    def gives_key(self, name: str) -> bool:
        """False for a key that is left out after the edits."""
        return not (self.drop and KeyFilter.parse(self.drop)(name))

    @property
    def keeps_count(self) -> bool:
        """Whether the edits give one record for each that they get."""
        return not (self.patch or self.each or self.map)

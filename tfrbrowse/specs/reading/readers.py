"""Where a script opens its files, and whether those may be the files that are being checked."""

import os
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from itertools import takewhile
from typing import Any


@dataclass(frozen=True, eq=False)
class FileReader:
    """One call of TFRecordDataset or its like."""

    line: int
    #: Text, which is empty for none, or else an unknown value.
    compression: Any
    #: The names and patterns that its files come from, as far as the script shows them.
    files: tuple[str, ...] = ()
    #: Equal for two readers that surely give the same records.
    records: Any = field(default_factory=object)
    #: The lines of the calls that lead to the parse that it feeds.
    route: tuple[int, ...] = ()
    #: Where it is written, if that is in a file that the script imports.
    defined_at: str | None = None

    def likeness(self, paths: Sequence[str]) -> int:
        """How many characters of one of its patterns agree with one of the paths.

        They are compared from the end, since data is often moved to another folder.
        """
        return max(
            (_agreeing(pattern, path) for pattern in self.files for path in paths), default=0
        )


def elsewhere(readers: Iterable[FileReader], paths: Sequence[str]) -> set[FileReader]:
    """The readers that name other files, provided that some reader names these."""
    scores = {reader: reader.likeness(paths) for reader in readers if reader.files}
    best = max(scores.values(), default=0)
    return {reader for reader, score in scores.items() if score < best}


def _agreeing(pattern: str, path: str) -> int:
    names = os.path.abspath(path).split(os.sep)
    pairs = zip(reversed(names), reversed(pattern.split("/")), strict=False)
    matched = takewhile(lambda pair: fnmatchcase(*pair), pairs)
    return sum(len(part.replace("*", "")) for _, part in matched)

"""--keys, the last stage."""

import shlex
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

from tfrbrowse.codec.chunk import Chunk
from tfrbrowse.pipeline.stages.stage import Stage, Tally
from tfrbrowse.records.keys import KeyFilter

if TYPE_CHECKING:
    from tfrbrowse.description.model import Description

_UNREAD = "could not be read as an Example, and passed whole"


@dataclass(frozen=True)
class KeyChoice(Stage):
    """It only marks the chunk, so that whoever reads it decodes no other keys."""

    keys: KeyFilter

    releases_gil = True

    @property
    def label(self) -> str:
        return f"--keys {shlex.quote(str(self.keys))}"

    def describe(self, description: "Description") -> "Description":
        return description.only(self.keys)

    def __call__(self, chunk: Chunk, tally: Tally) -> Chunk:
        tally[self.label, _UNREAD] += len(chunk.other_rows())
        return replace(chunk, keys=self.keys)

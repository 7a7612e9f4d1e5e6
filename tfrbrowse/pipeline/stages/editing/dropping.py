"""--drop."""

import shlex
from dataclasses import dataclass, replace

from tfrbrowse.codec.chunk import Chunk
from tfrbrowse.codec.survey import survey_of
from tfrbrowse.description.model import Description
from tfrbrowse.pipeline.stages.editing import UNREAD
from tfrbrowse.pipeline.stages.key_search import KnownKeys
from tfrbrowse.pipeline.stages.stage import Stage, Tally
from tfrbrowse.records.keys import KeyFilter


@dataclass(frozen=True)
class Drop(Stage):
    keys: KeyFilter

    releases_gil = True

    @classmethod
    def plan(cls, text: str, known: KnownKeys) -> "Drop":
        keys, schema = KeyFilter.parse(text), known.schema
        for pattern in keys.unmatched(known.names):
            known.require(pattern, "--drop")
        known.gone |= dict.fromkeys(filter(keys, known.names), "--drop comes first")
        known.schema = replace(
            schema,
            context={name: feature for name, feature in schema.context.items() if not keys(name)},
            sequence={name: feature for name, feature in schema.sequence.items() if not keys(name)},
        )
        return cls(keys)

    @property
    def label(self) -> str:
        return f"--drop {shlex.quote(str(self.keys))}"

    def describe(self, description: Description) -> Description:
        return description.only(self._stays)

    def __call__(self, chunk: Chunk, tally: Tally) -> Chunk:
        survey = survey_of(chunk.stored)
        rows = survey.having(survey.mask(self.keys))
        tally[self.label, UNREAD] += len(survey.other)
        tally[self.label, "changed"] += rows.count(1)
        if 1 not in rows:
            return chunk
        return replace(chunk, content=survey.rebuilt(survey.mask(self._stays), rows))

    def _stays(self, name: str) -> bool:
        return not self.keys(name)

"""--drop."""

import shlex
from dataclasses import dataclass, replace

from tfrbrowse.codec.building import batch_of
from tfrbrowse.codec.chunk import Chunk
from tfrbrowse.pipeline.stages.editing import rewriting
from tfrbrowse.pipeline.stages.key_search import KnownKeys
from tfrbrowse.pipeline.stages.stage import Stage, Tally
from tfrbrowse.records.keys import KeyFilter


@dataclass(frozen=True)
class Drop(Stage):
    keys: KeyFilter

    @classmethod
    def plan(cls, text: str, known: KnownKeys) -> "Drop":
        keys, schema = KeyFilter.parse(text), known.schema
        for pattern in keys.unmatched(known.names):
            known.require(pattern, "--drop")
        known.gone |= dict.fromkeys(filter(keys, known.names), "--drop comes first")
        known.schema = replace(
            schema,
            context={name: one for name, one in schema.context.items() if not keys(name)},
            sequence={name: one for name, one in schema.sequence.items() if not keys(name)},
        )
        return cls(keys)

    @property
    def label(self) -> str:
        return f"--drop {shlex.quote(str(self.keys))}"

    def __call__(self, chunk: Chunk, tally: Tally) -> Chunk:
        batch = rewriting.read(chunk, self.keys, self.label, tally)
        rows, keys = rewriting.having_any(batch), [key for key, _ in batch.columns()]
        return rewriting.rewritten(chunk, rows, keys, batch_of(batch.size, {}), self.label, tally)

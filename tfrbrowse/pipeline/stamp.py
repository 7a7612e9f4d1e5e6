"""How a job wants payloads decoded. Every chunk that the job makes or reads is stamped with it."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from tfrbrowse.codec.chunk import Chunk


@dataclass(frozen=True)
class Stamp:
    engine: str = Chunk.engine

    def __call__(self, records: Chunk | Sequence[bytes]) -> Chunk:
        if not isinstance(records, Chunk):
            records = Chunk(records, rows=range(len(records)))
        return replace(records, engine=self.engine)

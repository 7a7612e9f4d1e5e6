"""Everything that one pass learns: of each chunk in a worker, then merged in order."""

from collections import Counter
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from tfrbrowse.codec.shapes import encoded_sizes
from tfrbrowse.codec.survey import survey_of
from tfrbrowse.errors import UsageError
from tfrbrowse.expressions.syntax import key_source
from tfrbrowse.records.record import FeatureKey, Kind, key_order
from tfrbrowse.summaries.features import FeatureStats
from tfrbrowse.summaries.view import View

MOST_KEYS = 10_000


class ChunkSummary(NamedTuple):
    sequences: int
    others: int
    stored_bytes: int
    features: dict[FeatureKey, FeatureStats]


def summarise(view: View) -> ChunkSummary:
    check_key_count(len(view.columns))
    sizes = encoded_sizes(survey_of(view.chunk.keyed))
    return ChunkSummary(
        int(view.batch.is_sequence.sum()),
        len(view.batch.other),
        view.chunk.stored.nbytes,
        {
            key: FeatureStats.of(view.held(key), view.cells(key), sizes.get(key, 0))
            for key in view.columns
        },
    )


@dataclass
class Summary:
    kinds: Counter[Kind] = field(default_factory=Counter)
    #: Uncompressed, frames and all.
    stored_bytes: int = 0
    features: dict[FeatureKey, FeatureStats] = field(default_factory=dict)

    @property
    def records(self) -> int:
        return self.kinds.total()

    def items(self) -> list[tuple[FeatureKey, FeatureStats]]:
        """Context first, each section in natural order."""
        return [(key, self.features[key]) for key in sorted(self.features, key=key_order)]

    def source_of(self, key: FeatureKey) -> str:
        """The key as an expression spells it."""
        is_shadowed = key.section == "sequence" and FeatureKey("context", key.name) in self.features
        return f"steps({key_source(key.name)})" if is_shadowed else key_source(key.name)

    def add(self, numbers: np.ndarray, part: ChunkSummary) -> None:
        self.kinds["example"] += len(numbers) - part.sequences - part.others
        self.kinds["sequence_example"] += part.sequences
        self.kinds["other"] += part.others
        self.stored_bytes += part.stored_bytes
        for key, feature in part.features.items():
            if self.features.setdefault(key, feature) is not feature:
                self.features[key].merge(feature)
        check_key_count(len(self.features))


def check_key_count(count: int) -> None:
    if count > MOST_KEYS:
        raise UsageError(f"Statistics cover at most {MOST_KEYS:,} keys. Choose some with --keys.")

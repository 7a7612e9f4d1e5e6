"""What packing does with each key, judged from all the documents."""

from collections import Counter, defaultdict
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from tfrbrowse.codec import arrays
from tfrbrowse.codec.lengths import Lengths
from tfrbrowse.codec.survey import DTYPES
from tfrbrowse.errors import DataError, RowError
from tfrbrowse.records.record import Dtype, FeatureKey


class KeyPlan(NamedTuple):
    dtypes: dict[str, Dtype]
    #: The keys with a value for each token, the packed key among them.
    parallel: frozenset[str]
    #: The keys with one value for each document. Any other key is a list of its own length.
    single: frozenset[str]


@dataclass
class KeyCounts:
    """Counts of the documents that have tokens."""

    documents: int = 0
    #: A document of one token does not show whether a key is parallel or single.
    longer_documents: int = 0
    parallel_in_longer: Counter[str] = field(default_factory=Counter)
    single_in: Counter[str] = field(default_factory=Counter)
    present_in_longer: Counter[str] = field(default_factory=Counter)
    dtypes: defaultdict[str, set[Dtype]] = field(default_factory=lambda: defaultdict(set))

    @classmethod
    def of(cls, documents: Lengths, token_counts: np.ndarray) -> "KeyCounts":
        has_tokens, is_longer = token_counts > 0, token_counts > 1
        counts = cls(int(has_tokens.sum()), int(is_longer.sum()))
        for (_, name), shape in documents.keys.items():
            lengths = arrays.spread(shape.lengths, shape.rows, documents.size)
            counts.parallel_in_longer[name] = int((is_longer & (lengths == token_counts)).sum())
            counts.present_in_longer[name] = int((is_longer & (lengths > 0)).sum())
            counts.single_in[name] = int((has_tokens & (lengths == 1)).sum())
            for kind in set(shape.kinds[(shape.lengths > 0) & has_tokens[shape.rows]].tolist()):
                if dtype := DTYPES[kind]:
                    counts.dtypes[name].add(dtype)
        return counts

    def add(self, other: "KeyCounts") -> None:
        self.documents += other.documents
        self.longer_documents += other.longer_documents
        self.parallel_in_longer.update(other.parallel_in_longer)
        self.present_in_longer.update(other.present_in_longer)
        self.single_in.update(other.single_in)
        for name, dtypes in other.dtypes.items():
            self.dtypes[name] |= dtypes

    def plan(self, token_key: str) -> KeyPlan:
        """A key that is mostly parallel counts as parallel, so that a stray length is refused."""
        for name, dtypes in self.dtypes.items():
            if len(dtypes) > 1:
                raise DataError(
                    f"--pack-tokens: '{name}' is {' in some records and '.join(sorted(dtypes))} "
                    "in others, and a row holds only one type. Mend it with --put, or --drop it."
                )
        parallel = {token_key} | {
            name
            for name, count in self.parallel_in_longer.items()
            if 2 * count > self.present_in_longer[name]
        }
        single = {name for name, count in self.single_in.items() if count == self.documents}
        dtypes_by_key = {name: min(dtypes) for name, dtypes in self.dtypes.items()}
        return KeyPlan(dtypes_by_key, frozenset(parallel), frozenset(single - parallel))


def count_tokens(documents: Lengths, key: str) -> np.ndarray:
    """For each record. It refuses one that packing would damage."""
    if documents.other:
        cause = "--pack-tokens cannot pack a record that is no Example."
        raise RowError(min(documents.other), cause)
    for (section, name), shape in documents.keys.items():
        if section == "sequence":
            raise RowError(
                int(shape.rows[0]),
                f"--pack-tokens cannot pack the feature list '{name}'. Leave it out with --drop.",
            )
    tokens = documents.of(FeatureKey("context", key))
    if not tokens.present.all():
        cause = f"--pack-tokens: it has no '{key}'. Leave such records out with -w."
        raise RowError(int(np.argmin(tokens.present)), cause)
    holds_no_ids = (tokens.kinds != DTYPES.index("int64")) & (tokens.lengths > 0)
    if holds_no_ids.any():
        row = int(np.argmax(holds_no_ids))
        raise RowError(
            row,
            f"--pack-tokens: '{key}' holds {DTYPES[tokens.kinds[row]]}, and not token ids. "
            "Make ids from text with --put 'ids=tokenize(text)' --vocab FILE.",
        )
    return tokens.lengths

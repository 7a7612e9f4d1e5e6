"""What the rules of inference share."""

from collections.abc import Iterable, Iterator
from typing import Any

from tfrbrowse.description.conventions import shared_start
from tfrbrowse.description.key import KeyDescription
from tfrbrowse.records.record import FeatureKey

#: Keys, each with values for some fields of its KeyDescription.
Statements = Iterator[tuple[FeatureKey, dict[str, Any]]]


def holds_numbers(known: KeyDescription) -> bool:
    return known.dtype in ("int64", "float")


def nearest(key: FeatureKey, candidates: Iterable[FeatureKey]) -> FeatureKey | None:
    """The candidate whose name is most like the key's; of equals, the first."""
    return max(candidates, key=lambda other: shared_start(key.name, other.name), default=None)

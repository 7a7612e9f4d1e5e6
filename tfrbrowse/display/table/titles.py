"""Short headings for keys that are paths."""

from collections import Counter
from collections.abc import Collection

from tfrbrowse.description.conventions import is_named

_SHORT_ENOUGH = 10
_MOST_PARTS = 8


def short_titles(names: Collection[str]) -> dict[str, str]:
    """For each name, the shortest end of its path that is clear and that no other name has."""
    ends = {name: _ends(name) for name in names}
    taken = Counter(end for several in ends.values() for end in several)
    return {
        name: next((end for end in several if taken[end] == 1 and _is_clear(end)), name)
        for name, several in ends.items()
        if len(name) > _SHORT_ENOUGH
    }


def _ends(name: str) -> list[str]:
    parts = name.rsplit("/", _MOST_PARTS)
    return ["/".join(parts[-count:]) for count in range(1, len(parts) + 1)]


def _is_clear(end: str) -> bool:
    return not is_named("vague", end)

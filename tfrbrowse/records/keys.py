"""Choosing keys by name or glob."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from fnmatch import fnmatchcase
from functools import cached_property


@dataclass(frozen=True)
class KeyFilter:
    patterns: tuple[str, ...]

    @classmethod
    def parse(cls, text: str) -> "KeyFilter":
        """Patterns between commas. `[,]` is a comma in a key."""
        return cls(tuple(part.strip() for part in re.split(r"(?<!\[),|,(?!\])", text) if part))

    @classmethod
    def exactly(cls, names: Iterable[str]) -> "KeyFilter":
        return cls(tuple(re.sub(r"[*?\[,]|^\s|\s$", r"[\g<0>]", name) for name in names))

    def __str__(self) -> str:
        return ",".join(self.patterns)

    def __call__(self, name: str) -> bool:
        if name not in self._verdicts:
            self._verdicts[name] = any(_matches(name, pattern) for pattern in self.patterns)
        return self._verdicts[name]

    def unmatched(self, names: Iterable[str]) -> list[str]:
        names = set(names)
        return [
            pattern
            for pattern in self.patterns
            if pattern not in names and not any(_matches(name, pattern) for name in names)
        ]

    @cached_property
    def _verdicts(self) -> dict[str, bool]:
        return {}


def nearest_key(name: str, names: Iterable[str]) -> str | None:
    """The real key that a misspelt one most likely means."""
    from difflib import get_close_matches

    folded = {real.casefold(): real for real in names}
    close = get_close_matches(name.casefold(), folded, n=1)
    endings = [real for real in folded if real.endswith("/" + name.casefold())]
    return next((folded[match] for match in close + endings), None)


def advice_on_key(name: str, names: Iterable[str]) -> str:
    """The sentence that ends a message about a key that does not exist."""
    nearest = nearest_key(name, names)
    return f"Did you mean '{nearest}'?" if nearest else "`tfrbrowse schema` lists them."


def _matches(name: str, pattern: str) -> bool:
    return name == pattern or fnmatchcase(name, pattern)

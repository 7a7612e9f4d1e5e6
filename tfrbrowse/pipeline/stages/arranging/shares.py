"""The language of --split-into, and whole numbers of records for its shares."""

import math
import re
from fractions import Fraction
from itertools import pairwise

import numpy as np

from tfrbrowse.errors import UsageError

MOST_SPLITS = 255
_SHARE = re.compile(r"(\d{1,9}(?:\.\d{0,20})?|\.\d{1,20}|\d{1,9}/[1-9]\d{0,8})\s*%?")
_EXAMPLE = "Write train=0.8,val=0.1,test=0.1 or train=80,val=10,test=10."
#: Thirds written as 0.333 come this near.
_NEAR = Fraction(1, 1000)


def parse_shares(text: str) -> dict[str, int]:
    """Each split's name and weight. The shares may also all follow the names."""
    words = [word for word in re.split(r"\s*[,;=:]\s*|\s+(?!%)", text.strip()) if word]
    pairs = re.findall(r"([^,;=:]+)[=:]([^,;=:]+)", text)
    half = len(words) // 2
    names, numbers = (
        (words[::2], words[1::2]) if len(pairs) == half else (words[:half], words[half:])
    )
    matches = [match for number in numbers if (match := _SHARE.fullmatch(number))]
    if not words or len(words) % 2 or len(matches) < half:
        raise UsageError(f"--split-into: cannot read '{text}'. {_EXAMPLE}")
    for name in names:
        if not re.fullmatch(r"\w[\w.-]*", name) or names.count(name) > 1:
            raise UsageError(f"--split-into: '{name}' must be a plain name, used once.")
    if half > MOST_SPLITS:
        raise UsageError(f"--split-into takes at most {MOST_SPLITS} splits.")
    shares = [Fraction(match[1]) for match in matches]
    given = sum(shares, Fraction())
    if all(abs(given / whole - 1) > _NEAR for whole in (1, 100)):
        raise UsageError(
            f"--split-into: the shares add up to {float(given):g}, not 1 or 100. {_EXAMPLE}"
        )
    parts = [(share / given).limit_denominator(10**6) for share in shares]
    scale = min(10**7, math.lcm(*(part.denominator for part in parts)))
    return {name: round(part * scale) for name, part in zip(names, parts, strict=True)}


def quotas(counts: np.ndarray, weights: list[int]) -> np.ndarray:
    """Each stratum's records for each split. Every cell, and every split, is out by less than one.

    Rounding each stratum alone could give all its odd records to one split, so these are then
    passed from split to split, among the cells that are not whole.
    """
    whole = sum(weights)
    floors, fractions = np.divmod(counts[:, None] * np.array(weights), whole)
    ranks = np.argsort(np.argsort(-fractions, axis=1, kind="stable"), axis=1)
    is_up = ranks < (counts - floors.sum(axis=1))[:, None]
    while abs(excess := is_up.sum(axis=0) * whole - fractions.sum(axis=0)).max() >= whole:
        start = int(abs(excess).argmax())
        is_over = excess[start] > 0
        excess = excess if is_over else -excess
        gives, takes = (is_up == is_over) & (fractions > 0), (is_up != is_over) & (fractions > 0)
        path = _path(start, gives.T @ takes, excess < 0)
        most = min(excess[start] // whole, -(excess[path[-1]] // whole))
        steps = [(a, b, np.flatnonzero(gives[:, a] & takes[:, b])) for a, b in pairwise(path)]
        for a, b, strata in steps:
            moved = strata[: min(most, *(len(step[2]) for step in steps))]
            is_up[moved, a], is_up[moved, b] = not is_over, is_over
    return floors + is_up


def _path(start: int, edges: np.ndarray, is_end: np.ndarray) -> list[int]:
    paths, seen = [[start]], {start}
    while not is_end[(path := paths.pop(0))[-1]]:
        onward = set(np.flatnonzero(edges[path[-1]]).tolist()) - seen
        paths += [[*path, split] for split in sorted(onward)]
        seen |= onward
    return path

"""Pictures that are the same to the eye: copies that were re-encoded or resized."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from tfrbrowse.checks.check import PARTLY, Check, Subject, fault
from tfrbrowse.checks.families.repeats import REPEAT_CAUSES, is_by_design
from tfrbrowse.findings import LEAVE_OUT, Finding, Fix
from tfrbrowse.formats.places import Places
from tfrbrowse.summaries.pictures import SIDE, headers, pixels
from tfrbrowse.summaries.summary import Summary
from tfrbrowse.summaries.view import View

NEAR = fault(
    "near_duplicates",
    "warning",
    "Copies weigh double, and leak when the data is split.",
    REPEAT_CAUSES + " leak near_leak",
)
NEAR_LEAK = fault(
    "near_leak", "error", "The model is tested on what it was trained on.", REPEAT_CAUSES + " leak"
)

#: Each takes about 300 bytes.
MOST_PICTURES = 500_000
_GREY = SIDE * SIDE
_ROUNDS, _NEIGHBOURS, _BLOCK = 10, 4, 1 << 15


class _Prints(NamedTuple):
    #: Rows in a worker, then record numbers.
    numbers: np.ndarray
    #: Of the stored bytes.
    hashes: np.ndarray
    encodings: np.ndarray
    #: A thumbnail's brightness, then its colours more coarsely.
    looks: np.ndarray

    @classmethod
    def joined(cls, parts: "list[_Prints]") -> "_Prints":
        return cls(*map(np.concatenate, zip(*parts, strict=True)))


class Lookalikes(Check):
    def __init__(self, subject: Subject) -> None:
        roles = subject.roles
        self.key = None if subject.identity else next(filter(roles.is_single, roles.pictures), None)
        self.parts: list[_Prints] = []
        self.seen = 0

    def measure(self, view: View) -> _Prints | None:
        if not self.key:
            return None
        is_single = view.counts(self.key) == 1
        pairs = zip(view.once(headers, self.key), view.once(pixels, self.key), strict=True)
        found = [
            (header.row, seen.encoding, _look_of(seen.thumbnail))
            for header, seen in pairs
            if seen.thumbnail and not seen.is_blank and is_single[header.row]
        ]
        if not found:
            return None
        rows, encodings, looks = map(np.array, zip(*found, strict=True))
        return _Prints(rows, view.fingerprints([self.key])[rows], encodings, looks)

    def merge(self, places: Places, numbers: np.ndarray, measured: _Prints) -> None:
        if (room := MOST_PICTURES - self.seen) > 0:
            numbered = measured._replace(numbers=numbers[measured.numbers])
            self.parts.append(_Prints(*(column[:room] for column in numbered)))
        self.seen += len(measured.numbers)

    def findings(self, subject: Subject, summary: Summary, marked: Any) -> Iterator[Finding]:
        if not (self.key and self.parts):
            return
        yield from self._beyond_limit("")
        prints = _Prints.joined(self.parts)
        pairs = np.sort(prints.numbers[_alike(prints)], axis=1)
        if len(pairs):
            records = np.unique(pairs)
            cause = "record {1} looks the same as record {0}".format(*min(pairs.tolist()))
            fix = Fix(leaves_out=True, spared=np.setdiff1d(pairs[:, 0], pairs[:, 1]))
            # The frames of a video resemble each other.
            kind = NEAR.at("note") if is_by_design(len(records), summary.records) else NEAR
            yield Finding(kind, (self.key,), cause, fix, records)

    def compared(
        self, subject: Subject, summary: Summary, other: "Lookalikes", theirs: Summary
    ) -> Iterator[Finding]:
        if not (self.key and self.parts and other.parts):
            return
        yield from other._beyond_limit(f" of {subject.against}")
        prints = _Prints.joined(self.parts + other.parts)
        pairs, ours = np.sort(_alike(prints), axis=1), min(self.seen, MOST_PICTURES)
        pairs = prints.numbers[pairs[(pairs[:, 0] < ours) & (pairs[:, 1] >= ours)]]
        if len(pairs):
            cause = "record {} looks the same as record {} of ".format(*min(pairs.tolist()))
            records = np.unique(pairs[:, 0])
            yield Finding(NEAR_LEAK, (self.key,), f"{cause}{subject.against}", LEAVE_OUT, records)

    def _beyond_limit(self, whose: str) -> Iterator[Finding]:
        if self.key and self.seen > MOST_PICTURES:
            cause = f"only the first {MOST_PICTURES:,} pictures{whose} were compared by their looks"
            yield Finding(PARTLY, (self.key,), cause)


def _look_of(thumbnail: Any) -> np.ndarray:
    grey, *colours = thumbnail.convert("YCbCr").split()
    planes = [grey, *(colour.reduce(4) for colour in colours)]
    return np.frombuffer(b"".join(plane.tobytes() for plane in planes), np.uint8)


def _alike(prints: _Prints) -> np.ndarray:
    """Pairs of positions.

    Each round sorts the pictures by which side of some random planes they lie on. Copies then lie
    together in nearly every round, so only neighbours need comparing.
    """
    count, chance = len(prints.numbers), np.random.default_rng(0)
    centre = prints.looks.mean(axis=0, dtype=np.float32)
    planes = chance.standard_normal((len(centre), 32 * _ROUNDS), np.float32)
    blocks = np.array_split(prints.looks, count // _BLOCK + 1)
    signs = [np.packbits((block - centre) @ planes > 0, axis=1) for block in blocks]
    totals = prints.looks[:, :_GREY].sum(axis=1, dtype=np.int64)
    found = [np.zeros((0, 2), np.int64)]
    for codes in np.concatenate(signs).view(">u4").T:
        order = np.lexsort((totals, codes))
        for step in range(1, _NEIGHBOURS + 1):
            pairs = np.column_stack([order[:-step], order[step:]])
            pairs = pairs[np.abs(np.diff(totals[pairs])[:, 0]) <= 2 * _GREY]
            for some in np.array_split(pairs, len(pairs) // _BLOCK + 1):
                found.append(some[_are_copies(prints, *some.T)])
    return np.unique(np.sort(np.concatenate(found), axis=1), axis=0)


def _are_copies(prints: _Prints, a: np.ndarray, b: np.ndarray) -> np.ndarray:
    ours = prints.looks[a].astype(np.float32)
    gaps = np.abs(ours - prints.looks[b])
    error, contrast = np.sqrt((gaps[:, :_GREY] ** 2).mean(axis=1)), ours[:, :_GREY].std(axis=1)
    # Saving a picture again changes it evenly, unlike an object that is in only one of the two.
    # Pictures that were saved the same way are more often such neighbours than copies.
    strict = np.maximum(np.clip(contrast / 10, 1, 3), 4.5 * error * (12 * error < contrast))
    allowed = np.where(prints.encodings[a] == prints.encodings[b], strict, 3 + 5 * error).clip(
        0, 14
    )
    is_close = (gaps.max(axis=1, initial=0) <= allowed) & (error <= np.minimum(4, 0.45 * contrast))
    return is_close & (prints.hashes[a] != prints.hashes[b])

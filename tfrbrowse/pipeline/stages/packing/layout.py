"""Where documents go in rows of one length. It knows only how long each document is."""

from bisect import bisect_left, insort
from collections import defaultdict
from collections.abc import Callable, Mapping
from functools import partial
from typing import NamedTuple

import numpy as np

from tfrbrowse.codec import arrays

#: A layout whose rows are this full is good enough.
_GOOD_FILL = 0.99


class Pieces(NamedTuple):
    """Parts of documents. Each array has a number for every piece."""

    documents: np.ndarray
    #: Where in its document the piece starts.
    starts: np.ndarray
    sizes: np.ndarray
    rows: np.ndarray

    @property
    def row_count(self) -> int:
        return int(self.rows.max(initial=-1)) + 1


def lay_out(lengths: np.ndarray, row_length: int) -> Pieces:
    """The pieces in the order of their rows. A document that fits in a row is one piece."""
    # Each of these is slower than the one before, or cuts more.
    attempts = (
        partial(_with_fewest_cuts, fit=_best_fit),
        partial(_with_fewest_cuts, fit=_exact_fit),
        _with_long_documents_poured,
    )
    layouts = []
    for attempt in attempts:
        layouts.append(attempt(lengths, row_length))
        # The last row may be nearly empty however the documents are placed.
        if lengths.sum() >= _GOOD_FILL * (layouts[-1].row_count - 1) * row_length:
            break
    return _in_order_of_documents(min(layouts, key=lambda pieces: pieces.row_count))


def _with_fewest_cuts(
    lengths: np.ndarray, row_length: int, fit: Callable[[np.ndarray, int], np.ndarray]
) -> Pieces:
    """A long document fills whole rows, and its remainder is placed like a short one."""
    counts = -(-lengths // row_length)
    documents = np.repeat(np.arange(len(lengths)), counts)
    starts = arrays.runs(np.zeros_like(counts), counts) * row_length
    sizes = np.minimum(lengths[documents] - starts, row_length)
    return Pieces(documents, starts, sizes, fit(sizes, row_length))


def _with_long_documents_poured(lengths: np.ndarray, row_length: int) -> Pieces:
    """The long documents run, end to end, through the gaps that the others leave, and new rows."""
    is_long = lengths > row_length
    whole = _with_fewest_cuts(np.where(is_long, 0, lengths), row_length, _best_fit)
    long_documents = np.flatnonzero(is_long)
    document_starts = arrays.offsets_of(lengths[is_long])
    long_total = document_starts[-1]

    all_rows = whole.row_count + long_total // row_length + 1
    gaps = row_length - np.bincount(whole.rows, whole.sizes, all_rows).astype(np.int64)
    # A sliver is worth less than the cut that it would take to fill it.
    gaps[gaps <= (1 - _GOOD_FILL) * row_length] = 0
    gap_starts = arrays.offsets_of(gaps)

    cuts = np.union1d(document_starts, gap_starts[gap_starts < long_total])
    which = np.searchsorted(document_starts, cuts[:-1], "right") - 1
    rows = np.searchsorted(gap_starts, cuts[:-1], "right") - 1
    poured = long_documents[which], cuts[:-1] - document_starts[which], np.diff(cuts), rows
    return Pieces(*(np.concatenate(both) for both in zip(whole, poured, strict=True)))


def _best_fit(sizes: np.ndarray, row_length: int) -> np.ndarray:
    """The row of each piece. The longest go first, each into the tightest gap that holds it."""
    order = np.argsort(-sizes, kind="stable")
    gaps: list[int] = []  # Sorted, and each size once.
    rows_by_gap: dict[int, list[int]] = {}
    chosen, row_count = [], 0
    for size in sizes[order].tolist():
        place = bisect_left(gaps, size)
        if place == len(gaps):
            gap, row = row_length, row_count
            row_count += 1
        else:
            gap = gaps[place]
            row = rows_by_gap[gap].pop()
            if not rows_by_gap[gap]:
                del gaps[place], rows_by_gap[gap]
        chosen.append(row)
        if left := gap - size:
            if left not in rows_by_gap:
                insort(gaps, left)
            rows_by_gap.setdefault(left, []).append(row)
    rows = np.empty(len(sizes), np.int64)
    rows[order] = chosen
    return rows


def _exact_fit(sizes: np.ndarray, row_length: int) -> np.ndarray:
    """The row of each piece. A row gets the longest that is left, and the others that fill it best.

    Best fit leaves wide gaps where no piece is small, as when all take a fifth to a half of a row.
    """
    waiting: defaultdict[int, list[int]] = defaultdict(list)
    for piece in np.argsort(-sizes, kind="stable").tolist():
        waiting[int(sizes[piece])].append(piece)
    rows, row = np.empty(len(sizes), np.int64), 0
    while waiting:
        longest = next(iter(waiting))
        rows[waiting[longest].pop()] = row
        chosen = _sizes_that_fill(row_length - longest, waiting)
        for size in chosen:
            rows[waiting[size].pop()] = row
        for size in {longest, *chosen}:
            if not waiting[size]:
                del waiting[size]
        row += 1
    return rows


def _sizes_that_fill(gap: int, waiting: Mapping[int, list[int]]) -> list[int]:
    """The subset-sum problem. `waiting` has the pieces of each size, the longest first."""
    sizes = (size for size, pieces in waiting.items() for _ in pieces[: gap // size])
    tried: list[int] = []
    # Bit n of sums[i] says that some of the first i sizes add up to n.
    sums, up_to_gap = [1], (2 << gap) - 1
    for size in sizes:
        tried.append(size)
        sums.append((sums[-1] | sums[-1] << size) & up_to_gap)
        if sums[-1] >> gap:
            break
    chosen, left = [], sums.pop().bit_length() - 1
    for size, sums_without in zip(reversed(tried), reversed(sums), strict=True):
        if not sums_without >> left & 1:
            chosen.append(size)
            left -= size
    return chosen


def _in_order_of_documents(pieces: Pieces) -> Pieces:
    """Each row takes the place of its longest piece, so shuffled documents give shuffled rows."""
    longest_first = np.lexsort((pieces.documents, -pieces.sizes, pieces.rows))
    leaders = longest_first[np.unique(pieces.rows[longest_first], return_index=True)[1]]
    new_numbers = np.argsort(np.lexsort((pieces.starts[leaders], pieces.documents[leaders])))
    pieces = pieces._replace(rows=new_numbers[pieces.rows])
    order = np.lexsort((pieces.starts, pieces.documents, pieces.rows))
    return Pieces(*(column[order] for column in pieces))

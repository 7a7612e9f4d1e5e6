"""Where documents go in rows of one length. It knows only how long each document is."""

from bisect import bisect_left, insort
from typing import NamedTuple

import numpy as np

from tfrbrowse.codec import arrays

#: If the fewest cuts leave rows emptier than this, long documents are cut to fit the gaps.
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
    pieces = _with_fewest_cuts(lengths, row_length)
    # The last row may be nearly empty however the documents are cut.
    if lengths.sum() < _GOOD_FILL * (pieces.row_count - 1) * row_length:
        poured = _with_long_documents_poured(lengths, row_length)
        pieces = poured if poured.row_count < pieces.row_count else pieces
    return _in_order_of_documents(pieces)


def _with_fewest_cuts(lengths: np.ndarray, row_length: int) -> Pieces:
    """A long document fills whole rows, and its remainder is placed like a short one."""
    counts = -(-lengths // row_length)
    documents = np.repeat(np.arange(len(lengths)), counts)
    starts = arrays.runs(np.zeros_like(counts), counts) * row_length
    sizes = np.minimum(lengths[documents] - starts, row_length)
    return Pieces(documents, starts, sizes, _best_fit(sizes, row_length))


def _with_long_documents_poured(lengths: np.ndarray, row_length: int) -> Pieces:
    """The long documents run, end to end, through the gaps that the others leave, and new rows."""
    is_long = lengths > row_length
    whole = _with_fewest_cuts(np.where(is_long, 0, lengths), row_length)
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


def _in_order_of_documents(pieces: Pieces) -> Pieces:
    """Each row takes the place of its longest piece, so shuffled documents give shuffled rows."""
    longest_first = np.lexsort((pieces.documents, -pieces.sizes, pieces.rows))
    leaders = longest_first[np.unique(pieces.rows[longest_first], return_index=True)[1]]
    new_numbers = np.argsort(np.lexsort((pieces.starts[leaders], pieces.documents[leaders])))
    pieces = pieces._replace(rows=new_numbers[pieces.rows])
    order = np.lexsort((pieces.starts, pieces.documents, pieces.rows))
    return Pieces(*(column[order] for column in pieces))

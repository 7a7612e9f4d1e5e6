"""Fills rows with the values of documents, once their layout is known."""

import shlex

import numpy as np
import pyarrow as pa

from tfrbrowse.codec import arrays
from tfrbrowse.codec.batch import ARROW_TYPES, Batch, Column
from tfrbrowse.codec.building import batch_of, dtype_of, fixed_column
from tfrbrowse.description.conventions import positions_key, segment_ids_key
from tfrbrowse.errors import RowError
from tfrbrowse.expressions.syntax import key_source
from tfrbrowse.pipeline.stages.packing.keys import KeyPlan
from tfrbrowse.pipeline.stages.packing.layout import Pieces

#: A longer single value, such as the document's own text, goes only with its first piece.
_MOST_REPEATED_BYTES = 1024


def lengths_key(key: str) -> str:
    return f"{key}_lengths"


def packed_rows(documents: Batch, key: str, plan: KeyPlan, pieces: Pieces, length: int) -> Batch:
    row_count = pieces.row_count
    first_pieces = arrays.offsets_of(np.bincount(pieces.rows, minlength=row_count))
    filled = arrays.sums(pieces.sizes, first_pieces)
    is_token = (np.arange(length) < filled[:, None]).ravel()
    positions = arrays.runs(np.zeros_like(pieces.sizes), pieces.sizes)
    segment_ids = np.arange(len(pieces.rows)) - first_pieces[pieces.rows] + 1

    def padded(values: np.ndarray) -> Column:
        return fixed_column(arrays.numbers(arrays.spread(values, is_token, len(is_token))), length)

    columns = {
        segment_ids_key(key): padded(np.repeat(segment_ids, pieces.sizes)),
        positions_key(key): padded(positions),
    }
    token_counts = documents.context[key].lengths()
    for name in plan.dtypes:
        values, offsets = _values(documents, name, plan)
        if name in plan.parallel:
            _refuse_unequal(np.diff(offsets), token_counts, name, key)
            starts = offsets[pieces.documents] + pieces.starts
            sources = positions + np.repeat(starts, pieces.sizes)
            if plan.dtypes[name] == "bytes":
                columns[name] = _padded_bytes(_take(values, sources), is_token, length)
            else:
                columns[name] = padded(arrays.number_parts(values)[sources])
        elif name in plan.single:
            columns[name] = _column(_one_for_each_piece(values, offsets, pieces), first_pieces)
        else:
            counts = np.where(pieces.starts == 0, np.diff(offsets)[pieces.documents], 0)
            joined = _take(values, arrays.runs(offsets[pieces.documents], counts))
            columns[name] = _column(joined, arrays.offsets_of(counts)[first_pieces])
            columns[lengths_key(name)] = _column(arrays.numbers(counts), first_pieces)
    return batch_of(row_count, columns)


def _values(documents: Batch, name: str, plan: KeyPlan) -> tuple[pa.Array, np.ndarray]:
    dtype, column = plan.dtypes[name], documents.context.get(name)
    if column is None or dtype not in column.cells:
        return pa.nulls(0, ARROW_TYPES[dtype]), np.zeros(documents.size + 1, np.int64)
    return arrays.list_parts(column.cells[dtype])


def _refuse_unequal(counts: np.ndarray, token_counts: np.ndarray, name: str, key: str) -> None:
    for row in np.flatnonzero((counts != token_counts) & (token_counts > 0)).tolist():
        raise RowError(
            row,
            f"--pack-tokens: '{name}' has {counts[row]:,} values and '{key}' has "
            f"{token_counts[row]:,}, though elsewhere they run in parallel. "
            "Leave the record out with -w, or the key with --drop.",
        )


def refuse_padding(documents: Batch, key: str, mask: str, mark: int, plan: KeyPlan) -> None:
    """Padding would be packed as tokens. `mark` is the value that the key `mask` has there.

    It is not stripped unasked, since a key that is as long may be a target with other padding.
    """
    if mask not in plan.parallel or mask not in documents.context or plan.dtypes[mask] == "bytes":
        return
    ids, id_offsets = _values(documents, key, plan)
    marks, offsets = _values(documents, mask, plan)
    is_marked = arrays.number_parts(marks) == mark
    is_parallel = np.diff(offsets) == np.diff(id_offsets)
    # Padding is one id over and over. A mask that hides different ids is for the loss.
    for row in np.flatnonzero(is_parallel & (arrays.sums(is_marked, offsets) > 1)).tolist():
        own = arrays.number_parts(ids)[id_offsets[row] : id_offsets[row + 1]]
        if np.ptp(own[is_marked[offsets[row] : offsets[row + 1]]]) == 0:
            puts = (
                shlex.quote(f"{name}={key_source(name)}[{key_source(mask)} != {mark}]")
                for name in [*sorted(plan.parallel - {mask}), mask]
            )
            raise RowError(
                row,
                f"--pack-tokens: '{mask}' marks padding in '{key}', which would be packed as "
                f"tokens. If these keys are all padded alike, add --put {' --put '.join(puts)}",
            )


def _one_for_each_piece(values: pa.Array, offsets: np.ndarray, pieces: Pieces) -> pa.Array:
    sources = offsets[pieces.documents]
    if dtype_of(values) == "bytes":
        is_long = arrays.lengths(values)[sources] > _MOST_REPEATED_BYTES
        sources = np.where(is_long & (pieces.starts > 0), len(values), sources)
        values = pa.concat_arrays([values, arrays.repeated(b"", 1)])
    return _take(values, sources)


def _padded_bytes(values: pa.Array, is_token: np.ndarray, length: int) -> Column:
    sizes = arrays.spread(arrays.lengths(values), is_token, len(is_token))
    data, _ = arrays.binary_parts(values)
    return fixed_column(arrays.binaries(data, arrays.offsets_of(sizes)), length)


def _take(values: pa.Array, sources: np.ndarray) -> pa.Array:
    if dtype_of(values) == "bytes":
        return values.take(arrays.numbers(sources))
    return arrays.numbers(arrays.number_parts(values)[sources])


def _column(values: pa.Array, offsets: np.ndarray) -> Column:
    is_present = np.ones(len(offsets) - 1, bool)
    return Column(is_present, {dtype_of(values): arrays.lists(values, offsets)})

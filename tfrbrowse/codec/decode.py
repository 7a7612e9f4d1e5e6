"""Payloads to a Batch. The result is what protobuf would read, whichever engine does the work."""

from collections.abc import Iterable

import numpy as np
import pyarrow as pa

from tfrbrowse.codec import arrays
from tfrbrowse.codec.batch import Batch, Column
from tfrbrowse.codec.shapes import Copied, KeyValues, copied
from tfrbrowse.codec.survey import DTYPES, SEQUENCE_EXAMPLE, Wanted, survey_of
from tfrbrowse.records.record import Dtype

#: Up to this many keys times records, even a rare key gets a cell for each record.
_FEW_CELLS = 1 << 20
#: Past that, a key is rare if fewer than one record in this many has it.
_RARE_ONE_IN = 8


def decode(payloads: Iterable[bytes], wanted: Wanted = None, engine: str = "kernel") -> Batch:
    """Only the `wanted` keys are read, which is faster than dropping the others afterwards."""
    survey = survey_of(payloads)
    copies = list(copied(survey, wanted, values=engine != "tensorflow"))
    if engine == "tensorflow":
        from tfrbrowse.codec.tensorflow.engine import read_values

        values = read_values(survey, copies)
    else:
        values = [{dtype: _arrow(copy.values, dtype) for dtype in _dtypes(copy)} for copy in copies]
    size = survey.size
    is_sequence = np.frombuffer(survey.forms, np.uint8) == SEQUENCE_EXAMPLE
    batch = Batch(size, {}, {}, is_sequence, dict(survey.other))
    for copy, typed in zip(copies, values, strict=True):
        column = _column_of_present(copy, typed)
        if copy.shape and copy.tally.records < size:
            column = Column.sparse(size, copy.shape.rows, column)
            is_rare = _RARE_ONE_IN * copy.tally.records < size
            if len(copies) * size <= _FEW_CELLS or not is_rare:
                column = Column(column.present, column.cells, column.steps)
        getattr(batch, copy.key.section)[copy.key.name] = column
    return batch


def _dtypes(copy: Copied) -> list[Dtype]:
    return [dtype for dtype, cells in zip(DTYPES, copy.tally.cells, strict=True) if dtype and cells]


def _arrow(values: KeyValues, dtype: Dtype) -> pa.Array:
    if dtype == "bytes":
        return arrays.binaries(values.text, values.text_bounds)
    return arrays.numbers(values.floats if dtype == "float" else values.integers)


def _column_of_present(copy: Copied, values: dict[Dtype, pa.Array]) -> Column:
    """Of the records that have the key."""
    tally, shape, cells = copy.tally, copy.shape, {}
    for dtype, items in values.items():
        if shape is None:
            cells[dtype] = arrays.lists(items, np.arange(tally.records + 1) * tally.lengths.low)
        elif tally.cells[DTYPES.index(dtype)] == len(shape.kinds):
            cells[dtype] = arrays.lists(items, arrays.offsets_of(shape.lengths))
        else:
            valid = shape.kinds == DTYPES.index(dtype)
            cells[dtype] = arrays.lists(items, arrays.offsets_of(shape.lengths * valid), valid)
    steps = arrays.offsets_of(shape.steps) if shape and copy.key.section == "sequence" else None
    return Column(np.ones(tally.records, bool), cells, steps)

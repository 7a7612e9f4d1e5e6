"""Records as Arrow columns. Absent is null, and a feature list is a list of lists."""

from typing import Any

import pyarrow as pa

from tfrbrowse.codec import arrays
from tfrbrowse.codec.batch import ARROW_TYPES, Batch, Column
from tfrbrowse.formats.common.table import PAYLOAD, Heading, column_in, scalars_of
from tfrbrowse.records.record import FeatureKey

#: In a field's metadata: the key, where the column could not be named after it.
KEY = b"tfrbrowse.key"
#: In a field's metadata: the column holds whole payloads of neither kind.
PAYLOADS = b"tfrbrowse.payloads"
#: In the schema's metadata: the records are SequenceExamples, with feature lists or without.
SEQUENCES = b"tfrbrowse.sequences"


def schema_of(heading: Heading) -> pa.Schema:
    fields = [_field(heading, name, key) for name, key in heading.columns().items()]
    # Parquet counts rows by its columns, so records with no keys need one too.
    fields = fields or [_field(heading, PAYLOAD, None)]
    return pa.schema(fields, {SEQUENCES: b""} if heading.has_sequences else None)


class Parcel:
    """Leaves a worker as one Arrow message, which is far quicker than its pickled columns."""

    def __init__(self, batch: pa.RecordBatch | bytes) -> None:
        self.batch: pa.RecordBatch = (
            pa.ipc.open_stream(batch).read_next_batch() if isinstance(batch, bytes) else batch
        )

    def __reduce__(self) -> tuple[Any, ...]:
        return Parcel, (b"".join([self.batch.schema.serialize(), self.batch.serialize()]),)


def parcel_of(heading: Heading, batch: Batch) -> Parcel:
    """With every column of the heading."""
    schema, keys = schema_of(heading), heading.columns()
    columns = [_array(batch, keys.get(field.name), field.type) for field in schema]
    return Parcel(pa.RecordBatch.from_arrays(columns, schema=schema))


def array_of(heading: Heading, key: FeatureKey, column: Column) -> pa.Array:
    return _values(column, _field(heading, key.name, key).type)


def _field(heading: Heading, name: str, key: FeatureKey | None) -> pa.Field:
    if key is None:
        return pa.field(name, pa.binary(), metadata={PAYLOADS: b""})
    column_type, dtype = heading.keys[key], heading.dtype(key, "a column")
    if dtype in (None, "bytes"):
        kind = pa.binary() if column_type.is_binary else pa.string()
    else:
        kind = ARROW_TYPES[dtype]
    if key.section == "sequence":
        kind = pa.list_(pa.list_(kind))
    elif column_type.is_list:
        kind = pa.list_(kind)
    return pa.field(name, kind, metadata=None if name == key.name else {KEY: key.name})


def _array(batch: Batch, key: FeatureKey | None, kind: pa.DataType) -> pa.Array:
    if key is None:
        return pa.array(map(batch.other.get, range(batch.size)), kind)
    return _values(column_in(batch, key), kind)


def _values(column: Column, kind: pa.DataType) -> pa.Array:
    cells = next(iter(column.cells.values()), None)
    if column.steps is not None:
        cells = pa.nulls(column.cell_count, kind.value_type) if cells is None else cells
        return arrays.lists(cells, column.steps, column.present).cast(kind)
    if cells is None:
        return pa.nulls(len(column.present), kind)
    values = cells if pa.types.is_list(kind) else scalars_of(cells)
    return _as_type(values, kind)


def _as_type(values: pa.Array, kind: pa.DataType) -> pa.Array:
    if values.type != pa.large_binary() or values.null_count or values.nbytes >= 2**31:
        return values if values.type == kind else values.cast(kind)
    # A cast would check the UTF-8 again, and load Arrow's kernels, which take 10 MB.
    data, offsets = arrays.binary_parts(values)
    buffers = [None, pa.py_buffer(offsets.astype("i4")), pa.py_buffer(data)]
    return pa.Array.from_buffers(kind, len(values), buffers)

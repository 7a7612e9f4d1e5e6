"""Protobuf's own JSON mapping, one record a line, as json_format.Parse reads it."""

import base64

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tfrbrowse.codec import arrays
from tfrbrowse.codec.batch import Column
from tfrbrowse.codec.chunk import Chunk
from tfrbrowse.codec.json_text import dumps
from tfrbrowse.formats.common.json_cells import column_json, lines_of
from tfrbrowse.formats.jsonl.writer import JsonWriter
from tfrbrowse.records.record import Dtype


class ProtoJsonWriter(JsonWriter):
    releases_gil = False

    def _writes_messages(self, chunk: Chunk) -> bool:
        return chunk.holds_messages

    def lines(self, chunk: Chunk) -> bytes:
        batch = chunk.batch
        context = arrays.concatenated(b'{"feature":', _map(batch.context, batch.size), b"}")
        objects = arrays.concatenated(b'{"features":', context, b"}")
        if batch.is_sequence.any():
            lists = b',"featureLists":{"featureList":', _map(batch.sequence, batch.size), b"}}"
            both = arrays.concatenated(b'{"context":', context, *lists)
            objects = arrays.first_valid(arrays.masked(both, batch.is_sequence), objects)
        if not batch.other:
            return lines_of(objects)
        texts = objects.to_pylist()
        for row, payload in batch.other.items():
            texts[row] = self.other(row, payload)
        return b"\n".join(texts) + b"\n"


def _map(columns: dict[str, Column], size: int) -> pa.Array:
    entries = [
        arrays.concatenated(b",%b:" % dumps(name), arrays.masked(_value(column), column.present))
        for name, column in columns.items()
    ]
    joined = arrays.concatenated(arrays.repeated(b"", size), *entries, skip_nulls=True)
    return arrays.concatenated(b"{", pc.binary_replace_slice(joined, 0, 1, b""), b"}")


def _value(column: Column) -> pa.Array:
    kinds = [_features(dtype, cells) for dtype, cells in column.cells.items()]
    features = arrays.first_valid(*kinds, arrays.repeated(b"{}", column.cell_count))
    if column.steps is None:
        return features
    return arrays.concatenated(b'{"feature":', _json_lists(features, column.steps), b"}")


def _features(dtype: Dtype, cells: pa.Array) -> pa.Array:
    values, offsets = arrays.list_parts(cells)
    is_valid = arrays.is_valid(cells)
    if dtype == "float":
        # Protobuf refuses the shortest text of the largest float, as larger still.
        lists = column_json(Column(is_valid, {dtype: cells}))
        lists = pc.replace_substring_regex(lists, r"3.4028235e\+?38", "3.4028234e38")
    else:
        if dtype == "int64":
            texts = values.cast(pa.large_string()).view(pa.large_binary())
        else:
            texts = arrays.binaries_of(list(map(base64.b64encode, values.to_pylist())))
        lists = arrays.masked(
            _json_lists(arrays.concatenated(b'"', texts, b'"'), offsets), is_valid
        )
    return arrays.concatenated(b'{"%bList":{"value":' % dtype.encode(), lists, b"}}")


def _json_lists(items: pa.Array, offsets: np.ndarray) -> pa.Array:
    joined = pc.binary_join(arrays.lists(items, offsets), arrays.binary_scalar(b","))
    return arrays.concatenated(b"[", joined, b"]")

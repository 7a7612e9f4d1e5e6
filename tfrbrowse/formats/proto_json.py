"""Protobuf's own JSON mapping, one record a line, as json_format.Parse reads it."""

import base64

import pyarrow as pa
import pyarrow.compute as pc

from tfrbrowse.codec import arrays
from tfrbrowse.codec.batch import Batch, Column
from tfrbrowse.codec.chunk import Chunk
from tfrbrowse.codec.json_text import dumps
from tfrbrowse.formats.jsonl.text import bracketed, items_json, lines_of, with_others, without_comma
from tfrbrowse.formats.jsonl.writer import JsonWriter
from tfrbrowse.records.record import Dtype


class ProtoJsonWriter(JsonWriter):
    def _writes_messages(self, chunk: Chunk) -> bool:
        return chunk.holds_messages

    def lines(self, chunk: Chunk) -> bytes:
        return lines_of(self._objects(chunk.batch))

    def _objects(self, batch: Batch) -> pa.Array:
        context = arrays.concatenated(b'{"feature":', _map(batch.context, batch.size), b"}")
        objects = arrays.concatenated(b'{"features":', context, b"}")
        if batch.is_sequence.any():
            lists = b',"featureLists":{"featureList":', _map(batch.sequence, batch.size), b"}}"
            both = arrays.concatenated(b'{"context":', context, *lists)
            objects = arrays.first_valid(arrays.masked(both, batch.is_sequence), objects)
        return with_others(objects, batch, self.other)


def _map(columns: dict[str, Column], size: int) -> pa.Array:
    entries = [
        arrays.concatenated(b",%b:" % dumps(name), arrays.masked(_value(column), column.present))
        for name, column in columns.items()
    ]
    joined = arrays.concatenated(arrays.repeated(b"", size), *entries, skip_nulls=True)
    return bracketed(joined, b"{}")


def _value(column: Column) -> pa.Array:
    kinds = [_features(dtype, cells) for dtype, cells in column.cells.items()]
    features = arrays.first_valid(*kinds, arrays.repeated(b"{}", column.cell_count))
    if column.steps is None:
        return features
    steps = bracketed(arrays.grouped(arrays.concatenated(b",", features), column.steps))
    return arrays.concatenated(b'{"feature":', steps, b"}")


def _features(dtype: Dtype, cells: pa.Array) -> pa.Array:
    values, offsets = arrays.list_parts(cells)
    if dtype == "float":
        # Protobuf refuses the shortest text of the largest float, as larger still.
        items = pc.replace_substring_regex(
            items_json(dtype, values), r"3.4028235e\+?38", "3.4028234e38"
        )
    elif dtype == "int64":
        items = arrays.concatenated(b',"', without_comma(items_json(dtype, values)), b'"')
    else:
        texts = arrays.binaries_of(list(map(base64.b64encode, values.to_pylist())))
        items = arrays.concatenated(b',"', texts, b'"')
    lists = arrays.masked(bracketed(arrays.grouped(items, offsets)), arrays.is_valid(cells))
    return arrays.concatenated(b'{"%bList":{"value":' % dtype.encode(), lists, b"}}")

"""The values of one key as JSON text, for the formats that put such text inside their own."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tfrbrowse.codec import arrays
from tfrbrowse.codec.batch import Column
from tfrbrowse.codec.building import batch_of
from tfrbrowse.codec.chunk import Chunk
from tfrbrowse.codec.json_text import json_lines


def column_json(column: Column, *, scalars: bool = False) -> pa.Array:
    """For each record, what `cat` prints for the key. It is null where the record lacks the key."""
    size = len(column.present)
    if column.steps is None:
        batch, before, after = batch_of(size, {"": column}), b'{"":', b"}\n"
    else:
        batch = batch_of(size, {}, {"": column}, is_sequence=True)
        before, after = b'{"context":{},"sequence":{"":', b"}}\n"
    text = json_lines(Chunk(batch), scalars)
    ends = np.flatnonzero(np.frombuffer(text, np.uint8) == ord("\n")) + 1
    lines = arrays.binaries(text, np.append(0, ends), column.present)
    return pc.binary_slice(lines, len(before), -len(after))


def lines_of(texts: pa.Array) -> bytes:
    return arrays.binary_parts(arrays.concatenated(texts, b"\n"))[0].tobytes()

"""Reads the values of a batch with TensorFlow's own parser."""

import numpy as np
import pyarrow as pa

from tfrbrowse.codec import arrays
from tfrbrowse.codec.shapes import Copied
from tfrbrowse.codec.survey import DTYPES, Survey
from tfrbrowse.codec.tensorflow.runtime import tensorflow
from tfrbrowse.kernel.library import call, written
from tfrbrowse.records.record import Dtype
from tfrbrowse.records.wire import field


def read_values(survey: Survey, keys: list[Copied]) -> list[dict[Dtype, pa.Array]]:
    """All the values of each key, by dtype."""
    found: list[dict[Dtype, pa.Array]] = [{} for _ in keys]
    for kind, dtype in enumerate(DTYPES):
        shapes = [key.shape for key in keys if key.shape and key.tally.cells[kind]]
        if not dtype or not shapes:
            continue
        bodies = np.concatenate([shape.bodies[shape.kinds == kind] for shape in shapes])
        values, offsets = _parsed(survey, bodies, dtype)
        first = 0
        for column, typed in zip(keys, found, strict=True):
            if cells := column.tally.cells[kind]:
                typed[dtype] = values[offsets[first] : offsets[first + cells]]
                first += cells
    return found


def _parsed(survey: Survey, bodies: np.ndarray, dtype: Dtype) -> tuple[pa.Array, np.ndarray]:
    """The lists are handed over as the steps of one feature list. So one op reads every key, and
    reads keys of mixed dtype too, which no spec over the records themselves could.
    """
    tf = tensorflow()
    arguments = survey.handle, bodies, len(bodies), DTYPES.index(dtype)
    steps = written(lambda out, room: call("as_steps", *arguments, out, room), survey.stored.nbytes)
    kind = {"int64": tf.int64, "float": tf.float32, "bytes": tf.string}[dtype]
    _, parsed, _ = tf.io.parse_sequence_example(
        [field(2, field(1, field(1, b"v") + field(2, steps)))],
        sequence_features={"v": tf.io.RaggedFeature(kind)},
    )
    values = parsed["v"].flat_values.numpy()
    offsets = parsed["v"].values.row_splits.numpy()
    return arrays.binaries_of(list(values)) if dtype == "bytes" else arrays.numbers(values), offsets

"""Which images TensorFlow cannot decode."""

from collections.abc import Collection

import numpy as np

from tfrbrowse.codec import arrays
from tfrbrowse.codec.batch import Batch
from tfrbrowse.codec.tensorflow.guest.datasets import message_of, op_errors
from tfrbrowse.codec.tensorflow.runtime import tensorflow
from tfrbrowse.content.kinds import images
from tfrbrowse.records.record import FeatureKey

_PROBED_VALUES = 64


def undecodable_images(
    batch: Batch, keys: Collection[FeatureKey] = ()
) -> list[tuple[int, FeatureKey, str]]:
    """Row, key and cause for each, in order of row.

    Every value that starts like an image is tried. So are all the values of `keys`, and of any
    key whose values in this batch are mostly images.
    """
    failures = []
    for key, column in batch.columns():
        if "bytes" not in column.cells:
            continue
        binaries, offsets = arrays.list_parts(column.cells["bytes"])
        values = [images.image_bytes(value) for value in binaries.to_pylist()]
        probed = [value for value in values[:_PROBED_VALUES] if value]
        image_count = sum(bool(images.image_format(value)) for value in probed)
        expected = key in keys or image_count > len(probed) / 2
        for index, value in enumerate(values):
            if not (expected or images.image_format(value)) or not (cause := _cause(value)):
                continue
            row = int(np.searchsorted(offsets, index, "right")) - 1
            if offsets[row + 1] - offsets[row] > 1:
                cause = f"value {index - offsets[row]}: {cause}"
            if column.steps is not None:
                cell, row = row, int(np.searchsorted(column.steps, row, "right")) - 1
                cause = f"step {cell - column.steps[row]}: {cause}"
            failures.append((row, key, cause))
    return sorted(failures, key=lambda failure: failure[0])


def _cause(value: bytes) -> str | None:
    meaning = images.image_meaning(value)
    if meaning is None:
        return images.not_an_image(value)
    height, width, _ = meaning.shape or (0, 0, 0)
    if height * width > images.MAX_PIXELS:
        return f"{width}x{height} is more than the {images.MAX_PIXELS:,} pixels that are checked"
    tf = tensorflow()
    try:
        tf.io.decode_image(value)
    except op_errors() as error:
        return message_of(error).rstrip(".")
    return None

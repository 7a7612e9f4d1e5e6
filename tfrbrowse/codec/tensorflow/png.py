"""PNGs with several channels of 16 bits, as optical flow is stored. Pillow cuts them to 8 bits."""

import numpy as np

from tfrbrowse.codec.tensorflow.runtime import tensorflow
from tfrbrowse.errors import DataError


def decode(data: bytes) -> np.ndarray:
    tf = tensorflow()
    try:
        return tf.io.decode_png(data, dtype=tf.uint16).numpy()
    except tf.errors.OpError as error:
        raise DataError("corrupt PNG: TensorFlow cannot decode it") from error


def encode(pixels: np.ndarray) -> bytes:
    return tensorflow().io.encode_png(pixels).numpy()

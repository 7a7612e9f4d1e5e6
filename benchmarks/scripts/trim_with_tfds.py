"""Trims the idle steps that episodes start with. Usage: trim_with_tfds.py FOLDER OUTPUT

It spares itself decoding the pictures, which few such scripts do.
"""

import os
import sys

os.environ["NO_GCE_CHECK"] = "true"

import tensorflow as tf
import tensorflow_datasets as tfds

tfds.core.utils.gcs_utils._is_gcs_disabled = True

folder, output = sys.argv[1:]
builder = tfds.builder_from_directory(folder)
decoders = {"steps": {"observation": {"image": tfds.decode.SkipDecoding()}}}
in_order = tfds.ReadConfig(interleave_cycle_length=1)
episodes = builder.as_dataset(split="train", decoders=decoders, read_config=in_order)
with tf.io.TFRecordWriter(output) as writer:
    for episode in tfds.as_numpy(episodes):
        steps = list(episode["steps"])
        start = next(number for number, step in enumerate(steps) if step["action"].any())
        steps[start]["is_first"] = True
        writer.write(builder.info.features.serialize_example({**episode, "steps": steps[start:]}))

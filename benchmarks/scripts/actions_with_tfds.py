"""Prints the figures by which a policy normalises actions. Usage: actions_with_tfds.py FOLDER

It spares itself decoding the pictures, which few such scripts do.
"""

import json
import os
import sys

os.environ["NO_GCE_CHECK"] = "true"

import numpy as np
import tensorflow_datasets as tfds

tfds.core.utils.gcs_utils._is_gcs_disabled = True

builder = tfds.builder_from_directory(sys.argv[1])
decoders = {"steps": {"observation": {"image": tfds.decode.SkipDecoding()}}}
episodes = tfds.as_numpy(builder.as_dataset(split="train", decoders=decoders))
actions = np.array([step["action"] for episode in episodes for step in episode["steps"]], float)
figures = {name: getattr(actions, name)(axis=0) for name in ("min", "max", "mean", "std")}
figures["q01"], figures["q99"] = np.quantile(actions, [0.01, 0.99], axis=0)
print(json.dumps({name: values.tolist() for name, values in figures.items()}))

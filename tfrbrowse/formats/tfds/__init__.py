"""A folder that TensorFlow Datasets loads. As input, such a folder is simply TFRecord files."""

from tfrbrowse.formats.format import Format

FORMAT = Format(
    "tfds",
    "TFDS folder",
    writer="tfds.writer:Writer",
    writes=("shards", "shard_size"),
    textual=False,
    holds_splits=True,
    outline="tfds.writer:outline",
)

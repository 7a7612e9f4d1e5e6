"""A trivial change of each record, for --map and as a loop. Usage: mapping.py INPUT OUTPUT"""

import sys


def next_label(record):
    return {**record, "label": record["label"] + 1}


def with_tensorflow(path: str, output: str) -> None:
    import tensorflow as tf

    dtypes = {"id": tf.int64, "label": tf.int64, "x": tf.float32, "name": tf.string}
    spec = {key: tf.io.FixedLenFeature([1], dtype) for key, dtype in dtypes.items()}
    lists = {"id": "int64_list", "label": "int64_list", "x": "float_list", "name": "bytes_list"}
    with tf.io.TFRecordWriter(output) as writer:
        for raw in tf.data.TFRecordDataset(path):
            parsed = tf.io.parse_single_example(raw, spec)
            record = next_label({key: tensor.numpy() for key, tensor in parsed.items()})
            example = tf.train.Example()
            for key, values in record.items():
                getattr(example.features.feature[key], lists[key]).value.extend(values.tolist())
            writer.write(example.SerializeToString())


if __name__ == "__main__":
    with_tensorflow(*sys.argv[1:])

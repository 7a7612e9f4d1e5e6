"""The scripts that people write today. Usage: with_tensorflow.py JOB ARGUMENT..."""

import csv
import json
import sys

import tensorflow as tf

WIDE_KEYS = [*(f"Feature{n}" for n in range(1, 51)), "Label"]
WIDE_SPEC = {key: tf.io.FixedLenFeature([], tf.int64) for key in WIDE_KEYS}


def parsed(path: str, spec: dict) -> tf.data.Dataset:
    return tf.data.TFRecordDataset(path).map(lambda raw: tf.io.parse_single_example(raw, spec))


def first(path: str) -> None:
    for raw in tf.data.TFRecordDataset(path).take(1):
        print(tf.train.Example.FromString(raw.numpy()).features.feature["Label"].int64_list.value)


def count(path: str) -> None:
    print(sum(len(batch) for batch in tf.data.TFRecordDataset(path).batch(4096)))


def label_is_three(path: str) -> None:
    print(sum(int(row["Label"]) == 3 for row in parsed(path, WIDE_SPEC)))


def sequences_jsonl(path: str) -> None:
    def values(feature: tf.train.Feature) -> list:
        return getattr(feature, feature.WhichOneof("kind")).value[:]

    for batch in tf.data.TFRecordDataset(path).batch(1024):
        for raw in batch.numpy():
            message = tf.train.SequenceExample.FromString(raw)
            lists = message.feature_lists.feature_list.items()
            context = {key: values(feature) for key, feature in message.context.feature.items()}
            sequence = {key: list(map(values, steps.feature)) for key, steps in lists}
            print(json.dumps({"context": context, "sequence": sequence}))


def from_csv(path: str, output: str) -> None:
    with open(path, newline="") as file, tf.io.TFRecordWriter(output) as writer:
        rows = csv.reader(file)
        header = next(rows)
        for row in rows:
            feature = {
                key: tf.train.Feature(int64_list=tf.train.Int64List(value=[int(cell)]))
                for key, cell in zip(header, row, strict=True)
            }
            example = tf.train.Example(features=tf.train.Features(feature=feature))
            writer.write(example.SerializeToString())


def text(path: str, vocabulary_path: str) -> None:
    with open(vocabulary_path) as file:
        vocabulary = [line.split(" ")[0] for line in file.read().split("\n")] + ["<unk>", "\n"]
    spec = {key: tf.io.FixedLenFeature([256], tf.int64) for key in ("input", "output")}
    tokens = [vocabulary[token] for row in parsed(path, spec) for token in row["output"].numpy()]
    joined = " ".join(tokens)
    sys.stdout.write(joined.replace("@@ ", "").replace(" \n ", "\n").replace(" \n", "\n"))


if __name__ == "__main__":
    globals()[sys.argv[1]](*sys.argv[2:])

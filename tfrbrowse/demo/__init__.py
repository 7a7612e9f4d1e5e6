"""Sample files of every kind, the same on each run."""

import gzip
import os

from tfrbrowse.demo import flawed, pictures, robot, series, stories, tables
from tfrbrowse.errors import UsageError, os_cause
from tfrbrowse.storage.output import Destination
from tfrbrowse.storage.tfrecord.framing import frame

_SENSOR_SHARDS = 4
#: The datasets that `tfrbrowse demo` lists: the path, the split, and what each is there to show.
TOUR = [
    ("robot", "train", "Robot episodes with two cameras. i plays one"),
    ("shapes.tfrecord", None, "Pictures with boxes and masks. M shows a gallery"),
    ("flawed.tfrecord", None, "The same, with faults to find. A audits them"),
    ("tokens.tfrecord", None, "Token ids, read as text. W lines them up"),
    ("digits.tfrecord.gz", None, "Raw pixels with labels, gzipped"),
    ("walks.tfrecord", None, "SequenceExamples. X gives a row for each step"),
    ("tensors.tfrecord", None, "Sound, tensors, JSON and nested Examples"),
    ("sensors@4.tfrecord", None, "A table in shards. 4 checks a parse spec"),
    ("damaged.tfrecord", None, "A flipped byte and a cut end. ! finds them"),
    ("table.csv", None, "No TFRecord yet. x converts it"),
]


def write_demo(folder: str | os.PathLike[str], force: bool = False) -> list[str]:
    """Returns the paths written. Writes nothing if any is taken, unless forced."""
    destinations = [
        (Destination(os.path.join(folder, name), force), data) for name, data in _files().items()
    ]
    for destination, _ in destinations:
        if os.path.lexists(destination.path):
            destination.check()
    for destination, data in destinations:
        try:
            os.makedirs(os.path.dirname(destination.path), exist_ok=True)
        except OSError as error:
            raise UsageError(f"Cannot make {folder}: {os_cause(error)}. Choose another.") from error
        with destination.open() as stream:
            stream.write(data)
    return [destination.path for destination, _ in destinations]


def _files() -> dict[str, bytes]:
    tokens, vocabulary = stories.tokens()
    sensors = tables.sensors()
    size = len(sensors) // _SENSOR_SHARDS
    return {
        "shapes.tfrecord": frame(pictures.shapes()),
        "flawed.tfrecord": frame(flawed.flawed()),
        "digits.tfrecord.gz": gzip.compress(frame(pictures.digits()), 6, mtime=0),
        "tokens.tfrecord": frame(tokens),
        "vocab.txt": vocabulary.encode(),
        "walks.tfrecord": frame(series.walks()),
        "tensors.tfrecord": frame(series.tensors()),
        **{
            f"sensors-{shard:05}-of-{_SENSOR_SHARDS:05}.tfrecord": frame(
                sensors[shard * size : (shard + 1) * size]
            )
            for shard in range(_SENSOR_SHARDS)
        },
        **{f"robot/{name}": data for name, data in robot.robot_files().items()},
        "damaged.tfrecord": _damaged(sensors[:40]),
        "table.csv": tables.table().encode(),
        "pixels.bin": pictures.pixels(),
        "train.py": tables.TRAINING_SCRIPT.encode(),
    }


def _damaged(payloads: list[bytes]) -> bytes:
    """Record 7 has a flipped byte, and the last record is cut short."""
    data = bytearray(frame(payloads))
    data[len(frame(payloads[:7])) + 30] ^= 0xFF
    return bytes(data[:-20])

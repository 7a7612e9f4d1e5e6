"""What the files beside the data say: TFDS features, class names, a vocabulary."""

import glob
import json
import os
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from typing import Any

from tfrbrowse.content.meaning import RAW_DTYPES, Meaning
from tfrbrowse.description.sidecars.label_map import class_names
from tfrbrowse.errors import UsageError
from tfrbrowse.storage.locations import paths
from tfrbrowse.storage.locations.files import LocalFile
from tfrbrowse.storage.text import decoded

MAX_SIDECAR_BYTES = 256 << 20
MAX_CLASSES = 1_000_000
_VOCABULARIES = ("tokenizer.json", "vocab.txt", "vocab.json", "spiece.model", "tokenizer.model")


def require(path: str) -> None:
    """Refuses a local file that is not there, without reading it."""
    if not paths.is_url(path) and not os.path.exists(os.path.expanduser(path)):
        raise UsageError(f"{path}: No such file. Check the path of --vocab.")


def read_bytes(path: str) -> bytes:
    if paths.is_url(path):
        file = paths.expand(path).files[0]
    else:
        file = LocalFile(os.path.expanduser(path))
    with file.open() as stream:
        data = b"" if (file.size or 0) > MAX_SIDECAR_BYTES else stream.read(MAX_SIDECAR_BYTES + 1)
    if max(file.size or 0, len(data)) > MAX_SIDECAR_BYTES:
        raise UsageError(f"{path} is larger than {MAX_SIDECAR_BYTES >> 20} MiB. Check the path.")
    return data


def read_text(path: str) -> str:
    return decoded(read_bytes(path), path).replace("\r\n", "\n")


def declared_beside(data_path: str) -> dict[str, Meaning]:
    """By key, what a TFDS features.json and label files in the same folder declare."""
    folder = data_path[: data_path.rfind("/") + 1]
    declared = {}
    # A label map that cannot be read names no classes. The audit says what is wrong with it.
    with suppress(UsageError):
        if names := classes_beside(data_path):
            meaning = Meaning("classes", names=names)
            declared = dict.fromkeys(["image/object/class/label", "region/label/index"], meaning)
    try:
        features = json.loads(_optional(folder + "features.json") or "{}")
        return {**declared, **dict(_declared(features, (), (), folder))}
    except (ValueError, TypeError, AttributeError, KeyError, RecursionError):
        # Another tool's file of that name.
        return declared


def classes_beside(data_path: str) -> tuple[str, ...]:
    path = _label_map_beside(data_path, data_path[: data_path.rfind("/") + 1])
    return class_names(text, path) if (text := _optional(path)) else ()


def vocabulary_beside(data_path: str) -> str | None:
    names = [os.path.splitext(data_path)[0] + ".vocab"]
    names += (os.path.join(os.path.dirname(data_path), name) for name in _VOCABULARIES)
    return next(filter(os.path.isfile, names), None)


def _label_map_beside(data_path: str, folder: str) -> str:
    """The one named after the data, or else label_map.pbtxt, or else the only one."""
    usual, stem = folder + "label_map.pbtxt", os.path.splitext(data_path)[0]
    found = [] if paths.is_url(data_path) else glob.glob(glob.escape(folder) + "*label*map*.pbtxt")
    own = [path for path in found if re.match(re.escape(stem) + "[._-]label", path)]
    return (own or found)[0] if len(own or found) == 1 else usual


def _declared(
    feature: Any, path: tuple[str, ...], outer: tuple[int, ...], folder: str
) -> Iterator[tuple[str, Meaning]]:
    if "content" in feature:
        # Older versions of TFDS give a class and its fields.
        kind = feature["type"].rpartition(".")[2]
        feature = {kind[0].lower() + kind[1:]: feature["content"]}
    key = "/".join(path)
    members = feature.get("featuresDict", {})
    for name, inner in members.get("features", members).items():
        yield from _declared(inner, (*path, name), outer, folder)
    if sequence := feature.get("sequence") or feature.get("dataset"):
        length = int(sequence.get("length") or -1)
        yield from _declared(sequence["feature"], path, (*outer, length), folder)
    if (label := feature.get("classLabel")) is not None:
        name = "-".join(part.replace("/", ".") for part in path)
        listed = _optional(f"{folder}{name}.labels.txt")
        count = min(int(label.get("numClasses") or label.get("num_classes") or 0), MAX_CLASSES)
        names = class_names(listed) if listed else label.get("names") or range(count)
        if names:
            yield key, Meaning("classes", names=tuple(map(str, names)))
    if (image := feature.get("image")) and image.get("dtype") == "float32":
        # Each float is stored as the four bytes of an RGBA pixel.
        yield key, Meaning("raw", dtype="float32", shape=_shape(image), packing="PNG")
    if tensor := feature.get("tensor"):
        yield from _tensor(tensor, key, outer)


def _tensor(tensor: Any, key: str, outer: tuple[int, ...]) -> Iterator[tuple[str, Meaning]]:
    shape, dtype, encoding = _shape(tensor), tensor.get("dtype"), tensor.get("encoding") or "none"
    if encoding == "none":
        if shape and dtype != "string" and len(outer + shape) > 1 and (outer + shape).count(-1) < 2:
            yield key, Meaning("array", dtype=dtype, shape=outer + shape)
        return
    meaning = Meaning("raw", dtype=dtype, shape=shape, packing="zlib" * (encoding == "zlib"))
    if shape.count(-1) > 1:
        # The sizes are stored beside the values; in a sequence, those of all the steps together.
        stated = None if outer else (f"{key}/shape",)
        key, meaning = f"{key}/value", replace(meaning, shape=stated and shape, shape_from=stated)
    yield key, meaning if dtype in RAW_DTYPES else Meaning("plain")


def _shape(feature: Any) -> tuple[int, ...]:
    shape = feature.get("shape") or ()
    sizes = shape.get("dimensions", ()) if isinstance(shape, dict) else shape
    return tuple(-1 if size is None else int(size) for size in sizes)


def _optional(path: str) -> str | None:
    try:
        return read_text(path) if paths.is_url(path) or os.path.isfile(path) else None
    except (UsageError, OSError, IndexError):
        return None

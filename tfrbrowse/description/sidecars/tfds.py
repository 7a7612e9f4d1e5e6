"""The features.json of TensorFlow Datasets, and the label files beside it."""

import json
import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Any

from tfrbrowse.content.meaning import RAW_DTYPES, Meaning
from tfrbrowse.content.small_files import read_optional_text, read_text
from tfrbrowse.description.groups import LAYOUTS
from tfrbrowse.description.key import Rules
from tfrbrowse.description.model import Declaration, Description
from tfrbrowse.description.sidecars.label_map import MAX_CLASSES
from tfrbrowse.errors import UsageError

#: A node of features.json.
Node = dict[str, Any]
#: Values for the fields of a KeyDescription.
Statements = dict[str, Any]

#: Older versions of TFDS name a class, where newer ones have a field for each kind of node.
_KINDS_OF_CLASSES = {"BBoxFeature": "boundingBox", "Dataset": "sequence", "Scalar": "tensor"}


def names(data_name: str) -> list[str]:
    return ["features.json"]


def read(path: str) -> Description:
    text = read_text(path)
    try:
        declarations = tuple(_declarations(json.loads(text), _Place(path)))
    except json.JSONDecodeError as error:
        raise UsageError(f"{path}, line {error.lineno}: it is not JSON. {error.msg}.") from error
    except (ValueError, TypeError, AttributeError, KeyError, RecursionError):
        # Other tools also have a file of this name.
        declarations = ()
    return Description(declarations=declarations, tfds_features=text if declarations else None)


@dataclass(frozen=True)
class _Place:
    """Where a node is in the file."""

    file: str
    path: tuple[str, ...] = ()
    #: The length of each enclosing sequence, -1 where it varies.
    sequences: tuple[int, ...] = ()
    #: The name of the outermost sequence of dicts.
    group: str | None = None
    is_optional: bool = False

    @property
    def key(self) -> str:
        return "/".join(self.path)


def _declarations(node: Node, place: _Place) -> Iterator[Declaration]:
    modern = _modern(node)
    if (members := modern.get("featuresDict")) is not None:
        if place.sequences and not place.group:
            place = replace(place, group=place.key)
        for name, member in members.get("features", members).items():
            yield from _declarations(member, replace(place, path=(*place.path, name)))
    elif sequence := modern.get("sequence"):
        lengths = (*place.sequences, int(sequence.get("length") or -1))
        yield from _declarations(sequence["feature"], replace(place, sequences=lengths))
    else:
        place = replace(place, is_optional=bool(modern.get("tensor", {}).get("optional")))
        for name, statements in _leaf(modern, place):
            statements["tfds_feature"] = json.dumps(node)
            yield Declaration(name, statements, place.file, section="context")


def _modern(node: Node) -> Node:
    if "content" not in node:
        return node
    class_name = node["type"].rpartition(".")[2]
    kind = _KINDS_OF_CLASSES.get(class_name, class_name[0].lower() + class_name[1:])
    return {kind: node["content"]}


def _leaf(node: Node, place: _Place) -> Iterator[tuple[str, Statements]]:
    """The keys that store a leaf. Most leaves have one."""
    key, statements = place.key, _statements(node, place)
    content: Meaning | None = statements.get("content")
    if content and "tensor" in node and _shape(node["tensor"]).count(-1) > 1:
        # The sizes are stored beside the values; in a sequence, those of all the steps together.
        stated = None if place.sequences else (f"{key}/shape",)
        content = replace(content, shape=stated and content.shape, shape_from=stated)
        sizes = {"dtype": "int64", "shape": (len(_shape(node["tensor"])),), "role": "shape"}
        yield f"{key}/shape", _placed({**sizes, "of": f"{key}/value"}, place)
        key, statements = f"{key}/value", {**statements, "content": content}
    if len(place.sequences) > 1:
        # Nested sequences are ragged: the lengths of their rows are in other keys.
        yield f"{key}/ragged_flat_values", {**statements, "shape": (-1,), "group": None}
        levels = [f"{key}/ragged_row_lengths_{n}" for n in range(len(place.sequences) - 1)]
        for level, inner in pairwise([*levels, f"{key}/ragged_flat_values"]):
            counts = {"dtype": "int64", "role": "count", "of": inner}
            if level == levels[0]:
                yield level, _placed({**counts, "shape": ()}, place)
            else:
                yield level, {**counts, "shape": (-1,), "group": None}
    elif statements:
        yield key, _placed(statements, place)


def _placed(statements: Statements, place: _Place) -> Statements:
    """Adds the group, and the number of values that TFDS's parser insists on."""
    shape = statements.get("shape", (-1,))
    whole_shape = (*place.sequences[:1], *shape)
    statements = {**statements, "group": place.group}
    if "shape" in statements and not place.group:
        statements["shape"] = whole_shape if whole_shape.count(-1) < 2 else None
    if -1 not in whole_shape and not place.is_optional:
        length = math.prod(whole_shape)
        statements["rules"] = Rules(min_presence=1, min_length=length, max_length=length)
    return statements


def _statements(node: Node, place: _Place) -> Statements:
    """About one item of a leaf; nothing for a kind of leaf that is not known."""
    if (label := node.get("classLabel")) is not None:
        return {"dtype": "int64", "shape": (), "classes": _classes(label, place)}
    if "text" in node:
        return {"dtype": "bytes", "shape": ()}
    if (image := node.get("image")) is not None:
        said = {"dtype": "bytes", "shape": (), "content": _picture(image, _shape(image))}
        if label := image.get("label"):
            return {**said, "role": "mask", "classes": _classes(label, place)}
        return said
    if video := node.get("video"):
        frames, *frame_shape = _shape(video)
        return {"dtype": "bytes", "shape": (frames,), "content": _picture(video, (*frame_shape,))}
    if (box := node.get("boundingBox")) is not None:
        layout = (box.get("bboxFormat") or "REL_YXYX").lower()
        return {
            "dtype": "float",
            "shape": (4,),
            "role": "box",
            "coordinates": LAYOUTS[layout.removeprefix("rel_")],
            "unit": "fraction" if layout.startswith("rel_") else "pixel",
        }
    if node.get("audio", {}).get("lazyDecode"):
        return {"dtype": "bytes", "shape": ()}
    tensor = node.get("tensor") or node.get("audio")
    return _tensor(tensor) if tensor else {}


def _picture(image: Node, shape: tuple[int, ...]) -> Meaning:
    if image.get("dtype") == "float32":
        # Each float is stored as the four bytes of an RGBA pixel.
        return Meaning("raw", dtype="float32", shape=shape, packing="PNG")
    # TFDS calls a mask an Image too.
    sizes = shape if len(shape) == 3 else None
    return Meaning("image", dtype=image.get("dtype"), shape=sizes, mask=None)


def _tensor(tensor: Node) -> Statements:
    shape, dtype = _shape(tensor), tensor.get("dtype") or ""
    encoding = (tensor.get("encoding") or "none").lower()
    if encoding == "none":
        stored = "float" if "float" in dtype else "int64"
        stored = "bytes" if dtype in ("string", "object") else stored
        return {"dtype": stored, "shape": shape, "original_dtype": dtype}
    content = Meaning("raw", dtype=dtype, shape=shape, packing="zlib" if encoding == "zlib" else "")
    content = content if dtype in RAW_DTYPES else Meaning("plain")
    return {"dtype": "bytes", "shape": (), "content": content}


def _classes(label: Node, place: _Place) -> tuple[str, ...]:
    folder = place.file.removesuffix("features.json")
    name = "-".join(part.replace("/", ".") for part in place.path)
    if listed := read_optional_text(f"{folder}{name}.labels.txt"):
        # TFDS passes over blank lines.
        return tuple(line.strip() for line in listed.split("\n") if line.strip())
    count = int(label.get("numClasses") or label.get("num_classes") or 0)
    return tuple(map(str, label.get("names") or range(min(count, MAX_CLASSES))))


def _shape(body: Node) -> tuple[int, ...]:
    shape = body.get("shape") or ()
    sizes = shape.get("dimensions", ()) if isinstance(shape, dict) else shape
    return tuple(-1 if size is None else int(size) for size in sizes)

"""The TFDS feature for one item of a key: an Image, a ClassLabel, a Text or a Tensor.

It starts from what the input's features.json declared, and changes whatever the records deny.
"""

import json
import math
from collections import Counter
from typing import NamedTuple

import numpy as np

from tfrbrowse.description.key import KeyDescription
from tfrbrowse.formats.tfds import layout
from tfrbrowse.formats.tfds.layout import Node, dimensions, with_dimensions
from tfrbrowse.formats.tfds.survey import KeyFacts

#: The bodies of features that are stored as a Tensor is.
_TENSOR_BODIES = ("tensor", "audio", "boundingBox")
#: More than this, and the numbers are ids rather than classes.
_MOST_CLASSES = 1_000_000


class ItemFeature(NamedTuple):
    node: Node
    #: How the stored values of one item are arranged.
    shape: tuple[int, ...] = ()
    class_names: tuple[str, ...] = ()


def declared_node(known: KeyDescription) -> Node:
    node = json.loads(known.tfds_feature or "{}")
    if "pythonClassName" not in node:
        return {}
    # The item of a Video is one frame.
    leaves = list(layout.leaves_of(node))
    return leaves[0].node if len(leaves) == 1 else {}


def holds_pictures(known: KeyDescription) -> bool:
    """Whether it may be an Image. TFDS stores a picture of floats in the four bytes of a PNG."""
    return known.kind == "image" or bool(known.content and known.content.packing == "PNG")


def special_item(known: KeyDescription, facts: KeyFacts) -> ItemFeature | None:
    """None where a plain Tensor of the stored values says all that is known."""
    node = declared_node(known)
    if facts.dtypes == {"bytes"}:
        item = _image(known, facts, node) or _encoded_tensor(known, facts, node)
        if item is None and ("text" in node or (known.kind in ("text", "json") and not node)):
            item = ItemFeature(_new(node, layout.TEXT, "text", {}))
        if item:
            return item
    if facts.dtypes == {"int64"} and (item := _class_label(known, facts, node)):
        return item
    body = next((node[name] for name in _TENSOR_BODIES if name in node), None)
    if body and not _is_encoded(body) and body.get("dtype") == _dtype(known, facts):
        return ItemFeature(node, dimensions(body))
    return None


def tensor(known: KeyDescription, facts: KeyFacts, shape: tuple[int, ...]) -> Node:
    body = with_dimensions({"dtype": _dtype(known, facts), "encoding": "none"}, shape)
    return _new(declared_node(known), layout.TENSOR, "tensor", body)


def _new(old: Node, class_name: str, body_name: str, body: Node) -> Node:
    described = {"description": old["description"]} if "description" in old else {}
    return {"pythonClassName": class_name, body_name: body, **described}


def _dtype(known: KeyDescription, facts: KeyFacts) -> str:
    """TFDS casts the stored numbers to this, so it must be able to hold them."""
    original = known.original_dtype or ""
    if facts.dtypes == {"float"}:
        return original if "float" in original else "float32"
    if facts.dtypes != {"int64"}:
        return "string"
    if original == "uint64":
        # Those above the largest int64 are stored as negative numbers.
        return original
    if original == "bool":
        lowest, highest = 0, 1
    elif "int" in original:
        lowest, highest = np.iinfo(original).min, np.iinfo(original).max
    else:
        return "int64"
    return original if lowest <= facts.values.least and facts.values.most <= highest else "int64"


def _image(known: KeyDescription, facts: KeyFacts, node: Node) -> ItemFeature | None:
    forms, old = [form for form in facts.picture_forms if form], node.get("image", {})
    if not forms or None in facts.picture_forms:
        return None
    formats, dtypes, modes, all_channels = map(set, zip(*forms, strict=True))
    is_float = bool(known.content and known.content.packing == "PNG")
    # TensorFlow would turn the class numbers of a mask with a palette into colours, and scale
    # pictures of 8 bits that stand beside those of 16. Such pictures stay bytes.
    if not old and ((known.role == "mask" and "P" in modes) or len(dtypes) > 1):
        return None
    if not old and not formats <= {"JPEG", "PNG"}:
        return None
    old_height, old_width, old_channels = dimensions(old) if len(dimensions(old)) == 3 else (0,) * 3
    # TensorFlow adds channels as needed, but cannot decode to grey with alpha.
    channels = max(old_channels, 4 if max(all_channels) == 2 else max(all_channels))
    if formats == {"JPEG"}:
        channels = min(channels, 3)
    shape = _side(old_height, facts.heights), _side(old_width, facts.widths)
    body = with_dimensions(old, (*shape, 1 if is_float else channels))
    body["dtype"] = "float32" if is_float else min(dtypes)
    body.pop("encodingFormat", None)
    if formats in ({"JPEG"}, {"PNG"}) and (not old or "encodingFormat" in old):
        body["encodingFormat"] = min(formats).lower()
    if "label" not in old:
        return ItemFeature({"pythonClassName": layout.IMAGE, **node, "image": body})
    if known.classes:
        body["label"] = {"numClasses": str(len(known.classes))}
    return ItemFeature({**node, "image": body}, class_names=_distinct(known.classes))


def _side(declared: int, found: set[int]) -> int:
    return -1 if declared == -1 or len(found) > 1 else min(found)


def _is_encoded(body: Node) -> bool:
    return layout.encoding_of(body) != "none" or bool(body.get("lazyDecode"))


def _encoded_tensor(known: KeyDescription, facts: KeyFacts, node: Node) -> ItemFeature | None:
    content = known.content
    if not (content and content.kind == "raw" and content.dtype and known.is_declared("content")):
        # Such as bfloat16 or a sound file, which TFDS decodes and we do not.
        return (
            ItemFeature(node) if any(_is_encoded(node.get(n, {})) for n in _TENSOR_BODIES) else None
        )
    shape = (-1,) if content.shape is None else content.shape
    if shape.count(-1) > 1 or content.packing not in ("", "zlib"):
        return None
    size = abs(math.prod(shape)) * np.dtype(content.dtype).itemsize
    fits = facts.values.are_multiples_of(size) if -1 in shape else facts.values.constant == size
    if not (fits or content.packing):
        return None
    body = {"dtype": content.dtype, "encoding": content.packing or "bytes"}
    if "audio" in node:
        return ItemFeature({**node, "audio": with_dimensions(node["audio"] | body, shape)})
    return ItemFeature(_new(node, layout.TENSOR, "tensor", with_dimensions(body, shape)))


def _class_label(known: KeyDescription, facts: KeyFacts, node: Node) -> ItemFeature | None:
    is_declared = "classLabel" in node or (known.role == "label" and known.is_declared("role"))
    # In TFDS, -1 stands for no label.
    fits = facts.values.least >= -1 and facts.values.most < _MOST_CLASSES
    if not (fits and (known.classes or is_declared)):
        return None
    unnamed = ("",) * (facts.values.most + 1 - len(known.classes))
    names = _distinct(known.classes + unnamed)
    body = {"numClasses": str(len(names))}
    has_names = any(name != str(number) for number, name in enumerate(names))
    return ItemFeature(
        _new(node, layout.CLASS_LABEL, "classLabel", body), (), names if has_names else ()
    )


def _distinct(classes: tuple[str, ...]) -> tuple[str, ...]:
    """Names as TFDS needs them. It skips a blank line, and refuses two that are equal."""
    names = [" ".join(name.split("\n")).strip() or str(n) for n, name in enumerate(classes)]
    counts = Counter(names)
    return tuple(name if counts[name] == 1 else f"{name} ({n})" for n, name in enumerate(names))

"""Class names: a label map of the Object Detection API, or a file with one name a line."""

import os
import re
from typing import Any

from tfrbrowse.content.small_files import read_text
from tfrbrowse.description.conventions import LABEL_MAP_KEYS
from tfrbrowse.description.model import Declaration, Description
from tfrbrowse.errors import UsageError
from tfrbrowse.records.proto_files import ProtoFile
from tfrbrowse.storage.locations.sidecar_names import stem_of

NAME = "label_map.pbtxt"
#: train.labels.pbtxt is the map of train.tfrecord alone, since no other file's pattern matches it.
OWN_ENDING = "labels.pbtxt"
#: Names are held in a list by their number, so a stray huge number must not size it.
MAX_CLASSES = 1_000_000

_FILE = ProtoFile(
    "label_map.proto",
    "object_detection",
    {"LabelMap": "item:*Item", "Item": "name:string id:int32 display_name:string"},
)
_FIRST_ITEM = re.compile(r"^\s*item\s*:?\s*\[?\s*[{<]", re.MULTILINE)


def names(data_name: str) -> list[str]:
    stem = os.path.splitext(data_name)[0]
    own = [f"{stem_of(data_name)}.{OWN_ENDING}", f"{stem}[._-]label*map*.pbtxt"]
    return [*own, NAME, "*label*map*.pbtxt"]


def read(path: str) -> Description:
    statements = class_statements(path)
    if not any(statements["classes"]):
        return Description()
    declarations = tuple(Declaration(key, statements, path) for key in LABEL_MAP_KEYS)
    return Description(declarations=declarations)


def class_statements(path: str) -> dict[str, tuple[str, ...]]:
    """The fields of a KeyDescription that a file of classes gives."""
    text = read_text(path)
    other_names = _by_number(text, path, "name") if _FIRST_ITEM.search(text) else ()
    classes = class_names(text, path)
    return {"classes": classes, "other_class_names": () if other_names == classes else other_names}


def class_names(text: str, path: str = "The label map") -> tuple[str, ...]:
    """By number, with "" for a number that has no class."""
    if _FIRST_ITEM.search(text):
        return _by_number(text, path, "display_name")
    return tuple(line.strip() for line in text.rstrip().splitlines())


def _by_number(text: str, path: str, preferred_field: str) -> tuple[str, ...]:
    named = {
        item.id: getattr(item, preferred_field) or item.name
        for item in parse_label_map(text, path).item
        if item.HasField("id") and 0 <= item.id < MAX_CLASSES
    }
    return tuple(named.get(number, "") for number in range(max(named, default=-1) + 1))


def parse_label_map(text: str, path: str) -> Any:
    from google.protobuf import text_format

    try:
        return text_format.Merge(text, _FILE.message("LabelMap")(), allow_unknown_field=True)
    except (text_format.ParseError, RecursionError) as error:
        cause = str(error).partition("\n")[0][:160].rstrip(".")
        raise UsageError(f"{path} is not protobuf text, at {cause}. Mend that line.") from error

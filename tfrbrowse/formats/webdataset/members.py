"""A feature as a member of a tar file, and back.

One bytes value is the member's content as it is, and other features are JSON. Where the name
alone would not give back the key and the type, a comment in the header does. Other readers of
tar files ignore such comments.
"""

import base64
import json
import re
from typing import Any, NamedTuple

from tfrbrowse.records.record import Feature

STEM_KEY = "__key__"
_NAME = re.compile(r"((?:.*/)?[^./]+)\.([^/]*)", re.DOTALL)
_NOTE = re.compile(r"tfrbrowse:(whole|int64|float|bytes|base64|none):(.*)", re.DOTALL)
#: The endings that the webdataset package decodes unasked.
_INTEGER_ENDINGS = ("cls", "cls2", "index", "inx", "id")
_TEXT_ENDINGS = ("txt", "text", "transcript")
_JSON_ENDINGS = ("json", "jsn")
_BINARY_ENDINGS = ("pkl", "pickle", "pyd", "pth", "ten", "tb", "mp", "msg", "npy", "npz", "cbor")


class Member(NamedTuple):
    extension: str
    data: bytes
    comment: str


def split_name(name: str) -> tuple[str, str] | None:
    """The stem, and the extension, which starts at the first dot."""
    match = _NAME.fullmatch(name)
    return (match[1], match[2].lower()) if match else None


def member_of(key: str, feature: Feature, *, is_from_tar: bool = False) -> Member:
    # The webdataset package keeps names that start with __ for itself.
    extension = re.sub(r"^__+|[^\w.+-]", "_", key.lower()) or "_"
    form, data = _written(feature)
    if not _decodes(extension.rpartition(".")[2], form, data, is_from_tar):
        extension += ".json" if form != "whole" else ".txt" if _is_text(data) else ".bin"
    is_plain = extension == key and form == _usual_form(key)
    is_plain &= form == "whole" or len(feature.values) == 1
    return Member(extension, data, "" if is_plain else f"tfrbrowse:{form}:{key}")


def feature_of(member: Member) -> tuple[str, Feature]:
    """Raises ValueError if the content is not what the name or the comment says."""
    extension, data, comment = member
    note = _NOTE.fullmatch(comment)
    form, key = (note[1], note[2]) if note else (_usual_form(extension), extension)
    if form == "whole":
        return key, Feature("bytes", [data])
    if form == "none":
        return key, Feature(None, [])
    found = json.loads(data) if note else int(data.decode("utf-8-sig"))
    values: list[Any] = found if isinstance(found, list) else [found]
    kind: Any = {"int64": int, "float": float}.get(form, str)
    if not all(type(v) is kind and (kind is not int or -(2**63) <= v < 2**63) for v in values):
        raise ValueError(form)
    if kind is str:
        return key, Feature("bytes", [v.encode() if form == "bytes" else _b64(v) for v in values])
    return key, Feature("int64" if kind is int else "float", values)


def _decodes(ending: str, form: str, data: bytes, is_from_tar: bool) -> bool:
    """Whether the webdataset package, which decodes a member by its ending, would succeed."""
    if ending in _INTEGER_ENDINGS:
        # Text ids are treated alike, even those that happen to be digits, unless a tar had them so.
        is_number = form == "int64" or (form == "whole" and is_from_tar)
        return is_number and re.fullmatch(rb"\s*-?\d+\s*", data) is not None
    if ending in _TEXT_ENDINGS:
        return _is_text(data)
    if ending in _JSON_ENDINGS and form == "whole":
        try:
            json.loads(data)
        except (ValueError, RecursionError):
            return False
    return ending not in _BINARY_ENDINGS or (
        form == "whole" and (is_from_tar or not _is_text(data))
    )


def _is_text(data: bytes) -> bool:
    try:
        data.decode()
    except UnicodeDecodeError:
        return False
    return True


def _b64(text: str) -> bytes:
    return base64.b64decode(text, validate=True)


def _usual_form(extension: str) -> str:
    return "int64" if extension.rpartition(".")[2] == "cls" else "whole"


def _written(feature: Feature) -> tuple[str, bytes]:
    dtype, values = feature
    if dtype is None:
        return "none", b"null"
    if dtype != "bytes":
        # NumPy gives the shortest digits of a float32.
        numbers = list(values) if dtype == "int64" else [float(str(v)) for v in feature.array()]
        return dtype, json.dumps(numbers[0] if len(numbers) == 1 else numbers).encode()
    if len(values) == 1:
        return "whole", values[0]
    try:
        return "bytes", json.dumps([value.decode() for value in values]).encode()
    except UnicodeDecodeError:
        return "base64", json.dumps([base64.b64encode(v).decode() for v in values]).encode()

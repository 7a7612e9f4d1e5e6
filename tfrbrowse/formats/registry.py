"""Every format by name. A format's module is imported only when it is used."""

import re
from dataclasses import dataclass
from importlib import import_module
from types import ModuleType

from tfrbrowse.errors import UsageError
from tfrbrowse.storage.identify import named_like_tfrecord


@dataclass(frozen=True)
class Format:
    name: str
    title: str
    module_name: str
    extensions: tuple[str, ...]
    readable: bool = True
    writable: bool = True
    #: Whether its output can be shown in a terminal.
    textual: bool = True

    @property
    def module(self) -> ModuleType:
        return import_module(f"tfrbrowse.formats.{self.module_name}")


FORMATS = {
    format.name: format
    for format in [
        Format("jsonl", "JSON Lines", "jsonl", (".jsonl", ".ndjson", ".json")),
        Format("tree", "Text tree", "tree", (".txt", ".tree"), readable=False),
        Format("pbtxt", "Protobuf text", "pbtxt", (".pbtxt", ".textproto"), readable=False),
        Format("tfrecord", "TFRecord", "tfrecord", (".tfrecord",), textual=False),
        Format("text", "Decoded text", "text", (), readable=False),
        Format("files", "A file per value", "files", (), readable=False, textual=False),
    ]
}


def named(name: str, *, writing: bool) -> Format:
    choices = _usable(writing)
    if name.lower() not in choices:
        option = "--to" if writing else "--from"
        raise UsageError(f"{option} {name} is not one of {', '.join(choices)}.")
    return choices[name.lower()]


def by_extension(path: str, *, writing: bool) -> Format | None:
    stem = re.sub(r"\.(gz|gzip|z|zz|zlib)$", "", path.lower())
    for format in _usable(writing).values():
        if stem.endswith(format.extensions):
            return format
    return FORMATS["tfrecord"] if named_like_tfrecord(path) else None


def _usable(writing: bool) -> dict[str, Format]:
    return {n: f for n, f in FORMATS.items() if (f.writable if writing else f.readable)}

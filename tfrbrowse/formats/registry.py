"""Every format, and how one is chosen. `implementations` has the code that goes with each."""

import re
from dataclasses import KW_ONLY, dataclass
from functools import lru_cache
from typing import Literal

from tfrbrowse.errors import UsageError
from tfrbrowse.options import Options
from tfrbrowse.storage.tfrecord.identify import named_like_tfrecord

#: Enough of a file for any signature.
SIGNATURE_BYTES = 512


@dataclass(frozen=True)
class Format:
    name: str
    title: str
    extensions: tuple[str, ...] = ()
    _: KW_ONLY
    #: What one input is: a file of "records" as they are, with random access; a "file" that is
    #: converted as it is read; or a whole "folder". None if the format cannot be read.
    input: Literal["records", "file", "folder"] | None = None
    #: What an output is: "records" as they are, "text" for a terminal, or other "binary" data.
    output: Literal["records", "text", "binary"] | None = None
    #: The names of the input options and of the output options that apply.
    reads: tuple[str, ...] = ()
    writes: tuple[str, ...] = ()
    #: A pattern for the first bytes, which tells the format whatever the name.
    signature: bytes | None = None
    #: Whether folders named KEY=VALUE give a key.
    reads_partitions: bool = False
    #: Whether one output holds all the splits of a dataset, and keeps them apart.
    holds_splits: bool = False
    #: What to end an output's name with, if the format has no extension of its own.
    usual_ending: str = ""

    @property
    def holds_payloads(self) -> bool:
        """Whether its files hold the records byte for byte, so that sidecars can describe them."""
        return self.input == "records"

    @property
    def is_folder(self) -> bool:
        return self.input == "folder"

    @property
    def ending(self) -> str:
        return self.extensions[0] if self.extensions else self.usual_ending

    def takes(self, option: str, *, writing: bool) -> bool:
        return option in (self.writes if writing else self.reads)


_SHARDS = ("shards", "shard_size")
_COMPRESSION = ("compression",)
_TABLE = ("columns", "types", "embed", "images")
_CSV = (*_TABLE, "encoding", "no_header", "defaults", "pack", "delimiter", "missing", "no_quotes")
_CSV_OUT = ("compression", "keep_formulas")
_BOXES = ("images", "boxes_on")

TFRECORD = Format(
    "tfrecord",
    "TFRecord",
    (".tfrecord",),
    input="records",
    output="records",
    reads=("split",),
    writes=(*_SHARDS, "index", "compression"),
)
_IN_ORDER_OF_MENUS = [
    Format(
        "jsonl",
        "JSON Lines",
        (".jsonl", ".ndjson", ".json"),
        input="file",
        output="text",
        reads=("types", "encoding", "embed", "images"),
        writes=("scalars", "compression"),
    ),
    Format("tree", "Text tree", (".txt", ".tree"), output="text", writes=_COMPRESSION),
    Format("pbtxt", "Protobuf text", (".pbtxt", ".textproto"), output="text", writes=_COMPRESSION),
    TFRECORD,
    Format(
        "parquet",
        "Parquet",
        (".parquet", ".pq"),
        input="file",
        output="binary",
        reads=_TABLE,
        reads_partitions=True,
    ),
    Format("csv", "CSV", (".csv",), input="file", output="text", reads=_CSV, writes=_CSV_OUT),
    Format(
        "tsv", "TSV", (".tsv", ".tab"), input="file", output="text", reads=_CSV, writes=_CSV_OUT
    ),
    Format("npz", "NumPy arrays", (".npz",), output="binary"),
    Format(
        "proto-json", "Protobuf JSON", output="text", writes=_COMPRESSION, usual_ending=".jsonl"
    ),
    Format(
        "text", "Decoded text", output="text", writes=("style", "compression"), usual_ending=".txt"
    ),
    Format("files", "A file per value", output="binary", writes=("keep_formulas",)),
    Format(
        "arrow",
        "Arrow",
        (".arrow", ".arrows", ".feather"),
        input="file",
        output="binary",
        reads=_TABLE,
        signature=rb"ARROW1\0\0|\xff{4}.{3}\0",
    ),
    Format(
        "arrayrecord",
        "ArrayRecord",
        (".array_record", ".arrayrecord"),
        input="records",
        output="records",
        reads=("split",),
        writes=_SHARDS,
        signature=rb"\x83\xaf\x70\xd1\x0d\x88\x4a\x3f",
    ),
    # As input, these two are simply TFRecord files.
    Format(
        "elwc", "Ranking lists", output="records", writes=TFRECORD.writes, usual_ending=".tfrecord"
    ),
    Format("tfds", "TFDS folder", output="binary", writes=_SHARDS, holds_splits=True),
    Format(
        "webdataset",
        "WebDataset",
        (".tar", ".tgz"),
        input="file",
        output="binary",
        writes=(*_SHARDS, "compression"),
        signature=rb".{257}ustar",
    ),
    Format("coco", "COCO folder", input="folder", output="binary", reads=_BOXES),
    Format("voc", "Pascal VOC", input="folder", reads=(*_BOXES, "classes", "first_pixel")),
    Format("yolo", "YOLO", input="folder", reads=(*_BOXES, "classes")),
    Format(
        "binary",
        "Fixed-length binary",
        (".bin",),
        input="file",
        reads=("layout", "record_bytes", "header_bytes", "footer_bytes", "byte_order", "types"),
    ),
    Format("lines", "Text lines", (".txt",), input="file", reads=("encoding",)),
    Format(
        "images",
        "Image folder",
        (".jpg", ".jpeg", ".png", ".gif", ".bmp", ".webp", ".tif", ".tiff"),
        input="folder",
    ),
]
FORMATS = {format.name: format for format in _IN_ORDER_OF_MENUS}


def usable(*, writing: bool) -> dict[str, Format]:
    return {
        name: format
        for name, format in FORMATS.items()
        if (format.output if writing else format.input)
    }


def named(name: str, *, writing: bool) -> Format:
    choices = usable(writing=writing)
    if name.lower() not in choices:
        option = "--to" if writing else "--from"
        raise UsageError(f"{option} {name} is not one of {', '.join(choices)}.")
    return choices[name.lower()]


@lru_cache
def by_extension(path: str, *, writing: bool) -> Format | None:
    stem = re.sub(r"\.(gz|gzip|z|zz|zlib)$", "", path.lower())
    # Shards of any other name are TFRecords as often as not, and only a signature could tell.
    unsharded = re.sub(r"(-\d+-of-\d+|@\d+)$", "", stem)
    for format in usable(writing=writing).values():
        if (unsharded if format.signature else stem).endswith(format.extensions):
            return format
    return TFRECORD if named_like_tfrecord(path) else None


def by_content(head: bytes) -> Format | None:
    for format in FORMATS.values():
        if format.signature and re.match(format.signature, head, re.DOTALL):
            return format
    return None


def by_options(options: Options) -> Format | None:
    """The format that input options name, or imply."""
    given = options.changed()
    if "from_format" in given:
        return named(given["from_format"], writing=False)
    return FORMATS["binary"] if given.keys() & {"layout", "record_bytes"} else None

"""Every format, and how one is chosen."""

import re
from functools import lru_cache

from tfrbrowse.errors import UsageError
from tfrbrowse.formats import (
    arrayrecord,
    arrow,
    binary,
    csv,
    detection,
    elwc,
    files,
    images,
    jsonl,
    lines,
    npz,
    parquet,
    printouts,
    text,
    tfds,
    webdataset,
)
from tfrbrowse.formats.format import Format
from tfrbrowse.formats.tfrecord import declaration as tfrecord
from tfrbrowse.options import Options
from tfrbrowse.storage.tfrecord.identify import named_like_tfrecord

#: In the order of menus.
FORMATS = {
    format.name: format
    for format in [
        jsonl.FORMAT,
        printouts.TREE,
        printouts.PBTXT,
        tfrecord.FORMAT,
        parquet.FORMAT,
        csv.CSV,
        csv.TSV,
        npz.FORMAT,
        printouts.PROTO_JSON,
        text.FORMAT,
        files.FORMAT,
        arrow.FORMAT,
        arrayrecord.FORMAT,
        elwc.FORMAT,
        tfds.FORMAT,
        webdataset.FORMAT,
        detection.COCO,
        detection.VOC,
        detection.YOLO,
        binary.FORMAT,
        lines.FORMAT,
        images.FORMAT,
    ]
}
#: Enough of a file for any signature.
SIGNATURE_BYTES = 512


def named(name: str, *, writing: bool) -> Format:
    choices = usable(writing=writing)
    if name.lower() not in choices:
        option = "--to" if writing else "--from"
        raise UsageError(f"{option} {name} is not one of {', '.join(choices)}.")
    return choices[name.lower()]


@lru_cache
def by_extension(path: str, *, writing: bool) -> Format | None:
    stem = re.sub(r"\.(gz|gzip|z|zz|zlib)$", "", path.lower())
    # Others' shards are TFRecords as often as not, and only a signature could tell.
    unsharded = re.sub(r"(-\d+-of-\d+|@\d+)$", "", stem)
    for format in usable(writing=writing).values():
        if (unsharded if format.signature else stem).endswith(format.extensions):
            return format
    return tfrecord.FORMAT if named_like_tfrecord(path) else None


def by_content(head: bytes) -> Format | None:
    signed = (format for format in FORMATS.values() if format.signature)
    return next((f for f in signed if re.match(f.signature or b"", head, re.DOTALL)), None)


def by_options(options: Options) -> Format | None:
    """The format that input options name, or imply."""
    given = options.changed()
    if "from_format" in given:
        return named(given["from_format"], writing=False)
    return next((f for f in FORMATS.values() if given.keys() & f.implied_by), None)


def usable(*, writing: bool) -> dict[str, Format]:
    return {n: f for n, f in FORMATS.items() if (f.writable if writing else f.readable)}

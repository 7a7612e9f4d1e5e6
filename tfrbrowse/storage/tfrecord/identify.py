"""Tells by content whether a file is a TFRecord, and names what it is when it is not."""

import io
import re
from dataclasses import dataclass

from tfrbrowse.storage.compression.inflating import Compression, Inflater, by_magic
from tfrbrowse.storage.locations.files import InputFile
from tfrbrowse.storage.tfrecord.framing import HEADER_BYTES, declared_length, find_header
from tfrbrowse.storage.tfrecord.scanning import StreamFault

_SNIFF_BYTES = 256 << 10
_UNPACK = "Decompress it first, or pipe it in with - as the path."
_REWRITE = "Have the program that wrote it write TFRecord or Parquet."
_HADOOP = "Unpack it with `hadoop fs -text`, or write it with gzip or no codec."
_ARRAY_RECORD = "Read ArrayRecord with --from arrayrecord."
_DOWNLOAD = "The download probably failed; fetch the file again."

_TFRECORD_NAME = re.compile(
    r"(tf_?rec(ords?)?|\.records?|\.tfr)(-[\d-]+(of-\d+)?)?(\.(gz|gzip|z|zz|zlib))?$"
    r"|-\d+-of-\d+(\.gz)?$"
)
#: A pattern for the first bytes, what a file that starts so is, and what to do about it.
POINTERS = [
    (rb"version https://git-lfs", "a Git LFS pointer", "Fetch the data with `git lfs pull`."),
    (rb"/annex/objects/", "a git-annex pointer", "Fetch the data with `git annex get`."),
]
MARKUP = [
    (rb"(?i)(\xef\xbb\xbf)?\s*<(!doctype html|html|head)", "an HTML page", _DOWNLOAD),
    (rb"\s*<(\?xml|Error>)", "an XML document", _DOWNLOAD),
]
SIGNATURES = [
    *POINTERS,
    *MARKUP,
    (rb"PK(\x03\x04|\x05\x06)", "a zip archive", "Unpack it first."),
    (rb".{257}ustar", "a tar archive", "Read it with --from webdataset, or unpack it."),
    (rb"\xff\x06\0\0sNaPpY|\x82SNAPPY", "Snappy-compressed", _UNPACK),
    (rb"\x28\xb5\x2f\xfd", "Zstandard-compressed", _UNPACK),
    (rb"BZh[1-9]", "bzip2-compressed", _UNPACK),
    (rb"\xfd7zXZ\0", "xz-compressed", _UNPACK),
    (rb"\x04\x22\x4d\x18", "LZ4-compressed", _UNPACK),
    (rb"PAR1", "a Parquet file", "Read it with --from parquet."),
    (rb"Obj\x01", "an Avro file", _REWRITE),
    (rb"ORC[\0-\x1f]", "an ORC file", _REWRITE),
    (rb"SEQ[\x04-\x06]", "a Hadoop SequenceFile", _REWRITE),
    (rb"crc\0\0", "a Hadoop checksum file", "Name the file beside it."),
    (rb".{4}TFL3", "a TensorFlow Lite model", "Open it with tf.lite.Interpreter."),
    (rb"SQLite format 3\0", "an SQLite database", "Export a table as CSV."),
    (rb"\x93NUMPY", "a NumPy array", "Open it with numpy.load."),
    (rb"\x89HDF", "an HDF5 file", "Open it with h5py."),
    (rb"\x83\xaf\x70\xd1\x0d\x88\x4a\x3f", "a Riegeli or ArrayRecord file", _ARRAY_RECORD),
    (rb"\xff\xd8\xff|\x89PNG|GIF8", "an image", "Open its folder with --from images."),
]
#: What TensorFlow writes with no magic at its start, and so is known by its name.
_TENSORFLOW_NAMES = [
    (
        r"\.data-\d+-of-\d+$|(ckpt|variables)[^/]*\.(index|meta)$",
        "part of a TensorFlow checkpoint, or of a cache of tf.data",
        "Open it with tf.train.load_checkpoint.",
    ),
    (r"saved_model\.pb$", "a SavedModel", "Open its folder with tf.saved_model.load."),
    (
        r"\.snapshot$|snapshot\.metadata$|dataset_spec\.pb$",
        "part of a dataset from tf.data.Dataset.save",
        "Open its folder with tf.data.Dataset.load.",
    ),
]


@dataclass(frozen=True)
class FileKind:
    compression: Compression
    #: What the file is instead, and what to do about it. None for a TFRecord.
    foreign: str | None = None


def named_like_tfrecord(name: str) -> bool:
    return _TFRECORD_NAME.search(name.rpartition("/")[2].lower()) is not None


def is_binary(head: bytes) -> bool:
    return re.search(rb"[\0-\x08\x0e-\x1a]", head) is not None


def identify(file: InputFile) -> FileKind:
    with file.open() as stream:
        head = b""
        # A pipe may give less than was asked for.
        while len(head) < HEADER_BYTES and (part := stream.read(HEADER_BYTES - len(head))):
            head += part
        if not head or declared_length(head) is not None:
            return FileKind("none")
        head += stream.read(_SNIFF_BYTES)
    compression = by_magic(head)
    if compression != "none":
        try:
            head = Inflater(io.BytesIO(head), compression).read(_SNIFF_BYTES)
        except StreamFault:
            # It is gzip with a damaged start, or else a plain file that starts like a magic.
            if compression == "gzip" and find_header(head) is None:
                return FileKind(compression)
            compression = "none"
    if not head or declared_length(head) is not None:
        return FileKind(compression)
    return FileKind(compression, _foreign(head, file.name))


def _foreign(head: bytes, name: str) -> str | None:
    for signature, what, advice in SIGNATURES:
        if re.match(signature, head, re.DOTALL):
            return f"{what}, not a TFRecord. {advice}"
    if by_magic(head) == "gzip":
        return f"compressed twice. {_UNPACK}"
    for pattern, what, advice in _TENSORFLOW_NAMES:
        if re.search(pattern, name):
            return f"{what}, not a TFRecord. {advice}"
    # Hadoop starts a block with its size unpacked, which TensorFlow leaves out.
    if 0 < _snappy_size(head[4:]) <= int.from_bytes(head[:4], "big"):
        return f"compressed by Hadoop's Snappy codec, which TensorFlow cannot read. {_HADOOP}"
    if _snappy_size(head):
        return (
            "compressed by TensorFlow's Snappy codec, which is not read here. "
            "Write it with GZIP or no compression."
        )
    if codec := re.search(r"\.(lz4|lzo|lzo_deflate)$", name):
        return f"compressed by Hadoop's {codec[1]} codec, going by its name. {_HADOOP}"
    if head[:2] in (b"\xff\xfe", b"\xfe\xff") or not is_binary(head[:4096]):
        return _text_kind(head[:4096])
    # Only the start is damaged, or so the name says.
    if named_like_tfrecord(name) or find_header(head) is not None:
        return None
    return "binary data, not a TFRecord. For fixed-length records, give --layout or --record-bytes."


def _snappy_size(block: bytes) -> int:
    """The unpacked size if this is a block of Snappy, which has no magic, and otherwise 0.

    Its packed size comes first, then its unpacked size as a varint, then a run of literals.
    """
    parts = re.match(rb"(.{4})([\x80-\xff]{0,3}[\x01-\x7f])(.)", block, re.DOTALL)
    if not parts or parts[3][0] & 3:
        return 0
    packed = int.from_bytes(parts[1], "big")
    size = sum((byte & 0x7F) << 7 * place for place, byte in enumerate(parts[2]))
    # Snappy shrinks data 22 times at most, and grows it by a sixth at most.
    return size if size // 22 < packed <= 32 + size + size // 6 else 0


def _text_kind(head: bytes) -> str:
    if re.match(rb"(\xef\xbb\xbf)?\s*[{\[]", head):
        return "JSON text, not a TFRecord. Read JSON Lines with --from jsonl."
    if re.search(rb"[,;\t]", head.partition(b"\n")[0]):
        return "CSV text, not a TFRecord. Read it with --from csv."
    return "plain text, not a TFRecord. Read it with --from lines or --from csv."

"""The reader and the writer of each format.

Most of them need NumPy and Arrow, which take longer to load than the first record may take to
appear. So each is imported only when it is asked for.
"""

from collections.abc import Callable

from tfrbrowse.formats.contract import Reader, Writer
from tfrbrowse.formats.registry import Format
from tfrbrowse.formats.source import Source
from tfrbrowse.formats.tfrecord.source import TFRecordSource
from tfrbrowse.storage.locations.files import InputFile


def source_of(format: Format) -> Callable[[InputFile], Source]:
    """For a format that `holds_payloads`. Any other has a reader."""
    if format.name == "arrayrecord":
        from tfrbrowse.formats.arrayrecord import ArrayRecordSource

        return ArrayRecordSource
    return TFRecordSource


def reader_of(format: Format) -> type[Reader]:
    match format.name:
        case "csv" | "tsv":
            from tfrbrowse.formats.csv.reader import CsvReader

            return CsvReader
        case "jsonl":
            from tfrbrowse.formats.jsonl.reader import JsonReader

            return JsonReader
        case "parquet":
            from tfrbrowse.formats.parquet.reader import ParquetReader

            return ParquetReader
        case "arrow":
            from tfrbrowse.formats.arrow.reader import ArrowReader

            return ArrowReader
        case "webdataset":
            from tfrbrowse.formats.webdataset.reader import TarReader

            return TarReader
        case "coco":
            from tfrbrowse.formats.detection.coco_reader import CocoReader

            return CocoReader
        case "voc":
            from tfrbrowse.formats.detection.voc import VocReader

            return VocReader
        case "yolo":
            from tfrbrowse.formats.detection.yolo import YoloReader

            return YoloReader
        case "binary":
            from tfrbrowse.formats.binary.reader import BinaryReader

            return BinaryReader
        case "lines":
            from tfrbrowse.formats.lines import LinesReader

            return LinesReader
        case "images":
            from tfrbrowse.formats.images import ImageReader

            return ImageReader
    raise LookupError(f"{format.name} has no reader")


def writer_of(format: Format) -> type[Writer]:
    """For a format that does not hold all its splits in one output."""
    match format.name:
        case "tfrecord":
            from tfrbrowse.formats.tfrecord.writer import TFRecordWriter

            return TFRecordWriter
        case "jsonl":
            from tfrbrowse.formats.jsonl.writer import JsonWriter

            return JsonWriter
        case "proto-json":
            from tfrbrowse.formats.proto_json import ProtoJsonWriter

            return ProtoJsonWriter
        case "tree":
            from tfrbrowse.formats.printouts import TreeWriter

            return TreeWriter
        case "pbtxt":
            from tfrbrowse.formats.printouts import PbtxtWriter

            return PbtxtWriter
        case "text":
            from tfrbrowse.formats.text.writer import TextWriter

            return TextWriter
        case "csv" | "tsv":
            from tfrbrowse.formats.csv.writer import CsvWriter

            return CsvWriter
        case "parquet":
            from tfrbrowse.formats.parquet.writer import ParquetWriter

            return ParquetWriter
        case "arrow":
            from tfrbrowse.formats.arrow.writer import ArrowWriter

            return ArrowWriter
        case "npz":
            from tfrbrowse.formats.npz import NpzWriter

            return NpzWriter
        case "files":
            from tfrbrowse.formats.files import FilesWriter

            return FilesWriter
        case "arrayrecord":
            from tfrbrowse.formats.arrayrecord import ArrayRecordWriter

            return ArrayRecordWriter
        case "elwc":
            from tfrbrowse.formats.elwc import RankingListWriter

            return RankingListWriter
        case "webdataset":
            from tfrbrowse.formats.webdataset.writer import TarWriter

            return TarWriter
        case "coco":
            from tfrbrowse.formats.detection.coco_writer import CocoWriter

            return CocoWriter
    raise LookupError(f"{format.name} has no writer")

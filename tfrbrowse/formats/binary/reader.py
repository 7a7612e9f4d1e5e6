"""Fixed-length binary records in, as FixedLengthRecordDataset and decode_raw read them."""

import math
from collections.abc import Iterator, Sequence
from functools import partial

import numpy as np

from tfrbrowse.codec import arrays
from tfrbrowse.codec.batch import Column
from tfrbrowse.codec.building import batch_of, fixed_column
from tfrbrowse.codec.chunk import Chunk
from tfrbrowse.codec.narrowing import narrowed
from tfrbrowse.errors import UsageError
from tfrbrowse.formats.binary.layout import LayoutField, fields_of
from tfrbrowse.formats.common.dtypes import refuse_harmed_doubles
from tfrbrowse.formats.common.given_types import Types
from tfrbrowse.formats.common.reading import PART_BYTES, content_of
from tfrbrowse.formats.contract import Notify, Part, Reader
from tfrbrowse.formats.options import ReadOptions
from tfrbrowse.records.record import Dtype
from tfrbrowse.storage.locations.files import InputFile
from tfrbrowse.storage.tfrecord.scanning import Damage, StreamFault


class BinaryReader(Reader):
    def __init__(self, files: Sequence[InputFile], options: ReadOptions, notify: Notify) -> None:
        super().__init__(files, options, notify)
        fields, types = fields_of(options.layout, options.record_bytes), Types.parse(options.types)
        types.check(field.name for field in fields)
        self._dtypes = {field: _dtype(field, types.of(field.name)) for field in fields}
        self._size = sum(field.size for field in fields)
        self._doubles = [f for f in fields if f.stored == "float64" and not types.of(f.name)]

    def parts(self, file: InputFile) -> Iterator[Part]:
        header, footer = self.options.header_bytes, self.options.footer_bytes
        held, offset, fault = b"", 0, None
        with content_of(file) as content:
            try:
                while data := content.read(max(PART_BYTES, self._size)):
                    skipped = max(0, min(len(data), header - offset))
                    held, offset = held + data[skipped:], offset + skipped
                    cut = max(0, len(held) - footer) // self._size * self._size
                    if cut:
                        records, held = held[:cut], held[cut:]
                        self._refuse_harm(file, records)
                        load = partial(
                            _load, records, offset, self._dtypes, self.options.byte_order
                        )
                        yield Part(content.newly_read(), load)
                        offset += cut
            except StreamFault as error:
                fault = str(error)
        if not fault and (offset < header or len(held) < footer):
            fault = "the file is shorter than its header and footer"
        elif not fault and len(held) > footer:
            fault = (
                f"partial record: the file ends after {len(held) - footer:,} of its {self._size:,} "
                "bytes; check the layout, --header-bytes and --footer-bytes"
            )
        if fault:
            yield Part(0, partial(list, [Damage(offset, offset + len(held), fault)]))

    def _refuse_harm(self, file: InputFile, records: bytes) -> None:
        for field, raw in _split(records, list(self._dtypes)):
            if field in self._doubles:
                doubles = raw.ravel().view(field.numpy(self.options.byte_order))
                refuse_harmed_doubles(doubles.astype(np.float64), file.name, field.name)


def _dtype(field: LayoutField, given: Dtype | None) -> Dtype:
    own: Dtype = "float" if "float" in field.stored else "int64"
    if field.stored == "bytes":
        own = "bytes"
    if given == "int64" and own == "float":
        raise UsageError(f"--types: '{field.name}' is {field.stored}, which int64 cannot hold.")
    return given or own


def _split(records: bytes, fields: list[LayoutField]) -> Iterator[tuple[LayoutField, np.ndarray]]:
    grid = np.frombuffer(records, np.uint8).reshape(-1, sum(field.size for field in fields))
    start = 0
    for field in fields:
        yield field, grid[:, start : start + field.size]
        start += field.size


def _load(
    records: bytes, offset: int, dtypes: dict[LayoutField, Dtype], byte_order: str
) -> list[Chunk]:
    columns = {
        field.name: _column(field, raw.ravel(), dtypes[field], byte_order)
        for field, raw in _split(records, list(dtypes))
    }
    offsets = range(offset, offset + len(records), sum(field.size for field in dtypes))
    return [Chunk(batch_of(len(offsets), columns), offsets=offsets)]


def _column(field: LayoutField, raw: np.ndarray, dtype: Dtype, byte_order: str) -> Column:
    if dtype == "bytes":
        return fixed_column(arrays.binaries(raw, np.arange(0, len(raw) + 1, field.size)), 1)
    values = raw.view(field.numpy(byte_order))
    values = values != 0 if field.stored == "bool" else values
    values = narrowed(values) if dtype == "float" else values.astype(np.int64)
    return fixed_column(arrays.numbers(values), math.prod(field.shape))

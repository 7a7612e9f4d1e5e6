"""In frames and in SQL, raw bytes and tensors of a described type are lists of their numbers."""

from collections.abc import Callable
from dataclasses import dataclass, field

import pyarrow as pa

from tfrbrowse.codec.unpacking import packed_content, unpack, with_shape
from tfrbrowse.content.meaning import Meaning
from tfrbrowse.description.model import Description
from tfrbrowse.errors import DataError
from tfrbrowse.formats.common.doubles import RAW_DOUBLES, DoubleKeys
from tfrbrowse.formats.common.table import Heading
from tfrbrowse.formats.contract import Records
from tfrbrowse.records.record import FeatureKey


@dataclass(frozen=True)
class PackedColumns:
    #: By the name of each such column, what its bytes hold.
    contents: dict[str, Meaning] = field(default_factory=dict)

    @classmethod
    def of(cls, heading: Heading, description: Callable[[], Description]) -> "PackedColumns":
        """A table with no bytes does without the Description, which takes time."""
        contents = {name: packed_content(description()[key]) for name, key in _of_bytes(heading)}
        return cls({name: content for name, content in contents.items() if content})

    @classmethod
    def of_file(cls, heading: Heading, records: Records) -> "PackedColumns":
        """A file keeps an Example's bytes as they are, but gives a message its doubles back."""
        doubles = DoubleKeys.of(records)
        return cls({name: RAW_DOUBLES for name, key in _of_bytes(heading) if key in doubles})

    def schema(self, stored: pa.Schema) -> pa.Schema:
        if not self.contents:
            return stored
        return self.unpacked(pa.RecordBatch.from_pylist([], stored)).schema

    def unpacked(self, batch: pa.RecordBatch) -> pa.RecordBatch:
        for name, content in self.contents.items():
            place = batch.schema.get_field_index(name)
            try:
                column = _numbers(batch[name], with_shape(content, None))
            except DataError as error:
                advice = f"To get its bytes, give --as '{name}=plain'."
                raise DataError(f"{name} cannot be read as numbers: {error}. {advice}") from None
            batch = batch.set_column(place, batch.field(place).with_type(column.type), column)
        return batch


def _of_bytes(heading: Heading) -> list[tuple[str, FeatureKey]]:
    columns = heading.columns().items()
    return [(name, key) for name, key in columns if key and heading.keys[key].dtypes == {"bytes"}]


def _numbers(column: pa.Array, content: Meaning) -> pa.Array:
    """A flat list in place of each value."""
    if pa.types.is_list(column.type):
        values = _numbers(column.values, content)
        return pa.ListArray.from_arrays(column.offsets, values, mask=column.is_null())
    # Few libraries take half floats, and float32 holds each exactly.
    dtype = "float32" if content.dtype in ("float16", "bfloat16") else content.dtype
    stored = column.cast(pa.binary()).to_pylist()
    lists = [None if value is None else unpack(content, value).ravel() for value in stored]
    if any(numbers is not None and numbers.dtype not in (dtype, "float16") for numbers in lists):
        raise DataError(f"not every value is {content.dtype}")
    lists = [None if numbers is None else numbers.astype(dtype, copy=False) for numbers in lists]
    return pa.array(lists, pa.list_(pa.from_numpy_dtype(dtype)))

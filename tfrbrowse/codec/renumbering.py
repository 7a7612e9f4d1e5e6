"""Gives classes other numbers, in labels and in the pixels of masks."""

import io
from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np
from PIL import Image

from tfrbrowse.codec import arrays
from tfrbrowse.codec.batch import Column
from tfrbrowse.codec.chunk import Chunk
from tfrbrowse.errors import DataError


@dataclass(frozen=True)
class Renumber:
    #: For each key, the numbers that change and what they become.
    tables: Mapping[str, Mapping[int, int]]
    #: For each mask that is stored as bare pixels, their dtype.
    raw_dtypes: Mapping[str, str]

    def __call__(self, chunk: Chunk) -> Chunk:
        batch = chunk.decode(self.tables.__contains__)
        rows = np.zeros(batch.size, bool)
        for _, column in batch.columns():
            rows[column.rows] = True
        if not rows.any():
            return chunk
        changed = replace(
            batch,
            context={name: self._column(name, old) for name, old in batch.context.items()},
            sequence={name: self._column(name, old) for name, old in batch.sequence.items()},
        )
        return chunk.spliced(rows, [key for key, _ in batch.columns()], changed)

    def _column(self, name: str, column: Column) -> Column:
        table, cells = self.tables[name], {}
        for dtype, lists in column.cells.items():
            values, offsets = arrays.list_parts(lists)
            if dtype == "bytes":
                values = arrays.binaries_of([self._mask(name, mask) for mask in values.to_pylist()])
            else:
                values = arrays.numbers(_looked_up(arrays.number_parts(values), table))
            cells[dtype] = arrays.lists(values, offsets, arrays.is_valid(lists))
        return Column(column.present, cells, column.steps)

    def _mask(self, name: str, value: bytes) -> bytes:
        """A mask in colours has no numbers to change, and a broken one is left for the audit."""
        if name in self.raw_dtypes:
            dtype = np.dtype(self.raw_dtypes[name])
            if len(value) % dtype.itemsize:
                return value
            return self._pixels(name, np.frombuffer(value, dtype)).tobytes()
        try:
            picture = Image.open(io.BytesIO(value))
            pixels = np.asarray(picture)
        except (OSError, ValueError, SyntaxError, Image.DecompressionBombError):
            return value
        # Some tools save a mask of numbers with three equal channels.
        if pixels.ndim == 3 and (pixels[..., :3] != pixels[..., :1]).any():
            return value
        new = self._pixels(name, pixels.astype(np.uint8) if pixels.dtype == bool else pixels)
        if (new == pixels).all():
            return value
        result, stream = Image.fromarray(new), io.BytesIO()
        if palette := picture.getpalette():
            # Pillow would store only as many bits as a short palette needs.
            result.putpalette(palette + [0] * (3 * 256 - len(palette)))
        result.save(stream, "PNG")
        return stream.getvalue()

    def _pixels(self, name: str, pixels: np.ndarray) -> np.ndarray:
        new = _looked_up(pixels.astype(np.result_type(pixels, np.int64)), self.tables[name])
        if (new.astype(pixels.dtype) != new).any():
            raise DataError(
                f"The inputs have more classes in all than a pixel of '{name}' can number. "
                "Convert them one at a time."
            )
        return new.astype(pixels.dtype)


def _looked_up(numbers: np.ndarray, table: Mapping[int, int]) -> np.ndarray:
    distinct, places = np.unique(numbers, return_inverse=True)
    new = np.array([table.get(number, number) for number in distinct.tolist()], numbers.dtype)
    return new[places].reshape(numbers.shape)

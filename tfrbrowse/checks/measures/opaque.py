"""Measures of bytes whose meaning is not known.

They say too little to judge one record, but show a part that was written in another way.
"""

import numpy as np

from tfrbrowse.checks.measures.measure import Measure, Measurer, Readings, by_row
from tfrbrowse.codec import arrays
from tfrbrowse.summaries.view import View

#: Shorter bytes are ids and hashes.
SHORTEST_OPAQUE = 64
#: Numbers of 2 or 4 bytes have their high byte at every second or fourth place.
_PLACES = 4
SIZE = Measure("size in bytes", "log")
SMALL_BYTES = [
    Measure(f"share of small values in byte {place} of every {_PLACES}", "linear")
    for place in range(_PLACES)
]
_BYTES_READ, _SMALL = 4096, 16


class OpaqueBytes(Measurer):
    """Another byte order or dtype moves the bytes that are near 0, or just below it."""

    def measure(self, view: View) -> Readings:
        values = view.values(self.key, "bytes")
        if not values:
            return {}
        data, bounds = arrays.binary_parts(values.data)
        bounds = bounds[values.offsets]
        is_long = np.diff(bounds) >= SHORTEST_OPAQUE
        starts, sizes = bounds[:-1][is_long], np.diff(bounds)[is_long]
        counts = np.minimum(sizes, _BYTES_READ) // _PLACES
        read = data[arrays.runs(starts, counts * _PLACES)].reshape(-1, _PLACES)
        is_small = (read < _SMALL) | (read >= 256 - _SMALL)
        readings: Readings = {SIZE: sizes}
        for measure, column in zip(SMALL_BYTES, is_small.T, strict=True):
            readings[measure] = arrays.sums(column, arrays.offsets_of(counts)) / counts
        return by_row(view, values.holders[is_long], readings)

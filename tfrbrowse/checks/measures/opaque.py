"""Measures of bytes whose meaning is not known."""

import numpy as np

from tfrbrowse.checks.measures.measure import LENGTH, Measure, Measurer, Oddity, Readings, by_row
from tfrbrowse.codec import arrays
from tfrbrowse.summaries.view import View

#: Shorter bytes are ids and hashes.
SHORTEST_OPAQUE = 64
_OTHER_LAYOUT = Oddity("its bytes are laid out in another way, as for another dtype", 0.2)
#: Numbers of 2 or 4 bytes have their high byte, which is mostly small, at every such place.
LEANINGS = {
    width: Measure(
        f"excess of small values in the last byte of every {width}",
        "linear",
        _OTHER_LAYOUT,
        _OTHER_LAYOUT,
    )
    for width in (2, 4)
}
#: In fewer bytes than the first, a leaning may be chance.
_FEWEST_BYTES, _BYTES_READ = 1024, 4096
_SMALL = 16


class OpaqueBytes(Measurer):
    """Another byte order or dtype moves the bytes that are near 0, or just below it."""

    def measure(self, view: View) -> Readings:
        values = view.values(self.key, "bytes")
        if not values:
            return {}
        data, bounds = values.joined_bytes()
        starts, sizes = bounds[:-1], np.diff(bounds)
        readings: Readings = {LENGTH: sizes}
        for width, measure in LEANINGS.items():
            counts = np.minimum(sizes, _BYTES_READ) // width
            # A sound starts in silence and a file with its header, so the middle says most.
            middles = starts + (sizes // width - counts) // 2 * width
            read = data[arrays.runs(middles, counts * width)].reshape(-1, width)
            is_small = (read < _SMALL) | (read >= 256 - _SMALL)
            first, last = (
                arrays.sums(is_small[:, place], arrays.offsets_of(counts))
                for place in (width // 2 - 1, -1)
            )
            readings[measure] = np.where(sizes >= _FEWEST_BYTES, (last - first) / counts, np.nan)
        return by_row(view, values.holders, readings)

"""Three bands of a satellite patch as the red, green and blue of a picture."""

import math
from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property

import numpy as np
from PIL import Image

from tfrbrowse.content.kinds.arrays import array_of
from tfrbrowse.description.conventions import colour_bands
from tfrbrowse.display.drawing.drawing import Drawing, Framing, Surface
from tfrbrowse.display.drawing.pictures import fitted, show_image
from tfrbrowse.display.drawing.visuals import band_axis
from tfrbrowse.display.trees.node import Node
from tfrbrowse.errors import DataError

#: The percentiles of a band that become black and full colour. The first is the default of most
#: GIS tools: a few clouds or missing pixels would otherwise leave the rest dark.
_STRETCHES = [(2, 98), (10, 90), (0, 100)]


class Bands:
    def __init__(self, nodes: Sequence[Node]) -> None:
        """Either a node for each band, or one that holds them all."""
        self._nodes = nodes

    @cached_property
    def _planes(self) -> dict[str, np.ndarray]:
        if len(self._nodes) > 1:
            return {node.label: _square(_array(node)) for node in self._nodes}
        array = _array(self._nodes[0])
        axis = band_axis(array.shape)
        if axis is None:
            raise DataError(f"{self._nodes[0].label} has no bands in this record")
        planes = np.moveaxis(array, axis, 0)
        return {f"[{place}]": plane for place, plane in enumerate(planes)}

    def draw(self, surface: Surface, framing: Framing) -> Drawing:
        names = list(self._planes)
        chosen = framing.bands
        if not (chosen and set(chosen).issubset(names)):
            chosen = colour_bands(names) or tuple(names[:3])
        low, high = _STRETCHES[framing.contrast % len(_STRETCHES)]
        channels = [Image.fromarray(stretched(self._planes[name], low, high)) for name in chosen]
        # Sentinel-2, for one, has coarser pixels in some bands than in others.
        size = max(channel.size for channel in channels)
        image = Image.merge("RGB", [channel.resize(size) for channel in channels])
        caption = "red {}  green {}  blue {}".format(*chosen)
        caption += f"  {size[0]}x{size[1]}  stretched {low}–{high}%"
        drawing = Drawing(replace(framing, bands=chosen), caption=caption, bands=names)
        show_image(drawing, fitted(image, surface), surface)
        return drawing


def stretched(plane: np.ndarray, low: float, high: float) -> np.ndarray:
    """Bytes that run from 0 to 255 between two percentiles. What is not finite is 0."""
    with np.errstate(all="ignore"):
        levels = np.abs(plane) if plane.dtype.kind == "c" else plane.astype(np.float32)
        is_finite = np.isfinite(levels)
        black, white = np.percentile(levels[is_finite], [low, high]) if is_finite.any() else (0, 1)
        shares = np.nan_to_num((levels - black) / (white - black or 1)).clip(0, 1)
    return (np.where(is_finite, shares, 0) * 255).round().astype(np.uint8)


def _array(node: Node) -> np.ndarray:
    array = array_of(node.value, node.meaning)
    if array is None or array.dtype == object or not array.size:
        raise DataError(f"{node.label} holds no numbers")
    return array


def _square(array: np.ndarray) -> np.ndarray:
    """A band whose shape is not described was offered because its length is a square."""
    side = math.isqrt(array.size)
    shape = array.shape[:2] if array.ndim > 1 else (side, side)
    if math.prod(shape) != array.size:
        raise DataError("a band is not one plane")
    return array.reshape(shape)

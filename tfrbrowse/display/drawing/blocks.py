"""A picture as coloured text, which any terminal can show.

A character covers two pixels by two, and has two colours. Its pixels are half as wide as tall.
"""

from collections.abc import Sequence
from functools import cache
from itertools import combinations
from typing import NamedTuple

import numpy as np
from PIL import Image
from rich.cells import cell_len
from rich.color import Color

from tfrbrowse.display.drawing.drawing import Line, Pixels, colour_role
from tfrbrowse.display.spans import Span

TAG_TEXT_COLOUR = (16, 16, 16)
#: How many rows a tag tries before it is left out.
_TAG_TRIES = 3
#: By which quarters have the foreground: 1 top left, 2 top right, 4 bottom left.
_GLYPHS = " ▘▝▀▖▌▞▛░▒"
#: For the last two, which mix colours: how much of the cell the foreground covers.
_SHADES = {8: 0.25, 9: 0.5}
_BITS = np.array([1, 2, 4, 8])
_QUARTERS = (np.arange(8)[:, None] & _BITS > 0).astype(np.float32)
_UPPER_HALF = 3
#: Many fonts draw quarters with seams, so one must remove this much squared error to be used.
_WORTH_A_QUARTER = 300
#: Dropping the two lowest bits of each channel cannot be seen, and makes runs and styles repeat.
_COARSE = 0xFC
#: The first sixteen colours differ from terminal to terminal.
_FIXED_COLOURS = range(16, 256)
#: A cell whose channels vary by less than this is of one colour.
_FLAT = 28
#: What the grain of a shade costs, against an error of colour.
_GRAIN = 0.05
_PACKING = np.array([1 << 16, 1 << 8, 1])

#: For each character: its place in `_GLYPHS`, its foreground and its background.
_Cells = tuple[np.ndarray, np.ndarray, np.ndarray]


class Tag(NamedTuple):
    """A box's label, and the pixel of its corner."""

    x: int
    y: int
    text: str
    colour: tuple[int, int, int]


def blocks(image: Image.Image, tags: Sequence[Tag] = (), few_colours: bool = False) -> list[Line]:
    """`few_colours` keeps to the palette of a 256-colour terminal, and dithers."""
    glyphs, fronts, backs = _dithered(image) if few_colours else _exact(image)
    # A space has no seam around it.
    texts = np.array(list(_GLYPHS))[np.where(fronts == backs, 0, glyphs)]
    rows = [
        Pixels("".join(text), front, back, few_colours)
        for text, front, back in zip(texts.tolist(), fronts.tolist(), backs.tolist(), strict=True)
    ]
    placed = _placed(tags, *glyphs.shape)
    return [_with_tags(pixels, placed.get(row, {})) for row, pixels in enumerate(rows)]


def _cells(pixels: np.ndarray) -> np.ndarray:
    """Rows, columns, the four quarters, and then whatever a pixel has."""
    odd = [(0, size % 2) for size in pixels.shape[:2]] + [(0, 0)] * (pixels.ndim - 2)
    even = np.pad(pixels, odd, "edge")
    return np.stack([even[y::2, x::2] for y in (0, 1) for x in (0, 1)], axis=2)


def _exact(image: Image.Image) -> _Cells:
    """Tries every way to part a cell's quarters in two, and gives each part its mean colour."""
    cells = _cells(np.asarray(image, np.float32))
    counts = _QUARTERS[1:].sum(1)[:, None]
    sums = _QUARTERS[1:] @ cells
    rest = cells.sum(2, keepdims=True) - sums
    # The parting whose two means explain most leaves the least error.
    explained = (sums**2 / counts + rest**2 / (4 - counts)).sum(-1)
    explained[..., _UPPER_HALF - 1] += _WORTH_A_QUARTER
    best = explained.argmax(-1)

    def colours(means: np.ndarray) -> np.ndarray:
        rgb = np.take_along_axis(means, best[..., None, None], 2)[:, :, 0].astype(np.int64)
        return (rgb & _COARSE) @ _PACKING

    return best + 1, colours(sums / counts), colours(rest / (4 - counts))


def _dithered(image: Image.Image) -> _Cells:
    """Shades where a cell is of one colour, which is where scattered quarters would show."""
    cells = _cells(np.asarray(image, np.int64))
    is_flat = np.ptp(cells, axis=2).max(-1) < _FLAT
    glyphs, front, back = _scattered(image)
    if is_flat.any():
        means = cells[is_flat].sum(1) // 4 & _COARSE
        colours, places = np.unique(means @ _PACKING, return_inverse=True)
        mixed = _mixed((colours[:, None] // _PACKING & 255).astype(np.float32))
        glyphs[is_flat], front[is_flat], back[is_flat] = (part[places] for part in mixed)
    return glyphs, front + _FIXED_COLOURS.start, back + _FIXED_COLOURS.start


def _mixed(colours: np.ndarray) -> _Cells:
    """The nearest colour of the palette, under a shade of whichever other brings it closest."""
    rgb = np.array(_palette().getpalette(), np.float32).reshape(-1, 3)
    lengths = (rgb**2).sum(1)
    back = (lengths - 2 * colours @ rgb.T).argmin(1)
    missing = colours - rgb[back]
    along = missing @ rgb.T - (missing * rgb[back]).sum(1, keepdims=True)
    apart = lengths + lengths[back, None] - 2 * rgb[back] @ rgb.T
    # How the squared error changes when each other colour covers a share of the cell.
    errors = [share * ((share + _GRAIN) * apart - 2 * along) for share in _SHADES.values()]
    best = np.hstack(errors).argmin(1)
    return np.array(list(_SHADES))[best // len(rgb)], best % len(rgb), back


def _scattered(image: Image.Image) -> _Cells:
    """Dithers the pixels to the palette, and then keeps two colours of each cell."""
    palette = _palette()
    indexed = image.quantize(palette=palette, dither=Image.Dither.FLOYDSTEINBERG)
    numbers = _cells(np.asarray(indexed, np.int64))
    rgb = np.array(palette.getpalette()).reshape(-1, 3)[numbers]
    apart = ((rgb[:, :, :, None] - rgb[:, :, None]) ** 2).sum(-1)
    # Of a cell's four colours, the two that stand in best for the others.
    pairs = np.array(list(combinations(range(4), 2)))
    best: np.ndarray = pairs[apart[:, :, pairs].min(3).sum(-1).argmin(-1)]
    to_each = np.take_along_axis(apart, best[..., None], 2)
    is_first = to_each[:, :, 0] <= to_each[:, :, 1]
    first, second = np.moveaxis(np.take_along_axis(numbers, best, 2), 2, 0)
    # No glyph covers the bottom right quarter, so its colour must be the background.
    flip = is_first[..., 3]
    glyphs = (is_first != flip[..., None]) @ _BITS
    front, back = np.where(flip, [second, first], [first, second])
    return glyphs, front, back


def _placed(tags: Sequence[Tag], height: int, width: int) -> dict[int, dict[int, Span]]:
    """By row and column: each tag above its box, or lower where another is in the way."""
    placed: dict[int, dict[int, Span]] = {}
    taken: set[tuple[int, int]] = set()
    for tag in tags:
        text = f" {tag.text} "
        size = cell_len(text)
        top, start = max(0, (tag.y - 1) // 2), min(tag.x // 2, width - size)
        for row in range(top, min(top + _TAG_TRIES, height)) if start >= 0 else ():
            if taken.isdisjoint(cells := [(row, x) for x in range(start, start + size)]):
                taken.update(cells)
                colours = f"{colour_role(TAG_TEXT_COLOUR)} on {colour_role(tag.colour)}"
                placed.setdefault(row, {})[start] = text, colours
                break
    return placed


def _with_tags(pixels: Pixels, tags: dict[int, Span]) -> Line:
    line: list[Span | Pixels] = []
    column = 0
    for start, tag in sorted(tags.items()):
        line += pixels.part(column, start), tag
        column = start + cell_len(tag[0])
    return [*line, pixels.part(column, None)]


@cache
def _palette() -> Image.Image:
    palette = Image.new("P", (1, 1))
    palette.putpalette([v for n in _FIXED_COLOURS for v in Color.from_ansi(n).get_truecolor()])
    return palette

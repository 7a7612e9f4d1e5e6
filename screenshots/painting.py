"""Paints the lines of a terminal as a picture, for the frames of an animation."""

from collections.abc import Iterable
from functools import cache

from PIL import Image, ImageDraw, ImageFont
from rich.cells import cell_len
from rich.style import Style
from textual.strip import Strip

from tfrbrowse.tui.theme import THEME

_WIDTH, _HEIGHT = 8, 16
_FONT_SIZE, _BASELINE = 13, 12
#: Fonts leave seams between blocks, so these are painted. By their quarters: 1 top left,
#: 2 top right, 4 bottom left, 8 bottom right.
_QUARTERS = " ▘▝▀▖▌▞▛▗▚▐▜▄▙▟█"
_EIGHTHS = "▁▂▃▄▅▆▇"
_SHADES = {"░": 64, "▒": 128}
_BRAILLE = 0x2800
#: The column and row of each of a braille character's dots.
_DOTS = [(0, 0), (0, 1), (0, 2), (1, 0), (1, 1), (1, 2), (0, 3), (1, 3)]


def painted(strips: Iterable[Strip], size: tuple[int, int]) -> Image.Image:
    image = Image.new("RGB", (size[0] * _WIDTH, size[1] * _HEIGHT), THEME.background)
    for row, strip in enumerate(strips):
        x, y = 0, row * _HEIGHT
        for segment in strip:
            style = segment.style or Style()
            front, back = _colours(style)
            image.paste(back, (x, y, x + cell_len(segment.text) * _WIDTH, y + _HEIGHT))
            for character in segment.text:
                image.paste(front, (x, y), _glyph(character, bool(style.bold)))
                x += cell_len(character) * _WIDTH
    return image


def _colours(style: Style) -> tuple[str, str]:
    front = style.color.get_truecolor().hex if style.color else str(THEME.foreground)
    back = style.bgcolor.get_truecolor().hex if style.bgcolor else str(THEME.background)
    return (back, front) if style.reverse else (front, back)


@cache
def _glyph(character: str, is_bold: bool) -> Image.Image:
    mask = Image.new("L", (_WIDTH, _HEIGHT), _SHADES.get(character, 0))
    draw = ImageDraw.Draw(mask)
    if character in _QUARTERS:
        for quarter in range(4):
            if _QUARTERS.index(character) >> quarter & 1:
                x, y = quarter % 2 * _WIDTH // 2, quarter // 2 * _HEIGHT // 2
                mask.paste(255, (x, y, x + _WIDTH // 2, y + _HEIGHT // 2))
    elif character in _EIGHTHS:
        top = _HEIGHT - (_EIGHTHS.index(character) + 1) * _HEIGHT // 8
        mask.paste(255, (0, top, _WIDTH, _HEIGHT))
    elif _BRAILLE <= ord(character) < _BRAILLE + 256:
        for dot, (column, row) in enumerate(_DOTS):
            if ord(character) >> dot & 1:
                x, y = 1 + column * _WIDTH // 2, 1 + row * _HEIGHT // 4
                mask.paste(255, (x, y, x + 2, y + 2))
    elif character not in _SHADES:
        font = ImageFont.truetype(f"DejaVuSansMono{'-Bold' if is_bold else ''}.ttf", _FONT_SIZE)
        draw.text((0, _BASELINE), character, 255, font, "ls")
    return mask

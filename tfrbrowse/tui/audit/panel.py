"""The evidence for a finding, drawn in the terminal: records side by side, with their values."""

from collections.abc import Sequence
from dataclasses import replace

from tfrbrowse.checks.evidence.exhibits import Side
from tfrbrowse.display.drawing.drawing import Line, Surface, blank, line_width, side_by_side
from tfrbrowse.display.drawing.plots import MARGIN, curves
from tfrbrowse.display.spans import Span, paragraph

#: For the roles of the evidence. The marks are reversed or underlined, to show without colour too.
_ROLES = {"error": "error reverse", "shared": "float underline"}
#: The fewest columns in which a record can be read.
SIDE_WIDTH = 36
#: With no more lines than this, there is room for no words under a picture.
LOW = 12
_GAP = 3
_TALLEST_CURVE = 8


def sides_under(above: Sequence[Line], sides: Sequence[Side], surface: Surface) -> list[Line]:
    """Each side gets an equal share of the width, and the height that is left."""
    width = (surface.width - _GAP * (len(sides) - 1)) // max(1, len(sides))
    room = replace(surface, width=width, height=max(1, surface.height - len(above)))
    # The blank line keeps a column at its full width.
    return [*above, *side_by_side([[*_side(side, room), [blank(width)]] for side in sides], _GAP)]


def _side(side: Side, room: Surface) -> list[Line]:
    """The values go beside the picture where there is room for both, and else under it."""
    caption = paragraph([(side.caption, "strong")], room.width) if side.caption else []
    if not side.picture:
        return [*caption, *_values(side, replace(room, height=room.height - len(caption)))]
    if room.width < 3 * room.height and room.height > LOW:
        values = _values(side, replace(room, height=room.height // 3))
        height = max(room.height // 2, room.height - len(caption) - len(values) - 1)
        picture, notes = _picture(side, replace(room, height=height))
        return [*caption, *picture, *paragraph(notes, room.width)[:1], *values]
    picture, notes = _picture(side, replace(room, width=room.width * 3 // 5 - _GAP))
    picture_width = max(map(line_width, picture), default=-_GAP)
    rest = replace(room, width=room.width - picture_width - _GAP, height=room.height - 2)
    words = [*caption, *_values(side, rest), *paragraph(notes, rest.width)]
    return side_by_side([picture, words], _GAP)


def _picture(side: Side, room: Surface) -> tuple[list[Line], list[Span]]:
    drawing = side.drawing(room)
    problems = [(f"{problem}  ", "error") for problem in drawing.problems]
    return drawing.lines, [*problems, (drawing.caption, "dim")]


def _values(side: Side, room: Surface) -> list[Line]:
    lines: list[Line] = []
    for title, spans in side.lines.items():
        marked = [(text, _ROLES.get(role, role)) for text, role in spans]
        lines += paragraph([(f"{title} ", "key"), *marked], room.width)
    height = min(_TALLEST_CURVE, room.height - len(lines) - 1)
    if side.curve is None or height < 2:
        return lines
    width = room.width - MARGIN
    lines += curves(side.curve, width, height)
    if side.marked_point is not None and side.marked_point < len(side.curve):
        column = round(side.marked_point * (width - 1) / (len(side.curve) - 1))
        lines.append([blank(MARGIN + column), ("▲", "error")])
    return lines

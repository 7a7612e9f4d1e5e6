"""Joins each kind of visual to the code that draws it."""

from collections.abc import Callable
from functools import partial

from tfrbrowse.description.model import Description
from tfrbrowse.display.drawing.bands import Bands
from tfrbrowse.display.drawing.drawing import Drawing, Framing, Surface
from tfrbrowse.display.drawing.episodes import Episode
from tfrbrowse.display.drawing.pictures import draw_picture
from tfrbrowse.display.drawing.plots import Plot
from tfrbrowse.display.drawing.sound import Sound
from tfrbrowse.display.drawing.visuals import Visual
from tfrbrowse.display.safe import safe
from tfrbrowse.errors import DataError

#: Keep it while the record is in view: it holds what one drawing can reuse of another.
Painter = Callable[[Surface, Framing], Drawing]


def painter_of(visual: Visual, description: Description) -> Painter:
    """A value that cannot be drawn gives a drawing with only a problem."""
    node = visual.nodes[0]
    draw: Painter
    if visual.kind == "episode":
        assert node.record and visual.group
        draw = Episode(node.record, visual.group, visual.nodes, description).draw
    elif visual.kind == "picture":
        draw = partial(draw_picture, node, description)
    elif visual.kind == "bands":
        draw = Bands(visual.nodes).draw
    elif visual.kind == "sound":
        draw = Sound(node, visual.rate).draw
    else:
        draw = Plot(node).draw

    def paint(surface: Surface, framing: Framing) -> Drawing:
        try:
            return draw(surface, framing)
        except DataError as error:
            return Drawing(framing, problems=[safe(str(error), 200)])

    return paint

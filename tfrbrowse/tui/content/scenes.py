"""Reads a record and draws one of its visuals for the stage. This runs off the UI thread."""

from collections import OrderedDict
from dataclasses import dataclass, field
from typing import NamedTuple

from tfrbrowse.display.drawing.drawing import Drawing, Framing, Surface
from tfrbrowse.display.drawing.painters import Painter, painter_of
from tfrbrowse.display.drawing.visuals import Visual, instruction_at, label_texts
from tfrbrowse.display.safe import safe
from tfrbrowse.tui.model.current import Current, RowId
from tfrbrowse.tui.model.state import State

_LABEL_WIDTH = 70
#: The record in view, and the one that was drawn ahead.
_KEPT_RECORDS = 2


class Shot(NamedTuple):
    """What to draw."""

    row_id: RowId
    #: The loader's, which changes whenever records may look different.
    version: int
    #: Perhaps of another record. Its like is drawn, or failing that the record's first visual.
    visual: Visual
    surface: Surface
    framing: Framing


@dataclass
class Scene:
    shot: Shot
    drawing: Drawing
    #: The one that was drawn, and all that the record has.
    visual: Visual | None = None
    visuals: list[Visual] = field(default_factory=list)
    labels: dict[str, str] = field(default_factory=dict)


@dataclass
class _Loaded:
    current: Current
    visuals: list[Visual]
    labels: dict[str, str]
    painters: dict[Visual, Painter] = field(default_factory=dict)
    last_scene: Scene | None = None


class Scenes:
    def __init__(self, state: State, first: Visual) -> None:
        self._state = state
        #: It may be of a value deep in the tree, which a look at the record would not find.
        self._first = (state.row_id, state.loader.version), first
        self._loaded: OrderedDict[tuple[RowId, int], _Loaded] = OrderedDict()

    def scene(self, shot: Shot) -> Scene:
        loaded = self._load(shot.row_id, shot.version)
        if not (loaded.last_scene and loaded.last_scene.shot == shot):
            loaded.last_scene = self._draw(loaded, shot)
        return loaded.last_scene

    def _load(self, row_id: RowId, version: int) -> _Loaded:
        place = row_id, version
        if place not in self._loaded:
            while len(self._loaded) >= _KEPT_RECORDS:
                self._loaded.popitem(last=False)
            current = self._state.loader.read(*row_id)
            description = self._state.description
            visuals = [visual for visual in current.visuals if visual.kind != "text"]
            if place == self._first[0] and self._first[1] not in visuals:
                visuals.append(self._first[1])
            record = current.record
            labels = label_texts(record, description, _LABEL_WIDTH) if record else {}
            self._loaded[place] = _Loaded(current, visuals, labels)
        self._loaded.move_to_end(place)
        return self._loaded[place]

    def _draw(self, loaded: _Loaded, shot: Shot) -> Scene:
        record, description = loaded.current.record, self._state.description
        if not (record and loaded.visuals):
            cause = "nothing to draw in this record" if record else "this record is damaged"
            return Scene(shot, Drawing(shot.framing, problems=[cause]))
        visual = next((own for own in loaded.visuals if own == shot.visual), loaded.visuals[0])
        if visual not in loaded.painters:
            loaded.painters[visual] = painter_of(visual, description)
        drawing = loaded.painters[visual](shot.surface, shot.framing)
        drawing.caption = drawing.caption or safe(loaded.current.entry.origin.rpartition("/")[2])
        labels = loaded.labels
        if visual.kind == "picture" and (
            task := instruction_at(record, description, drawing.framing.step)
        ):
            labels = {"": safe(task, 2 * _LABEL_WIDTH), **labels}
        return Scene(shot, drawing, visual, loaded.visuals, labels)

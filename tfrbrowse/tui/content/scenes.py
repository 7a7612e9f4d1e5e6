"""Reads a record and draws one of its visuals for the stage. This runs off the UI thread."""

from dataclasses import dataclass, field
from functools import lru_cache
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


class Scenes:
    def __init__(self, state: State, first: Visual) -> None:
        self._state = state
        #: It may be of a value deep in the tree, which a look at the record would not find.
        self._first, self._first_place = first, (state.row_id, state.loader.version)
        self.scene = lru_cache(_KEPT_RECORDS)(self._draw)
        self._loaded = lru_cache(_KEPT_RECORDS)(self._load)

    def _load(self, row_id: RowId, version: int) -> _Loaded:
        current, description = self._state.loader.read(*row_id), self._state.description
        if current.is_huge:
            # The others are let go of before it is parsed.
            self._loaded.cache_clear()
            self.scene.cache_clear()
        visuals = current.drawable
        if (row_id, version) == self._first_place and self._first not in visuals:
            visuals.append(self._first)
        labels = label_texts(current.record, description, _LABEL_WIDTH) if current.record else {}
        return _Loaded(current, visuals, labels)

    def _draw(self, shot: Shot) -> Scene:
        loaded, description = self._loaded(shot.row_id, shot.version), self._state.description
        record, labels = loaded.current.record, loaded.labels
        if not (record and loaded.visuals):
            cause = "nothing to draw in this record" if record else "this record is damaged"
            return Scene(shot, Drawing(shot.framing, problems=[cause]))
        visual = next((own for own in loaded.visuals if own == shot.visual), loaded.visuals[0])
        if visual not in loaded.painters:
            loaded.painters[visual] = painter_of(visual, description)
        drawing = loaded.painters[visual](shot.surface, shot.framing)
        drawing.caption = drawing.caption or safe(loaded.current.entry.origin.rpartition("/")[2])
        task = instruction_at(record, description, drawing.framing.step)
        if task and visual.kind == "picture":
            labels = {"": safe(task, 2 * _LABEL_WIDTH), **labels}
        return Scene(shot, drawing, visual, loaded.visuals, labels)

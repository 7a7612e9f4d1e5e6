"""What there is to see in a record, the most telling first. Drawing it is left to the others."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from enum import IntEnum, auto
from typing import Literal

from tfrbrowse.content.kinds import audio
from tfrbrowse.description import conventions
from tfrbrowse.description.groups import SEQUENCE, Group
from tfrbrowse.description.model import Description
from tfrbrowse.display.cells import cell_text
from tfrbrowse.display.prose import is_prose
from tfrbrowse.display.trees.node import Node, unfolded
from tfrbrowse.records.record import Feature, FeatureKey, Record

Kind = Literal["episode", "picture", "bands", "sound", "text", "plot"]
#: More series than this are drawn as a heat map.
MAX_SERIES = 8
#: A step with more numbers than this under one key holds an embedding, which no one reads as plots.
MAX_DIMENSIONS = 32
#: A shorter list is read more easily as numbers than as a plot.
_FEWEST_POINTS = 8
#: Beside a sample rate, a list that lasts this long is a sound.
_SHORTEST_SOUND_SECONDS = 0.05
#: Under a first size this small, an array's planes are bands, and not the slices of a volume.
_MOST_LEADING_BANDS = 16
_SMALLEST_BAND = 8
_LONGEST_INSTRUCTION = 1000
_ARRAYS = ("raw", "tensor", "array")


class Rank(IntEnum):
    FILMED_EPISODE = auto()
    COMPOSITE = auto()
    PICTURE = auto()
    MASK = auto()
    SOUND = auto()
    EPISODE = auto()
    TEXT = auto()
    TOKENS = auto()
    #: Other lists that run in parallel.
    SERIES = auto()
    PLOT = auto()
    FLAT_PLOT = auto()
    #: Shown only if the user asks for it.
    ON_REQUEST = auto()


@dataclass(frozen=True)
class Visual:
    """Those of two records are equal if they show the same keys in the same way."""

    kind: Kind
    name: str
    rank: Rank = field(compare=False)
    nodes: Sequence[Node] = field(compare=False)
    #: Of a sound: samples a second.
    rate: int = field(default=0, compare=False)
    #: Of an episode. By the time that it is drawn, the description may no longer have the group.
    group: Group | None = field(default=None, compare=False)

    @property
    def has_steps(self) -> bool:
        """Whether it is an episode, or a picture of several frames."""
        node = self.nodes[0]
        is_clip = node.meaning and len(node.meaning.shape or ()) == 4
        return self.kind == "episode" or (
            self.kind == "picture" and bool(is_clip or _is_many(node))
        )

    @property
    def has_thumbnail(self) -> bool:
        return self.kind in ("picture", "bands") and self.nodes[0].key is not None

    def shows(self, key: FeatureKey | None) -> bool:
        return key is not None and any(node.key == key for node in self.nodes)


def visuals_of(nodes: Sequence[Node], description: Description) -> list[Visual]:
    """`nodes` are a record's tree."""
    every = list(unfolded(nodes))
    found = [*_episodes(every, description), *_composites(every, description)]
    found += filter(None, (visual_of(node, description) for node in every))
    return sorted(found, key=lambda visual: visual.rank)


def visual_of(node: Node, description: Description) -> Visual | None:
    """Of one value alone."""
    meaning = node.meaning

    def visual(kind: Kind, rank: Rank, rate: int = 0) -> Visual:
        return Visual(kind, node.label, rank, [node], rate)

    if _is_picture(node):
        return visual("picture", Rank.MASK if meaning and meaning.mask else Rank.PICTURE)
    if _is_text(node):
        return visual("text", Rank.TOKENS if meaning and meaning.kind == "tokens" else Rank.TEXT)
    if not _is_plottable(node):
        return None
    if rate := _sample_rate(node, description):
        return visual("sound", Rank.SOUND, rate)
    return visual("plot", _plot_rank(node, description))


def _is_picture(node: Node) -> bool:
    meaning = node.meaning
    if meaning is None or meaning.is_picture:
        return meaning is not None
    shape = meaning.shape or ()
    is_grid = len(shape) == 2 and min(shape) > MAX_SERIES
    return is_grid and meaning.kind in _ARRAYS and meaning.dtype != "string"


def _is_text(node: Node) -> bool:
    if node.meaning and node.meaning.kind == "tokens":
        return True
    value = Feature("bytes", [node.value]) if isinstance(node.value, bytes) else node.value
    return isinstance(value, Feature) and is_prose(value, node.meaning)


# Episodes


def step_groups(description: Description) -> list[Group]:
    """The groups whose items follow each other in time, and have something to watch."""
    return [group for group in description.groups.values() if _is_watchable(group, description)]


def _is_watchable(group: Group, description: Description) -> bool:
    members = [description[key] for key in group.keys]
    if any(known.is_picture and known.role != "mask" for known in members):
        return True
    series = [
        known
        for known in members
        if known.dtype != "bytes" and known.kind != "tokens" and not known.classes
        if known.role != "box" and (known.values_per_item or 1) <= MAX_DIMENSIONS
    ]
    if group.name in (conventions.STEPS, SEQUENCE) or any(k.role == "time" for k in members):
        return bool(series)
    is_unordered = group.name == "examples" or conventions.graph_set(group.keys[0].name)
    has_other_items = any(known.role == "box" or known.kind == "tokens" for known in members)
    return any(known.dtype == "float" for known in series) and not (is_unordered or has_other_items)


def _episodes(nodes: Sequence[Node], description: Description) -> Iterator[Visual]:
    for group in step_groups(description):
        by_key = {node.key: node for node in reversed(nodes) if node.key in group.values_per_item}
        members = [by_key[key] for key in group.keys if key in by_key]
        if members and members[0].record and group.item_count(members[0].record):
            is_filmed = any(node.meaning and node.meaning.is_picture for node in members)
            rank = Rank.EPISODE if group.name == conventions.STEPS else Rank.SERIES
            rank = Rank.FILMED_EPISODE if is_filmed else rank
            yield Visual("episode", group.name, rank, members, group=group)


def instruction_at(record: Record, description: Description, step: int) -> str:
    """The task at that step, or that of the whole record. The text is not yet safe."""
    for key in description.with_role("instruction"):
        group = description.group_of(key)
        features = record.features(key) or [Feature(None, ())]
        values = group.item(record, key, step) if group else features[0].values
        if values and isinstance(values[0], bytes) and values[0]:
            return values[0][:_LONGEST_INSTRUCTION].decode(errors="replace")
    return ""


# Bands


def band_axis(shape: Sequence[int]) -> int | None:
    """Where an array of this shape has three bands or more, if it has."""
    if len(shape) != 3:
        return None
    if shape[2] >= 3 and (shape[2] < min(shape[:2]) or shape[0] == shape[1]):
        return 2
    return 0 if 3 <= shape[0] <= _MOST_LEADING_BANDS else None


def _composites(nodes: Sequence[Node], description: Description) -> Iterator[Visual]:
    bands = [node for node in nodes if _is_band(node, description)]
    if len(bands) >= 3:
        is_scene = description.patch or any(conventions.is_named("band", n.label) for n in bands)
        yield Visual("bands", "bands", Rank.COMPOSITE if is_scene else Rank.MASK, bands)
    for node in nodes:
        meaning = node.meaning
        if meaning is None or meaning.kind not in _ARRAYS or meaning.dtype == "string":
            continue
        if meaning.problem:
            continue  # Its picture says what is wrong.
        shape = meaning.shape or ()
        axis = band_axis(shape)
        if axis is not None and sorted(shape)[1] >= _SMALLEST_BAND and not _is_many(node):
            is_photograph = shape[axis] == 3 or (shape[axis] == 4 and meaning.dtype == "uint8")
            # Instruments measure in more than 8 bits. Planes of bytes are seen one by one first.
            rank = Rank.MASK if meaning.dtype == "uint8" else Rank.COMPOSITE
            rank = Rank.ON_REQUEST if is_photograph else rank
            yield Visual("bands", f"{node.label}, by bands", rank, [node])


def _is_many(node: Node) -> bool:
    """Whether the node holds a value for each step or object."""
    value = node.value
    if isinstance(value, Feature):
        return value.dtype == "bytes" and len(value.values) > 1
    return not isinstance(value, bytes)


def _is_band(node: Node, description: Description) -> bool:
    value, meaning = node.value, node.meaning
    if not (node.key and isinstance(value, Feature)) or description[node.key].group:
        return False
    if meaning:
        shape = meaning.shape or ()
        is_plane = len(shape) == 2 or shape[2:] == (1,)
        is_array = meaning.kind in _ARRAYS and not (meaning.mask or meaning.problem)
        return is_array and is_plane and min(shape[:2]) >= _SMALLEST_BAND
    side = math.isqrt(len(value.values))
    is_square = side >= _SMALLEST_BAND and side * side == len(value.values)
    return is_square and value.dtype != "bytes" and conventions.is_named("band", node.key.name)


# Plots and sounds


def _is_plottable(node: Node) -> bool:
    value, meaning = node.value, node.meaning
    if meaning and meaning.kind in (*_ARRAYS, "audio"):
        return meaning.dtype != "string" and bool(meaning.shape or meaning.problem)
    if isinstance(value, Feature):
        return value.dtype != "bytes" and len(value.values) > 1
    if isinstance(value, Sequence) and not isinstance(value, bytes | str):
        return any(step.values and step.dtype != "bytes" for step in value[:8])
    return False


def _plot_rank(node: Node, description: Description) -> Rank:
    if node.meaning:
        return Rank.ON_REQUEST if node.meaning.kind == "classes" else Rank.PLOT
    is_list = isinstance(node.value, Feature)
    points = node.value.values if is_list else node.value
    if len(points) < _FEWEST_POINTS or (node.key and description[node.key].role == "box"):
        return Rank.ON_REQUEST
    is_float = (node.value if is_list else points[0]).dtype == "float"
    is_on_or_off = is_list and len(set(points[:64])) <= 2
    return Rank.PLOT if is_float and not is_on_or_off else Rank.FLAT_PLOT


def _sample_rate(node: Node, description: Description) -> int:
    """That of a WAV file, or the one that the record states. 0 for a value that is no sound."""
    value, meaning = node.value, node.meaning
    if meaning and meaning.kind == "audio":
        while not isinstance(value, bytes):
            value = value.values[0] if isinstance(value, Feature) else value[0]
        return 0 if meaning.problem else audio.sample_rate(value)
    if not (node.record and isinstance(value, Feature)):
        return 0
    count = math.prod(meaning.shape or ()) if meaning else len(value.values)
    for key in description.with_role("sample_rate"):
        for feature in (node.record.features(key) or [])[:1]:
            rate = feature.values[0] if feature.values and feature.dtype != "bytes" else 0
            if rate >= 1 and count >= max(_FEWEST_POINTS**2, rate * _SHORTEST_SOUND_SECONDS):
                return round(rate)
    return 0


# Captions


def label_texts(record: Record, description: Description, width: int) -> dict[str, str]:
    """By key, the record's labels and its caption, the plainest label first; or else its id."""
    captions = [key for key in description.texts if conventions.is_named("caption", key.name)]
    keys = [
        key
        for key in description.with_role("label", "names") + captions
        if key.section == "context" and not description[key].group and key.name in record.context
    ]
    keys.sort(key=lambda key: len(key.name))
    keys = keys or [key for key in description.ids[:1] if description[key].observed.is_single]
    return {key.name: cell_text(record, key, width, description) for key in keys[:3]}

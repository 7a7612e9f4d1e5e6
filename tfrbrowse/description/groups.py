"""Keys whose values run in parallel, and the boxes among them."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, TypeVar

from tfrbrowse.records.record import FeatureKey, Record

#: The group of a SequenceExample's feature lists.
SEQUENCE = "sequence"

#: The layouts of a box, by the coordinates that they store. "x" and "y" are its centre.
LAYOUTS = {
    "xyxy": ("xmin", "ymin", "xmax", "ymax"),
    "yxyx": ("ymin", "xmin", "ymax", "xmax"),
    "xywh": ("xmin", "ymin", "width", "height"),
    "cxcywh": ("x", "y", "width", "height"),
}
#: A side above this is in pixels: no fraction is this far out by a slip.
LEAST_PIXELS = 2
#: A number, or a NumPy array with one for each box.
_Numbers = TypeVar("_Numbers", bound=Any)


@dataclass(frozen=True)
class Group:
    name: str
    #: For each key, how many of its values belong to one item; None where that varies. In a
    #: feature list an item is always one step, however many values it has.
    values_per_item: Mapping[FeatureKey, int | None]
    is_declared: bool = False

    @property
    def keys(self) -> list[FeatureKey]:
        return list(self.values_per_item)

    def item_counts(self, record: Record) -> dict[FeatureKey, float]:
        """How many items each key that the record has holds. A fraction is a broken item."""
        counts: dict[FeatureKey, float] = {}
        for key, width in self.values_per_item.items():
            features = record.features(key)
            if features is not None and key.section == "sequence":
                counts[key] = len(features)
            elif features is not None and width:
                counts[key] = len(features[0].values) / width
        return counts

    def item_count(self, record: Record) -> int:
        """The number of items that most of the keys hold."""
        votes = Counter(self.item_counts(record).values())
        return int(votes.most_common(1)[0][0]) if votes else 0

    def item(self, record: Record, key: FeatureKey, number: int) -> Sequence[Any]:
        """The key's values for one item; none where it has too few."""
        features = record.features(key) or []
        if key.section == "sequence":
            return features[number].values if number < len(features) else ()
        width = self.values_per_item[key]
        if not features or not width:
            return ()
        return features[0].values[number * width : (number + 1) * width]


@dataclass(frozen=True)
class Boxes:
    """One set of bounding boxes: four keys of one coordinate each, or one key of four."""

    #: For each coordinate, its key and its place among that key's values for one box.
    places: Mapping[str, tuple[FeatureKey, int]] = field(hash=False)
    #: "fraction" of the picture, or "pixel".
    unit: str
    is_unit_declared: bool = False
    group: str | None = None
    picture: FeatureKey | None = None
    #: The keys of each box's class number and class name.
    label: FeatureKey | None = None
    names: FeatureKey | None = None
    #: Whether the keys follow a convention whose readers take fractions, whatever they hold.
    expects_fractions: bool = False

    @property
    def keys(self) -> tuple[FeatureKey, ...]:
        """The keys that hold the coordinates."""
        return tuple(dict.fromkeys(key for key, _ in self.places.values()))

    @property
    def all_keys(self) -> tuple[FeatureKey, ...]:
        """With those of the classes, which come first."""
        return (*filter(None, [self.names, self.label]), *self.keys)

    @property
    def is_packed(self) -> bool:
        return len(self.keys) == 1

    def coordinates(self, values: Mapping[FeatureKey, _Numbers]) -> dict[str, _Numbers]:
        """A list or array for each coordinate, from the flat values of each of `keys`."""
        stride = 4 if self.is_packed else 1
        return {name: values[key][start::stride] for name, (key, start) in self.places.items()}

    @staticmethod
    def corners(box: Mapping[str, _Numbers]) -> tuple[_Numbers, _Numbers, _Numbers, _Numbers]:
        """xmin, ymin, xmax and ymax, from the coordinates of any layout."""
        if "xmax" in box:
            return box["xmin"], box["ymin"], box["xmax"], box["ymax"]
        width, height = box["width"], box["height"]
        if "xmin" in box:
            xmin, ymin = box["xmin"], box["ymin"]
        else:
            xmin, ymin = box["x"] - width / 2, box["y"] - height / 2
        return xmin, ymin, xmin + width, ymin + height

    @staticmethod
    def is_horizontal(coordinate: str) -> bool:
        """Whether the coordinate scales with the picture's width, rather than its height."""
        return coordinate in ("xmin", "xmax", "x", "width")

"""Joins the class lists of several inputs by name.

The first input keeps its numbers. A class that only a later input has is added at the end.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

from tfrbrowse.description.key import KeyDescription
from tfrbrowse.description.model import Declaration, Description

#: In a mask, the pixels that belong to no class. No class is given this number.
IGNORED_PIXEL = 255
_BACKGROUNDS = ("background", "_background_", "__background__")


@dataclass(frozen=True)
class ClassList:
    #: By number, with "" for a number that has no class.
    names: tuple[str, ...]
    #: The `name` of each item of a label map, where `names` holds its `display_name`.
    other_names: tuple[str, ...] = ()

    @classmethod
    def by_number(cls, names: Mapping[int, str]) -> "ClassList":
        return cls(tuple(names.get(number, "") for number in range(max(names, default=-1) + 1)))

    @classmethod
    def of(cls, known: KeyDescription) -> "ClassList | None":
        """None if the classes have no names. TFDS may give only their count."""
        is_named = any(name not in ("", str(number)) for number, name in enumerate(known.classes))
        return cls(known.classes, known.other_class_names) if is_named else None

    def declared_for(self, key_name: str, source: str) -> Declaration:
        statements = {"classes": self.names, "other_class_names": self.other_names}
        return Declaration(key_name, statements, source)

    @cached_property
    def numbered(self) -> dict[int, str]:
        """Without the background, which is 0 whether or not a list names it."""
        named = {number: name for number, name in enumerate(self.names) if name}
        if named.get(0, "").lower() in _BACKGROUNDS:
            del named[0]
        return named

    def numbers_in(self, other: "ClassList") -> dict[int, int]:
        """For each of these classes that the other list has, its number there."""
        theirs = other.numbered
        by_name = {other.other_names[n]: n for n in reversed(theirs)} if other.other_names else {}
        by_name |= {name: number for number, name in reversed(theirs.items())}
        numbers = {}
        for number, name in self.numbered.items():
            second_name = self.other_names[number] if self.other_names else name
            if theirs.get(number) == name:
                # Two classes may share a name, as the two cranes of ImageNet do.
                numbers[number] = number
            elif name in by_name or (second_name in by_name and not other.other_names):
                numbers[number] = by_name[name if name in by_name else second_name]
        return numbers

    def changes_to(self, merged: "ClassList") -> dict[int, int]:
        """The numbers that change when these classes become part of a merged list."""
        moved = {old: new for old, new in self.numbers_in(merged).items() if old != new}
        # A number that this list lacks is a fault. It must not come to mean another's class, so
        # it moves past the end of the merged list, where the audit still finds it.
        taken = merged.numbered.keys() - self.numbered.keys() - {0, IGNORED_PIXEL}
        return moved | {number: number + len(merged.names) for number in taken}

    def includes(self, other: "ClassList") -> bool:
        """Whether it is true of records that the other list describes."""
        return other.numbered.items() <= self.numbered.items()

    def joined(self, later: "ClassList") -> "ClassList":
        names, other_names = list(self.names), list(self.other_names or self.names)
        known = later.numbers_in(self)
        for number, name in later.numbered.items():
            if number in known:
                continue
            is_free = number >= len(names) or (number > 0 and not names[number])
            place = number if is_free else len(names) + (len(names) == IGNORED_PIXEL)
            gap = [""] * (place + 1 - len(names))
            names, other_names = names + gap, other_names + gap
            names[place], other_names[place] = name, (later.other_names or later.names)[number]
        return ClassList(tuple(names), () if other_names == names else tuple(other_names))


@dataclass(frozen=True)
class MergedClasses:
    classes: ClassList
    #: For each of the dataset's sources, its own list, or None if it has none.
    of_sources: Sequence[ClassList | None]


def merge_classes(declared: Sequence[Description]) -> Mapping[str, MergedClasses]:
    """By key, where the lists differ. `declared` has the Description of each source."""
    distinct = {id(description): description for description in declared}
    names = {
        declaration.name: None
        for description in distinct.values()
        for declaration in description.declarations
        if declaration.statements.get("classes") and not declaration.is_glob
    }
    merged = {}
    for name in names:
        lists = {key: ClassList.of(description[name]) for key, description in distinct.items()}
        different = list(dict.fromkeys(filter(None, lists.values())))
        if len(different) > 1 or (different and lists[id(declared[0])] is None):
            classes = different[0]
            for later in different[1:]:
                classes = classes.joined(later)
            merged[name] = MergedClasses(classes, [lists[id(source)] for source in declared])
    return merged

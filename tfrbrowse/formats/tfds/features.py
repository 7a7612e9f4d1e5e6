"""Builds features.json from the Description, the input's own features.json and a survey.

The Description says what the keys mean, and the input's file says how they were nested. The survey
has the last word: a size is fixed only if every record has it.
"""

import math
from collections.abc import Collection, Mapping
from dataclasses import dataclass

from tfrbrowse.description.key import KeyDescription
from tfrbrowse.description.model import Description
from tfrbrowse.errors import DataError
from tfrbrowse.formats.tfds import items, layout
from tfrbrowse.formats.tfds.layout import Leaf, Path, Repeat
from tfrbrowse.formats.tfds.survey import RecordFacts, StepKeys, Surveyor

#: RLDS wants the steps of an episode as a Dataset, and not as a Sequence.
_RLDS_STEPS = "steps"


@dataclass(frozen=True)
class Features:
    leaves: list[Leaf]
    #: By the name of a leaf.
    class_names: dict[str, tuple[str, ...]]


@dataclass(frozen=True)
class FeatureBuilder:
    description: Description
    #: The leaves of the input's features.json, by name.
    originals: Mapping[str, Leaf]

    def surveyor(self, loose_keys: Collection[str]) -> Surveyor:
        """`loose_keys` never ran in parallel with their group, so a Sequence does not ask it."""
        description = self.description
        pictures = [key.name for key in description.where(items.holds_pictures)]
        declared = [name for name in pictures if "image" in items.declared_node(description[name])]
        steps = []
        for group in description.groups.values():
            is_dataset = self._repeat_of(group.name).class_name == layout.DATASET
            widths = {
                key.name: width
                for key, width in group.values_per_item.items()
                if width and key.name.startswith(f"{group.name}/")
                if is_dataset or key.name not in loose_keys
            }
            if widths:
                steps.append(StepKeys(group.name, widths, is_dataset))
        return Surveyor(frozenset(pictures), frozenset(declared), tuple(steps))

    def build(self, survey: RecordFacts) -> Features:
        _refuse_mixed_dtypes(survey)
        leaves, class_names = {}, {}
        for leaf in self.originals.values():
            if leaf.stored_keys != [leaf.name] and survey.keys.keys() >= set(leaf.stored_keys):
                _refuse_torn(leaf, survey)
                leaves[leaf.name] = leaf
                if names := self.description[leaf.stored_keys[-1]].classes:
                    class_names[leaf.name] = names
        covered = {key for leaf in leaves.values() for key in leaf.stored_keys}
        for name in survey.keys.keys() - covered:
            leaves[name], names = self._leaf(name, survey)
            if names:
                class_names[name] = names

        def precedence(leaf: Leaf) -> tuple[bool, bool, str]:
            is_in_group = any(isinstance(step, Repeat) for step in leaf.path[:-1])
            return len(leaf.path) > 1, not is_in_group, leaf.name

        return Features(layout.placed(sorted(leaves.values(), key=precedence)), class_names)

    def _leaf(self, name: str, survey: RecordFacts) -> tuple[Leaf, tuple[str, ...]]:
        known, facts = self.description[name], survey.keys[name]
        item = items.special_item(known, facts)
        width = known.values_per_item
        if known.group and width and facts.lengths.are_multiples_of(width):
            path, shape = self._path_in_group(name, known, survey), known.shape or ()
        else:
            path, shape = self._plain_path(name), _record_shape(name, known, survey)
            if item and len(shape) > len(item.shape) and _is_list_of(item.shape, shape):
                count = -1 if -1 in shape else math.prod(shape) // math.prod(item.shape)
                path, shape = (*path, Repeat(length=count)), item.shape
        if item and item.shape == shape:
            return Leaf(path, item.node), item.class_names
        return Leaf(path, items.tensor(known, facts, shape)), ()

    def _plain_path(self, name: str) -> Path:
        if name in self.originals:
            return tuple(step for step in self.originals[name].path if isinstance(step, str))
        parts = name.split("/")
        return tuple(parts) if all(parts) else (name,)

    def _path_in_group(self, name: str, known: KeyDescription, survey: RecordFacts) -> Path:
        group, path = known.group or "", self._plain_path(name)
        repeat = self._repeat_of(group)
        if survey.length_of(name) != repeat.length * (known.values_per_item or 0):
            repeat = repeat._replace(length=-1)
        for depth in range(len(path) + 1):
            if layout.name_of(path[:depth]) == group:
                return (*path[:depth], repeat, *path[depth:])
        return (*path, Repeat())

    def _repeat_of(self, group: str) -> Repeat:
        for leaf in self.originals.values():
            for depth, step in enumerate(leaf.path):
                if isinstance(step, Repeat) and layout.name_of(leaf.path[:depth]) == group:
                    return step
        return Repeat(layout.DATASET if group == _RLDS_STEPS else layout.SEQUENCE)


def _record_shape(name: str, known: KeyDescription, survey: RecordFacts) -> tuple[int, ...]:
    """The shape of a record's values. A key that some records lack is a list of varying length."""
    length, lengths = survey.length_of(name), survey.keys[name].lengths
    shape = known.shape
    if shape is not None and not known.group and shape.count(-1) <= 1:
        size = abs(math.prod(shape))
        if -1 in shape:
            if lengths.are_multiples_of(size):
                return shape
        elif length == size or (lengths.constant == size and _is_optional(known)):
            return shape
        elif size > 1 and lengths.constant == size:
            return (-1, *shape)
    return (-1,) if length is None else () if length == 1 else (length,)


def _is_optional(known: KeyDescription) -> bool:
    """TFDS fills in such a Tensor where a record lacks it."""
    return bool(items.declared_node(known).get("tensor", {}).get("optional"))


def _is_list_of(item_shape: tuple[int, ...], shape: tuple[int, ...]) -> bool:
    return -1 not in item_shape and shape[len(shape) - len(item_shape) :] == item_shape


def _refuse_mixed_dtypes(survey: RecordFacts) -> None:
    for name, facts in survey.keys.items():
        if len(facts.dtypes) > 1:
            raise DataError(
                f"'{name}' is {' in some records and '.join(sorted(facts.dtypes))} in others, "
                "which TFDS could not load. Give it one type with --put, or --drop it."
            )


def _refuse_torn(leaf: Leaf, survey: RecordFacts) -> None:
    """Lists of lists are stored as values and row lengths, and an edit may change only one."""
    *_, lengths, values = leaf.stored_keys
    if len(leaf.repeats) < 2:
        return
    body = leaf.node.get("tensor") or leaf.node.get("boundingBox") or {}
    width = math.prod(layout.dimensions(body)) if layout.encoding_of(body) == "none" else 1
    if width > 0 and survey.keys[lengths].values.total * width != survey.keys[values].lengths.total:
        raise DataError(
            f"'{lengths}' does not add up to the values in '{values}', so TFDS could not load "
            f"them. Leave both out with --drop '{leaf.name}/*'."
        )

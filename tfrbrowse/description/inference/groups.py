"""Which keys run in parallel, and how many values each has for one item."""

import math
from collections import Counter
from dataclasses import replace
from itertools import islice

from tfrbrowse.description import conventions
from tfrbrowse.description.groups import SEQUENCE
from tfrbrowse.description.inference.statements import Statements
from tfrbrowse.description.key import KeyDescription
from tfrbrowse.description.model import Description, common_prefix
from tfrbrowse.description.sample import SampledKeys, mostly
from tfrbrowse.records.record import FeatureKey

#: By the place of each record, how many values or items it has.
Counts = dict[int, int]
#: Every two lists are compared, so only this many of them are.
_MOST_LISTS = 300
#: Most pairs of lists are seen to be unrelated in this many records.
_FIRST_RECORDS = 16
#: With this many different lengths, their common divisor is no accident.
_LENGTHS_THAT_SHOW_A_DIVISOR = 8


def find(description: Description, sample: SampledKeys) -> Statements:
    groups = _by_convention(description, sample)
    taken = {key for keys in groups.values() for key in keys}
    free = [
        key
        for key, known in description.keys.items()
        if key.section == "context" and key not in taken and _may_join_a_group(known)
    ]
    for keys in _by_lengths(free, sample):
        name = common_prefix([key.name for key in keys])
        if not name or name in groups or name in description.groups:
            tokens = [key for key in keys if key in description.tokens]
            name = (tokens or keys)[0].name
        groups[name] = keys

    grouped = {key for keys in groups.values() for key in keys}
    lone_lists = [key for key in free if key not in grouped and "/" in key.name]
    lone_lists = [key for key in lone_lists if not description[key].observed.is_single]
    for key in description:
        if key.section == "sequence" and not description[key].group:
            # A chat keeps the fields that only some messages have as feature lists.
            folders = [name for name in groups if key.name.startswith(f"{name}/")]
            group = folders[0] if folders else SEQUENCE
            yield key, {"group": group}
            for other in lone_lists[:_MOST_LISTS]:
                is_beside = key.name.startswith(other.name.rpartition("/")[0] + "/")
                if is_beside and _width(sample[other].counts, sample[key].counts) == 1:
                    yield other, {"group": group}
    for name, keys in groups.items():
        for key in keys:
            yield key, {"group": name}


def _may_join_a_group(known: KeyDescription) -> bool:
    """A key whose shape is settled for the whole record has no items."""
    if known.group or known.is_declared("group"):
        return False
    if known.content and known.content.shape_from:
        return known.dtype == "bytes"
    return not known.is_declared("shape") or known.kind == "array" or known.values_per_item is None


def _by_convention(description: Description, sample: SampledKeys) -> dict[str, list[FeatureKey]]:
    """The steps of RLDS, the sets of TF-GNN, and the objects that boxes are drawn around."""
    groups: dict[str, list[FeatureKey]] = {}
    keys = [k for k in description if k.section == "context" and _may_join_a_group(description[k])]
    for key in keys:
        graph_set = conventions.graph_set(key.name)
        if key.name.startswith(f"{conventions.STEPS}/"):
            groups.setdefault(conventions.STEPS, []).append(key)
        elif graph_set and not conventions.is_named("count", key.name):
            groups.setdefault(graph_set, []).append(key)

    if any(_varies(sample[key].counts) for key in groups.get(conventions.STEPS, ())):
        # A key with one value for a whole episode would make each episode one step.
        steps = groups[conventions.STEPS]
        groups[conventions.STEPS] = [
            key for key in steps if set(sample[key].counts.values()) != {1}
        ]
    if not groups and (steps := _as_long_as_rewards(keys, sample)):
        groups[conventions.STEPS] = steps

    for boxes in description.boxes:
        first = boxes.keys[0]
        if first not in keys or any(first in members for members in groups.values()):
            continue
        items = _item_counts(description, sample, list(boxes.keys))
        folder = conventions.objects_folder(first.name)
        fellows = [
            key
            for key in keys
            if key not in boxes.keys and _describes_objects(key, folder, sample[key].counts, items)
        ]
        members = [*boxes.keys, *fellows]
        name = folder or common_prefix([key.name for key in members]) or "boxes"
        groups[name] = list(dict.fromkeys(groups.get(name, []) + members))
    return groups


def _as_long_as_rewards(keys: list[FeatureKey], sample: SampledKeys) -> list[FeatureKey]:
    """An episode has a reward for each step, which tells its steps even where all are as long."""
    for key in keys:
        rewards = sample[key].counts
        if conventions.is_named("reward", key.name) and mostly(n > 2 for n in rewards.values()):
            # Observations with one step more belong too, or trimming would put them out of line.
            one_more = {place: n + 1 for place, n in rewards.items()} if _varies(rewards) else {}
            steps = [
                other
                for other in keys
                if _width(sample[other].counts, rewards) or _width(sample[other].counts, one_more)
            ]
            return steps if len(steps) > 1 else []
    return []


def _describes_objects(key: FeatureKey, folder: str, counts: Counts, items: Counts) -> bool:
    if folder and key.name.startswith(f"{folder}/"):
        if conventions.is_named("count", key.name) and max(counts.values(), default=0) <= 1:
            return False
        # Labels that do not match their boxes are a fault to report, not a reason to part them.
        is_label = conventions.is_named("label", key.name) or conventions.is_named(
            "names", key.name
        )
        return (is_label and any(counts.values())) or _width(counts, items, 0.51) is not None
    return _varies(items) and _width(counts, items) is not None


def _by_lengths(keys: list[FeatureKey], sample: SampledKeys) -> list[list[FeatureKey]]:
    """Lists whose lengths vary together. Lists of one fixed length may be unrelated."""
    lists = [key for key in keys if _varies(sample[key].counts)][:_MOST_LISTS]
    lists.sort(key=lambda key: _mean_length(sample[key].counts))
    groups: dict[FeatureKey, list[FeatureKey]] = {}
    for key in lists:
        counts = sample[key].counts
        start = dict(islice(((place, n) for place, n in counts.items() if n), _FIRST_RECORDS))
        likely = (lead for lead in groups if _width(start, sample[lead].counts, 0.5))
        leaders = (lead for lead in likely if _width(counts, sample[lead].counts))
        groups.setdefault(next(leaders, key), []).append(key)
    return [sorted(group, key=keys.index) for group in groups.values() if len(group) > 1]


def _varies(counts: Counts) -> bool:
    """More than a few faulty records differ from the usual length."""
    if len(set(counts.values())) < 2:
        return False
    lengths = Counter(filter(None, counts.values()))
    unusual = lengths.total() - max(lengths.values(), default=0)
    return unusual >= max(2, 0.1 * lengths.total())


def _mean_length(counts: Counts) -> float:
    lengths = list(filter(None, counts.values()))
    return sum(lengths) / len(lengths) if lengths else math.inf


def _width(counts: Counts, items: Counts, share: float = 0.9) -> int | None:
    """The whole number of values for each item, if that share of the records agree on one."""
    ratios = Counter([counts[place] / items[place] for place in counts if items.get(place)])
    if not ratios:
        return None
    ratio = max(ratios, key=ratios.__getitem__)
    is_agreed = ratios[ratio] >= share * ratios.total()
    return int(ratio) if is_agreed and ratio >= 1 and ratio.is_integer() else None


def _item_counts(description: Description, sample: SampledKeys, keys: list[FeatureKey]) -> Counts:
    """From a key whose item has a known size, or else from the shortest list."""
    for key in keys:
        known = description[key]
        width = len(known.coordinates) or (known.is_declared("shape") and known.values_per_item)
        if key.section == "sequence":
            width = 1
        if width and sample[key].counts:
            return {place: count // width for place, count in sample[key].counts.items()}
    shortest = min(keys, key=lambda key: _mean_length(sample[key].counts))
    counts = sample[shortest].counts
    lengths = set(counts.values())
    shows_divisor = len(lengths) >= _LENGTHS_THAT_SHOW_A_DIVISOR
    width = math.gcd(*lengths) if shows_divisor and description[shortest].dtype == "float" else 1
    return {place: count // width for place, count in counts.items()}


def item_counts(description: Description, sample: SampledKeys, group: str) -> Counts:
    return _item_counts(description, sample, description.groups[group].keys)


def shapes(description: Description, sample: SampledKeys) -> Statements:
    items = {name: item_counts(description, sample, name) for name in description.groups}
    for key, known in description.keys.items():
        if known.shape is not None or known.kind == "array":
            continue
        if known.group and key.section == "context":
            width = len(known.coordinates) or _width(sample[key].counts, items[known.group], 0.51)
            is_label = known.classes or conventions.is_named("label", key.name)
            width = width or (1 if is_label or known.dtype == "bytes" else None)
        else:
            width = _fixed_length(sample[key].lengths)
        if key in sample.keys:
            yield key, {"shape": (-1,) if width is None else () if width == 1 else (width,)}


def _fixed_length(lengths: list[int]) -> int | None:
    """An empty list stands for a missing value, and says nothing of the shape."""
    filled = set(lengths) - {0}
    return filled.pop() if len(filled) == 1 else None


def with_item_shape(known: KeyDescription) -> KeyDescription:
    """`--as x=array[-1,7]` gives the shape of the whole list, of which an item is one row."""
    is_whole = known.kind == "array" and known.group and known.section == "context"
    if is_whole and known.shape and known.shape[0] == -1:
        return replace(known, shape=known.shape[1:])
    return known

"""Keys that say something about another key: its size, its padding, its count, its names."""

from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from itertools import pairwise
from typing import Any

from tfrbrowse.description import conventions
from tfrbrowse.description.conventions import is_named
from tfrbrowse.description.inference.groups import Counts, item_counts
from tfrbrowse.description.inference.statements import Statements, holds_numbers, nearest
from tfrbrowse.description.key import Role
from tfrbrowse.description.model import Description
from tfrbrowse.description.sample import KeySample, SampledKeys, mostly
from tfrbrowse.records.record import FeatureKey

_FORMAT_NAMES = {b"jpeg", b"jpg", b"png", b"gif", b"bmp", b"webp"}
#: Keys are compared in pairs, so only this many of a kind are.
_MOST_COMPARED = 60
#: A pattern in fewer lists than this may be chance.
_FEWEST_LISTS = 3
#: The largest value of an index must differ in this many ways to be seen to follow a size.
_FEWEST_SIZES = 4


def pictures_of_masks_and_boxes(description: Description, sample: SampledKeys) -> Statements:
    pictures = description.where(lambda known: known.is_picture and known.role != "mask")
    for key in description.with_role("mask", "box"):
        beside = [picture for picture in pictures if picture.section == key.section]
        if picture := nearest(key, beside or pictures):
            yield key, {"of": picture.name}


def picture_details(description: Description, sample: SampledKeys) -> Statements:
    """The keys that store the height, width, channels and format of a picture or an array."""
    integers = description.where(lambda known: known.dtype == "int64")
    names = dict.fromkeys(key.name for key in integers if key.section == "context")
    shaped = description.where(
        lambda known: known.kind == "image" or bool(known.content and known.content.shape_from)
    )
    # A mask shares the size keys of its picture, which comes first.
    shaped.sort(key=lambda key: description[key].role == "mask")
    claimed: set[FeatureKey] = set()
    for key in shaped:
        for size, role in _size_keys(description, sample, key, names):
            if size not in claimed:
                claimed.add(size)
                yield size, {"role": role, "of": key.name}

    for key in description.texts:
        words = sample[key].firsts.values()
        is_format = mostly(isinstance(w, bytes) and w.lower() in _FORMAT_NAMES for w in words)
        picture = nearest(key, shaped)
        if picture and (is_format or is_named("format", key.name)):
            yield key, {"role": "format", "of": picture.name}
        elif picture and is_named("color_space", key.name):
            yield key, {"role": "color_space", "of": picture.name}


def _size_keys(
    description: Description, sample: SampledKeys, key: FeatureKey, integers: Collection[str]
) -> Iterator[tuple[FeatureKey, Role]]:
    content = description[key].content
    assert content
    if is_named("thumbnail", key.name):
        return
    choices = conventions.shape_keys(key.name, integers)
    named = next(
        (names for names in choices if not _size_a_box(description, sample, key, names)), None
    )
    stated = content.shape_from or named or _sizes_by_values(sample, key, integers)
    roles: list[Role] = ["shape"] if len(stated) == 1 else ["height", "width", "channels"]
    for size, role in zip(stated, roles, strict=False):
        if isinstance(size, str) and size in integers:
            yield FeatureKey("context", size), role


def _size_a_box(
    description: Description, sample: SampledKeys, picture: FeatureKey, names: Sequence[str]
) -> bool:
    """Beside x and y, a height and a width that are not the picture's are those of a box."""
    sides = [FeatureKey("context", name) for name in names[:2]]
    if len(sides) < 2 or _state_size(sample, picture, sides):
        return False
    folder = conventions.folder_of(names[0])
    free = (key.name for key in description.where(lambda known: known.role != "box"))
    beside = [name for name in free if conventions.folder_of(name) == folder]
    return bool(conventions.position_pairs(beside))


def _state_size(
    sample: SampledKeys, picture: FeatureKey, keys: list[FeatureKey], step: int = 1
) -> bool:
    """Whether the keys start with the height and width; or with a `step` of -1, the reverse."""
    return mostly(
        tuple(n for key in keys for n in sample[key].lists.get(place, ()))[:2] == size[::step]
        for place, size in sample[picture].picture_sizes.items()
        if place in sample[keys[0]].lists
    )


def repeated_sizes(description: Description, sample: SampledKeys) -> Statements:
    """Keys that give a picture's size once more, as img_h and img_w may beside rows and cols."""
    pictures = description.where(lambda known: known.is_picture and known.role != "mask")
    integers = description.where(lambda known: known.dtype == "int64" and not known.role)
    free = {key.name: key for key in integers if pictures and key.section == "context"}

    def sized_by(key: FeatureKey, *others: FeatureKey, step: int = 1) -> FeatureKey | None:
        stated = (each for each in pictures if _state_size(sample, each, [key, *others], step))
        return nearest(key, stated)

    for width, height in conventions.size_pairs(free):
        is_single = description[width].observed.is_single
        if is_single and (picture := sized_by(free[height], free[width])):
            yield free[height], {"role": "height", "of": picture.name}
            yield free[width], {"role": "width", "of": picture.name}
    for name, key in free.items():
        if not is_named("size", name) or is_named("original", name):
            continue
        if picture := sized_by(key):
            yield key, {"role": "shape", "of": picture.name}
        elif sized_by(key, step=-1) or (is_named("pixels", name) and sized_by(key, key)):
            # No role says that the width comes first, or that one number is both sides.
            yield key, {"unit": "pixel"}


def _sizes_by_values(
    sample: SampledKeys, picture: FeatureKey, integers: Collection[str]
) -> list[str]:
    """The two keys that nearly always equal the picture's height and its width, or one of both."""
    sizes = sample[picture].picture_sizes
    integers = [name for name in integers if not is_named("original", name)]
    for name in (name for name in integers if is_named("size", name)):
        if _state_size(sample, picture, [FeatureKey("context", name)]):
            return [name]
    found: list[str] = []
    for side in 0, 1:
        for name in (name for name in integers if name not in found):
            firsts = sample[FeatureKey("context", name)].firsts
            if mostly((firsts.get(place) == size[side] for place, size in sizes.items()), 0.8):
                found.append(name)
                break
    return found if len(found) == 2 else []


def token_masks(description: Description, sample: SampledKeys) -> Statements:
    """Lists beside another list, which mark its padding, its segments or what the loss counts."""
    lists = description.where(lambda known: holds_numbers(known) and not known.observed.is_single)
    marks = [key for key in lists[:_MOST_COMPARED] if _is_binary(sample[key])]
    marked = [key for key in lists[:_MOST_COMPARED] if key not in marks]
    # Token ids come first, and of those the ones that a model reads.
    marked.sort(key=lambda key: (key not in description.tokens, is_named("answer", key.name)))
    for key in lists:
        named: list[Role] = ["loss_mask", "segment_ids", "paddings", "padding_mask"]
        role = next((role for role in named if is_named(role, key.name)), None)
        if role is None and key not in marks:
            continue
        beside = [other for other in marked if other != key and _as_long(sample, key, other)]
        if role == "loss_mask":
            beside.sort(key=lambda other: not is_named("answer", other.name))
        if role in ("padding_mask", "paddings") and key not in marks:
            continue
        if role is None:
            role, beside = _padding_by_values(sample, key, beside)
        target = nearest(key, [k for k in beside if k in description.tokens] or beside)
        if role and (target or role == "loss_mask"):
            yield key, {"role": role, "of": target and target.name}


def _is_binary(values: KeySample) -> bool:
    return mostly(set(numbers) <= {0, 1} for numbers in values.lists.values())


def _as_long(sample: SampledKeys, key: FeatureKey, other: FeatureKey) -> bool:
    counts = sample[other].counts
    pairs = ((count, counts.get(place)) for place, count in sample[key].counts.items())
    return key.section == other.section and mostly((a == b for a, b in pairs), 0.51)


def _padding_by_values(
    sample: SampledKeys, mask: FeatureKey, beside: list[FeatureKey]
) -> tuple[Role | None, list[FeatureKey]]:
    """A padding mask changes once along a list, and on one side of it a single value repeats."""
    marks = sample[mask].lists
    changes = (sum(a != b for a, b in pairwise(numbers)) for numbers in marks.values())
    if len(marks) < _FEWEST_LISTS or not mostly(count <= 1 for count in changes):
        return None, []
    choices: list[tuple[Role, int]] = [("padding_mask", 0), ("paddings", 1)]
    for role, mark in choices:
        if padded := [key for key in beside if _is_padded_at(sample[key].lists, marks, mark)]:
            return role, padded
    return None, []


def _is_padded_at(
    lists: dict[int, Sequence[Any]], marks: dict[int, Sequence[Any]], padding_mark: int
) -> bool:
    padding: Counter[Any] = Counter()
    real: Counter[Any] = Counter()
    for place, numbers in lists.items():
        for number, mark in zip(numbers, marks.get(place, ()), strict=False):
            (padding if mark == padding_mark else real)[number] += 1
    if padding.total() < 4 or not real:
        return False
    value, count = padding.most_common(1)[0]
    return count >= 0.9 * padding.total() and real[value] < 0.5 * real.total()


def _sizes_of_lists(description: Description, sample: SampledKeys) -> dict[str, Counts]:
    """For each group, and each list outside the groups, its number of items in each record."""
    sizes = {name: item_counts(description, sample, name) for name in description.groups}
    lists = description.where(lambda known: not known.group and not known.observed.is_single)
    return sizes | {key.name: sample[key].counts for key in lists[:_MOST_COMPARED]}


def counts(description: Description, sample: SampledKeys) -> Statements:
    sizes = _sizes_of_lists(description, sample)
    for key in description.where(lambda known: known.dtype == "int64" and not known.role):
        if description[key].group or not description[key].observed.is_single:
            continue
        numbers = sample[key].firsts
        is_count, distinct = is_named("count", key.name), len(set(numbers.values()))
        # Without a name, a few numbers would be equal by chance.
        if not is_count and distinct < 3:
            continue
        # So would a constant such as `num_classes`, unless its name says what it counts.
        share = 0.51 if is_count and distinct > 1 else 0.9
        matches = [
            FeatureKey("context", name)
            for name, size in sizes.items()
            if distinct > 1 or conventions.names_count_of(key.name, name)
            if mostly((size.get(place, 0) == number for place, number in numbers.items()), share)
        ]
        if counted := nearest(key, matches):
            yield key, {"role": "count", "of": counted.name}


def indexes(description: Description, sample: SampledKeys) -> Statements:
    sizes = _sizes_of_lists(description, sample)
    for key in description.with_role("count"):
        sizes.setdefault(description[key].of or "", sample[key].firsts)
    for key in description.where(lambda known: known.dtype == "int64" and not known.role):
        known, lists = description[key], sample[key].lists
        largest = {place: max(numbers) for place, numbers in lists.items()}
        others = (name for name in sizes if name not in (key.name, known.group))
        if is_named("index", key.name):
            inputs = [k.name for k in description.tokens if not is_named("answer", k.name)]
            fitting = [name for name in others if _stays_within(lists, sizes[name])]
            # The smallest group that they fit is the one that they fill.
            fitting.sort(key=lambda name: sum(sizes[name].values()))
            yield key, {"role": "index", "of": next(iter(inputs + fitting), None)}
        elif known.observed.is_single or known.content or known.classes:
            continue
        elif len(set(largest.values())) >= _FEWEST_SIZES:
            # Step numbers fill every list that runs beside them, and point into none.
            apart = (name for name in others if sizes[name] != sample[key].counts)
            filled = (name for name in apart if _fills(largest, sizes[name]))
            if name := next((name for name in filled if _stays_within(lists, sizes[name])), None):
                yield key, {"role": "index", "of": name}


def _stays_within(lists: dict[int, Sequence[Any]], sizes: Counts) -> bool:
    return mostly(
        min(numbers) >= 0 and max(numbers) < sizes.get(place, 0) for place, numbers in lists.items()
    )


def _fills(largest: dict[int, int], sizes: Counts) -> bool:
    """The largest value follows the number of items, as a label's does not."""
    # Each list is tried against every other, so the search ends as soon as too many miss.
    may_fit = len(largest)
    for place, number in largest.items():
        size = sizes.get(place, 0)
        if not 0.7 * (size - 1) <= number < size:
            may_fit -= 1
            if may_fit < 0.7 * len(largest):
                return False
    return True


def class_names(description: Description, sample: SampledKeys) -> Statements:
    texts = [key for key in description.texts if description[key].role is None]
    for label in description.labels:
        if description[label].dtype != "int64" or description.with_role("names", of=label):
            continue
        named = (label._replace(name=name) for name in conventions.class_name_keys(label.name))
        twins = [key for key in named if key in texts]
        twins += [key for key in texts if _pairs_with(sample[label], sample[key])]
        if twins:
            yield twins[0], {"role": "names", "of": label.name}


def _pairs_with(numbers: KeySample, names: KeySample) -> bool:
    """Each class has one name and each name one class, over many more records than classes."""
    pairs = [(number, names.firsts.get(place)) for place, number in numbers.firsts.items()]
    distinct = len(set(pairs))
    sides = {len(set(side)) for side in zip(*pairs, strict=True)}
    return sides == {distinct} and 2 <= distinct <= len(pairs) / 8

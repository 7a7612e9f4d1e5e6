"""What the values of a key hold: pictures, arrays, text, token ids."""

import math
import re
from collections import Counter
from collections.abc import Collection
from dataclasses import replace
from itertools import islice, pairwise, permutations
from statistics import median_low

from tfrbrowse.content.kinds import images
from tfrbrowse.content.kinds.number_types import sixteen_bit_numbers
from tfrbrowse.content.meaning import Meaning
from tfrbrowse.description.conventions import is_named
from tfrbrowse.description.inference.statements import Statements, holds_numbers
from tfrbrowse.description.key import KeyDescription
from tfrbrowse.description.model import Description
from tfrbrowse.description.sample import KeySample, SampledKeys, mostly
from tfrbrowse.description.values import confirms
from tfrbrowse.errors import DataError
from tfrbrowse.records.record import FeatureKey

_CONTROL_CODES = re.compile(rb"[\x00-\x08\x0e-\x1f]")
#: Losses ignore the id -100, and no vocabulary has millions of tokens.
_TOKEN_IDS = range(-100, 2**21)
#: Tags and byte values stay below this, and the ids of a vocabulary do not.
_LARGEST_TAG = 300
#: A picture with no more values than this, beside a photograph of its size, is its mask.
_MOST_MASK_VALUES = 32
#: A mask in colours that is also named as one may have this many, which no photograph has.
_MOST_MASK_COLOURS = 255
#: Quantized embeddings are at least this long, which hashes seldom are.
_SHORTEST_EMBEDDING = 32
#: Every two keys are tried as a height and a width, so only this many are.
_MOST_SIZE_KEYS = 8
_POOLED_OF_A_VALUE = 8192
#: A serialized picture gives its dtype and its shape within this many bytes.
_TENSOR_HEADER_BYTES = 24


def agreed(meanings: Collection[Meaning | None]) -> Meaning | None:
    """The kind that most values have, with only the details that all of those share."""
    if not any(meanings):
        return None
    kinds = Counter(meaning.kind if meaning else None for meaning in meanings)
    [(kind, support)] = kinds.most_common(1)
    if kind is None or 2 * support < len(meanings):
        return None
    votes = Counter(meaning for meaning in meanings if meaning and meaning.kind == kind)
    alike = [meaning for meaning, _ in votes.most_common()]
    # A corrupt value tells its kind, but no details.
    alike = [meaning for meaning in alike if not meaning.problem] or alike
    is_bare_guess = alike[0].guess and not alike[0].shape_from
    if is_bare_guess and support < 0.8 * len(meanings):
        return None
    if kind == "raw":
        alike = _of_one_dtype(alike, votes)
    first = alike[0]
    details = list(dict.fromkeys(meaning.detail for meaning in alike))
    return replace(
        first,
        format="/".join(dict.fromkeys(meaning.format for meaning in alike if meaning.format)),
        dtype=first.dtype if all(meaning.dtype == first.dtype for meaning in alike) else None,
        shape=_shared_shape([meaning.shape for meaning in alike]),
        detail="/".join(details) if kind == "image" or len(details) == 1 else "",
        problem="",
    )


def _of_one_dtype(alike: list[Meaning], votes: Counter[Meaning]) -> list[Meaning]:
    # A record with no negative value looks unsigned, so a tenth of signed ones is enough.
    signed = sum(votes[meaning] for meaning in alike if meaning.dtype == "int16")
    if alike[0].dtype == "uint16" and 10 * signed >= votes.total():
        alike = [replace(m, dtype="int16") if m.dtype == "uint16" else m for m in alike]
    usual = alike[0].dtype, alike[0].shape_from
    return [meaning for meaning in alike if (meaning.dtype, meaning.shape_from) == usual]


def _shared_shape(shapes: list[tuple[int, ...] | None]) -> tuple[int, ...] | None:
    known = [shape for shape in shapes if shape is not None]
    if len(known) < len(shapes) or len(set(map(len, known))) > 1:
        return None
    return tuple(sizes[0] if len(set(sizes)) == 1 else -1 for sizes in zip(*known, strict=True))


def with_declared_content(known: KeyDescription, sample: KeySample) -> KeyDescription:
    """Adds what the sample shows, such as the format, to a content that was declared."""
    declared = known.content
    found = declared and agreed(sample.meanings.values())
    if declared and declared.kind == "text":
        return replace(known, content=replace(declared, prose=_is_prose(sample)))
    if declared and found and declared.shape_from and declared.shape_from == found.shape_from:
        return replace(known, content=replace(declared, shape=found.shape))
    if not (declared and found and confirms(declared, found)):
        return known
    shape = found.shape if declared.shape is None else declared.shape
    mask = (found.mask or None) if declared.mask is None else declared.mask
    return replace(known, content=replace(found, mask=mask, shape=shape))


def of_bytes(description: Description, sample: SampledKeys) -> Statements:
    singles = description.where(lambda known: known.dtype == "int64" and known.observed.is_single)
    sides = (key for key in singles if mostly(n >= 4 for n in _integers(sample[key])))
    sizes = list(islice(sides, _MOST_SIZE_KEYS))
    for key in description.where(lambda known: known.dtype == "bytes" and not known.content):
        values = sample[key]
        content = agreed(values.meanings.values())
        if _is_picture_by_name(key, content, values):
            content = Meaning("image")
        if content is None or (content.guess and not content.shape_from):
            content = _pixels_of_stored_size(sample, key, sizes) or content
        if content and content.guess and content.dtype in ("float16", "uint16", "int16"):
            content = _settled_sixteen_bits(content, values)
        content = content or _text_in_another_encoding(values) or _quantized(values)
        if content and content.kind in ("text", "json"):
            is_called_prose = is_named("prose", key.name) and not is_named("names", key.name)
            content = replace(content, prose=is_called_prose or _is_prose(values))
        yield key, {"content": content}


def _settled_sixteen_bits(content: Meaning, values: KeySample) -> Meaning:
    """One value seldom has enough numbers to tell half floats from integers. All together may."""
    whole_values = [value for value in values.whole_values.values() if len(value) % 2 == 0]
    starts = [start for place, start in values.firsts.items() if place not in values.whole_values]
    codes: list[int] = []
    for value in whole_values + starts:
        if isinstance(value, bytes) and len(value) % 2 == 0:
            numbers = memoryview(value).cast("H")
            codes += numbers[:: len(numbers) // _POOLED_OF_A_VALUE | 1]
    pooled = sixteen_bit_numbers(b"".join(whole_values), codes)
    # Every value has had its vote on the sign of integers.
    if "float16" not in (content.dtype, pooled.dtype):
        return content
    return replace(content, dtype=pooled.dtype, undecided=pooled.undecided)


def _is_picture_by_name(key: FeatureKey, content: Meaning | None, values: KeySample) -> bool:
    """Where too few of the values are pictures to tell by them."""
    if not is_named("picture", key.name) or (content and content.kind != "text"):
        return False
    filled = list(filter(None, values.firsts.values()))
    is_misused = bool(content) and is_named("always_a_picture", key.name)
    return is_misused or not filled or any(map(images.image_format, filled))


def _pixels_of_stored_size(
    sample: SampledKeys, key: FeatureKey, sizes: list[FeatureKey]
) -> Meaning | None:
    """Raw pixels whose height and width stand in two of the keys `sizes`, whatever their names."""
    values = sample[key]
    choices = []
    for height, width in permutations(sizes, 2):
        heights, widths = sample[height].firsts, sample[width].firsts
        places = [p for p in values.whole_values if p in heights and p in widths]
        for depth in (1, 3, 4) if places else ():
            fits = (
                size == heights.get(place, 0) * widths.get(place, 0) * depth
                for place, size in values.byte_sizes.items()
            )
            if mostly(fits):
                roughness = _roughness(values.whole_values[places[0]], widths[places[0]] * depth)
                dimensions = (height.name, width.name, depth)
                seen = [(heights[p], widths[p], depth) for p in heights.keys() & widths.keys()]
                choices.append((roughness, dimensions, _shared_shape(list(seen))))
    if not choices:
        return None
    # With height and width the right way round, each row is like the next.
    _, dimensions, shape = min(choices, key=lambda choice: choice[0])
    return Meaning("raw", dtype="uint8", shape=shape, shape_from=dimensions, guess=True)


def _integers(values: KeySample) -> list[int]:
    return [value for value in values.firsts.values() if isinstance(value, int)]


def _roughness(pixels: bytes, row_bytes: int) -> float:
    places = range(0, len(pixels) - row_bytes, len(pixels) // 2000 | 1)
    return sum(abs(pixels[at] - pixels[at + row_bytes]) for at in places) / max(1, len(places))


def _starts(values: KeySample) -> list[bytes]:
    return [value for value in values.firsts.values() if isinstance(value, bytes) and value]


def _text_in_another_encoding(values: KeySample) -> Meaning | None:
    """It is still mostly ASCII, and has no control codes."""
    text = b"".join(_starts(values))
    is_text = len(text) > 40 and mostly((byte < 0x80 for byte in text[:20_000]), 0.7)
    return Meaning("text") if is_text and not _CONTROL_CODES.search(text) else None


def _quantized(values: KeySample) -> Meaning | None:
    """Bytes of one length that crowd around 128. Half of random bytes would be this near."""
    sizes = set(values.byte_sizes.values())
    pooled = b"".join(_starts(values)[:100])
    if len(sizes) != 1 or min(sizes) < _SHORTEST_EMBEDDING or len(pooled) < 256:
        return None
    if not mostly((64 <= byte < 192 for byte in pooled), 0.65):
        return None
    return Meaning("raw", dtype="uint8", shape=(min(sizes),), guess=True)


def _is_prose(values: KeySample) -> bool:
    # Chinese and Japanese have no spaces.
    verdicts = (
        text.count(b" ") > 1 or (len(text) > 15 and not text.isascii()) for text in _starts(values)
    )
    return mostly(verdicts, 0.51)


def of_arrays(description: Description, sample: SampledKeys) -> Statements:
    """Lists of numbers whose shape the record or an Earth Engine mixer states."""
    for key in description.where(lambda known: holds_numbers(known) and not known.content):
        known = description[key]
        content = agreed(sample[key].meanings.values())
        lengths = known.observed.lengths
        if not content and description.patch and lengths and lengths.low == lengths.high:
            shape = _patch_shape(description.patch[0], lengths.low)
            dtype = "int64" if known.dtype == "int64" else "float32"
            content = shape and Meaning("array", dtype=dtype, shape=shape, shape_from=shape)
        if content and content.kind == "array" and not known.is_declared("shape"):
            yield key, {"content": content, "shape": content.shape}


def _patch_shape(patch: tuple[int, int], count: int) -> tuple[int, int] | None:
    """The mixer does not tell of the margin that `kernelSize` adds to both sides."""
    height, width = patch
    margin = (math.isqrt((height - width) ** 2 + 4 * count) - height - width) // 2
    shape = height + margin, width + margin
    return shape if 0 <= margin <= max(patch) and math.prod(shape) == count else None


def tokens(description: Description, sample: SampledKeys) -> Statements:
    lists = description.where(
        lambda known: (
            known.dtype == "int64"
            and not (known.content or known.classes or known.observed.is_single)
            and len(known.shape or ()) < 2
        )
    )
    found = [key for key in lists if _holds_tokens(key.name, sample[key])]
    if found or description.tokens:
        found += [key for key in lists if _holds_answer_tokens(key.name, sample[key])]
    for key in found:
        yield key, {"content": Meaning("tokens", guess=True)}


def _holds_tokens(name: str, values: KeySample) -> bool:
    ids = values.numbers
    if is_named("not_tokens", name) or not mostly((n in _TOKEN_IDS for n in ids[:5000]), 0.98):
        return False
    if is_named("tokens", name):
        return len(set(ids)) >= 4 and max(ids) >= 16 and max(values.counts.values()) > 1
    return median_low(map(len, values.lists.values())) >= 8 and _is_like_text(values)


def _is_like_text(values: KeySample) -> bool:
    """In text a few ids are very common and most are rare, and they come in no order."""
    frequencies = Counter(values.numbers)
    # The commonest may be padding.
    counts = [count for _, count in frequencies.most_common()[1:]]
    if len(counts) < 50 or max(frequencies) <= _LARGEST_TAG:
        return False
    commonest_share = sum(counts[: len(counts) // 20]) / sum(counts)
    pairs = [pair for ids in values.lists.values() for pair in pairwise(ids) if pair[0] != pair[1]]
    is_sorted = mostly((before < after for before, after in pairs), 0.8)
    # Pixels and sound samples are near their neighbours, far more than they are to the rest.
    step = median_low([abs(before - after) for before, after in pairs] or [0])
    ids = [before for before, _ in pairs]
    leap = median_low([abs(a - b) for a, b in zip(ids, reversed(ids), strict=True)] or [0])
    # A text ends with a special token or with padding, however even its other ids are.
    lasts = Counter(ids[-1] for ids in values.lists.values())
    is_framed = max(lasts.values()) >= max(8, 0.7 * lasts.total())
    return (commonest_share >= 0.2 or is_framed) and not is_sorted and 2 * step >= leap


def _holds_answer_tokens(name: str, values: KeySample) -> bool:
    """Beside other tokens. Under a label's name, small numbers are tags."""
    if not is_named("answer_tokens", name):
        return False
    large = {number for number in values.numbers if number > _LARGEST_TAG}
    return len(large) > 16 or is_named("tokens", name)


def masks(description: Description, sample: SampledKeys) -> Statements:
    for key, known in description.keys.items():
        content = known.content
        if content is None:
            continue
        is_unsaid = content.mask is None or not known.is_declared("content")
        is_open = is_unsaid and (content.could_be_mask or content.format == "PNG")
        # The Object Detection API stores the masks of objects as floats.
        is_array = content.kind == "array" and len(known.shape or ()) > 1 and not content.shape_from
        is_said_by_name = is_array and is_named("object_mask", key.name)
        if (
            content.mask
            or is_said_by_name
            or (is_open and _is_mask_by_values(description, sample, key))
        ):
            yield key, {"role": "mask", "content": replace(content, mask=True)}


def _is_mask_by_values(description: Description, sample: SampledKeys, key: FeatureKey) -> bool:
    """It has few distinct values, and lies beside a picture of its size that has many."""
    sizes = sample[key].picture_sizes
    beside = [
        other
        for other in description.where(lambda known: known.is_picture and known.role != "mask")
        if other != key
        and mostly(sample[other].picture_sizes.get(place) == size for place, size in sizes.items())
    ]
    content = description[key].content
    assert content
    most = _MOST_MASK_COLOURS if is_named("mask", key.name) else _MOST_MASK_VALUES
    counts = _value_counts(content, sample[key]) if beside else []
    # A colour picture with one value is a camera that was off.
    if not mostly(count <= most for count in counts) or (
        max(counts) == 1 and not content.could_be_mask
    ):
        return False
    return any(
        count > _MOST_MASK_VALUES
        for other in beside
        for count in _value_counts(description[other].content, sample[other])
    )


def _value_counts(content: Meaning | None, values: KeySample) -> list[float]:
    """How many distinct values or colours a few of the pictures have. Infinity stands for many."""
    if content and content.kind == "array":
        return [len(set(numbers)) for numbers in values.lists.values()]
    if content and content.kind in ("raw", "tensor"):
        start = _TENSOR_HEADER_BYTES if content.kind == "tensor" else 0
        return [len(set(pixels[start:])) for pixels in values.whole_values.values()]
    return [_colour_count(data) for data in values.whole_values.values()]


def _colour_count(data: bytes) -> float:
    try:
        picture = images.load_image(data)
    except (DataError, ValueError):
        return math.inf
    # Pillow counts the values of a 16-bit picture only once they are 32 bits wide.
    picture = picture.convert("I") if picture.mode.startswith("I") else picture
    colours = picture.getcolors(_MOST_MASK_COLOURS)
    return len(colours) if colours else math.inf

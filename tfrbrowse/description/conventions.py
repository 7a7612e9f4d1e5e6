"""What the names of keys suggest. No other file looks at a key's name.

A name is only a hint. The values must fit it, and often they need no help from it.
"""

import re
from collections.abc import Collection, Container, Iterator
from functools import lru_cache

#: In the patterns, "<" is the start of a word and ">" its end. Case does not matter.
_PATTERNS = {
    # Content
    "picture": r"<(image|img|image/encoded)$",
    "always_a_picture": r"^image/encoded$",
    "pixels": r"image|img|mask|pixel|raw|frame",
    "thumbnail": r"thumb",
    "size": r"<(size|hw|dims|resolution)$",
    # The size that a picture once had stays true whatever becomes of the picture.
    "original": r"<(orig(inal)?|source|src|native)>",
    "mask": r"mask|segment|annotation|label|instance|panoptic|semantic|<seg(map)?>",
    "object_mask": r"<objects?/masks?$",
    "instance_mask": r"instance|panoptic|<objects?>",
    "tokens": r"<(tokens?|ids|inputs?|outputs?|targets?|source|src|tgt|wordpieces?)($|_)",
    "not_tokens": r"mask|segment|type|position|weight|pad|len|user|item|#|<(count|index|indices)"
    r"|(^|/)(label|class|categor|tag)",
    "answer_tokens": r"^(targets|labels|masked_lm_ids)$",
    "scattered_tokens": r"masked|^labels$",
    "prose": r"<(text|sentence\d?|caption|question|review|document|prompt)$",
    "caption": r"caption$",
    "band": r"<(b(and_?)?\d\d?a?|red|green|blue|[rgb]|nir|swir\d?|v[vh]|h[hv])$",
    # These say nothing without the part of a path before them.
    "vague": r"^(encoded|text|label|class|index|string|format|shape|id|\d*)(/|$)",
    # Roles
    "label": r"<(labels?|class(es)?|target)([/_](ids?|index))?$|^(targets|y)$",
    # In a table these are often features, so they count only where no other label is.
    "perhaps_label": r"<(category(_id)?|outcome|sentiment|species|class/text|click(ed)?)$"
    r"|^(is_)?(churn(ed)?|fraud|spam|survived)$",
    "names": r"<(class|label|category)s?[/_](text|names?|str|string)$|^objects/text$",
    "answer": r"(^|[/_])(labels?|targets?|tgt|answers?|decoder|masked_lm|(start|end)_positions?)>",
    "future": r"<(future|next|forecast|horizon)>",
    "id": r"<(ids?|idx|g?uu?id|guid|index|key|(file_?)?(name|path)|ur[il]|sha\d*|md5|hash)$",
    "weight": r"(^|<(sample|example|instance|importance|class|loss)_)weights?$",
    "time": r"<(time|timestamp|ts|date|datetime|epoch)s?>|_at$",
    "calendar": r"<(year|quarter|season|month|week|day|hour|dow|dt|ds|batch|run|partition)>"
    r"|week(day|end)|holiday|(day|hour|week)of",
    "instruction": r"<(instruction|task)s?>",
    "question": r"<(question|query|prompt)s?>",
    # Where a record came from and what was measured of it, rather than what it says.
    "metadata": r"<(meta(data)?|info|source|origin|provenance|dataset|corpus|subset|split|shard"
    r"|dump|crawl|snapshot|warc|site|domain|host|link|repo|file|folder|dir|title|author"
    r"|annotator|worker|licen[sc]e|version|lang(uage)?|quality|size|tokens|words|chars|bytes)s?>",
    "format": r"<format$",
    "color_space": r"<colou?r_?space$",
    "checksum": r"<(sha\d*|md5)$",
    "sample_rate": r"<(sampl(e|ing)_?rate|sr)$",
    "padding_mask": r"<(attention|inputs?|pad(ding)?|source|src)_mask$|^mask$|<(is_)?valid$",
    "paddings": r"<paddings?$",
    "loss_mask": r"<(masked_lm_weights|loss_(weights?|mask)|(label|target)s?_(weights?|mask))$",
    "segment_ids": r"<(segment_ids|type_ids|segmentation)$",
    "index": r"<((start|end|masked_lm)_positions?|senders|receivers|edge_index)$|#(source|target)$",
    "count": r"len(gth)?$|<(n|num)_|count$|#size$|<(frames|steps)$",
    # These count the items of any list, whatever it is called.
    "item_count": r"(^|/|<(seq|sequence|clip|video|episode|traj|trajectory|list)_?)len(gth)?$"
    r"|(^|/)count$|#size$|<(frame|(time)?step|item|token|object|box|bbox)(e?s)?(_count)?$",
    # A constant of this name is a fact about the whole dataset.
    "setting": r"<(max|min|class(es)?|labels?)>",
    "is_first": r"<is_first$",
    "is_last": r"<is_last$",
    "reward": r"<rewards?$",
    # An episode that ran out of time has a last step, but no terminal one.
    "is_terminal": r"<(is_terminal|terminal|terminated|done)s?$",
    # Boxes
    "packed_boxes": r"<b?box(es)?$",
    "area": r"<areas?$",
    "points": r"<(key_?points?|landmarks?|polygons?|polylines?|contours?)([/_][xy]s?)?$"
    r"|<((points|joints)_?2d|rects?|rois?)$|(^|/)segmentations?$",
    # The Object Detection API, its SequenceExamples and TFDS all take boxes as fractions.
    "fractions": r"^(image/object|region|objects)/",
}

#: The keys whose numbers a label map names.
LABEL_MAP_KEYS = ("image/object/class/label", "region/label/index")
#: DeepLab's mask, whose pixels are the same numbers.
CLASS_MASK_KEY = "image/segmentation/class/encoded"
#: RLDS puts the steps of an episode under this name.
STEPS = "steps"
#: CTRL keeps the tokens that a model is to predict under this name.
CTRL_KEY = "output"

_HEIGHTS_AND_WIDTHS = [("height", "width"), ("rows", "cols"), ("Height", "Width"), ("h", "w")]
_DEPTHS = ("depth", "channels", "num_channels", "channel", "c")
_NAME_ENDINGS = ("text", "name", "names", "str", "string")
_CORNER = re.compile(r"(?i)(.*?)([xy])_?(min|max)s?")
#: Only a name that speaks of a box makes these short words its coordinates.
_IN_BOX = re.compile(r"(?i)(.*box(?:es)?[/_.])(\w+)")
_SHORT_COORDINATES = {
    "x1": "xmin",
    "y1": "ymin",
    "x2": "xmax",
    "y2": "ymax",
    "x": "xmin",
    "y": "ymin",
    "left": "xmin",
    "top": "ymin",
    "right": "xmax",
    "bottom": "ymax",
    "cx": "x",
    "cy": "y",
    "w": "width",
    "h": "height",
    "width": "width",
    "height": "height",
}
#: Words of the horizontal, each with its twin of the vertical.
_POSITION_TWINS = {"x": "y", "cx": "cy", "left": "top", "right": "bottom"}
_SIZE_TWINS = {"w": "h", "width": "height", "cols": "rows"}
#: Beside a picture, these may be the corners of boxes though no name speaks of a box.
_PLAIN_CORNERS = [("x1", "y1", "x2", "y2"), ("left", "top", "right", "bottom")]


def is_named(convention: str, name: str) -> bool:
    """Whether a key's name follows one of the conventions in the table."""
    return _pattern(convention).search(name) is not None


def names_tokens(name: str) -> bool:
    return is_named("tokens", name) and not is_named("not_tokens", name)


def names_count_of(name: str, counted: str) -> bool:
    """Whether a count's name says that it is of this group or list, as num_atoms of nodes/atom."""
    if is_named("setting", name):
        return False
    items = counted.lower().removeprefix("image/")
    stems = [word.removesuffix("s") for word in re.split(r"[/_.]", items)]
    words = [word.removesuffix("s") for word in re.split(r"[/_.]", name.lower())]
    return is_named("item_count", name) or not set(stems).isdisjoint(words)


@lru_cache(maxsize=len(_PATTERNS))
def _pattern(convention: str) -> re.Pattern[str]:
    pattern = _PATTERNS[convention].replace("<", r"(?:^|[/_.])").replace(">", r"(?:$|[/_.])")
    return re.compile(pattern, re.IGNORECASE)


def shape_keys(name: str, names: Container[str]) -> Iterator[tuple[str, ...]]:
    """Those of `names` that may state the shape of a key, the nearest first.

    Each choice is one key of all the sizes, or a height, a width and perhaps a depth.
    """
    for prefix in _prefixes(name):
        if prefix + "shape" in names and prefix + "shape" != name:
            yield (prefix + "shape",)
        for height, width in _HEIGHTS_AND_WIDTHS:
            if prefix + height in names and prefix + width in names:
                depths = [prefix + depth for depth in _DEPTHS if prefix + depth in names]
                choice = (prefix + height, prefix + width, *depths[:1])
                if name not in choice:
                    yield choice


@lru_cache(maxsize=4096)
def _prefixes(name: str) -> tuple[str, ...]:
    enclosing = [name[: cut.end()] for cut in re.finditer(r"[/_]", name[:200])]
    usual = ["image/", "image_", "img_"] if is_named("pixels", name) else []
    return tuple(dict.fromkeys([f"{name}/", f"{name}_", *reversed(enclosing), "", *usual]))


def class_name_keys(label: str) -> list[str]:
    """Where the names that go with a key of class numbers may be, the likeliest first."""
    stems = label, re.sub(r"[/_](label|id|index)s?$", "", label), "class"
    return [stem + mark + ending for stem in stems for mark in "/_" for ending in _NAME_ENDINGS]


def box_coordinate(name: str) -> tuple[str, str] | None:
    """For a key of one coordinate of boxes, what its fellows start with, and that coordinate."""
    if corner := _CORNER.fullmatch(name):
        return corner[1], (corner[2] + corner[3]).lower()
    short = _IN_BOX.fullmatch(name)
    coordinate = short and _SHORT_COORDINATES.get(short[2].lower())
    return (short[1], coordinate) if short and coordinate else None


def plain_corners(names: Collection[str]) -> Iterator[list[str]]:
    """Sets of four names that may be xmin, ymin, xmax and ymax."""
    for name in names:
        for corners in _PLAIN_CORNERS:
            fellows = [name.removesuffix(corners[0]) + corner for corner in corners]
            if name == fellows[0] and all(fellow in names for fellow in fellows):
                yield fellows


def position_pairs(names: Collection[str]) -> list[tuple[str, str]]:
    """Such as x_center and y_center. With a z they are a place in space, and not in a picture."""
    in_space = {x for x, _ in _twins(names, {"x": "z"})}
    return [pair for pair in _twins(names, _POSITION_TWINS) if pair[0] not in in_space]


def size_pairs(names: Collection[str]) -> list[tuple[str, str]]:
    """Such as img_w and img_h, but not those of an original."""
    return [pair for pair in _twins(names, _SIZE_TWINS) if not is_named("original", pair[0])]


def _twins(names: Collection[str], twins: dict[str, str]) -> Iterator[tuple[str, str]]:
    word = re.compile(rf"(?<![a-z])({'|'.join(twins)})(?=(s|min|max|cent(er|re))?(?![a-z]))")
    spellings = {name.lower(): name for name in names}
    for lower, name in spellings.items():
        twin = word.sub(lambda match: twins[match[1]], lower)
        if twin != lower and twin in spellings:
            yield name, spellings[twin]


def folder_of(name: str) -> str:
    """All but the last word of a name: "objects/" of objects/w, and "" of w."""
    return re.sub(r"[^/_.]*$", "", name)


def objects_folder(box_key: str) -> str:
    """What the other keys about the same objects are under: "image/object"; or else ""."""
    side = box_coordinate(box_key)
    prefix = re.sub(r"(?i)b?box(es)?/?$", "", side[0] if side else box_key)
    return prefix[:-1] if prefix.endswith("/") else ""


def colour_bands(names: list[str]) -> tuple[str, ...]:
    """Those of a satellite's bands that are red, green and blue; or else none.

    Sentinel-2 and Landsat 8 number them 4, 3 and 2.
    """
    for endings in ("red|r", "green|g", "blue|b"), [f"b(and_?)?0?{n}" for n in (4, 3, 2)]:
        patterns = [re.compile(rf"(?i)(^|[/_.])({ending})$") for ending in endings]
        found = tuple(next(filter(pattern.search, names), "") for pattern in patterns)
        if all(found):
            return found
    return ()


def graph_set(name: str) -> str | None:
    """TF-GNN calls the features of one set of nodes or edges "nodes/SET.FEATURE"."""
    match = re.match(r"((?:nodes|edges)/[^.]+)\.", name)
    return match and match[1]


def shared_start(name: str, other: str) -> int:
    """How many leading words two names share. Of several candidates, the nearest is meant."""
    pairs = zip(re.split(r"[/_.]", name), re.split(r"[/_.]", other), strict=False)
    agreements = [word == other_word for word, other_word in pairs]
    return [*agreements, False].index(False)


def segment_ids_key(key: str) -> str:
    """Beside the packed tokens of `key`, as T5 and Grain name it too."""
    return f"{key}_segment_ids"


def positions_key(key: str) -> str:
    return f"{key}_positions"

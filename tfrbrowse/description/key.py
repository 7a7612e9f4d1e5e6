"""Everything that is known about one key."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Literal, get_args

from tfrbrowse.content.meaning import Meaning
from tfrbrowse.records.record import Dtype, Section
from tfrbrowse.records.schema import Extent

#: What a key is for. Where a comment says "of", `KeyDescription.of` names the other key.
Role = Literal[
    "label",
    "answer",  # Anything else that a model is to produce, such as target tokens.
    "id",
    "weight",
    "time",
    "instruction",  # A task that many records may share.
    "question",  # Each record's own, perhaps about a picture that others share.
    "box",
    "mask",  # Of a picture: its pixels are class numbers.
    "names",  # Of a label: the same classes as text.
    "height",  # Of a picture, as are the next five.
    "width",
    "channels",
    "shape",
    "format",
    "color_space",
    "checksum",
    "sample_rate",
    "padding_mask",  # Of a list: 1 for a real value and 0 for padding.
    "paddings",  # Of a list: 1 for padding and 0 for a real value.
    "loss_mask",  # Of a list: where it is not 0, the value counts in the loss.
    "segment_ids",  # Of a list.
    "index",  # Of a group or a list: each value is the place of one of its items.
    "count",  # Of a group or a list: how many items it has.
    "is_first",
    "is_last",
    "is_terminal",
    "feature",  # Declared to be none of these.
]
ROLES: tuple[Role, ...] = get_args(Role)

#: How many of each unit make a second.
TIME_UNITS = {"s": 1, "ms": 1e3, "us": 1e6, "ns": 1e9}
#: Seconds since 1970, from 2000 to 2040.
_EPOCH_SECONDS = (0.946e9, 2.209e9)

#: These roles say something about another key, and nothing about the example.
DETAIL_ROLES: tuple[Role, ...] = (
    *("height", "width", "channels", "shape", "format", "color_space", "checksum", "sample_rate"),
    *("count", "padding_mask", "paddings", "loss_mask", "segment_ids", "is_first", "is_last"),
)


def time_unit_of(number: float) -> str | None:
    """The unit in which the number is a date of this century."""
    first, last = _EPOCH_SECONDS
    return next((unit for unit, each in TIME_UNITS.items() if first <= number / each <= last), None)


@dataclass(frozen=True)
class Observed:
    """What the sample showed. None of it is a promise about the other records."""

    #: The share of the records that have the key.
    presence: float = 0.0
    #: The number of values in a record, or in one step of a feature list.
    lengths: Extent | None = None
    #: Whether nearly every record has at most one value.
    is_single: bool = False
    is_constant: bool = False
    #: Whether its values go up from record to record, as they do in a log or a sorted file.
    is_rising: bool = False
    #: Whether nearly every record holds one bytes value many times over.
    repeats_in_record: bool = False
    #: The share of the records whose values no earlier record has.
    distinct_share: float = 0.0
    #: The median size of a bytes value.
    typical_bytes: int = 0


@dataclass(frozen=True)
class Rules:
    """Limits that a declaration sets. They are never inferred."""

    #: The least share, and the least number, of records that must have the key.
    min_presence: float = 0.0
    min_records: int = 0
    #: Limits on the number of values in a record, or in one step of a feature list.
    min_length: int | None = None
    max_length: int | None = None
    minimum: float | None = None
    maximum: float | None = None
    #: The only values that are allowed, and the share of all values that must be among them.
    values: tuple[bytes | int, ...] | None = None
    min_share_in_values: float = 1.0
    allows_nan: bool = True
    allows_infinity: bool = True

    @property
    def limits_values(self) -> bool:
        has_limit = (self.minimum, self.maximum, self.values) != (None, None, None)
        return has_limit or not (self.allows_nan and self.allows_infinity)


@dataclass(frozen=True)
class Distribution:
    """A short summary of a key's values when the description was saved."""

    QUANTILES = (0.01, 0.05, 0.25, 0.5, 0.75, 0.95, 0.99)
    DIMENSION_QUANTILES = (0.05, 0.5, 0.95)

    #: How many records were summed up, and the share of them that have the key.
    records: int
    presence: float = 1.0
    #: The share of its lists that are empty, and of its numbers that are NaN or infinite.
    empty: float = 0.0
    not_finite: float = 0.0
    #: The share of each common value; or where none is named, of the commonest.
    shares: Mapping[str, float] = field(default_factory=dict, hash=False)
    commonest: float | None = None
    #: The quantiles of its numbers, of the size of its bytes values, and of the number of values
    #: or steps in a record.
    quantiles: tuple[float, ...] = ()
    sizes: tuple[float, ...] = ()
    lengths: tuple[float, ...] = ()
    #: The least and the greatest of its numbers.
    range: tuple[float, ...] = ()
    #: For each dimension of its vectors, the DIMENSION_QUANTILES; none if it had no finite value.
    dimensions: tuple[tuple[float, ...], ...] = ()


@dataclass(frozen=True)
class KeyDescription:
    section: Section = "context"
    #: The kind of list that stores the values.
    dtype: Dtype | None = None
    #: How the stored values of one item are arranged: () is one value, -1 a size that varies,
    #: and None is unknown. Outside a group, the item is the record. What a bytes value decodes
    #: to is in `content.shape`.
    shape: tuple[int, ...] | None = None
    content: Meaning | None = None
    role: Role | None = None
    #: The name of the key or group that the role refers to.
    of: str | None = None
    group: str | None = None
    #: Class names by number, with "" for a number that has none.
    classes: tuple[str, ...] = ()
    #: The path of the file that `--as KEY=classes:FILE` or a saved description named.
    classes_file: str | None = None
    #: A label map may give each class a second name, by which the data may also call it.
    other_class_names: tuple[str, ...] = ()
    #: The path of the vocabulary of this key's token ids.
    vocabulary: str | None = None
    #: For a box, the coordinates that the key holds for each box, in order. See `Boxes`.
    coordinates: tuple[str, ...] = ()
    #: "fraction" or "pixel" for a box; "s", "ms", "us" or "ns" for a time.
    unit: str | None = None
    #: The dtype that the numbers had before they were stored, such as "bool" or "float64".
    original_dtype: str | None = None
    rules: Rules = Rules()
    distribution: Distribution | None = None
    #: This key's node in a TFDS features.json, as JSON text.
    tfds_feature: str | None = None
    observed: Observed = Observed()
    #: For each field above that was declared, who declared it: a path, or an option's name.
    #: Every other field was inferred. "content" covers the kind of content; its sizes were
    #: declared only if "content_shape" is here too.
    declared: Mapping[str, str] = field(default_factory=dict, hash=False)

    def is_declared(self, statement: str) -> bool:
        """`statement` is the name of a field, such as "shape"."""
        return statement in self.declared

    def declaring(self, source: str, **statements: Any) -> "KeyDescription":
        said = statements.get("content")
        if said and said.kind == "image" and said.mask and self.kind in ("raw", "array", "tensor"):
            # Being a mask says what the pixels mean, and not how they are stored.
            statements["content"] = self.content and replace(self.content, mask=True)
        declared = {**self.declared, **dict.fromkeys(statements, source)}
        if "content" in statements:
            content = statements["content"]
            declared.pop("content_shape", None)
            if content and (content.shape is not None or content.shape_from):
                declared["content_shape"] = source
        return replace(self, **statements, declared=declared)

    def inferring(self, **statements: Any) -> "KeyDescription":
        """Makes those of the statements that overrule no declaration."""
        changes = {
            name: value
            for name, value in statements.items()
            if name not in self.declared and value is not getattr(self, name)
        }
        if not changes:
            return self
        # `replace` takes five times as long, and inference comes here twice for every key.
        changed = object.__new__(KeyDescription)
        vars(changed).update(vars(self), **changes)
        vars(changed).pop("meaning", None)
        return changed

    @property
    def kind(self) -> str | None:
        return self.content.kind if self.content else None

    @property
    def values_per_item(self) -> int | None:
        """None where it varies or is unknown."""
        return None if self.shape is None or -1 in self.shape else math.prod(self.shape)

    @property
    def decoded_shape(self) -> tuple[int, ...] | None:
        """The shape of one item after its bytes are decoded: a picture is height, width, depth."""
        if self.dtype == "bytes" and self.content and self.content.shape is not None:
            return (*(self.shape or ()), *self.content.shape)
        return self.shape

    @cached_property
    def meaning(self) -> Meaning | None:
        """What one stored list or bytes value holds, with its classes and its whole shape."""
        content = self.content
        if self.dtype == "bytes" or (content and content.kind != "array"):
            return replace(content, names=self.classes) if content and self.classes else content
        if self.classes:
            return Meaning("classes", names=self.classes)
        shape = self.shape or ()
        if self.group and self.section == "context":
            shape = (-1, *shape)
        if len(shape) < 2 or shape.count(-1) > 1 or self.dtype is None:
            return content
        dtype = self.original_dtype or ("int64" if self.dtype == "int64" else "float32")
        return replace(content or Meaning("array", dtype=dtype), shape=shape)

    @property
    def is_picture(self) -> bool:
        """Encoded or not, and a mask too."""
        return bool(self.meaning and self.meaning.is_picture)

    @property
    def is_opaque(self) -> bool:
        """Whether it holds bytes of no known kind, such as a sound in FLAC."""
        return self.dtype == "bytes" and self.kind is None

    @property
    def is_prose(self) -> bool:
        """Whether it holds sentences, rather than names or codes."""
        return bool(self.content and self.content.prose)

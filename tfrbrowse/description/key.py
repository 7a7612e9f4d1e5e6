"""Everything that is known about one key."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Literal, get_args

from tfrbrowse.content.meaning import Meaning
from tfrbrowse.records.record import Dtype
from tfrbrowse.records.schema import Extent

#: What a key is for. Where a comment says "of", `KeyDescription.of` names the other key.
Role = Literal[
    "label",
    "answer",  # Anything else that a model is to produce, such as target tokens.
    "id",
    "weight",
    "time",
    "instruction",  # A question, a prompt or a task.
    "box",
    "mask",  # Of a picture: its pixels are class numbers.
    "names",  # Of a label: the same classes as text.
    "height",  # Of a picture, as are the next four.
    "width",
    "channels",
    "shape",
    "format",
    "checksum",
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

#: These roles say something about another key, and nothing about the example.
DETAIL_ROLES: tuple[Role, ...] = (
    *("height", "width", "channels", "shape", "format", "checksum", "count"),
    *("padding_mask", "paddings", "loss_mask", "segment_ids", "is_first", "is_last"),
)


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


@dataclass(frozen=True)
class KeyDescription:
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
    #: The path of the vocabulary of this key's token ids.
    vocabulary: str | None = None
    #: For a box, the coordinates that the key holds for each box, in order. See `Boxes`.
    coordinates: tuple[str, ...] = ()
    #: "fraction" or "pixel" for a box; "s", "ms", "us" or "ns" for a time.
    unit: str | None = None
    #: The dtype that the numbers had before they were stored, such as "bool" or "float64".
    original_dtype: str | None = None
    rules: Rules = Rules()
    #: This key's node in a TFDS features.json, as JSON text.
    tfds_feature: str | None = None
    observed: Observed = Observed()
    #: For each field above that was declared, who declared it: a path, or an option's name.
    #: Every other field was inferred.
    declared: Mapping[str, str] = field(default_factory=dict, hash=False)

    def is_declared(self, statement: str) -> bool:
        """`statement` is the name of a field, such as "shape"."""
        return statement in self.declared

    def declaring(self, source: str, **statements: Any) -> "KeyDescription":
        declared = {**self.declared, **dict.fromkeys(statements, source)}
        return replace(self, **statements, declared=declared)

    def inferring(self, **statements: Any) -> "KeyDescription":
        """Makes those of the statements that overrule no declaration."""
        return replace(self, **{k: v for k, v in statements.items() if k not in self.declared})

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
        if self.group not in (None, "sequence"):
            shape = (-1, *shape)
        if len(shape) < 2 or shape.count(-1) > 1:
            return content
        dtype = self.original_dtype or ("int64" if self.dtype == "int64" else "float32")
        return replace(content or Meaning("array", dtype=dtype), shape=shape)

    @property
    def is_picture(self) -> bool:
        """Encoded or not, and a mask too."""
        return bool(self.meaning and self.meaning.is_picture)

    @property
    def is_prose(self) -> bool:
        """Whether it holds sentences, rather than names or codes."""
        return bool(self.content and self.content.prose)

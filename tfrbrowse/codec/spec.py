"""A parse spec as plain data, which crosses between processes and needs no TensorFlow."""

import math
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

from tfrbrowse.records.record import Dtype, FeatureKey, Section

FIXED, VARIABLE = "FixedLenFeature", "VarLenFeature"
STEPS, RAGGED, SPARSE = "FixedLenSequenceFeature", "RaggedFeature", "SparseFeature"

#: The parameters of each kind of feature, and how many of them are required.
SIGNATURES: dict[str, tuple[tuple[str, ...], int]] = {
    FIXED: (("shape", "dtype", "default_value"), 2),
    VARIABLE: (("dtype",), 1),
    STEPS: (("shape", "dtype", "allow_missing", "default_value"), 2),
    RAGGED: (("dtype", "value_key", "partitions", "row_splits_dtype", "validate"), 1),
    SPARSE: (("index_key", "value_key", "dtype", "size", "already_sorted"), 4),
}
UNIFORM = "UniformRowLength"
PARTITIONS = ("RowSplits", "RowLengths", "RowStarts", "RowLimits", "ValueRowIds", UNIFORM)
TF_NAMES: dict[Dtype, str] = {"int64": "int64", "float": "float32", "bytes": "string"}
_STORED: dict[str, Dtype] = {name: dtype for dtype, name in TF_NAMES.items()}
_ALIASES = {"float": "float32", "np.bytes_": "string", "np.object_": "string", "object": "string"}


class Span(NamedTuple):
    """As in `ast`: lines count from 1, and columns are UTF-8 bytes."""

    line: int
    column: int
    end_line: int
    end_column: int
    #: The imported file that it is in. None for the script itself.
    file: str | None = None


@dataclass(frozen=True)
class Symbol:
    """A name in a library, such as tf.int64 or np.zeros, or a built-in one."""

    path: str


@dataclass(frozen=True)
class Call:
    """A row partition, or an array such as tf.zeros([3])."""

    function: Symbol
    args: tuple[Any, ...]
    kwargs: dict[str, Any] = field(default_factory=dict)


@dataclass(frozen=True)
class FeatureSpec:
    kind: str
    #: By parameter name. They are as the user wrote them, so any of them may be nonsense.
    arguments: dict[str, Any]
    #: Positional arguments that fit no parameter.
    surplus: tuple[Any, ...] = ()
    span: Span | None = field(default=None, compare=False, repr=False)

    @classmethod
    def of(cls, kind: str, dtype: Dtype, **arguments: Any) -> "FeatureSpec":
        return cls(kind, {"dtype": Symbol(f"tf.{TF_NAMES[dtype]}"), **arguments})

    def get(self, name: str) -> Any:
        return self.arguments.get(name)

    @property
    def dtype(self) -> Dtype | None:
        """The stored type that it reads. None if no Example can hold its dtype."""
        return _STORED.get(dtype_name(self.get("dtype")))

    @property
    def shape(self) -> list[int] | None:
        """None unless fully known."""
        shape = self.get("shape")
        dimensions = list(shape) if isinstance(shape, list | tuple) else [shape]
        known = all(isinstance(size, int) and size >= 0 for size in dimensions)
        return dimensions if known else None

    @property
    def size(self) -> int:
        return math.prod(self.shape or [])

    @property
    def has_default(self) -> bool:
        return self.get("default_value") is not None

    @property
    def partitions(self) -> list[tuple[str, Any]]:
        """The kind of each, and its key or its length."""
        given = self.get("partitions")
        return [
            (call.function.path.rpartition(".")[2], [*call.args, *call.kwargs.values(), None][0])
            for call in (given if isinstance(given, list | tuple) else ())
            if isinstance(call, Call)
        ]

    @property
    def is_composite(self) -> bool:
        """Whether its values must agree with indices or row partitions."""
        return self.kind == SPARSE or bool(self.partitions)


@dataclass(frozen=True)
class Entry:
    section: Section
    key: str
    feature: FeatureSpec
    line: int | None = field(default=None, compare=False)
    key_span: Span | None = field(default=None, compare=False)
    #: Where it is written, if that is in a file that the script imports: "line 7 of inputs.py".
    defined_at: str | None = field(default=None, compare=False)

    @property
    def stored(self) -> FeatureKey:
        """Where its values are."""
        name = self.feature.get("value_key")
        return FeatureKey(self.section, name if isinstance(name, str) and name else self.key)

    @property
    def index_keys(self) -> list[FeatureKey]:
        """Where its indices or row partitions are."""
        given = self.feature.get("index_key")
        names = list(given) if isinstance(given, list | tuple) else [given]
        names += [name for _, name in self.feature.partitions]
        return [FeatureKey(self.section, name) for name in names if isinstance(name, str)]


#: The kind of a spec's value that is no feature at all. Its one argument is "value".
NOT_A_FEATURE = ""


#: The layouts of a ranking list, by TensorFlow Ranking's names for them.
ELWC, EIE, SEQUENCE = "example_list_with_context", "example_in_example", "sequence_example"


class Ranking(NamedTuple):
    """How TensorFlow Ranking is told to parse each record."""

    layout: str
    #: The number of items that it pads or cuts a list to. With None it pads to the longest.
    list_size: int | None


@dataclass(frozen=True)
class Spec:
    entries: tuple[Entry, ...]
    #: Whether it is for parse_single_sequence_example.
    is_sequence: bool = False
    #: Set for ranking lists. The entries of the section "sequence" then read each item.
    ranking: Ranking | None = None

    def having(self, entries: Iterable[Entry]) -> "Spec":
        return Spec(tuple(entries), self.is_sequence, self.ranking)

    def for_tensorflow(self) -> "Spec":
        """TensorFlow Ranking reads a FixedLenFeature of the items as an optional feature list."""
        if self.ranking is None:
            return self
        entries = []
        for entry in self.entries:
            if entry.section == "sequence" and entry.feature.kind == FIXED:
                arguments = {name: entry.feature.get(name) for name in ("shape", "dtype")}
                steps = FeatureSpec(STEPS, {**arguments, "allow_missing": True})
                entry = replace(entry, feature=steps)
            entries.append(entry)
        return Spec(tuple(entries), self.is_sequence)


def dtype_name(value: Any) -> str:
    if isinstance(value, Symbol):
        return _ALIASES.get(value.path, value.path.rpartition(".")[2])
    return _ALIASES.get(value, value) if isinstance(value, str) else ""

"""The kernel's walk over some payloads, and what can be had from it without NumPy or Arrow.

The kernel numbers the keys as it meets them. A mask has a byte for each key, in that order.
"""

import os
import weakref
from array import array
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import lru_cache
from itertools import accumulate
from typing import NamedTuple

from tfrbrowse.codec.payloads import Payloads
from tfrbrowse.kernel.library import FUNCTIONS, NO_ROOM, blank_bytes, call, flagged, zeros
from tfrbrowse.records.record import SECTIONS, Dtype, FeatureKey, Kind, Record, Section
from tfrbrowse.records.schema import Extent, FeatureSchema, Schema

#: By the kernel's number for each kind, which is that of its field in a Feature.
DTYPES: tuple[Dtype | None, ...] = (None, "bytes", "float", "int64")
#: The form of a record, where it is not that of a plain Example.
SEQUENCE_EXAMPLE, _UNUSUAL = 1, 2
#: What `rebuilt` does to a record. A bare SequenceExample with no feature lists becomes an Example.
AS_STORED, REBUILT, BARE = range(3)
FINGERPRINT_BYTES = 16

#: Chooses keys by name. None takes them all.
Wanted = Callable[[str], bool] | None
#: For the kernel's table of keys, so that no file can be made to slow it down.
_SEED = int.from_bytes(os.urandom(7), "little")
#: The numbers in a Tally of columns.c.
_TALLY_FIELDS = 14
#: Those who hold records count only their bytes, so little of a buffer may be spare.
_LEAST_FILLED = 0.75


class KeyTally(NamedTuple):
    """How much one key holds."""

    records: int
    #: Its features or steps of each of DTYPES.
    cells: "array[int]"
    lengths: Extent
    steps: Extent

    @classmethod
    def of(cls, row: "array[int]") -> "KeyTally":
        return cls(row[0], row[1:5], Extent(*row[10:12]), Extent(*row[12:]))


@lru_cache(maxsize=256)
def _feature_schema(row: bytes, section: Section) -> FeatureSchema:
    """Where there are thousands of keys, most have the same tally."""
    tally = KeyTally.of(array("q", row))
    return FeatureSchema(
        tally.records,
        Counter({dtype: count for dtype, count in zip(DTYPES, tally.cells, strict=True) if count}),
        tally.lengths if any(tally.cells) else None,
        tally.steps if section == "sequence" else None,
    )


class Survey:
    """The kernel reads only the encoding that protobuf writes, and flags any other as unusual.

    Protobuf then rewrites those records, or finds them no Examples, and the kernel walks again.
    """

    def __init__(self, payloads: Payloads) -> None:
        self.stored = payloads[:]
        self.size = len(payloads)
        #: By row, the payloads that are neither kind. They are surveyed as empty records.
        self.other: dict[int, bytes] = {}
        self._walk(self.stored)
        self.unusual = flagged(self.forms, _UNUSUAL)
        if self.unusual:
            self._walk(payloads.replaced({row: self._usual(row) for row in self.unusual}))
            assert _UNUSUAL not in self.forms, "protobuf wrote what the kernel does not read"

    def _usual(self, row: int) -> bytes:
        record = Record(self.stored[row])
        if record.kind == "other":
            self.other[row] = record.payload
        return record.message.SerializeToString()

    def _walk(self, payloads: Payloads) -> None:
        # The kernel keeps pointers into both of these.
        self._walked, self.forms = payloads, bytearray(self.size)
        count = call("survey", payloads.described(), self.forms, _SEED, handle := zeros(1))
        self.handle = handle[0]
        # Not at exit, when another thread may still be at work in it.
        weakref.finalize(self, FUNCTIONS["forget"], self.handle).atexit = False
        call("keys", self.handle, places := zeros(3 * count))
        #: In the order of the kernel's numbers for them.
        self.keys = [
            FeatureKey(SECTIONS[section], payloads.data[start:end].decode())
            for start, end, section in zip(places[::3], places[1::3], places[2::3], strict=True)
        ]

    def mask(self, wanted: Wanted) -> bytes:
        return bytes([wanted is None or bool(wanted(key.name)) for key in self.keys])

    def tally_table(self, mask: bytes | bytearray) -> "array[int]":
        call("tally", self.handle, mask, table := zeros(_TALLY_FIELDS * len(mask)))
        return table

    def rows_of(
        self, table: "array[int]", mask: bytes | bytearray
    ) -> Iterator[tuple[int, "array[int]"]]:
        """The number of each flagged key and its row of the tally table, sorted by key."""
        for number in sorted(flagged(bytearray(mask)), key=self.keys.__getitem__):
            yield number, table[_TALLY_FIELDS * number : _TALLY_FIELDS * (number + 1)]

    def schema(self, wanted: Wanted = None) -> Schema:
        sequences = self.forms.count(SEQUENCE_EXAMPLE)
        kinds: Counter[Kind] = Counter({"sequence_example": sequences, "other": len(self.other)})
        kinds["example"] = self.size - kinds.total()
        schema = Schema(+kinds)
        mask = self.mask(wanted)
        for number, row in self.rows_of(self.tally_table(mask), mask):
            section, name = self.keys[number]
            getattr(schema, section)[name] = _feature_schema(row.tobytes(), section)
        return schema

    def singles(self, name: str) -> "array[int] | array[float] | None":
        """The values of a context key, if each record has just one number, all of one dtype."""
        key = FeatureKey("context", name)
        if key not in self.keys:
            return None
        kind = call("singles", self.handle, self.keys.index(key), out := bytearray(8 * self.size))
        if not kind:
            return None
        return array("q", out) if DTYPES[kind] == "int64" else array("f", out[: 4 * self.size])

    def fingerprints(self, wanted: Wanted, seed: bytes) -> bytearray:
        """Sixteen bytes for each record, under a seed of as many. Other payloads count whole."""
        from hashlib import blake2b

        size = FINGERPRINT_BYTES
        assert len(seed) == size
        out = bytearray(size * self.size)
        call("fingerprints", self.handle, self.mask(wanted), wanted is None, seed, out)
        for row, payload in self.other.items():
            out[size * row : size * (row + 1)] = blake2b(payload, digest_size=size).digest()
        return out

    def rebuilt(
        self, mask: bytes, fates: Iterable[int] | int = REBUILT, added: "Survey | None" = None
    ) -> Payloads:
        """With only the flagged keys and those of `added`, sorted. Other payloads stay whole."""
        each = bytearray([fates]) * self.size if isinstance(fates, int) else bytearray(fates)
        if len(each) != self.size:
            raise ValueError(f"{len(each)} fates for {self.size} records")
        for row in self.other:
            each[row] = AS_STORED
        bounds = zeros(self.size + 1)
        arguments = self.handle, mask, added and added.handle, self.stored.described(), each, bounds
        room = self.stored.nbytes + (added.stored.nbytes if added else 0) + 2 * self.size + 1
        return Payloads(_frames("rebuild", arguments, room), bounds)

    def having(self, mask: bytes) -> bytearray:
        """For each record, whether it has any of the flagged keys."""
        call("having", self.handle, mask, flags := bytearray(self.size))
        return flags

    def renamed(self, names: Sequence[str], rows: bytearray) -> Payloads:
        """The flagged records, with a name for each of `keys`. None may get one name twice."""
        pairs = zip(self.keys, names, strict=True)
        encoded = [b"" if name == key.name else name.encode() for key, name in pairs]
        name_bounds = array("q", accumulate(map(len, encoded), initial=0))
        bounds, stored = zeros(self.size + 1), self.stored.described()
        arguments = self.handle, b"".join(encoded), name_bounds, stored, rows, bounds
        room = self.stored.nbytes * 5 // 4 + 1
        return Payloads(_frames("rename", arguments, room), bounds)


def _frames(function: str, arguments: Sequence[object], room: int) -> bytes:
    """What the kernel writes. Spare room stays at the end, unless it is worth a copy to free it."""
    while (size := call(function, *arguments, data := blank_bytes(room), room)) == NO_ROOM:
        room *= 3
    return data if size > _LEAST_FILLED * room else data[:size]


def survey_of(payloads: Iterable[bytes]) -> Survey:
    """All who ask about the same `Payloads` share one walk."""
    payloads = Payloads.of(payloads)
    if payloads.survey is None:
        payloads.survey = Survey(payloads)
    return payloads.survey

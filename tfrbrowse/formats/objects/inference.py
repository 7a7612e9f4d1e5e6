"""A first pass over all the dicts settles what each key becomes. A `Plan` makes the records."""

import base64
import gc
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import partial

import numpy as np

from tfrbrowse.codec.batch import Batch, Column
from tfrbrowse.codec.building import batch_of
from tfrbrowse.formats.common.dtypes import Holds, KeyEvidence, UnfitValues, dtype_of
from tfrbrowse.formats.common.given_types import Types
from tfrbrowse.formats.contract import Notify
from tfrbrowse.formats.objects.cells import KeyCells, has_steps
from tfrbrowse.formats.objects.fields import LISTS, Fields, KeyValues, Objects
from tfrbrowse.records.record import SECTIONS, Dtype, FeatureKey, Section

#: Says where a row stands in its file.
Where = Callable[[int], str]

_EVERY_CELL = [Holds(value) for value in range(2 * Holds.NESTED)]


@contextmanager
def without_gc() -> Iterator[None]:
    """Parsed JSON is a great many lists and no cycles; looking for some would double the time."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()


@dataclass(frozen=True)
class Plan:
    types: Types
    #: Keys whose objects and inner lists are kept as JSON text.
    as_text: frozenset[str] = frozenset()
    #: For each key, what a cell becomes, by what it holds.
    dtypes: Mapping[FeatureKey, Mapping[Holds, Dtype]] = field(default_factory=dict)
    #: Keys outside "sequence" that hold lists of lists, and so become feature lists.
    stepped: frozenset[str] = frozenset()
    #: The keys that each list of objects gives.
    groups: Mapping[str, Sequence[str]] = field(default_factory=dict)

    def given_dtype(self, name: str) -> Dtype | None:
        return "bytes" if name in self.as_text else self.types.of(name)

    def fields(self, objects: Objects) -> Fields:
        return Fields(objects, lambda name: self.given_dtype(name) == "bytes")

    def batch(self, objects: Objects) -> tuple[Batch, dict[int, str]]:
        """The records, and by row why some of them are not what their dicts say."""
        fields = self.fields(objects)
        self._spread_empty_groups(fields)
        for name in self.stepped:
            if moved := fields.by_key.pop(FeatureKey("context", name), None):
                _refuse_bare_nulls(fields, name, moved)
                fields.add(FeatureKey("sequence", name), moved)
        columns: dict[Section, dict[str, Column]] = {section: {} for section in SECTIONS}
        for key, values in fields.by_key.items():
            cells = KeyCells(values, are_steps=key.section == "sequence")
            refuse = partial(_refuse, fields, key.name)
            if not self.given_dtype(key.name):
                cells.refuse_unfit(refuse)
            dtypes = self.dtypes.get(key, {})
            columns[key.section][key.name] = cells.column(fields.size, dtypes, refuse)
        is_sequence = np.full(fields.size, bool(self.stepped))
        is_sequence[fields.sequence_rows] = True
        context, sequence = columns["context"], columns["sequence"]
        batch = batch_of(fields.size, context, sequence, is_sequence, _payloads(fields))
        return batch, fields.faults

    def _spread_empty_groups(self, fields: Fields) -> None:
        """A list of no objects does not show its keys, and has each of them with no values."""
        for name, members in self.groups.items():
            if any(FeatureKey(section, name) in self.dtypes for section in SECTIONS):
                continue
            if rest := fields.by_key.pop(FeatureKey("context", name), None):
                empty = rest.where([value == [] for value in rest.values])
                for member in members if empty.rows else ():
                    fields.add(FeatureKey("context", member), empty)


class Inference:
    """Give it every dict with `add` in each of its `passes`, and then take its `plan`."""

    def __init__(self, types: Types, *, is_json: bool) -> None:
        self._is_json = is_json
        #: What is settled before a pass starts.
        self.so_far = Plan(types)
        #: The keys that nest more than feature lists can.
        self.irregular: set[str] = set()
        self._start_pass()

    def passes(self) -> Iterator[None]:
        """A key that turns out too irregular to give keys is text in all rows: that takes two."""
        yield
        while not self.irregular <= self.so_far.as_text:
            self.so_far = Plan(self.so_far.types, frozenset(self.irregular))
            self._start_pass()
            yield

    def _start_pass(self) -> None:
        self._evidence: defaultdict[FeatureKey, KeyEvidence] = defaultdict(KeyEvidence)
        self._stepped: set[str] = set()
        self._groups: defaultdict[str, set[str]] = defaultdict(set)
        self._array_dtypes: dict[str, Dtype] = {}
        #: In our own JSON every value is in a list, and a float always looks like one.
        self._is_our_json = self._is_json

    def add(self, objects: Objects, where: Where) -> dict[int, str]:
        """Returns why some rows cannot be records. They have no say in what the others become."""
        fields = self.so_far.fields(objects)
        cells_by_key = {key: self._cells(fields, key) for key in fields.by_key}
        if fields.faults:
            sound = [row for row in range(len(objects)) if row not in fields.faults]
            self.add([objects[row] for row in sound], lambda row: where(sound[row]))
            return fields.faults
        self.irregular |= fields.irregular
        for name, members in fields.groups.items():
            self._groups[name] |= members
        for key, cells in cells_by_key.items():
            if cells.are_steps and key.section == "context":
                self._stepped.add(key.name)
            if cells.array_dtype:
                self._array_dtypes.setdefault(key.name, cells.array_dtype)
            evidence = self._evidence[key]
            for holds, row in cells.first_rows.items():
                evidence.cells.setdefault(holds, where(row))
                if cells.has_scalars or (holds & Holds.INTEGER and holds & Holds.FLOAT):
                    self._is_our_json = False
            if not self.so_far.given_dtype(key.name):
                for numbers, rows in cells.numbers():
                    evidence.add_numbers(numbers, partial(_place_of_value, where, rows))
        return {}

    @property
    def names(self) -> list[str]:
        return [key.name for key in self._evidence]

    def plan(self, notify: Notify) -> Plan:
        evidence = self._evidence
        for name in self._groups:
            # Its own key holds only the lists that had no objects.
            key = FeatureKey("context", name)
            if key in evidence and not evidence[key].holds:
                del evidence[key]
                self._stepped.discard(name)
        for name in self._stepped:
            evidence[FeatureKey("sequence", name)].merge(evidence.pop(FeatureKey("context", name)))
        for name in sorted(self.so_far.as_text):
            notify(f"'{name}' nests more than a feature list can, so it is kept as JSON text.")
        return Plan(
            self.so_far.types,
            self.so_far.as_text,
            {key: self._dtypes(key.name, evidence[key], notify) for key in sorted(evidence)},
            frozenset(self._stepped),
            {name: sorted(members) for name, members in self._groups.items()},
        )

    def _cells(self, fields: Fields, key: FeatureKey) -> KeyCells:
        """Also notes the faults that making the records would meet."""
        values, refuse = fields.by_key[key], partial(_refuse, fields, key.name)
        cells = KeyCells(values, are_steps=key.section == "sequence" or has_steps(values))
        if cells.are_steps and key.section == "context":
            _refuse_bare_nulls(fields, key.name, values)
        if given := self.so_far.given_dtype(key.name):
            cells.column(fields.size, dict.fromkeys(_EVERY_CELL, given), refuse)
        else:
            cells.refuse_unfit(refuse)
        return cells

    def _dtypes(self, name: str, evidence: KeyEvidence, notify: Notify) -> dict[Holds, Dtype]:
        if given := self.so_far.given_dtype(name):
            return dict.fromkeys(_EVERY_CELL, given)
        dtypes = {
            cell: dtype_of(cell, evidence.holds, integers_stay=self._is_our_json)
            for cell in sorted(evidence.cells)
            if cell
        }
        for cell, dtype in dtypes.items():
            if dtype == "float":
                evidence.refuse_harm(name, cell | Holds.FLOAT)
        found = sorted(set(dtypes.values()))
        if not self._is_json:
            _refuse_mixed(name, evidence, dtypes)
        elif len(found) > 1:
            notify(
                f"'{name}' is {' in some lines and '.join(found)} in others, and is kept so. "
                f"For one type, give --types '{name}={found[0]}'."
            )
        # An empty list does not show its type. Outside JSON it may go without one.
        if dtype_of_empty := next(iter(dtypes.values()), self._array_dtypes.get(name)):
            dtypes[Holds.NOTHING] = dtype_of_empty
        elif self._is_json and evidence.cells:
            dtypes[Holds.NOTHING] = "bytes"
            notify(
                f"'{name}' holds only empty lists, which are taken for bytes. "
                f"For another type, give --types '{name}=int64'."
            )
        return dtypes


def _refuse_mixed(name: str, evidence: KeyEvidence, dtypes: Mapping[Holds, Dtype]) -> None:
    """Only JSON must give back the records of mixed dtype that were written to it."""
    cells = [cell for cell in evidence.cells if cell]
    for cell in cells:
        if cell & Holds.HUGE and dtypes[cell] == "bytes":
            cause = "is beyond int64"
        elif dtypes[cell] != dtypes[cells[0]]:
            cause = f"is {dtypes[cell]} here and {dtypes[cells[0]]} before"
        else:
            continue
        raise UnfitValues(
            evidence.cells[cell], f"'{name}' {cause}", f"Give --types '{name}=bytes'."
        )


def _place_of_value(where: Where, rows: np.ndarray, position: int) -> str:
    return where(int(rows[position]))


def _refuse(fields: Fields, name: str, row: int, cause: str) -> None:
    fields.faults.setdefault(row, f"'{name}' {cause}")


def _refuse_bare_nulls(fields: Fields, name: str, values: KeyValues) -> None:
    """[1, null] is no list of steps, whatever other rows hold under the same key."""
    for row, value in zip(*values, strict=True):
        kinds = set(map(type, value)) if type(value) is list else set()
        if type(None) in kinds and kinds.isdisjoint(LISTS):
            _refuse(fields, name, row, "has a null, a list or an object among its values")


def _payloads(fields: Fields) -> dict[int, bytes]:
    payloads = {}
    for row, text in fields.payloads.items():
        try:
            payloads[row] = base64.b64decode(text, validate=True)
        except ValueError:
            fields.faults[row] = "the payload is not base64"
    return payloads

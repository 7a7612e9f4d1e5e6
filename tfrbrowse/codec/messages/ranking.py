"""TF Ranking's lists as SequenceExamples, with a step for each item, and back.

That is the third of its layouts. The other two hold an Example for the context and one for each
item: as fields of an ExampleListWithContext, or serialized inside one more Example.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from tfrbrowse.codec import arrays
from tfrbrowse.codec.batch import Batch, Column
from tfrbrowse.codec.building import batch_of
from tfrbrowse.codec.decode import decode
from tfrbrowse.codec.encode import encoded
from tfrbrowse.codec.items import Items
from tfrbrowse.codec.messages.layout import INNER_CONTEXT, INNER_ITEMS, OWN_FORM
from tfrbrowse.codec.payloads import Payloads
from tfrbrowse.content.kinds.protos import EXAMPLE_LIST
from tfrbrowse.content.meaning import Meaning
from tfrbrowse.description.model import Declaration, Description
from tfrbrowse.records import protos
from tfrbrowse.records.proto_files import ProtoFile
from tfrbrowse.records.record import Feature, Kind, Record, example

GROUP = "examples"
#: The inner Examples stay bytes, for the kernel to read. A context given twice is merged.
_LIST_FILE = ProtoFile("list.proto", "ranking", {"List": "1:examples:*bytes 2:context:*bytes"})


class _Parts(NamedTuple):
    context: bytes
    items: list[bytes]


@dataclass(frozen=True)
class RankingLists:
    is_in_example: bool = False
    is_ranking = True

    @property
    def name(self) -> str:
        return "ExampleInExample" if self.is_in_example else EXAMPLE_LIST

    @property
    def stored_kind(self) -> Kind:
        return "example" if self.is_in_example else "other"

    def declared(self) -> Description:
        items = Declaration("*", {"group": GROUP}, OWN_FORM, is_glob=True, section="sequence")
        return Description(declarations=(items,), payloads=Meaning("message", self.name))

    def keyed(self, payloads: Payloads) -> Payloads:
        found = [self._parts(payload) for payload in payloads]
        lists = [parts or _Parts(b"", []) for parts in found]
        contexts = decode([parts.context for parts in lists])
        items = decode([item for parts in lists for item in parts.items])
        owners = np.repeat(np.arange(len(lists)), [len(parts.items) for parts in lists])

        misfits = {row for row, parts in enumerate(found) if parts is None}
        misfits.update(_rows_of_no_example(contexts), owners[_rows_of_no_example(items)].tolist())
        steps = {name: _as_steps(own, owners, len(lists)) for name, own in items.context.items()}
        unchanged = {row: payloads[row] for row in sorted(misfits)}
        return encoded(batch_of(len(lists), contexts.context, steps, True, unchanged))

    def lists_of(self, batch: Batch, items: Items) -> list[bytes]:
        """The reverse of `keyed`. The context keys that are not the items' give the context."""
        item_columns = {key.name: _without_gaps(items.split(key)) for key in items.columns}
        shared = {key.name: column for key, column in batch.columns() if key not in items.columns}
        contexts = encoded(batch_of(batch.size, shared))
        examples, bounds = encoded(batch_of(int(items.bounds[-1]), item_columns)), items.bounds
        return [
            self._joined(_Parts(context, list(examples[bounds[row] : bounds[row + 1]])))
            for row, context in enumerate(contexts)
        ]

    def _parts(self, payload: bytes) -> _Parts | None:
        if self.is_in_example:
            record = Record(payload)
            if record.sequence or set(record.context) != {INNER_CONTEXT, INNER_ITEMS}:
                return None
            context, items = record.context[INNER_CONTEXT], record.context[INNER_ITEMS]
            are_bytes = context.dtype == "bytes" and items.dtype in ("bytes", None)
            is_list = are_bytes and len(context.values) == 1
            return _Parts(context.values[0], list(items.values)) if is_list else None
        try:
            message = _LIST_FILE.message("List").FromString(payload)
        except protos.DecodeError:
            return None
        size = message.ByteSize()
        message.DiscardUnknownFields()
        is_list = message.ByteSize() == size
        return _Parts(b"".join(message.context), list(message.examples)) if is_list else None

    def _joined(self, parts: _Parts) -> bytes:
        if self.is_in_example:
            context, items = Feature("bytes", [parts.context]), Feature("bytes", parts.items)
            return example({INNER_CONTEXT: context, INNER_ITEMS: items})
        message = _LIST_FILE.message("List")(examples=parts.items, context=[parts.context])
        return message.SerializeToString()


def _rows_of_no_example(batch: Batch) -> list[int]:
    return [*batch.other, *np.flatnonzero(batch.is_sequence).tolist()]


def _as_steps(column: Column, owners: np.ndarray, size: int) -> Column:
    """A list has the key if any of its items does. An item without it is a step with no kind."""
    has_key = np.zeros(size, bool)
    has_key[owners[column.rows]] = True
    is_step = has_key[owners]
    cells = column.cells
    if not is_step.all():
        cells = {dtype: lists.filter(arrays.numbers(is_step)) for dtype, lists in cells.items()}
    return Column(has_key, cells, arrays.offsets_of(np.bincount(owners[is_step], minlength=size)))


def _without_gaps(column: Column) -> Column:
    """A step with no kind is an item without the key."""
    return Column(column.has_kind(), column.cells)

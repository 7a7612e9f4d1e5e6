"""Ranking lists whose context and items are Examples inside the record.

TensorFlow Ranking takes those Examples out and parses them as any others, so we do the same. Its
third layout is a SequenceExample, which `Spec.for_tensorflow` deals with.
"""

from typing import Any, NamedTuple

from google.protobuf.empty_pb2 import Empty
from google.protobuf.message import DecodeError
from google.protobuf.unknown_fields import UnknownFieldSet

from tfrbrowse.codec.spec import EIE, ELWC, Spec
from tfrbrowse.codec.survey import survey_of
from tfrbrowse.records.record import Record, Section
from tfrbrowse.specs.judging.failures import Failures, judge

#: The constant of `tfr.data` for each layout.
CONSTANTS = {ELWC: "tfr.data.ELWC", EIE: "tfr.data.EIE"}
#: The field numbers of ExampleListWithContext.
_ITEMS_FIELD, _CONTEXT_FIELD = 1, 2


class RankingList(NamedTuple):
    context: bytes
    items: list[bytes]


def message_fields(payload: bytes) -> list[tuple[int, object]] | None:
    """The number and the value of each field. None if the payload is no protobuf message."""
    try:
        message = Empty.FromString(payload)
    except DecodeError:
        return None
    fields: Any = UnknownFieldSet(message)
    return [(field.field_number, field.data) for field in fields]


def unpack(layout: str, payload: bytes) -> RankingList | None:
    """None if the record is not in that layout."""
    if layout == EIE:
        features = Record(payload).context
        context, items = features.get("serialized_context"), features.get("serialized_examples")
        if context is None or context.dtype != "bytes" or len(context.values) != 1:
            return None
        if items is not None and items.dtype not in ("bytes", None):
            return None
        return RankingList(context.values[0], list(items.values) if items else [])
    fields = message_fields(payload)
    if fields is None:
        return None
    parts: dict[int, list[bytes]] = {_ITEMS_FIELD: [], _CONTEXT_FIELD: [b""]}
    for number, value in fields:
        if number in parts:
            if not isinstance(value, bytes):
                return None
            parts[number].append(value)
    return RankingList(parts[_CONTEXT_FIELD][-1], parts[_ITEMS_FIELD])


def layout_of(payload: bytes) -> str | None:
    """The layout in which the record's items are Examples that have keys, if there is one."""
    for layout in EIE, ELWC:
        found = unpack(layout, payload)
        if found and found.items:
            survey = survey_of(found.items)
            if survey.keys and not survey.other:
                return layout
    return None


def list_lengths(layout: str, payloads: list[bytes]) -> list[int | None]:
    """None for each record that is not in the layout."""
    lists = (unpack(layout, payload) for payload in payloads)
    return [len(found.items) if found else None for found in lists]


def judge_part(
    layout: str, section: Section, padded_size: int, spec: Spec, payloads: list[bytes], watch: bool
) -> Failures:
    """Of the contexts, or of the items. A list that is too short is padded with empty Examples."""
    examples: list[bytes] = []
    owners: list[int] = []
    for row, payload in enumerate(payloads):
        found = unpack(layout, payload)
        assert found
        inner = [found.context] if section == "context" else list(found.items)
        if section == "sequence" and len(inner) < padded_size:
            inner.append(b"")
        examples += inner
        owners += [row] * len(inner)
    findings = judge(spec, examples, watch, owners) if examples else Failures()
    findings.checked, findings.first_payload = len(payloads), payloads[0] if payloads else b""
    return findings

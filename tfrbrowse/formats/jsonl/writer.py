"""JSON Lines out. The shape of a line depends on its record alone."""

import json
from functools import cached_property
from typing import TYPE_CHECKING

from tfrbrowse.codec.chunk import Chunk
from tfrbrowse.codec.json_text import dumps, json_lines, payload_json
from tfrbrowse.errors import DataError, RowError
from tfrbrowse.formats.common.doubles import DoubleKeys, with_doubles
from tfrbrowse.formats.contract import Records, StreamWriter
from tfrbrowse.records.record import SECTIONS, FeatureKey, Section
from tfrbrowse.storage.output import Destination

if TYPE_CHECKING:
    from tfrbrowse.description.model import Description


class JsonWriter(StreamWriter):
    releases_gil = True

    def write(self, records: Records, destination: Destination) -> int:
        self._doubles = DoubleKeys.of(records)
        return super().write(records, destination)

    def render(self, chunk: Chunk) -> bytes | bytearray:
        if self._writes_messages(chunk):
            return b"".join(self.other(*numbered) + b"\n" for numbered in enumerate(chunk.chosen))
        return self.lines(chunk)

    def _writes_messages(self, chunk: Chunk) -> bool:
        """Keys could lose a double's digits, or the bytes. Those of ranking lists lose nothing."""
        return chunk.holds_messages and not (chunk.layout and chunk.layout.is_ranking)

    def lines(self, chunk: Chunk) -> bytes | bytearray:
        text = json_lines(chunk, self.options.scalars, self.other)
        return b"".join(map(self._with_doubles, text.splitlines())) if self._doubles else text

    def _with_doubles(self, line: bytearray) -> bytes:
        record = json.loads(line)
        is_sequence = record.keys() == set(SECTIONS) and isinstance(record["context"], dict)
        sections: dict[Section, dict[str, object]] = record if is_sequence else {"context": record}
        for section, values in sections.items():
            for name in values:
                if FeatureKey(section, name) in self._doubles:
                    values[name] = with_doubles(values[name])
        return dumps(record) + b"\n"

    def other(self, row: int, payload: bytes) -> bytes:
        from tfrbrowse.content.kinds.messages import to_json
        from tfrbrowse.description.values import parsed_message

        try:
            known = parsed_message(self._declared, payload)
        except DataError as error:
            raise RowError(row, str(error)) from None
        return payload_json(row, payload) if known is None else dumps(to_json(known, payload))

    @cached_property
    def _declared(self) -> "Description":
        from tfrbrowse.description.declaring import declare

        return declare(self.options.view)

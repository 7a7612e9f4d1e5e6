"""JSON Lines out. The shape of a line depends on its record alone."""

from functools import cached_property
from typing import TYPE_CHECKING

from tfrbrowse.codec.chunk import Chunk
from tfrbrowse.codec.json_text import dumps, json_lines, payload_json
from tfrbrowse.errors import DataError, RowError
from tfrbrowse.formats.contract import StreamWriter

if TYPE_CHECKING:
    from tfrbrowse.description.model import Description


class JsonWriter(StreamWriter):
    @property
    def releases_gil(self) -> bool:
        return type(self).lines is JsonWriter.lines

    def render(self, chunk: Chunk) -> bytes | bytearray:
        if self._writes_messages(chunk):
            return b"".join(self.other(*numbered) + b"\n" for numbered in enumerate(chunk.chosen))
        return self.lines(chunk)

    def _writes_messages(self, chunk: Chunk) -> bool:
        """Keys could lose a double's digits, or the bytes. Those of ranking lists lose nothing."""
        return chunk.holds_messages and not (chunk.layout and chunk.layout.is_ranking)

    def lines(self, chunk: Chunk) -> bytes | bytearray:
        return json_lines(chunk, self.options.scalars, self.other)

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

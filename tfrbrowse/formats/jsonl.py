"""JSON Lines. The shape of a line depends on its record alone."""

from tfrbrowse.codec import arrays
from tfrbrowse.formats.chunk import Chunk
from tfrbrowse.formats.contract import StreamWriter
from tfrbrowse.formats.json_text import records_json


class Writer(StreamWriter):
    def render(self, chunk: Chunk) -> bytes:
        lines = arrays.concatenated(records_json(chunk.batch, self.options.scalars), b"\n")
        return arrays.binary_parts(lines)[0].tobytes()

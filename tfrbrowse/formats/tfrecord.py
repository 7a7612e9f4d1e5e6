"""TFRecord out. Reading it is the storage package's job."""

from tfrbrowse.formats.chunk import Chunk
from tfrbrowse.formats.contract import StreamWriter
from tfrbrowse.storage.framing import frame


class Writer(StreamWriter):
    def render(self, chunk: Chunk) -> bytes:
        return frame(chunk.payloads)

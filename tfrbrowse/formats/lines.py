"""Text lines in: one record for each, blank ones too, under the key `text`."""

from collections.abc import Iterator
from functools import partial

from tfrbrowse.codec import arrays
from tfrbrowse.codec.building import batch_of, scalar_column
from tfrbrowse.codec.chunk import Chunk
from tfrbrowse.formats.common.reading import around_faults
from tfrbrowse.formats.common.text_blocks import BAD_ENCODING, TextBlock, blocks
from tfrbrowse.formats.contract import Part, Reader
from tfrbrowse.storage.locations.files import InputFile
from tfrbrowse.storage.tfrecord.scanning import Damage


class LinesReader(Reader):
    def parts(self, file: InputFile) -> Iterator[Part]:
        for block in blocks(file, self.options.encoding, self.notify):
            yield Part(block.stored_bytes, partial(_load, block))


def _load(block: TextBlock) -> list[Chunk | Damage]:
    texts = block.lines()
    faults = {row: BAD_ENCODING for row, text in enumerate(texts) if b"\xff" in text}
    batch = batch_of(len(texts), {"text": scalar_column(arrays.binaries_of(texts))})
    return [*around_faults(batch, faults, block.numbers), *block.damage]

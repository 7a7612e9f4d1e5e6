"""Captioned text that shows values by what they mean."""

from tfrbrowse.codec.chunk import Chunk
from tfrbrowse.description.model import Description
from tfrbrowse.description.values import parsed_message
from tfrbrowse.errors import DataError, RowError
from tfrbrowse.formats.common.captioned import CaptionedWriter
from tfrbrowse.formats.contract import Records
from tfrbrowse.storage.output import Destination


class MeaningfulWriter(CaptionedWriter):
    description: Description

    def write(self, records: Records, destination: Destination) -> int:
        self.description = records.dataset.declared(self.options.view)
        return super().write(records, destination)

    def render(self, chunk: Chunk) -> list[str]:
        for row, payload in enumerate(chunk.payloads if self.options.view.message else ()):
            try:
                parsed_message(self.description, payload)
            except DataError as error:
                raise RowError(row, str(error)) from error
        return super().render(chunk)

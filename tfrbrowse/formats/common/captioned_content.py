"""Captioned text that shows values by what they mean."""

from abc import abstractmethod

from google.protobuf.message import Message

from tfrbrowse.codec.chunk import Chunk
from tfrbrowse.description.model import Description
from tfrbrowse.description.values import parsed_message
from tfrbrowse.errors import DataError, RowError
from tfrbrowse.formats.common.captioned import CaptionedWriter
from tfrbrowse.formats.contract import Records
from tfrbrowse.records.record import Record
from tfrbrowse.storage.output import Destination


class MeaningfulWriter(CaptionedWriter):
    description: Description

    def write(self, records: Records, destination: Destination) -> int:
        self.description = records.dataset.declared(self.options.view)
        return super().write(records, destination)

    @abstractmethod
    def message_paragraph(self, message: Message, payload: bytes) -> str:
        """For a record that is another message, of a known type."""

    def render(self, chunk: Chunk) -> list[str]:
        """Other messages are shown as they are stored, unless they were edited."""
        others = range(len(chunk)) if chunk.holds_messages else set(chunk.other_rows())
        paragraphs = []
        for row, payload in enumerate(chunk.chosen):
            try:
                message = parsed_message(self.description, payload) if row in others else None
            except DataError as error:
                raise RowError(row, str(error)) from error
            if message is None:
                paragraphs.append(self.paragraph(Record(payload)))
            else:
                paragraphs.append(self.message_paragraph(message, payload))
        return paragraphs

"""Text that gives each record a paragraph, under a comment that says which record it is."""

from abc import abstractmethod

from google.protobuf import text_encoding, text_format
from google.protobuf.message import Message

from tfrbrowse.codec.chunk import Chunk
from tfrbrowse.description.values import parsed_message
from tfrbrowse.display.safe import safe
from tfrbrowse.display.trees.tree_text import tree_lines
from tfrbrowse.errors import DataError, RowError
from tfrbrowse.formats.contract import Records, StreamWriter
from tfrbrowse.formats.places import Places
from tfrbrowse.records import protos
from tfrbrowse.records.record import Record
from tfrbrowse.storage.output import Destination


class _ParagraphWriter(StreamWriter):
    @abstractmethod
    def paragraph(self, record: Record, message: Message | None) -> str:
        """`message` is the record as parsed, if it is another message of a known type."""

    def write(self, records: Records, destination: Destination) -> int:
        self.description = records.dataset.declared(self.options.view)
        return super().write(records, destination)

    def render(self, chunk: Chunk) -> list[str]:
        """Other messages are shown as they are stored, unless they were edited."""
        others = range(len(chunk)) if chunk.holds_messages else set(chunk.other_rows())
        paragraphs = []
        for row, payload in enumerate(chunk.chosen):
            try:
                message = parsed_message(self.description, payload) if row in others else None
            except DataError as error:
                raise RowError(row, str(error)) from error
            paragraphs.append(self.paragraph(Record(payload), message))
        return paragraphs

    def placed(self, rendered: list[str], places: Places) -> bytes:
        return "".join(
            f"# {safe(places.describe(row))}\n{paragraph}\n"
            for row, paragraph in enumerate(rendered)
        ).encode()


class TreeWriter(_ParagraphWriter):
    """A tree for people to read."""

    def paragraph(self, record: Record, message: Message | None) -> str:
        type_name = None if message is None else message.DESCRIPTOR.full_name
        return "".join(f"{line}\n" for line in tree_lines(record, self.description, type_name))


class PbtxtWriter(_ParagraphWriter):
    """Protobuf's text format, as print(example) gives it."""

    def paragraph(self, record: Record, message: Message | None) -> str:
        if message is not None:
            return text_format.MessageToString(message, as_utf8=False, print_unknown_fields=True)
        if record.kind == "other":
            return f'payload: "{text_encoding.CEscape(record.payload, as_utf8=False)}"\n'
        is_example = record.kind == "example"
        message = protos.Example.FromString(record.payload) if is_example else record.message
        return text_format.MessageToString(message, as_utf8=False)

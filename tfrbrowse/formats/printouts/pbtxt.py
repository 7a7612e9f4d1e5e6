"""Protobuf text format, as print(example) gives it."""

from google.protobuf import text_encoding, text_format
from google.protobuf.message import Message

from tfrbrowse.formats.common.captioned_content import MeaningfulWriter
from tfrbrowse.records import protos
from tfrbrowse.records.record import Record


class Writer(MeaningfulWriter):
    def message_paragraph(self, message: Message, payload: bytes) -> str:
        return text_format.MessageToString(message, as_utf8=False, print_unknown_fields=True)

    def paragraph(self, record: Record) -> str:
        if record.kind == "other":
            return f'payload: "{text_encoding.CEscape(record.payload, as_utf8=False)}"\n'
        is_example = record.kind == "example"
        message = protos.Example.FromString(record.payload) if is_example else record.message
        return text_format.MessageToString(message, as_utf8=False)

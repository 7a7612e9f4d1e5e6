"""A tree for people to read."""

from google.protobuf.message import Message

from tfrbrowse.display.trees.tree_text import tree_lines
from tfrbrowse.formats.common.captioned_content import MeaningfulWriter
from tfrbrowse.records.record import Record


class Writer(MeaningfulWriter):
    def message_paragraph(self, message: Message, payload: bytes) -> str:
        lines = tree_lines(Record(payload), self.description, message.DESCRIPTOR.full_name)
        return "".join(f"{line}\n" for line in lines)

    def paragraph(self, record: Record) -> str:
        return "".join(f"{line}\n" for line in tree_lines(record, self.description))

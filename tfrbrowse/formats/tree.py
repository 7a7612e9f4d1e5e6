"""A tree for people to read, with every value in full."""

from tfrbrowse.content.meanings import Meanings
from tfrbrowse.display.tree_text import tree_lines
from tfrbrowse.formats.captioned import CaptionedWriter
from tfrbrowse.formats.options import WriteOptions
from tfrbrowse.records.record import Record


class Writer(CaptionedWriter):
    def __init__(self, options: WriteOptions) -> None:
        super().__init__(options)
        self.meanings = Meanings(options.view)

    def paragraph(self, record: Record) -> str:
        return "".join(f"{line}\n" for line in tree_lines(record, self.meanings))

"""A tree for people to read, with every value in full."""

from tfrbrowse.display.trees.tree_text import tree_lines
from tfrbrowse.formats.common.captioned_content import MeaningfulWriter
from tfrbrowse.records.record import Record


class Writer(MeaningfulWriter):
    def paragraph(self, record: Record) -> str:
        return "".join(f"{line}\n" for line in tree_lines(record, self.description))

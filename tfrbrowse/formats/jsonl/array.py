"""A file that holds one JSON array, as blocks with a line for each of its items."""

import json
import re
from collections.abc import Iterator

from tfrbrowse.formats.common.text_blocks import MAX_ROW_BYTES, TextBlock
from tfrbrowse.formats.jsonl.lines import TOO_LARGE
from tfrbrowse.storage.tfrecord.scanning import Damage

STARTS_ARRAY = re.compile(rb"\s*\[\s*[{\]]")
_NOT_SPACE = re.compile(r"[^ \t\r\n]")
_OPEN_STRING = re.compile(r'"[^"\\]*(?:\\.[^"\\]*)*\\?', re.DOTALL)
#: A value that is cut short fails within this many characters of the cut, unless it is a string.
_LONGEST_TOKEN = 12
_END_OF_FILE = "the file ends inside its array"
#: What may come next, at each point of the array. An item may come only after "[" or ",".
_BEFORE_ARRAY, _BEFORE_ITEM, _AFTER_ITEM, _AFTER_ARRAY = "[", "]", ",]", ""
_STATE_AFTER = {"[": _BEFORE_ITEM, ",": _BEFORE_ITEM, "]": _AFTER_ARRAY}


def item_blocks(pieces: Iterator[TextBlock]) -> Iterator[TextBlock]:
    """`pieces` may be cut anywhere between characters."""
    splitter, stored_bytes = _Splitter(), 0
    for piece in pieces:
        stored_bytes += piece.stored_bytes
        splitter.text += piece.data.decode(errors="surrogateescape")
        # Waiting until there is twice as much keeps the search for the end of a long item linear.
        if len(splitter.text) < 2 * splitter.unfinished and not piece.damage:
            continue
        block = splitter.take(stored_bytes, piece.damage[0].cause if piece.damage else None)
        if block.data or block.damage:
            stored_bytes = 0
            yield block
        if block.damage:
            return
    block = splitter.take(stored_bytes, _END_OF_FILE)
    if block.data or block.damage:
        yield block


class _NotJson(Exception):
    """Its text is the cause."""


class _Splitter:
    def __init__(self) -> None:
        self.text = ""
        #: The length of the text that the last `take` left, which is the start of an item.
        self.unfinished = 0
        self._line = 1
        self._expected = _BEFORE_ARRAY
        self._decode = json.JSONDecoder().raw_decode

    def take(self, stored_bytes: int, ending: str | None) -> TextBlock:
        """The items that are whole. `ending` says why there is no more text, if there is none."""
        items, lines, fault = [], [], None
        try:
            for item, line in self._whole_items(is_last=ending is not None):
                items.append(item.replace("\n", " ") + "\n")
                lines.append(line)
        except _NotJson as error:
            fault = str(error)
        self.unfinished = len(self.text)
        if self.unfinished >= MAX_ROW_BYTES:
            fault = fault or f"this item is over the limit of {MAX_ROW_BYTES >> 20} MiB"
        # A stream that breaks off after the array is at fault all the same.
        if (ending, self._expected) != (_END_OF_FILE, _AFTER_ARRAY):
            fault = fault or ending
        damage = (Damage(0, 0, f"{fault}; reading ends here", self._line),) if fault else ()
        data = "".join(items).encode(errors="surrogateescape")
        return TextBlock(data, lines, stored_bytes, damage)

    def _whole_items(self, is_last: bool) -> Iterator[tuple[str, int]]:
        """Each with its line. The text after them is left for next time."""
        text, position, counted = self.text, 0, 0
        while token := _NOT_SPACE.search(text, position):
            position = token.start()
            self._line += text.count("\n", counted, position)
            counted = position
            if token[0] in self._expected:
                self._expected = _STATE_AFTER[token[0]]
                position += 1
                continue
            if self._expected != _BEFORE_ITEM:
                raise _NotJson("a comma is missing" if self._expected else "text follows the array")
            end = self._end_of_item(position, is_last)
            if end is None:
                self.text = text[position:]
                return
            yield text[position:end], self._line
            position, self._expected = end, _AFTER_ITEM
        self._line += text.count("\n", counted)
        self.text = ""

    def _end_of_item(self, start: int, is_last: bool) -> int | None:
        """None if more text may yet change the item."""
        text = self.text
        near_the_cut = len(text) - _LONGEST_TOKEN
        try:
            end = self._decode(text, start)[1]
        except json.JSONDecodeError as error:
            is_cut = error.pos > near_the_cut or _OPEN_STRING.fullmatch(text, error.pos)
            if is_cut and not is_last:
                return None
            self._line += text.count("\n", start, min(error.pos, len(text.rstrip())))
            raise _NotJson(f"not JSON ({error.msg.lower()})") from None
        except (ValueError, RecursionError):
            raise _NotJson(TOO_LARGE) from None
        return end if is_last or end <= near_the_cut else None

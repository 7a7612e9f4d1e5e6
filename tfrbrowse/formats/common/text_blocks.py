"""A text file in any encoding, as blocks of whole lines in UTF-8."""

import codecs
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

from tfrbrowse.errors import UsageError
from tfrbrowse.formats.common.reading import PART_BYTES, content_of
from tfrbrowse.formats.contract import Notify
from tfrbrowse.storage.locations.files import InputFile
from tfrbrowse.storage.text import encoding_of
from tfrbrowse.storage.tfrecord.identify import MARKUP, POINTERS, SIGNATURES, is_binary
from tfrbrowse.storage.tfrecord.scanning import Damage, StreamFault

MAX_ROW_BYTES = 256 << 20
BAD_ENCODING = "bytes that do not fit the file's encoding; name it with --encoding"
#: What cannot be decoded becomes this. In a block it is the byte 0xFF, which UTF-8 never has, so
#: it damages its own row and no other.
UNDECODABLE = "\udcff"
_SMALL_BLOCK_BYTES = 64 << 10

codecs.register_error("tfrbrowse", lambda error: (UNDECODABLE, error.end))


@dataclass(frozen=True)
class TextBlock:
    #: Ends with a line break.
    data: bytes
    #: For each of its lines, the line of the file that it starts on.
    numbers: Sequence[int]
    stored_bytes: int = 0
    #: Why nothing after this block can be read.
    damage: tuple[Damage, ...] = ()

    def lines(self) -> list[bytes]:
        return self.data.replace(b"\r\n", b"\n").split(b"\n")[:-1]


def whole_lines(data: bytes) -> int:
    return data.rfind(b"\n") + 1


def refuse_foreign(name: str, head: bytes, *, also_markup: bool = False) -> None:
    """Any bytes can be read as text, so an archive or a failed download would give records.

    Text may start like a binary format, so those are looked for only in what is not text.
    """
    signatures = POINTERS + MARKUP if also_markup else POINTERS
    for pattern, what, advice in SIGNATURES if is_binary(head[:_SMALL_BLOCK_BYTES]) else signatures:
        if re.match(pattern, head, re.DOTALL):
            raise UsageError(f"{name} is {what}. {advice}")


def blocks(
    file: InputFile,
    encoding: str | None,
    notify: Notify,
    *,
    whole_rows: Callable[[bytes], int] = whole_lines,
    skip_lines: int = 0,
    small: bool = False,
) -> Iterator[TextBlock]:
    """`whole_rows` says how many bytes at the start of some text are complete rows."""
    transcode = _Transcoder(file.name, encoding, notify)
    block_bytes = min(_SMALL_BLOCK_BYTES, PART_BYTES) if small else PART_BYTES
    held, next_line, has_ended = b"", 1, False
    with content_of(file) as content:
        while not has_ended:
            fault = None
            try:
                # Reading as much as is held keeps the search for the end of a long row linear.
                data = content.read(max(block_bytes, len(held)))
            except StreamFault as error:
                data, fault = b"", str(error)
            has_ended = not data
            held += transcode(data)
            if has_ended and held and not fault and not held.endswith(b"\n"):
                held += b"\n"
            while next_line <= skip_lines and b"\n" in held:
                held, next_line = held.partition(b"\n")[2], next_line + 1

            cut = whole_rows(held)
            rows, held = held[:cut], held[cut:]
            numbers = range(next_line, next_line + _line_count(rows))
            next_line = numbers.stop
            if len(held) >= MAX_ROW_BYTES:
                limit = f"{MAX_ROW_BYTES >> 20} MiB"
                fault = f"this row is over the limit of {limit}; reading ends here"
            elif has_ended and held:
                fault = fault or "a quote opens in this row and never closes; see --no-quotes"
            if fault:
                yield TextBlock(
                    rows, numbers, content.newly_read(), (Damage(0, 0, fault, next_line),)
                )
                return
            if rows:
                yield TextBlock(rows, numbers, content.newly_read())


def _line_count(data: bytes) -> int:
    """NumPy is several times as fast, but the browser's first rows must not wait for it."""
    if len(data) <= 2 * _SMALL_BLOCK_BYTES:
        return data.count(b"\n")
    import numpy as np

    return int(np.count_nonzero(np.frombuffer(data, np.uint8) == ord("\n")))


class _Transcoder:
    """ASCII says nothing about the encoding, so the first piece with other bytes settles it."""

    def __init__(self, name: str, encoding: str | None, notify: Notify) -> None:
        self._name = name
        self._notify = notify
        self._decoder = None if encoding is None else _decoder(encoding)
        self._is_start = True
        self._ends_lines_with_cr = False

    def __call__(self, data: bytes) -> bytes:
        if self._is_start:
            refuse_foreign(self._name, data)
        if self._decoder is None and (sample := self._telling_part(data)):
            self._decoder = _decoder(encoding_of(sample, self._name, self._notify))
        if self._decoder:
            try:
                text = self._decoder.decode(data, final=not data)
            except UnicodeError as error:
                raise UsageError(f"{self._name}: {error}. Give another --encoding.") from None
            data = text.encode(errors="surrogateescape")
        if self._is_start:
            data = data.removeprefix(codecs.BOM_UTF8)
            self._ends_lines_with_cr = b"\r" in data and b"\n" not in data
            self._is_start = False
        return data.replace(b"\r", b"\n") if self._ends_lines_with_cr else data

    def _telling_part(self, data: bytes) -> bytes:
        """Without the lines of plain ASCII, among which a few other words would not stand out."""
        may_be_utf16 = self._is_start and b"\0" in data
        if may_be_utf16:
            return data
        lines = [] if data.isascii() else data.splitlines(keepends=True)
        return b"".join(line for line in lines if not line.isascii())


def _decoder(encoding: str) -> codecs.IncrementalDecoder:
    try:
        # This also refuses the codecs that are not for text, such as zlib.
        "".encode(encoding)
    except LookupError:
        raise UsageError(
            f"--encoding {encoding} is not known. Give one such as utf-8, cp1252 or gb18030."
        ) from None
    return codecs.getincrementaldecoder(encoding)("tfrbrowse")

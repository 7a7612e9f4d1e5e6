"""Records as JSON Lines, written by the kernel."""

import re
from binascii import b2a_base64
from collections.abc import Callable
from typing import Any

from tfrbrowse.codec.chunk import Chunk
from tfrbrowse.codec.survey import survey_of
from tfrbrowse.kernel.library import call, written, zeros

# JSON allows these as they are, but a terminal would act on them: DEL, C1, bidi, line breaks.
_UNSAFE = "[\x7f-\x9f\u061c\u200e\u200f\u2028-\u202e\u2066-\u2069]"


def dumps(value: Any) -> bytes:
    import orjson

    text = orjson.dumps(value)
    if text.isascii() and b"\x7f" not in text:
        return text
    return re.sub(_UNSAFE, lambda match: f"\\u{ord(match[0]):04x}", text.decode()).encode()


def base64_json(value: bytes) -> bytes:
    return b'{"b64":"%b"}' % b2a_base64(value, newline=False)


def payload_json(row: int, payload: bytes) -> bytes:
    return b'{"payload":%b}' % base64_json(payload)


def json_lines(
    chunk: Chunk, scalars: bool = False, other: Callable[[int, bytes], bytes] = payload_json
) -> bytearray:
    """A line for each record, of its chosen keys. `other` renders a payload of neither kind."""
    if chunk.engine == "tensorflow":
        chunk = Chunk(chunk.batch)
    survey, bounds = survey_of(chunk.keyed), zeros(len(chunk) + 1)
    arguments = survey.handle, survey.mask(chunk.keys), scalars, bounds
    # Memory that is never written costs nothing, so the guess is generous.
    room = 3 * survey.stored.nbytes + 1000
    text = written(lambda out, room: call("json", *arguments, out, room), room)
    if not survey.other:
        return text
    whole, done = bytearray(), 0
    for row, payload in survey.other.items():
        whole += text[done : bounds[row]] + other(row, payload) + b"\n"
        done = bounds[row + 1]
    return whole + text[done:]

"""The language of --layout."""

import math
import re
from dataclasses import dataclass

from tfrbrowse.errors import UsageError

MAX_RECORD_BYTES = 256 << 20
#: NumPy's code for each type.
_STORED = {
    **{f"int{8 * size}": f"i{size}" for size in (1, 2, 4, 8)},
    **{f"uint{8 * size}": f"u{size}" for size in (1, 2, 4)},
    **{f"float{8 * size}": f"f{size}" for size in (2, 4, 8)},
    **dict.fromkeys(["bool", "bytes"], "u1"),
}
_FIELD = re.compile(r"\s*([^:,]+?)\s*:\s*(\w+)\s*(?:\[((?:\s*\d{1,12}\s*[,x]?)+)\])?\s*(?:,|$)")


@dataclass(frozen=True)
class LayoutField:
    name: str
    #: As the layout names it.
    stored: str
    shape: tuple[int, ...]

    @property
    def size(self) -> int:
        return math.prod(self.shape) * int(_STORED[self.stored][1])

    @property
    def view(self) -> str | None:
        """The --as that gives it its shape, if it has several dimensions."""
        dtype = self.stored.replace("bytes", "uint8")
        return f"{self.name}=raw:{dtype}{list(self.shape)}" if len(self.shape) > 1 else None

    def numpy(self, byte_order: str) -> str:
        return {"little": "<", "big": ">"}[byte_order] + _STORED[self.stored]


def fields_of(layout: str | None, record_bytes: int | None) -> list[LayoutField]:
    if layout is None and record_bytes is None:
        raise UsageError(
            "Binary records need --record-bytes N, or a --layout such as "
            "'label:uint8,image:uint8[3,32,32]'."
        )
    layout = layout or f"data:uint8[{record_bytes}]"
    fields: dict[str, LayoutField] = {}
    position = 0
    while position < len(layout):
        match = _FIELD.match(layout, position)
        shape = tuple(map(int, re.findall(r"\d+", match[3] or ""))) if match else ()
        if not match or match[2].lower() not in _STORED or 0 in shape or match[1] in fields:
            raise UsageError(
                f"--layout: cannot read '{layout[position:]}'. Give distinct fields as NAME:TYPE "
                f"or NAME:TYPE[3,32,32], with the types {', '.join(_STORED)}."
            )
        fields[match[1]] = LayoutField(match[1], match[2].lower(), shape)
        position = match.end()
    size = sum(field.size for field in fields.values())
    if record_bytes not in (None, size):
        raise UsageError(
            f"--layout covers {size:,} bytes, but --record-bytes is {record_bytes:,}. "
            "Add a field such as rest:bytes[N] for the others."
        )
    if size > MAX_RECORD_BYTES:
        raise UsageError(f"A record of {size:,} bytes is over the limit of 256 MiB.")
    return list(fields.values())

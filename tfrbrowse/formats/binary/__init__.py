"""Fixed-length binary records."""

from dataclasses import dataclass, replace

from tfrbrowse.content.options import ViewOptions
from tfrbrowse.formats.format import Format, InputGroup
from tfrbrowse.options import choice, count, listed


@dataclass(frozen=True, kw_only=True)
class BinaryInput(InputGroup):
    layout: str | None = listed("Binary: 'label:uint8,x:uint8[3,32,32]'.", metavar="FIELDS")
    record_bytes: int | None = count("Binary: the size of a record.", least=1)
    header_bytes: int = count("Binary: bytes before the records.", default=0)
    footer_bytes: int = count("Binary: bytes after the records.", default=0)
    byte_order: str = choice(["little", "big"], "Binary: little by default.", default="little")

    def viewed(self, view: ViewOptions) -> ViewOptions:
        """`view`, with what these options say of the meaning of values."""
        if not self.layout:
            return view
        from tfrbrowse.formats.binary.layout import implied_views

        implied = [text for text in implied_views(self) if text not in view.view_as]
        return replace(view, view_as=(*implied, *view.view_as))


FORMAT = Format(
    "binary",
    "Fixed-length binary",
    (".bin",),
    implied_by=("layout", "record_bytes"),
    reader="binary.reader:BinaryReader",
    reads=(BinaryInput, "types"),
)

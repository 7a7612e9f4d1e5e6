"""Lines of styled text, and fitting them to a width. Widths are in a terminal's cells."""

import re
from collections.abc import Collection, Iterable, Sequence
from itertools import groupby

from rich.cells import cell_len, chop_cells, set_cell_size

from tfrbrowse.display.safe import safe

#: Safe text, and its roles with spaces between, such as "key strong". A colour is a role too.
Span = tuple[str, str]
#: Nothing can be read in a narrower column.
_NARROWEST_PARAGRAPH = 4


def fit(text: str, width: int, right: bool = False) -> str:
    """Exactly `width` cells, with an ellipsis where it was cut."""
    spare = width - (len(text) if text.isascii() else cell_len(text))
    if spare < 0:
        return set_cell_size(text, width - 1) + "…" if width > 0 else ""
    return " " * spare + text if right else text + " " * spare


def fit_start(text: str, width: int) -> str:
    """At most `width` cells from the start."""
    return text if cell_len(text) <= width else fit(text, width)


def fit_end(text: str, width: int) -> str:
    """At most `width` cells from the end, which is where keys and paths differ."""
    if cell_len(text) <= width:
        return text
    text = text[len(text) - width + 1 :]
    while cell_len(text) >= width > 0:
        text = text[1:]
    return "…" + text


def fit_ends(text: str, width: int) -> str:
    """At most `width` cells, cut in the middle: a name may differ from others at either end."""
    if cell_len(text) <= width:
        return text
    start = set_cell_size(text, width * 2 // 5)
    return start + fit_end(text, width - cell_len(start))


def clipped(spans: Iterable[Span], width: int, background: str = "") -> list[Span]:
    """Exactly `width` cells, each of which also has the role `background`."""
    kept = []
    for text, roles in spans:
        size = len(text) if text.isascii() else cell_len(text)
        if (background, roles) == ("cursor", "dim"):
            roles = ""  # Dim text could not be read on the cursor's colour.
        kept.append((fit(text, width) if size > width else text, f"{background} {roles}"))
        width -= size
        if width <= 0:
            return kept
    return [*kept, (" " * width, background)]


def wrapped(text: str, width: int) -> list[str]:
    """Safe lines, broken at spaces where there are any."""
    width = max(_NARROWEST_PARAGRAPH, width)
    # The rest if it fits, else up to the last space that does, else as much as fits.
    piece = re.compile(rf".{{1,{width}}}$|.{{1,{width - 1}}} |.{{{width}}}")
    lines: list[str] = []
    for line in text.replace("\r\n", "\n").split("\n"):
        for part in piece.findall(safe(line.expandtabs(4))) or [""]:
            fits = part.isascii() or cell_len(part) <= width
            lines += [part] if fits else chop_cells(part, width)
    return lines


def paragraph(spans: Sequence[Span], width: int) -> list[list[Span]]:
    """As `wrapped`, for spans. Their text is safe but for line breaks."""
    whole = "".join(text for text, _ in spans)
    roles = iter([role for text, role in spans for character in text if character != "\n"])
    return [runs((letter, next(roles, "")) for letter in line) for line in wrapped(whole, width)]


def runs(spans: Iterable[Span]) -> list[Span]:
    """Joins the neighbours that have the same roles."""
    by_role = groupby(spans, key=lambda span: span[1])
    return [("".join(text for text, _ in run), role) for role, run in by_role]


def aligned(
    rows: Sequence[Sequence[str]], right: Collection[int] = (), widest: int = 40
) -> list[list[str]]:
    """The cells, each padded to its column. A column with nothing under its heading is empty."""
    widths = [
        min(widest, max(map(cell_len, column))) if any(column[1:]) else 0
        for column in zip(*rows, strict=True)
    ]
    return [
        [f" {fit(row[i], width, i in right)} " if width else "" for i, width in enumerate(widths)]
        for row in rows
    ]

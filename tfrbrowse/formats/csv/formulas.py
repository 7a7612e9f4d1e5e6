"""Text that a spreadsheet would run as a formula, and the apostrophe that keeps it text.

The writer puts an apostrophe before such text, and quotes around the cell. The reader takes the
apostrophe off again, but only in a file where all such text has it: in any other it is data.
"""

import re
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    import numpy as np
    import pyarrow as pa

_FORMULA = r"(?:[\t\r]|[ \t\n\r\f]*[=+@-])"
_NUMBER = r"[+-]?(?:\d+\.?\d*|\.\d+)(?:[eE][+-]?\d+)?|-Infinity"
#: Text that starts with apostrophes of its own gets one more, or the reader would take one of them.
_GUARDED_CELL = re.compile(rf"\"'+{_FORMULA}".encode())


def guarded(text: str) -> str:
    """For a table that is only ever read by people."""
    is_formula = re.match(_FORMULA, text) and not re.fullmatch(_NUMBER, text)
    return f"'{text}" if is_formula else text


def need_guard(texts: "pa.Array", *, even_if_guarded: bool = True) -> "np.ndarray":
    from tfrbrowse.codec.arrays import matching

    found = matching(texts, f"^'*{_FORMULA}" if even_if_guarded else f"^{_FORMULA}")
    return found & ~matching(texts, f"^(?:{_NUMBER})$") if found.any() else found


def guard_positions(data: bytes, quoted_cells: list[re.Match[bytes]]) -> list[int]:
    """Where the apostrophes are, in some rows of a file."""
    return [cell.start() + 1 for cell in quoted_cells if _GUARDED_CELL.match(data, cell.start())]

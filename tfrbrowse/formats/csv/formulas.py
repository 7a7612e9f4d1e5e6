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


def are_formulas(texts: "pa.Array") -> "np.ndarray":
    found = _matches(texts, f"^{_FORMULA}")
    return found & ~_matches(texts, f"^(?:{_NUMBER})$") if found.any() else found


def need_guard(texts: "pa.Array") -> "np.ndarray":
    found = _matches(texts, f"^'*{_FORMULA}")
    return found & ~_matches(texts, f"^(?:{_NUMBER})$") if found.any() else found


def guard_positions(data: bytes, quoted_cells: list[re.Match[bytes]]) -> list[int]:
    """Where the apostrophes are, in some rows of a file."""
    return [cell.start() + 1 for cell in quoted_cells if _GUARDED_CELL.match(data, cell.start())]


def _matches(texts: "pa.Array", pattern: str) -> "np.ndarray":
    import pyarrow.compute as pc

    from tfrbrowse.codec import arrays

    return arrays.flags(pc.match_substring_regex(texts, pattern))

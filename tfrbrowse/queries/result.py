"""The rows that a query gave, as a report."""

import base64
import json
import math
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import timedelta
from typing import TYPE_CHECKING, Any

import pyarrow as pa

from tfrbrowse.display.report import Report, table
from tfrbrowse.display.safe import safe
from tfrbrowse.display.values import counted

if TYPE_CHECKING:
    import pandas

SHOWN_ROWS = 1000
_CELL_WIDTH = 60


@dataclass(frozen=True)
class QueryResult(Report):
    #: Mapped from a file, so that a large result takes no memory until it is read.
    rows: pa.Table

    def to_arrow(self) -> pa.Table:
        return self.rows

    def to_pandas(self) -> "pandas.DataFrame":
        return self.rows.to_pandas()

    def __arrow_c_stream__(self, requested_schema: object = None) -> object:
        return self.rows.__arrow_c_stream__(requested_schema)

    def to_dict(self) -> dict[str, Any]:
        return {"columns": self.rows.column_names, "rows": _for_json(self.rows.to_pylist())}

    def lines(self) -> Iterator[str]:
        shown = self.rows.slice(0, SHOWN_ROWS)
        heading = [safe(name) for name in shown.column_names]
        columns = [map(cell_text, column.to_pylist()) for column in shown.columns]
        numeric = [safe(field.name) for field in shown.schema if is_number(field.type)]
        yield from table(heading, zip(*columns, strict=True), numeric)

    def remarks(self) -> list[str]:
        count = counted(len(self.rows), "row")
        if len(self.rows) > SHOWN_ROWS:
            return [f"The first {SHOWN_ROWS:,} of {count}. -o writes them all."]
        return [] if len(self.rows) else [count]


def is_number(kind: pa.DataType) -> bool:
    return pa.types.is_integer(kind) or pa.types.is_floating(kind)


def cell_text(value: object) -> str:
    if value is None:
        return "null"
    if isinstance(value, bytes):
        return counted(len(value), "byte")
    if isinstance(value, float):
        # The digits of a float32, but never fewer than a large sum has before its point.
        return f"{value:.2f}" if 1e5 <= abs(value) < 1e16 else f"{value:.7g}"
    if isinstance(value, list | dict):
        return safe(json.dumps(_for_json(value), ensure_ascii=False), _CELL_WIDTH)
    if isinstance(value, pa.MonthDayNano):
        span = timedelta(value.days, microseconds=value.nanoseconds / 1000)
        return f"{counted(value.months, 'month')}, {span}" if value.months else str(span)
    return safe(str(value), _CELL_WIDTH) or '""'


def _for_json(value: object) -> Any:
    """Spelt as in JSON Lines output."""
    if isinstance(value, dict):
        return {name: _for_json(member) for name, member in value.items()}
    if isinstance(value, list | tuple):
        return [_for_json(item) for item in value]
    if isinstance(value, bytes):
        return {"b64": base64.b64encode(value).decode()}
    if isinstance(value, float) and not math.isfinite(value):
        return json.dumps(value)
    return value if value is None or isinstance(value, int | float | str) else str(value)

"""CSV and TSV."""

from collections.abc import Collection
from dataclasses import dataclass, replace

from tfrbrowse.formats.format import Format, InputGroup
from tfrbrowse.options import flag, listed, many, text


@dataclass(frozen=True, kw_only=True)
class CsvInput(InputGroup):
    no_header: bool = flag("CSV: the first row is data.")
    defaults: str | None = listed("CSV: values for empty cells: 1,1.0,n/a.")
    pack: Collection[str] = many("KEY=GLOB", "Join columns: 'features=Feature*'.")
    delimiter: str | None = text("CHAR", "CSV: overrule the detected delimiter.")
    missing: str | None = listed("CSV: cells that count as empty: NA,n/a.")
    no_quotes: bool = flag("CSV: a quote is a character like any other.")


CSV = Format(
    "csv",
    "CSV",
    (".csv",),
    reader="csv.reader:CsvReader",
    reads=(CsvInput, "columns", "types", "encoding", "embed", "images"),
    writer="csv.writer:Writer",
    writes=("compression", "keep_formulas"),
)
TSV = replace(CSV, name="tsv", title="TSV", extensions=(".tsv", ".tab"))

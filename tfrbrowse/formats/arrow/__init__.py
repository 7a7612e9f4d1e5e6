"""Arrow's files and streams, with the columns that Parquet has."""

from tfrbrowse.formats.format import Format

FORMAT = Format(
    "arrow",
    "Arrow",
    (".arrow", ".arrows", ".feather"),
    signature=rb"ARROW1\0\0|\xff{4}.{3}\0",
    choose="arrow.saved_datasets:choose",
    reader="arrow.reader:ArrowReader",
    reads=("columns", "types", "embed", "images"),
    writer="arrow.writer:Writer",
    textual=False,
    outline="arrow.writer:outline",
)

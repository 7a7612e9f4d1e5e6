"""Parquet."""

from tfrbrowse.formats.format import Format

FORMAT = Format(
    "parquet",
    "Parquet",
    (".parquet", ".pq"),
    reads_partitions=True,
    choose="parquet.folders:choose",
    reader="parquet.reader:ParquetReader",
    reads=("columns", "types", "embed", "images"),
    writer="parquet.writer:Writer",
    textual=False,
    outline="parquet.writer:outline",
)

"""Arrow's files and streams, with the columns that Parquet has."""

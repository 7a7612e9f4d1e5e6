"""SQL over records. DuckDB runs the query; this package feeds it and takes its result."""

"""The filter language: its syntax, and its meaning as Polars expressions."""

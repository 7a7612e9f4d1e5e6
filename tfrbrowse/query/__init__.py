"""Selection, filter, statistics and diff."""

"""One payload as a Record, and the schema inferred from many."""

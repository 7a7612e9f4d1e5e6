"""Fixed-length binary records."""

"""Bytes: paths and shards, compression, framing, checksums, the offset index, atomic output."""

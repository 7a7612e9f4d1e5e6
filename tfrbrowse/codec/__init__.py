"""Between the payloads of records and their values by column.

Start at `chunk`, the unit of all bulk work. It gives its records in three forms:

- `payloads`: their bytes, still in their TFRecord frames.
- `survey`: where each feature lies in those bytes. That is enough for a schema, for JSON, and for
  edits that only move whole features, and it needs neither NumPy nor Arrow.
- `batch`: their values in Arrow arrays. `decode` makes one from a survey, `building` from other
  values, and `encode` turns one back into payloads.
"""

"""Statistics of a dataset, gathered a chunk at a time and merged.

`view` gives a chunk by key. `summary` holds a `features.FeatureStats` for each key, made of the
`values` of each dtype, which rest on a `tally`. `text` and `report` show them, and `drift` and
`comparison` compare two datasets by them.
"""

"""Finds the faults of a dataset, for `audit`, `verify` and `stats`.

`survey` reads the records once, and gives each chunk to the checks in `families`. `check` says what
a check is. Those that compare records describe them with `measures`, and judge with `methods`.
`causes` then drops the symptoms of other faults, and `fixing` turns findings into edits.
"""

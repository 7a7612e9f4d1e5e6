"""The one description of a dataset, which everything else asks.

`model` is the value. `declaring` makes one from options and sidecars, and `inference` completes
it from a sample of records.
"""

"""A few numbers that describe each record, for the checks that compare records with each other.

`measure` says what such a number is. `numbers`, `pictures` and `words` work them out for each
kind of content, and `profile` keeps them for a dataset.
"""

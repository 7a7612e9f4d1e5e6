"""Dicts as records. JSON Lines, `tfrbrowse.write` and the irregular columns of tables come here.

`fields` sorts the values of many dicts by key, `cells` makes a Column of each key, and `inference`
settles the dtypes in a first pass over all the dicts.
"""

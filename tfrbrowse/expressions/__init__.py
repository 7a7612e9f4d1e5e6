"""The one language of --where, --keep, --put and --sort.

`syntax` reads the text, `expression` checks it against the keys and runs it on batches, and
`evaluator` works out its tree on whole columns, which are held as `values.Values`.
"""

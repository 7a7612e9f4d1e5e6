"""Records that are no Example, read as if they were: their fields are keys.

A `Layout` turns such payloads into Examples or SequenceExamples, which all the rest of the program
understands. `choosing` finds the layout of a dataset: `ranking` lists, or the `fields` of a
message whose type is named, well known, or worked out by `guessing`.
"""

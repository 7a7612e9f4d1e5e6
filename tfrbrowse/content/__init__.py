"""What one stored value holds, and how to decode it. Nothing here knows of keys or datasets.

`meaning.Meaning` is the answer, such as "a JPEG of 640 by 480", and `detection` finds it from the
bytes. Each module in `kinds` recognises or decodes one kind of value. `description` combines the
meanings of many values into what a key holds.
"""

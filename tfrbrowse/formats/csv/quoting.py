"""The cells that the writer puts in quotes, which is how the reader knows text from numbers.

Both Python and Arrow read these patterns, without regard to case.
"""

#: Any of these marks could be taken for the delimiter, by us or by a spreadsheet. The reader takes
#: an apostrophe for a guard only inside quotes.
NEEDS_QUOTES = r"""["\r\n,;\t|]|^[ ']| $|^$"""
#: Text that would read back as a number. With a comma it may be one, so its quotes say nothing
#: where the comma is the delimiter.
LIKE_A_NUMBER = r" *[+-]?(?:(?:\d+[.,]?\d*|\.\d+)(?:e[+-]?\d+)?|nan|inf|infinity) *"

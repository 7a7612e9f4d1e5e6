"""The one sanitiser. All text from a file, its name included, passes here on its way to a screen.

The result is still no markup: wrap it in Text or Content before giving it to Rich or Textual.
"""


def safe(text: str, limit: int | None = None) -> str:
    """`text` on one line, cut to about `limit` characters, its controls spelt out."""
    if limit is not None and len(text) > limit:
        text = text[: max(0, limit - 1)] + "…"
    if text.isprintable():
        return text
    return "".join(char if char.isprintable() else _spelt(char) for char in text)


def safe_lines(text: str) -> str:
    """As `safe`, for text whose line breaks are meant."""
    return "\n".join(map(safe, text.split("\n")))


def _spelt(char: str) -> str:
    # A byte of a file name that is not UTF-8 arrives as a lone surrogate.
    if "\udc80" <= char <= "\udcff":
        return f"\\x{ord(char) - 0xDC00:02x}"
    return char.encode("unicode_escape").decode()

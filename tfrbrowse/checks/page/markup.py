"""Text as HTML."""

from html import escape

from tfrbrowse.display.safe import safe


def tag(name: str, text: str, kind: str = "", limit: int | None = None) -> str:
    """All text from the data goes through here."""
    return element(name, escape(safe(text, limit)), kind)


def element(name: str, html: str, kind: str = "") -> str:
    return f'<{name} class="{kind}">{html}</{name}>' if kind else f"<{name}>{html}</{name}>"

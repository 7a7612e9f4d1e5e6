"""Text, a record a line."""

from tfrbrowse.formats.format import Format

FORMAT = Format(
    "lines", "Text lines", (".txt",), reader="lines.reader:LinesReader", reads=("encoding",)
)

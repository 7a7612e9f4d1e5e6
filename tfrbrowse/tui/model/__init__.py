"""What the browser knows and loads, with no Textual in it."""

"""The terminal browser: widgets only."""

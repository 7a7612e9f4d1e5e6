"""The statistical methods of the checks. They work on arrays, and know nothing of keys or files."""

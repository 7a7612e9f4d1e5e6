"""Token ids or strings as readable text."""

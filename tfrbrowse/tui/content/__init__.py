"""Views of what values mean."""

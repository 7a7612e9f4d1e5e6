"""The export and conversion dialog."""

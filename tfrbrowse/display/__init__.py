"""Values as safe, short text."""

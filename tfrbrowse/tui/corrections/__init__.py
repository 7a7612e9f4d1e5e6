"""Correcting records by hand: a value, a class, a box, an episode's ends, or a whole record."""

"""Near copies of pictures and texts: their fingerprints, and the one search among them."""

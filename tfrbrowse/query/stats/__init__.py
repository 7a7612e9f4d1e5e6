"""Statistics that merge across chunks in bounded memory, and the warnings drawn from them."""

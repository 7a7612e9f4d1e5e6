"""Works out expressions, on values that may be unknown in whole or in part."""

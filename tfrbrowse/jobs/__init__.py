"""Work over chunks, in order, with progress and cancel."""

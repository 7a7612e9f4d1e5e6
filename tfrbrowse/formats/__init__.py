"""One module per format, its reader and writer side by side."""

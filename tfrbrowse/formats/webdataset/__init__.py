"""WebDataset: tar files in which neighbours with one stem are a sample."""

"""The formats that records are read from and written to. Start at `registry` and `contract`."""

"""Filters, search, statistics, diff and verify."""

"""The table, record and schema panes."""

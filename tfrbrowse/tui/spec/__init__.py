"""The parse-spec workbench."""

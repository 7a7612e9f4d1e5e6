"""Many files of any format as one numbered run of records."""

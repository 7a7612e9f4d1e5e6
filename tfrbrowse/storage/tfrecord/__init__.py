"""The TFRecord container. Each module builds on those before it.

framing      the length and the two checksums around each record
scanning     a stream of bytes as runs of frames and spans of damage
identify     whether a file is a TFRecord at all, and how it is compressed
record_file  one file, scanned or read from any offset
pages        a table of where every so many records start
index_cache  keeps that table for the next run
index        fills the table a step at a time, and finds a record by its number
"""

"""JSON Lines."""

from dataclasses import dataclass

from tfrbrowse.formats.format import Format, OutputGroup
from tfrbrowse.options import flag


@dataclass(frozen=True, kw_only=True)
class JsonOutput(OutputGroup):
    scalars: bool = flag("JSON Lines: unwrap lists of one value.")


FORMAT = Format(
    "jsonl",
    "JSON Lines",
    (".jsonl", ".ndjson", ".json"),
    reader="jsonl.reader:JsonReader",
    reads=("types", "encoding", "embed", "images"),
    writer="jsonl.writer:Writer",
    writes=(JsonOutput, "compression"),
)

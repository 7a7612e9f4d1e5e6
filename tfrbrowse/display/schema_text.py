"""A schema as rows of short, safe text."""

from typing import NamedTuple

from tfrbrowse.content.meanings import Meanings
from tfrbrowse.display.meaning_text import meaning_text
from tfrbrowse.display.safe import safe
from tfrbrowse.records.record import FeatureKey, Kind
from tfrbrowse.records.schema import Extent, FeatureSchema, Schema

KIND_NAMES: dict[Kind, str] = {
    "example": "Example",
    "sequence_example": "SequenceExample",
    "other": "other payload",
}


class SchemaRow(NamedTuple):
    key: str
    dtype: str
    length: str
    steps: str
    present: str
    content: str


def schema_rows(schema: Schema, meanings: Meanings | None = None) -> dict[FeatureKey, SchemaRow]:
    return {
        key: SchemaRow(
            safe(key.name, 200),
            _dtype_text(feature),
            _extent_text(feature.lengths),
            _extent_text(feature.steps),
            percent_text(feature.present, schema.sampled),
            meaning_text(meanings.of(key)) if meanings else "",
        )
        for key, feature in schema.items()
    }


def kinds_text(schema: Schema) -> str:
    if len(schema.kinds) < 2:
        return KIND_NAMES[schema.kind]
    return ", ".join(f"{KIND_NAMES[kind]} ({n:,})" for kind, n in schema.kinds.most_common())


def percent_text(part: int, whole: int) -> str:
    """Never rounds to all or none."""
    if part in (0, whole):
        return "100%" if part else "0%"
    percent = 100 * part / whole
    return "<0.1%" if percent < 0.1 else ">99.9%" if percent > 99.9 else f"{percent:.1f}%"


def _dtype_text(feature: FeatureSchema) -> str:
    return "+".join(dtype for dtype, _ in feature.dtypes.most_common() if dtype) or "no kind"


def _extent_text(extent: Extent | None) -> str:
    if extent is None:
        return ""
    return f"{extent.low:,}" if extent.low == extent.high else f"{extent.low:,}..{extent.high:,}"

"""The keys of a dataset as rows of short, safe text, and as the report of `schema`."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

from tfrbrowse.content.meaning import shape_text
from tfrbrowse.description.key import KeyDescription
from tfrbrowse.description.model import Description
from tfrbrowse.display.meaning_text import meaning_text
from tfrbrowse.display.report import Report, table
from tfrbrowse.display.safe import safe
from tfrbrowse.display.values import counted
from tfrbrowse.records.record import SECTIONS, FeatureKey, Kind
from tfrbrowse.records.schema import Extent, FeatureSchema, Schema, kinds_as_stored

KIND_NAMES: dict[Kind, str] = {
    "example": "Example",
    "sequence_example": "SequenceExample",
    "other": "other payload",
}
#: Follows each statement that was declared.
DECLARED = "*"


class SchemaRow(NamedTuple):
    key: str
    dtype: str
    length: str
    steps: str
    present: str
    shape: str
    content: str
    role: str
    group: str


def schema_rows(schema: Schema, description: Description) -> dict[FeatureKey, SchemaRow]:
    return {key: _row(key, feature, schema, description[key]) for key, feature in schema.items()}


def _row(
    key: FeatureKey, feature: FeatureSchema, schema: Schema, known: KeyDescription
) -> SchemaRow:
    def marked(text: str, *statements: str) -> str:
        return text + DECLARED if text and any(map(known.is_declared, statements)) else text

    # Outside a group, a flat list has the shape that its length already tells.
    is_news = known.shape and (known.group or len(known.shape) > 1 or known.is_declared("shape"))
    referent = safe(known.of or "", 60) if _is_worth_naming(known) else ""
    role = (known.role or "").replace("_", " ")
    return SchemaRow(
        key=safe(key.name, 200),
        dtype="+".join(dtype for dtype, _ in feature.dtypes.most_common() if dtype) or "no kind",
        length=_extent_text(feature.lengths),
        steps=_extent_text(feature.steps),
        present=percent_text(feature.present, schema.sampled),
        shape=marked(shape_text(known.shape) if is_news else "", "shape"),
        content=marked(meaning_text(known.meaning), "content", "classes"),
        role=marked(f"{role} of {referent}" if referent else role, "role"),
        group=marked(safe(known.group or "", 60), "group"),
    )


def _is_worth_naming(known: KeyDescription) -> bool:
    """Whether the key that a role refers to is more than the picture or group at hand."""
    obvious = ("box", "height", "width", "channels", "shape", "format", "color_space", "names")
    return bool(known.of) and known.of != known.group and known.role not in obvious


def kinds_text(schema: Schema, description: Description | None = None) -> str:
    """With a description, it also names the type of records that are no Example."""
    if description and (payloads := description.payloads):
        has_keys = payloads.kind == "message" and not schema.kinds["other"]
        name = meaning_text(payloads)
        return name if has_keys else f"{kinds_text(schema)} ({name})"
    if len(schema.kinds) < 2:
        return KIND_NAMES[schema.kind]
    return ", ".join(f"{KIND_NAMES[kind]} ({n:,})" for kind, n in schema.kinds.most_common())


def percent_text(part: int, whole: int) -> str:
    """Never rounds to all or none."""
    if part in (0, whole):
        return "100%" if part else "0%"
    percent = 100 * part / whole
    if percent < 0.1:
        return "<0.1%"
    return ">99.9%" if percent > 99.9 else f"{percent:.1f}%"


def _extent_text(extent: Extent | None) -> str:
    if extent is None:
        return ""
    return f"{extent.low:,}" if extent.low == extent.high else f"{extent.low:,}..{extent.high:,}"


@dataclass(frozen=True)
class SchemaReport(Report):
    schema: Schema
    description: Description
    #: In words, such as "all 100 records".
    basis: str
    exhaustive: bool
    stored_kind: Kind | None = None
    #: The path that --save wrote, and the audit's warnings that the file accepts.
    saved: str | None = None
    accepted: tuple[str, ...] = ()
    #: The audit's errors in the saved data.
    errors: tuple[str, ...] = ()

    def to_dict(self) -> dict[str, Any]:
        kinds = kinds_as_stored(self.schema.kinds, self.stored_kind)
        report = replace(self.schema, kinds=kinds).to_json()
        groups: dict[str, list[str]] = {}
        for section in SECTIONS:
            for name, entry in report[section].items():
                known = self.description[FeatureKey(section, name)]
                entry |= _key_json(known)
                if known.group:
                    groups.setdefault(known.group, []).append(name)
        payloads = meaning_text(self.description.payloads)
        return {**report, "content": payloads or None, "groups": groups}

    def lines(self) -> Iterator[str]:
        kinds = kinds_text(self.schema, self.description)
        advice = "" if self.exhaustive else " (--all reads them all)"
        yield f"{kinds}, from {self.basis}{advice}\n"
        rows = schema_rows(self.schema, self.description)
        yield from table(SchemaRow._fields, rows.values(), ["present"])

        notes = []
        sources = (self.description[key].declared.values() for key in rows)
        if declarers := sorted(set().union(*sources)):
            has_marks = any(cell.endswith(DECLARED) for row in rows.values() for cell in row[1:])
            names = safe(", ".join(declarers))
            marks = f"{DECLARED} is declared by {names}. The rest is inferred."
            notes.append(marks if has_marks else f"The dtypes are declared by {names}.")
        if any(row.content.endswith("?") for row in rows.values()):
            notes.append("? marks a guess. Confirm or overrule it with --as KEY=MEANING.")
        contents = (self.description[key].content for key in rows)
        if any(content and content.undecided for content in contents):
            notes.append(
                "The values do not tell float16 from 16-bit integers, so no spec or export "
                "decodes them until you say which."
            )
        if notes:
            yield "\n" + "\n".join(notes)

    def remarks(self) -> Iterator[str]:
        if self.saved:
            yield f"Saved {safe(self.saved)}."
        if self.accepted:
            warnings = counted(len(self.accepted), "warning")
            yield f"It accepts {warnings} of the audit: {safe(', '.join(self.accepted), 300)}."
        if self.errors:
            errors = safe(", ".join(self.errors), 300)
            yield f"This data itself fails the audit, for {errors}. See `tfrbrowse audit`."


def _key_json(known: KeyDescription) -> dict[str, Any]:
    shape = known.decoded_shape
    statements = ("dtype", "shape", "content", "role", "group", "classes", "vocabulary")
    return {
        "content": meaning_text(known.meaning) or None,
        "shape": None if shape is None else list(shape),
        "role": known.role,
        "of": known.of,
        "group": known.group,
        "source": "declared" if known.declared else "inferred",
        "declared": {name: by for name, by in known.declared.items() if name in statements},
    }

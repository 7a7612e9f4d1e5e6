"""One record before and after the edits, a key on each line. What has changed comes first."""

from collections.abc import Callable
from dataclasses import replace

from rich.cells import cell_len

from tfrbrowse.codec.chunk import Chunk
from tfrbrowse.display.cells import cell_text
from tfrbrowse.display.safe import safe
from tfrbrowse.display.spans import Span, clipped, fit, fit_end, fit_start
from tfrbrowse.display.values import counted, type_text
from tfrbrowse.errors import DataError, RowError
from tfrbrowse.formats.source import Stored
from tfrbrowse.pipeline.job import Job
from tfrbrowse.pipeline.stages.editing.renaming import Rename
from tfrbrowse.pipeline.stages.stage import Tally
from tfrbrowse.records.record import FeatureKey, Record
from tfrbrowse.tui.writing.dialog import Previewed

_MOST_LINES = 200
#: In a narrower column, the type would leave no room for the values.
_TYPES_FROM_WIDTH = 28
#: The mark and the role of a key that the edits have changed, added, removed or left alone.
_CHANGED, _ADDED, _REMOVED, _SAME = ("~", "float"), ("+", "bytes"), ("-", "error"), (" ", "dim")


def compare(job: Job, number: int | None, width: int) -> Previewed:
    dataset, notices = job.dataset, list[str]()
    planner = replace(job, notify=notices.append).quick_planner()
    stages, schema = planner.record_stages, planner.edited_keys.schema
    if job.selection.sort:
        planner.sort(job.selection.sort)
    content = None if number is None else dataset.entry(number).content
    if not isinstance(content, Stored):
        return Previewed("", [], [*notices, "There is no intact record here to show."], schema)
    chunk, tally = Chunk([content.payload], rows=[0], first_number=number), Tally()
    try:
        for stage in stages:
            chunk = stage(chunk, tally)
    except RowError as error:
        raise DataError(f"Record {number:,}: {error}") from None
    notices += (f"{label}: this record {what}." for label, what in +tally if what != "changed")
    if not len(chunk):
        return Previewed("", [], notices, schema)
    if job.selection.each:
        notices.append(f"--each: this is the first of the {len(chunk):,} records that it gives.")
    before, after = Record(content.payload), Record(chunk.payloads[0])
    rename = next((stage.new_name for stage in stages if isinstance(stage, Rename)), str)
    heading, *lines = _lines(f"Record {number:,}", before, after, rename, width)
    return Previewed("".join(text for text, _ in heading), lines, notices, schema)


def _lines(
    title: str, before: Record, after: Record, rename: Callable[[str], str], width: int
) -> list[list[Span]]:
    """The first is the heading."""
    old_keys = {key._replace(name=rename(key.name)): key for key in before.keys()}  # noqa: SIM118
    rows = []
    for key in dict.fromkeys([*old_keys, *after.keys()]):
        old, is_kept = old_keys.get(key), after.features(key) is not None
        if old == key and _bytes(before, key) == _bytes(after, key):
            change = _SAME
        else:
            change = _CHANGED if old and is_kept else _ADDED if is_kept else _REMOVED
        name = f"{old.name} → {key.name}" if old and is_kept and old != key else (old or key).name
        rows.append((change, safe(name, width), old, key))
    rows = sorted(rows, key=lambda row: row[0] is _SAME)[:_MOST_LINES]

    name_width = min(width // 3, max(map(cell_len, [title, *(row[1] for row in rows)]))) + 2
    side = (width - name_width - len(" ~ ")) // 2
    lines = [[(f"   {fit(title, name_width)}{fit('Before', side)}After", "")]]
    for (mark, role), name, old, key in rows:
        lines.append([(f" {mark} {fit(fit_end(name, name_width - 2), name_width)}", role)])
        lines[-1] += _values(before, old, "dim" if role == "dim" else "", side)
        lines[-1] += _values(after, key, role, side)
    return lines


def _bytes(record: Record, key: FeatureKey) -> bytes | None:
    message = record.message
    in_context = key.section == "context"
    entries = message.context.feature if in_context else message.feature_lists.feature_list
    return entries[key.name].SerializeToString() if key.name in entries else None


def _values(record: Record, key: FeatureKey | None, role: str, width: int) -> list[Span]:
    if key is None or (steps := record.features(key)) is None:
        return clipped([], width)
    kind = type_text(steps[0]) if key.section == "context" else counted(len(steps), "step")
    kind = kind if width >= _TYPES_FROM_WIDTH else ""
    room = max(1, width - len(kind) - 4)
    return clipped(
        [(fit_start(cell_text(record, key, room), room), role), (f"  {kind}", "dim")], width
    )

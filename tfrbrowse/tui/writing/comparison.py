"""One record before and after the edits. No Textual here."""

from dataclasses import replace
from typing import NamedTuple

from tfrbrowse.codec.chunk import Chunk
from tfrbrowse.dataset.sampling import sample_schema
from tfrbrowse.display.cells import cell_text
from tfrbrowse.display.values import counted, type_text
from tfrbrowse.errors import DataError, RowError
from tfrbrowse.formats.source import Stored
from tfrbrowse.pipeline.job import Job
from tfrbrowse.pipeline.stages.editing.renaming import Rename
from tfrbrowse.pipeline.stages.stage import Tally
from tfrbrowse.records.record import FeatureKey, Record

_MOST_LINES = 200


class Side(NamedTuple):
    name: str
    type: str
    #: Safe text.
    values: str


class Line(NamedTuple):
    before: Side | None
    after: Side | None
    is_changed: bool


class Comparison(NamedTuple):
    #: What has changed comes first.
    lines: list[Line]
    notices: list[str]
    #: The keys of the data, stored or edited.
    names: list[str]


def compare(job: Job, number: int | None, width: int) -> Comparison:
    dataset, notices = job.dataset, list[str]()
    planner = replace(job, notify=notices.append).quick_planner()
    stages, schema = planner.record_stages, planner.edited_keys.schema
    if job.selection.sort:
        planner.sort(job.selection.sort)
    names = [key.name for side in (sample_schema(dataset), schema) for key, _ in side.items()]
    content = None if number is None else dataset.entry(number).content
    if not isinstance(content, Stored):
        return Comparison([], [*notices, "There is no intact record here to show."], names)
    chunk, tally = Chunk([content.payload], rows=[0], first_number=number), Tally()
    try:
        for stage in stages:
            chunk = stage(chunk, tally)
    except RowError as error:
        raise DataError(f"Record {number:,}: {error}") from None
    notices += (f"{label}: this record {what}." for label, what in +tally if what != "changed")
    if not len(chunk):
        return Comparison([], notices, names)
    if job.selection.each:
        notices.append(f"--each: this is the first of the {len(chunk):,} records that it gives.")
    before, after = Record(content.payload), Record(chunk.payloads[0])
    rename = next((stage.new_name for stage in stages if isinstance(stage, Rename)), str)
    sources = {key._replace(name=rename(key.name)): key for key in before.keys()}  # noqa: SIM118
    pairs = [(sources.get(key), key) for key in dict.fromkeys([*sources, *after.keys()])]
    changed = {new for old, new in pairs if old != new or _bytes(before, new) != _bytes(after, new)}
    pairs.sort(key=lambda pair: pair[1] not in changed)
    lines = [
        Line(_side(before, old, width), _side(after, new, width), new in changed)
        for old, new in pairs[:_MOST_LINES]
    ]
    return Comparison(lines, notices, names)


def _bytes(record: Record, key: FeatureKey) -> bytes | None:
    message = record.message
    in_context = key.section == "context"
    entries = message.context.feature if in_context else message.feature_lists.feature_list
    return entries[key.name].SerializeToString() if key.name in entries else None


def _side(record: Record, key: FeatureKey | None, width: int) -> Side | None:
    if key is None or (steps := record.features(key)) is None:
        return None
    kind = type_text(steps[0]) if key.section == "context" else counted(len(steps), "step")
    return Side(key.name, kind, cell_text(record, key, width))

"""One record of a finding as it is shown: a picture or a curve, and the values that matter."""

import threading
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import islice

import numpy as np

from tfrbrowse.checks.audit import AuditReport
from tfrbrowse.checks.evidence import marking
from tfrbrowse.codec.chunk import Chunk
from tfrbrowse.dataset.dataset import Dataset
from tfrbrowse.description.model import Description
from tfrbrowse.display.drawing.drawing import Drawing, Framing, Surface
from tfrbrowse.display.drawing.pictures import draw_picture
from tfrbrowse.display.drawing.plots import series_of
from tfrbrowse.display.drawing.visuals import MAX_SERIES
from tfrbrowse.display.safe import safe
from tfrbrowse.display.spans import Span
from tfrbrowse.display.table.titles import short_titles
from tfrbrowse.display.trees.node import Node
from tfrbrowse.display.trees.nodes import key_node
from tfrbrowse.errors import DataError, TfrbrowseError
from tfrbrowse.findings import Finding
from tfrbrowse.pipeline.executors.workers import Workers
from tfrbrowse.pipeline.job import Job
from tfrbrowse.pipeline.selection import Selection
from tfrbrowse.pipeline.stages.options import Edits
from tfrbrowse.pipeline.stages.whole import WholeStage
from tfrbrowse.records.record import FeatureKey, Record

#: Gives a record by its number, or None if it cannot be shown.
Reader = Callable[[int], Record | None]
_MOST_KEYS, _MOST_TELLING_KEYS = 6, 12
#: A shorter list is read more easily as numbers than as a curve.
_FEWEST_POINTS = 10


@dataclass
class Side:
    """One record. A copy or a leak has two."""

    caption: str
    description: Description
    picture: Node | None = None
    framing: Framing = Framing()
    #: Points by series, and the point at fault.
    curve: np.ndarray | None = None
    marked_point: int | None = None
    #: Each key's values, by its title. The text is safe.
    lines: dict[str, list[Span]] = field(default_factory=dict)

    def drawing(self, surface: Surface) -> Drawing:
        assert self.picture
        return draw_picture(self.picture, self.description, surface, self.framing)


@dataclass(frozen=True)
class Exhibits:
    dataset: Dataset
    description: Description
    read: Reader
    #: For the data of --against, and its name.
    read_other: Reader = lambda number: None
    other_name: str = ""

    @classmethod
    def of_report(cls, report: AuditReport, read: Reader) -> "Exhibits":
        exhibits = cls(report.job.dataset, report.description, read)
        if (other := report.results.other) is None:
            return exhibits
        return replace(
            exhibits, read_other=reader_of(other.context.job), other_name=report.against or ""
        )

    def of(self, finding: Finding, number: int) -> list[Side]:
        """The record, and then its match if it has one. Empty if it cannot be read."""
        if (record := self.read(number)) is None:
            return []
        if number in finding.matches:
            return self._pair(finding, number, record)
        keys = list(finding.keys[:_MOST_KEYS]) or self._telling_keys()
        position, is_blamed = finding.positions.get(number), finding.key is not None
        side = self._side(self._caption(number), record, keys, position, is_blamed)
        if number in finding.suggested:
            value, meaning = finding.suggested[number], self.description.meaning(keys[0])
            name = meaning.class_name(value) if meaning and isinstance(value, int) else None
            side.lines["suggested"] = [(safe(f"{value} {name or ''}".strip(), 80), marking.SHARED)]
        return [side]

    def sample(self, record: Record) -> Side:
        side = self._side("", record, self._telling_keys())
        return replace(side, framing=Framing())

    def _pair(self, finding: Finding, number: int, record: Record) -> list[Side]:
        match = finding.matches[number]
        keys = list(finding.keys[:_MOST_KEYS]) or self._telling_keys()
        sides = [self._side(self._caption(number), record, keys)]
        if other := (self.read_other if finding.matches_other else self.read)(match):
            elsewhere = f"record {match:,} of {safe(self.other_name, 60)}"
            sides.append(
                self._side(
                    elsewhere if finding.matches_other else self._caption(match), other, keys
                )
            )
            for key in keys:
                passages = marking.shared(record, other, key, self.description) or []
                for side, passage in zip(sides, passages, strict=False):
                    side.lines[self._title(key)] = passage
        return sides

    def _caption(self, number: int) -> str:
        """Of a record that has been read."""
        split = self.dataset.sources[self.dataset.file_of(number)].file.split
        is_one_of_several = split and len(self.dataset.splits) > 1
        return (
            f"record {number:,} ({safe(split or '', 40)})"
            if is_one_of_several
            else f"record {number:,}"
        )

    def _telling_keys(self) -> list[FeatureKey]:
        """What a model is shown and what it is to answer; of a table, its first columns."""
        description = self.description
        told = description.inputs + description.with_role(
            "instruction", "question", "label", "answer"
        )
        rest = description.where(lambda known: not known.role)
        rest.sort(key=lambda key: description[key].observed.is_constant)
        if description.inputs:
            # Of an episode's many other keys, the first vector says most.
            vectors = (key for key in rest if description[key].group and description[key].shape)
            rest = list(islice(vectors, 1))
        return list(dict.fromkeys(told + rest))[:_MOST_TELLING_KEYS]

    def _side(
        self,
        caption: str,
        record: Record,
        keys: list[FeatureKey],
        position: int | None = None,
        is_blamed: bool = False,
    ) -> Side:
        """`position` counts the items of the first key, which is at fault if it `is_blamed`."""
        description = self.description
        side = Side(caption, description, self._picture(record, keys))
        if side.picture and keys:
            self._frame(side, record, keys, position)
        for key in keys[: 1 if is_blamed else None]:
            if side.curve is None and (curve := self._curve(record, key)) is not None:
                side.curve, side.marked_point = curve, position if key == keys[0] else None
        # These tell what a picture or an episode is of, whatever the finding is about.
        labels = [key for key in description.labels[:2] if not description[key].group]
        labels += description.with_role("instruction")[:1]
        parallel = [keys[0], *description.parallel_to(keys[0])] if keys else []
        for key in dict.fromkeys(keys + labels):
            role = marking.AT_FAULT if is_blamed and key == keys[0] else ""
            if side.picture and key == side.picture.key:
                continue
            if position is not None and (key in parallel or description[key].role == "box"):
                spans = marking.around(record, key, description, position, role or "strong")
            else:
                spans = marking.whole(record, key, description, role)
            side.lines[self._title(key)] = spans
        return side

    def _frame(
        self, side: Side, record: Record, keys: list[FeatureKey], position: int | None
    ) -> None:
        """Turns the picture to the frame at fault, or makes the box at fault stand out."""
        assert side.picture and side.picture.key
        description, picture = self.description, side.picture.key
        box_keys = {key for boxes in description.boxes for key in boxes.keys}
        box_keys.update(*map(description.parallel_to, list(box_keys)))
        has_masks = any(key in description.masks for key in keys)
        side.framing = Framing(boxes=not box_keys.isdisjoint(keys), masks=has_masks)
        if position is None:
            return
        group = description[keys[0]].group
        if keys[0] == picture or (group and group == description[picture].group):
            side.framing = replace(side.framing, step=position)
            if marking.items_of(record, picture, description)[0] > 1:
                side.caption += f", frame {position:,}"
        elif keys[0] in box_keys:
            side.framing = replace(side.framing, box=position)
            side.caption += f", box {position:,}"

    @cached_property
    def _short_titles(self) -> dict[str, str]:
        return short_titles({key.name for key in self.description})

    def _title(self, key: FeatureKey) -> str:
        """No two keys have the same."""
        title = safe(self._short_titles.get(key.name, key.name), 200)
        is_twin = key.section == "sequence" and FeatureKey("context", key.name) in self.description
        return f"{title} (steps)" if is_twin else title

    def _picture(self, record: Record, keys: Sequence[FeatureKey]) -> Node | None:
        """The picture among the keys, or the one that they refer to, or the record's first."""
        description = self.description
        pictures = description.where(lambda known: known.is_picture and known.role != "mask")
        own = [key for key in keys if key in pictures]
        referred = [key for key in map(description.referent, keys) if key in pictures]
        for key in filter(None, [*own, *referred, *pictures[:1], *description.masks[:1]]):
            node = key_node(record, key, description)
            if node and (
                (node.meaning and node.meaning.is_picture)
                or (key in own and description[key].dtype == "bytes" and record.features(key))
            ):
                return node
        return None

    def _curve(self, record: Record, key: FeatureKey) -> np.ndarray | None:
        known = self.description[key]
        is_numbers = (
            known.dtype == "float"
            or known.kind in ("audio", "raw", "tensor")
            or known.role == "time"
        )
        node = key_node(record, key, self.description)
        if not (node and is_numbers) or known.role == "box":
            return None
        count, item = marking.items_of(record, key, self.description)
        with suppress(DataError, ValueError):
            if known.group and known.dtype != "bytes":
                points = np.array([item(step).values[:MAX_SERIES] for step in range(count)], float)
            else:
                points = series_of(node).astype(float)
            if len(points) >= _FEWEST_POINTS and np.isfinite(points).any():
                return points
        return None


def shown_numbers(finding: Finding) -> Sequence[int]:
    """The records to look at, in order. An original is seen beside its copy, and not by itself."""
    numbers = finding.listed()
    return [number for number in numbers if number in finding.matches] or numbers


def reader_of(job: Job) -> Reader:
    """Reads single records as the job's edits leave them."""
    if any(step.changes_records for step in job.steps if isinstance(step, WholeStage)):
        return lambda number: None
    edits = job.selection.part(Edits).changed()
    quiet = replace(
        job.quietly(),
        workers=Workers(jobs=1),
        on_problem=lambda problem: None,
        on_progress=lambda progress: None,
        cancelled=threading.Event(),
    )

    def read(number: int) -> Record | None:
        one = replace(quiet, selection=Selection(records=str(number), **edits))
        try:
            records = [record for _, part in one.map(Chunk.records) for record in part]
        except TfrbrowseError:
            return None
        # After --each, a number stands for many records, and any of them may be the one at fault.
        return records[0] if len(records) == 1 else None

    return read

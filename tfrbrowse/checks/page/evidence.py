"""The first records of each finding: their pictures with boxes, or their values."""

import base64
import io
from collections.abc import Iterator, Sequence
from dataclasses import replace

from tfrbrowse.checks.check import Context, numbers_text
from tfrbrowse.checks.measures.pictures import corners_of
from tfrbrowse.checks.page.markup import tag
from tfrbrowse.codec.chunk import Chunk
from tfrbrowse.content.kinds import images
from tfrbrowse.content.kinds.pixels import class_colour, flattened
from tfrbrowse.display.values import feature_text, steps_text
from tfrbrowse.errors import DataError
from tfrbrowse.findings import Finding
from tfrbrowse.records.record import FeatureKey, Record
from tfrbrowse.summaries.view import View

_EACH, _SAMPLED, _MOST_RECORDS = 5, 10, 300
_SIZE = 320, 240
_MOST_KEYS, _TEXT_WIDTH = 4, 90


class Evidence:
    def __init__(self, context: Context, findings: Sequence[Finding]) -> None:
        self._context = context
        wanted = [number for one in findings for number in one.listed(_EACH)]
        self._records: dict[int, Record] = {}
        if wanted:
            numbers = numbers_text(sorted(set(wanted[:_MOST_RECORDS])))
            job = context.job.selecting(records=numbers, sample=None, limit=None)
            quiet = replace(job, on_problem=lambda problem: None, notify=lambda notice: None)
            for places, payloads in quiet.map(_payloads):
                self._records.update(zip(places.numbers, map(Record, payloads), strict=True))

    def of(self, finding: Finding) -> str:
        numbers = [n for n in finding.listed(_EACH) if n in self._records]
        roles = self._context.description
        keys = [key for key in finding.keys if key not in roles.pictures + roles.masks][:_MOST_KEYS]
        picture = next(
            (key for key in [*finding.keys, *roles.pictures] if key in roles.pictures), None
        )
        figures = (self._figure(self._records[n], picture, f"record {n}") for n in numbers)
        html = f'<div class="pictures">{"".join(figures)}</div>' if picture and numbers else ""
        if keys and numbers:
            rows = [tag("th", "record") + "".join(tag("th", key.name, limit=60) for key in keys)]
            for number in numbers:
                cells = (tag("td", _value_text(self._records[number], key)) for key in keys)
                rows.append(tag("td", str(number)) + "".join(cells))
            html += f'<div class="values"><table><tr>{"</tr><tr>".join(rows)}</tr></table></div>'
        return html

    def sample(self) -> Iterator[str]:
        studied = self._context.sample.chunk.records()
        for key in self._context.description.pictures[:1]:
            for record in studied[:: len(studied) // _SAMPLED or 1][:_SAMPLED]:
                yield self._figure(record, key, "")

    def _figure(self, record: Record, key: FeatureKey | None, caption: str) -> str:
        steps = (key and record.features(key)) or []
        value = next(
            (v for step in steps[:1] for v in step.values[:1] if isinstance(v, bytes)), b""
        )
        try:
            image = flattened(images.load_image(value, _SIZE))
        except DataError as error:
            broken = tag("div", str(error), "broken", 120)
            return f"<figure>{broken}{tag('figcaption', caption)}</figure>"
        meaning = images.image_meaning(value)
        height, width, _ = (meaning and meaning.shape) or (1, 1, 1)
        image.thumbnail(_SIZE)
        image.save(stream := io.BytesIO(), "JPEG", quality=80)
        marks = []
        for number, boxes in enumerate(self._context.description.boxes):
            corners = corners_of(View(Chunk([record.payload])), boxes)[1][:100]
            for box in corners / ((width, height) * 2 if boxes.unit == "pixel" else 1):
                (left, right), (top, bottom) = (sorted(box[axis::2]) for axis in (0, 1))
                place = f"left:{left:.2%};top:{top:.2%};"
                place += f"width:{right - left:.2%};height:{bottom - top:.2%}"
                style = f"{place};--colour:rgb{class_colour(number)}"
                marks.append(f'<div class="box" style="{style}"></div>')
        source = "data:image/jpeg;base64," + base64.b64encode(stream.getvalue()).decode()
        frame = f'<div class="frame"><img alt="{caption}" src="{source}">{"".join(marks)}</div>'
        return f"<figure>{frame}{tag('figcaption', f'{caption} {width}x{height}')}</figure>"


def _payloads(chunk: Chunk) -> list[bytes]:
    return chunk.payloads


def _value_text(record: Record, key: FeatureKey) -> str:
    steps = record.features(key)
    if steps is None:
        return "absent"
    return (
        feature_text(steps[0], _TEXT_WIDTH)
        if key.section == "context"
        else steps_text(steps, _TEXT_WIDTH)
    )

"""Stops an edit of pictures at a record that it would spoil, where no sample could tell."""

from bisect import bisect_right
from collections.abc import Callable, Iterator

import numpy as np

from tfrbrowse.codec import arrays
from tfrbrowse.codec.batch import Column
from tfrbrowse.codec.chunk import Chunk
from tfrbrowse.content.kinds import images
from tfrbrowse.description.groups import LEAST_PIXELS, Boxes
from tfrbrowse.errors import RowError
from tfrbrowse.records.record import FeatureKey


def refuse_unseen_picture(
    settled_names: frozenset[str], is_written: Callable[[str], bool], chunk: Chunk
) -> None:
    """A picture in a key that had none in the sample would keep its size."""
    batch = chunk.decode(lambda name: name not in settled_names and is_written(name))
    for key, column in batch.columns():
        for row, value in _bytes_values(column):
            if images.image_format(value):
                raise RowError(
                    row,
                    f"--resize: {key.name} holds a picture, and had none in the sample. Resize "
                    'it with --put and resize(), with "nearest" for a mask, or --drop it.',
                )


def refuse_other_unit(boxes: Boxes, chunk: Chunk) -> None:
    """Pixels among fractions would keep their size, and fractions among pixels would be scaled."""
    largest, has_fraction = np.zeros(len(chunk)), np.zeros(len(chunk), bool)
    for column in _columns(chunk, boxes.keys).values():
        for dtype in column.cells.keys() - {"bytes"}:
            values, offsets = column.values_by_record(dtype)
            numbers = arrays.number_parts(values)
            rows = np.repeat(np.arange(len(chunk)), np.diff(offsets))
            np.fmax.at(largest, rows, np.where(np.isfinite(numbers), numbers, 0))
            has_fraction[rows[(numbers > 0) & (numbers < 1)]] = True
    if boxes.unit == "pixel":
        is_other, other = has_fraction & (largest <= 1), "fraction"
    else:
        is_other, other = largest > LEAST_PIXELS, "pixel"
    if is_other.any():
        name = boxes.keys[0].name
        raise RowError(
            int(is_other.argmax()),
            f"--resize: {name} seems to be in {other}s here, and in {boxes.unit}s elsewhere. "
            "Resize the two kinds apart, leave the record out with --exclude, "
            f"or say that all are alike with --as {name}=box:{boxes.unit}.",
        )


def refuse_turn(picture: FeatureKey, drawn: list[FeatureKey], chunk: Chunk) -> None:
    """Nothing says whether masks and boxes were drawn on the stored picture or the upright one."""
    columns = _columns(chunk, (picture, *drawn))
    for row, value in _bytes_values(columns[picture]) if picture in columns else ():
        header = images.header_of(images.image_bytes(value))
        if not header or header.orientation == images.UPRIGHT:
            continue
        for key in drawn:
            if key in columns and columns[key].take(np.array([row])).lengths().any():
                raise RowError(
                    row,
                    f"--put: upright() turns {picture.name}, and not {key.name}. If that was drawn "
                    f"on the upright picture, keep it by --put '{key.name}={key.name}'. "
                    "Otherwise leave out upright(), or turn both with --map.",
                )


def _columns(chunk: Chunk, keys: tuple[FeatureKey, ...]) -> dict[FeatureKey, Column]:
    batch = chunk.decode({key.name for key in keys}.__contains__)
    return {key: column for key, column in batch.columns() if key in keys}


def _bytes_values(column: Column) -> Iterator[tuple[int, bytes]]:
    """Each after the row of its record."""
    steps = column.steps
    for place, values in enumerate(column.cells.get("bytes", ())):
        for value in values.as_py() or ():
            yield place if steps is None else bisect_right(steps, place) - 1, value

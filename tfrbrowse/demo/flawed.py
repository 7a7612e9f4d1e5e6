"""Pictures of shapes, with the faults that a real detection dataset collects."""

import io
from typing import Any

from PIL import Image

from tfrbrowse.demo.examples import example
from tfrbrowse.demo.pictures import annotated_shapes, encoded

_PICTURE, _BOX = "image/encoded", "image/object/bbox/"
_NAME, _CLASS = "image/object/class/text", "image/object/class/label"


def flawed(count: int = 64) -> list[bytes]:
    """Two of its pictures are also in shapes.tfrecord."""
    records = list(annotated_shapes(count, seed=11))
    records[20], records[45] = annotated_shapes(2)
    records[58] = dict(records[12])
    for number, record in enumerate(records):
        record["image/filename"] = f"scene-{number:03}.jpg"

    def opened(number: int) -> Image.Image:
        return Image.open(io.BytesIO(records[number][_PICTURE]))

    records[9][_PICTURE] = records[9][_PICTURE][:2500]
    records[27][_PICTURE] = encoded(Image.new("RGB", opened(27).size), "JPEG")
    records[33][_PICTURE] = encoded(opened(33).convert("L"), "JPEG")
    records[51] = records[6] | {"image/filename": "scene-051.jpg"}
    records[51][_PICTURE] = encoded(opened(6), "JPEG", quality=45)
    records[38] |= {"image/width": 240, "image/height": 320}
    for number in 17, 40:
        _swap(records[number], _BOX + "xmin", _BOX + "xmax")
    for number in 3, 22, 49:
        for side in "xmin", "xmax", "ymin", "ymax":
            size = records[number]["image/width" if side[0] == "x" else "image/height"]
            records[number][_BOX + side] = [size * share for share in records[number][_BOX + side]]
    records[30][_BOX + "xmax"][-1] = 1.04
    records[14][_CLASS][0] = records[14][_CLASS][0] % 4 + 1
    records[55][_NAME][0] = records[55][_NAME][0].title()
    return list(map(example, records))


def _swap(record: dict[str, Any], one: str, other: str) -> None:
    record[one], record[other] = record[other], record[one]

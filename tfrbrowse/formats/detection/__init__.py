"""Object detection annotations, as the keys of TensorFlow's Object Detection API."""

from dataclasses import dataclass

from tfrbrowse.formats.format import Format, InputGroup
from tfrbrowse.options import choice, path


@dataclass(frozen=True, kw_only=True)
class DetectionInput(InputGroup):
    classes: str | None = path("FILE", "VOC, YOLO: the classes, as lines, a label map or YAML.")
    first_pixel: str | None = choice(["0", "1"], "VOC: the number of the top left pixel.")
    boxes_on: str | None = choice(
        ["upright", "stored"], "Whether the labelling tool obeyed a picture's EXIF turn."
    )


COCO = Format(
    "coco",
    "COCO folder",
    gather="detection.coco_reader:gather",
    reader="detection.coco_reader:Reader",
    reads=("images", "boxes_on"),
    writer="detection.coco_writer:Writer",
    textual=False,
    outline="detection.coco_writer:outline",
)
VOC = Format(
    "voc",
    "Pascal VOC",
    gather="detection.voc:gather",
    reader="detection.voc:Reader",
    reads=(DetectionInput, "images"),
)
YOLO = Format(
    "yolo",
    "YOLO",
    gather="detection.yolo:gather",
    reader="detection.yolo:Reader",
    reads=("classes", "images", "boxes_on"),
)

"""TF Ranking's lists. They are TFRecords, and are read as such."""

from tfrbrowse.formats.format import Format
from tfrbrowse.formats.tfrecord.declaration import FORMAT as TFRECORD

FORMAT = Format(
    "elwc",
    "Ranking lists",
    writer="elwc.writer:ListWriter",
    writes=TFRECORD.writes,
    textual=False,
    usual_ending=".tfrecord",
)

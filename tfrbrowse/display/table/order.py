"""The order of the table's columns: what says most about the data comes first."""

from enum import IntEnum

from tfrbrowse.description.key import DETAIL_ROLES
from tfrbrowse.description.model import Description
from tfrbrowse.records.record import FeatureKey

#: A longer list of labels is a list of tags, which does not sum a record up.
_MOST_LABELS = 16


class ColumnRank(IntEnum):
    LABEL = 0
    BOXES = 1
    PICTURE = 2
    TEXT = 3
    TOKENS = 4
    VALUE = 5
    #: It describes another key: a size, a format, a checksum, a side of a box.
    DETAIL = 6
    CONSTANT = 7


def column_ranks(description: Description) -> dict[FeatureKey, ColumnRank]:
    media = description.where(
        lambda known: (known.is_picture or known.kind == "audio") and known.role != "mask"
    )
    in_boxes = {key for boxes in description.boxes[:1] for key in boxes.all_keys}
    ranks = {}
    for key, known in description.keys.items():
        lengths = known.observed.lengths
        if key in media:
            # Their cells look alike, so one is enough to lead with.
            ranks[key] = ColumnRank.PICTURE if key == media[0] else ColumnRank.VALUE
        elif known.observed.is_constant:
            ranks[key] = ColumnRank.CONSTANT
        elif known.role in DETAIL_ROLES or key in in_boxes:
            ranks[key] = ColumnRank.DETAIL
        elif known.kind == "tokens":
            ranks[key] = ColumnRank.TOKENS
        elif known.role in ("label", "names") and not (lengths and lengths.high > _MOST_LABELS):
            ranks[key] = ColumnRank.LABEL
        else:
            ranks[key] = ColumnRank.TEXT if known.is_prose else ColumnRank.VALUE
    return ranks

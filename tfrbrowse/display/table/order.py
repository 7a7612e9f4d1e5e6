"""The order of the table's columns: what says most about the data comes first."""

from enum import IntEnum

from tfrbrowse.description.key import DETAIL_ROLES
from tfrbrowse.description.model import Description
from tfrbrowse.records.record import FeatureKey

#: A longer list of labels is a list of tags, which does not sum a record up.
_MOST_LABELS = 16


class Rank(IntEnum):
    LABEL = 0
    BOXES = 1
    PICTURE = 2
    TEXT = 3
    TOKENS = 4
    VALUE = 5
    #: It describes another key: a size, a format, a checksum, a side of a box.
    DETAIL = 6
    CONSTANT = 7


def column_ranks(description: Description) -> dict[FeatureKey, Rank]:
    media = description.where(
        lambda known: (known.is_picture or known.kind == "audio") and known.role != "mask"
    )
    in_boxes = {key for boxes in description.boxes[:1] for key in boxes.all_keys}
    ranks = {}
    for key, known in description.keys.items():
        lengths = known.observed.lengths
        if key in media:
            # Their cells look alike, so one is enough to lead with.
            ranks[key] = Rank.PICTURE if key == media[0] else Rank.VALUE
        elif known.observed.is_constant:
            ranks[key] = Rank.CONSTANT
        elif known.role in DETAIL_ROLES or key in in_boxes:
            ranks[key] = Rank.DETAIL
        elif known.kind == "tokens":
            ranks[key] = Rank.TOKENS
        elif known.role in ("label", "names") and not (lengths and lengths.high > _MOST_LABELS):
            ranks[key] = Rank.LABEL
        else:
            ranks[key] = Rank.TEXT if known.is_prose else Rank.VALUE
    return ranks

"""A measure is one number for each record, such as the brightness of its picture."""

from dataclasses import dataclass, field
from typing import Literal

import numpy as np

from tfrbrowse.findings import Fault, fault
from tfrbrowse.records.record import FeatureKey
from tfrbrowse.summaries.view import View

# Any more particular fault under the same key explains these, so they are symptoms of "*".
OUTLIER = fault("outlier", "warning", "It swamps normalisation, or teaches something false.", "*")
ALL_ZEROS = fault("all_zeros", "warning", "It is probably what a failed step left.", "*")
STUCK = fault("stuck", "warning", "A sensor or camera had stopped, so these are no readings.", "*")
CLIPPED = fault("clipped", "warning", "What lay past the limit is lost.", "*")
JUMP = fault("jump", "warning", "It is probably a glitch, or a gap where steps were lost.", "*")
OUT_OF_ORDER = fault("out_of_order", "warning", "The model learns from a false past.", "*")
LABEL_UNKNOWN = fault(
    "label_unknown", "error", "The loss fails or is NaN, or the class is dropped.", "schema_*"
)


@dataclass(frozen=True)
class Oddity:
    """What it means if a few records lie far out on one side of a measure."""

    #: As in "it is nearly silent".
    meaning: str
    #: The least distance from the usual values that matters, in the measure's units, or on a
    #: log scale in powers of ten. Plain numbers have a rule of their own.
    least: float = 0.0
    fault: Fault = OUTLIER
    #: Only values past this one count.
    past: float | None = None
    #: If more than this share of the records break a habit, they are a kind of their own.
    most_share: float = 0.5


@dataclass(frozen=True)
class Measure:
    #: As in "its brightness is 3".
    name: str
    #: A "number" may have any unit and any tail. A "flag" is 0 or 1, and a "category" is a code.
    #: A "sign" is a difference that should not be negative.
    #: A "position" is only evidence for another measure, and is not compared.
    scale: Literal["number", "linear", "log", "flag", "category", "position", "sign"]
    low: Oddity | None = field(default=None, compare=False)
    high: Oddity | None = field(default=None, compare=False)
    #: The measure that says at which step of a record this one was taken.
    position: "Measure | None" = field(default=None, compare=False)
    #: Whether it is a stored value itself, rather than something worked out from values.
    is_stored: bool = False
    #: Whether it depends on the other records, so that it is known only for a profile's.
    is_relative: bool = False


def habit(name: str, broken: str, kind: Fault = OUTLIER, **more: float) -> Measure:
    """A flag that most records have. `broken` says what is wrong with one that lacks it."""
    return Measure(name, "flag", low=Oddity(broken, 0.5, kind, **more))


#: Five times shorter or longer than any usual record.
LENGTH = Measure(
    "length",
    "log",
    Oddity("it is far shorter than the others", 0.7),
    Oddity("it is far longer than the others", 0.7),
)
Readings = dict[Measure, np.ndarray]


class Measurer:
    """Measures one key, or a few that belong together. It runs in workers, so it must pickle."""

    #: What the rows of `features` are. "regions" are the places of a mask's or boxes' objects.
    feature_kind: Literal["values", "pixels", "regions", "words"] = "values"

    #: How far apart the values within one record usually lie, where it has several.
    reach = 0.0

    def __init__(self, *keys: FeatureKey) -> None:
        self.key = keys[0]
        #: Every key that it reads.
        self.keys = keys

    def measure(self, view: View) -> Readings:
        """For each measure, a number for each row, with NaN where there is none."""
        raise NotImplementedError

    def features(self, view: View) -> np.ndarray | None:
        """A longer row for each record, for a model. It is all zeros where there is none."""
        return None


def by_row(view: View, rows: np.ndarray, readings: Readings) -> Readings:
    """Readings of some rows, with NaN for the others."""
    spread = {}
    for measure, values in readings.items():
        spread[measure] = np.full(view.size, np.nan)
        spread[measure][rows] = values
    return spread

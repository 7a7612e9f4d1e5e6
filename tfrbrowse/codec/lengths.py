"""The dtype and length of every feature of a batch, without reading any value."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from tfrbrowse.codec.shapes import Shape, copied
from tfrbrowse.codec.survey import DTYPES, SEQUENCE_EXAMPLE, survey_of
from tfrbrowse.records.record import Dtype, FeatureKey
from tfrbrowse.records.schema import Schema

DTYPE_OF_TAG: dict[int, Dtype | None] = dict(enumerate(DTYPES))
DTYPE_TAGS: dict[Dtype, int] = {dtype: tag for tag, dtype in DTYPE_OF_TAG.items() if dtype}


@dataclass
class Cells:
    """The features of one key: one in each record that has it, or one for each step."""

    present: np.ndarray
    rows: np.ndarray
    #: As DTYPE_TAGS; 0 for no kind.
    tags: np.ndarray
    lengths: np.ndarray
    #: In a feature list, the steps of each record.
    steps: np.ndarray | None = None


class Census:
    def __init__(self, payloads: Iterable[bytes]) -> None:
        self._survey = survey = survey_of(payloads)
        self.size = survey.size
        self.keys: dict[FeatureKey, Shape] = {
            copy.key: copy.shape for copy in copied(survey, None, values=False) if copy.shape
        }
        self.sequences = survey.forms.count(SEQUENCE_EXAMPLE)
        #: Rows in an encoding that TensorFlow may read otherwise than protobuf does.
        self.unusual = set(survey.unusual)
        #: Those of them that are no Example or SequenceExample.
        self.other = set(survey.other)

    def cells(self, key: FeatureKey) -> Cells:
        present = np.zeros(self.size, bool)
        if key not in self.keys:
            nothing = np.zeros(0, np.int64)
            return Cells(present, nothing, nothing, nothing)
        shape = self.keys[key]
        present[shape.rows] = True
        if key.section == "context":
            return Cells(present, shape.rows, shape.kinds, shape.lengths)
        steps = np.zeros(self.size, np.int64)
        steps[shape.rows] = shape.steps
        return Cells(present, np.repeat(shape.rows, shape.steps), shape.kinds, shape.lengths, steps)

    def schema(self) -> Schema:
        return self._survey.schema()


take_census = Census

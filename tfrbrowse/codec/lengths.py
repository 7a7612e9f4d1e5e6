"""The dtype and length of every feature of a batch, without reading any value."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from tfrbrowse.codec.shapes import KeyShape, copied
from tfrbrowse.codec.survey import survey_of
from tfrbrowse.records.record import FeatureKey


@dataclass
class KeyLengths:
    """The features of one key: one in each record that has it, or one for each step."""

    present: np.ndarray
    #: The record of each feature.
    rows: np.ndarray
    #: For each feature, its place in DTYPES and its number of values.
    kinds: np.ndarray
    lengths: np.ndarray
    #: In a feature list, the steps of each record.
    steps: np.ndarray | None = None


class Lengths:
    def __init__(self, payloads: Iterable[bytes]) -> None:
        survey = survey_of(payloads)
        self.size = survey.size
        self.keys: dict[FeatureKey, KeyShape] = {
            copy.key: copy.shape for copy in copied(survey, None, values=False) if copy.shape
        }
        #: Rows in an encoding that TensorFlow may read otherwise than protobuf does.
        self.unusual = set(survey.unusual)
        #: Those of them that are no Example or SequenceExample.
        self.other = set(survey.other)

    def of(self, key: FeatureKey) -> KeyLengths:
        present = np.zeros(self.size, bool)
        if key not in self.keys:
            nothing = np.zeros(0, np.int64)
            return KeyLengths(present, nothing, nothing, nothing)
        shape = self.keys[key]
        present[shape.rows] = True
        if key.section == "context":
            return KeyLengths(present, shape.rows, shape.kinds, shape.lengths)
        steps = np.zeros(self.size, np.int64)
        steps[shape.rows] = shape.steps
        return KeyLengths(
            present, np.repeat(shape.rows, shape.steps), shape.kinds, shape.lengths, steps
        )

"""A module for each family of faults. A new fault goes in one of them, and in docs/audit.md."""

from typing import Any

from tfrbrowse.checks.check import Check
from tfrbrowse.checks.families.arrays import Arrays
from tfrbrowse.checks.families.boxes import BoxValues
from tfrbrowse.checks.families.comparisons import Comparisons
from tfrbrowse.checks.families.copies import Copies, NearCopies
from tfrbrowse.checks.families.declared import Declarations
from tfrbrowse.checks.families.files import Files, Order
from tfrbrowse.checks.families.groups import ParallelLists, References
from tfrbrowse.checks.families.labels import ClassNames, ClassNumbers, MaskValues
from tfrbrowse.checks.families.numbers import NumberValues
from tfrbrowse.checks.families.pictures import PictureFiles
from tfrbrowse.checks.families.structure import Structure
from tfrbrowse.checks.families.texts import TextValues
from tfrbrowse.checks.families.tokens import TokenIds

#: These decode no picture and train no model, so `stats` runs them too.
QUICK: list[type[Check[Any]]] = [
    Files,
    Structure,
    ParallelLists,
    NumberValues,
    BoxValues,
    ClassNumbers,
    Copies,
    Order,
]
ALL: list[type[Check[Any]]] = [
    *QUICK,
    Declarations,
    PictureFiles,
    MaskValues,
    Arrays,
    TextValues,
    TokenIds,
    References,
    ClassNames,
    NearCopies,
    Comparisons,
]

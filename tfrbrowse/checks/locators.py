"""The rows of a chunk that a finding means. Bound with `partial`, each is a check's `Locator`."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from tfrbrowse.codec import arrays
from tfrbrowse.records.record import Dtype, FeatureKey
from tfrbrowse.summaries.view import NO_ROWS, View


def is_among(data: Any, wanted: Sequence[Any]) -> np.ndarray:
    if isinstance(data, np.ndarray):
        return np.isin(data, np.array(wanted, data.dtype))
    import pyarrow.compute as pc  # Slow to import, and `stats` does without it.

    return arrays.flags(pc.is_in(data, arrays.binaries_of(list(wanted))))


def first_places(rows: np.ndarray, is_faulty: np.ndarray) -> np.ndarray:
    """The rows that have a faulty item, and below each the place of its first one.

    `rows` has the row of each item, in order.
    """
    places = np.flatnonzero(is_faulty)
    found, firsts = np.unique(rows[places], return_index=True)
    return np.array([found, places[firsts] - rows.searchsorted(found)])


def holding(key: FeatureKey, dtype: Dtype, wanted: Sequence[Any], view: View) -> np.ndarray:
    values = view.values(key, dtype)
    found = first_places(values.rows, is_among(values.data, wanted)) if values else NO_ROWS
    return found[0] if values and view.is_flat(key) else found


def beyond(key: FeatureKey, dtype: Dtype, low: float, high: float, view: View) -> np.ndarray:
    """Infinities are a fault of their own."""
    if not (values := view.values(key, dtype)):
        return NO_ROWS
    return values.rows_with(((values.data < low) | (values.data > high)) & np.isfinite(values.data))


def lacking(key: FeatureKey, view: View) -> np.ndarray:
    return np.flatnonzero(~view.has(key))


def having(key: FeatureKey, view: View) -> np.ndarray:
    return np.flatnonzero(view.has(key))


def with_cells(key: FeatureKey, chosen: np.ndarray, view: View) -> np.ndarray:
    """The rows of the chosen cells: features, or in a feature list, steps."""
    column = view.columns[key]
    steps = column.held.steps
    rows = column.rows if steps is None else np.repeat(column.rows, np.diff(steps))
    return np.unique(rows[chosen])


def of_other_dtype(key: FeatureKey, dtype: Dtype, view: View) -> np.ndarray:
    cells = view.columns[key].held.cells if key in view.columns else {}
    others = [arrays.is_valid(lists) for own, lists in cells.items() if own != dtype]
    return with_cells(key, np.any(others, axis=0), view) if others else NO_ROWS


def of_other_length(key: FeatureKey, length: int, view: View) -> np.ndarray:
    if key not in view.columns:
        return NO_ROWS
    return with_cells(key, ~np.isin(view.held(key).lengths(), (0, length)), view)


def extents(key: FeatureKey, view: View) -> np.ndarray:
    """What len() gives in each row: values, or steps. -1 where the key is absent."""
    found = np.full(view.size, -1)
    if column := view.columns.get(key):
        held = column.held
        found[column.rows] = held.lengths() if held.steps is None else np.diff(held.steps)
    return found


def empty(key: FeatureKey, view: View) -> np.ndarray:
    return np.flatnonzero(extents(key, view) == 0)


def of_other_extent(key: FeatureKey, usual: int, view: View) -> np.ndarray:
    return np.flatnonzero(~np.isin(extents(key, view), (-1, 0, usual)))


def of_other_size(key: FeatureKey, size: int, view: View) -> np.ndarray:
    values = view.values(key, "bytes")
    return values.rows_with(arrays.lengths(values.data) != size) if values else NO_ROWS

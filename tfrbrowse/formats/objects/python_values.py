"""Any value that Python code may put in a record, as one of the few kinds that JSON has."""

import datetime
import os
from collections.abc import Mapping
from decimal import Decimal
from typing import Any
from uuid import UUID

import numpy as np

from tfrbrowse.formats.objects.fields import Object

_AS_THEY_ARE = {int, float, bool, bytes}
#: Arrays of int64 and float32 are most of what is written, and take a shorter way.
_STORED_DTYPES = np.dtype(np.int64).char + np.dtype(np.float32).char
#: By name, since pandas may not be installed.
_MISSING_TYPES = {"NoneType", "NAType", "NaTType"}
_KEPT_AS_TEXT = (datetime.date, datetime.time, datetime.timedelta, Decimal, UUID, os.PathLike)


class UnfitValue(Exception):
    """Its text says which key holds what."""


def plain_object(members: Mapping[Any, Any], prefix: str = "") -> Object:
    """A member that is missing, or an empty dict, is left out."""
    plain = {}
    for name, value in members.items():
        kind = type(value)
        is_plain_array = kind is np.ndarray and value.ndim and value.dtype.char in _STORED_DTYPES
        if is_plain_array or (kind is list and _AS_THEY_ARE.issuperset(map(type, value))):
            value = value.copy()
        elif kind not in _AS_THEY_ARE:
            value = _plain(value, f"{prefix}{name}")
            is_half = not prefix and name in ("context", "sequence")
            if value is None or (type(value) is dict and not value and not is_half):
                continue
        plain[str(name)] = value
    return plain


def _plain(value: Any, name: str) -> Any:
    """Text becomes bytes, since "NaN" as a str would be taken for JSON's way to spell a float."""
    if type(value) in _AS_THEY_ARE:
        return value
    if isinstance(value, str):
        return value.encode(errors="surrogateescape")
    if isinstance(value, list | tuple | range):
        if set(map(type, value)) <= _AS_THEY_ARE:
            return list(value)
        return [_plain(item, name) for item in value]
    if isinstance(value, Mapping):
        return plain_object(value, f"{name}/")
    if type(value).__name__ in _MISSING_TYPES or value is np.ma.masked:
        return None
    if isinstance(value, np.datetime64 | np.timedelta64):
        return None if np.isnat(value) else str(value).encode()
    if isinstance(value, _KEPT_AS_TEXT):
        return str(value).encode()
    if isinstance(value, int | np.integer | np.bool_):
        return int(value)
    if isinstance(value, float | np.floating):
        return float(value)
    if isinstance(value, bytes | bytearray | memoryview):
        return bytes(value)
    if hasattr(value, "__array__") and not isinstance(value, np.generic):
        return _plain_array(value, name)
    raise UnfitValue(f"'{name}' holds {type(value).__name__}, where a feature has numbers or text")


def _plain_array(value: Any, name: str) -> Any:
    if np.ma.is_masked(value):
        raise UnfitValue(f"'{name}' has masked values, which a feature cannot hold")
    array = np.asarray(value)
    if array.ndim == 0:
        return _plain(array[()], name)
    # NumPy would join uint64 with other integers as floats.
    if array.dtype.kind in "biuf" and array.dtype != np.uint64:
        # The caller may fill the same array again for its next row.
        return array.copy()
    return _plain(list(array.ravel()), name)

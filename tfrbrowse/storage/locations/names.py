"""Small things done with the names of files."""

import re
from collections.abc import Iterable

_PARTITION = re.compile(r"(?<![^/])([^/=]+)=([^/]*)/")


def some(names: Iterable[str], most: int = 3) -> str:
    """The first few, for a message: "a, b, c and 7 more"."""
    names = list(names)
    more = f" and {len(names) - most:,} more" if len(names) > most else ""
    return ", ".join(names[:most]) + more


def partitions(path: str) -> dict[str, str]:
    """The folders of a path that are named KEY=VALUE, as Hive and Spark store a column."""
    return dict(_PARTITION.findall(path))


def without_partitions(path: str) -> str:
    return _PARTITION.sub("", path)

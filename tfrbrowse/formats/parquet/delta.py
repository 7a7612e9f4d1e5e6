"""Which files hold the latest version of a Delta table, by replaying its log."""

import json
import re
from collections import defaultdict
from collections.abc import Iterator
from typing import Any
from urllib.parse import unquote

import pyarrow as pa
import pyarrow.parquet as pq

from tfrbrowse.errors import DataError, UsageError
from tfrbrowse.storage.locations import paths
from tfrbrowse.storage.locations.files import InputFile
from tfrbrowse.storage.locations.stores import is_web

LOG = "_delta_log"
_COMMIT = re.compile(r"/(\d{20})\.json$")
_CHECKPOINT = re.compile(r"/(\d{20})\.checkpoint(?:\.\d{10}\.(\d{10}))?\.parquet$")
#: Those that leave the rows of a live file as they are, or whose use is refused where it is met.
_KNOWN_FEATURES = {
    *("columnMapping", "deletionVectors", "timestampNtz", "typeWidening", "v2Checkpoint"),
    *("vacuumProtocolCheck", "variantType"),
}
_MOST_SOUGHT = 100
_MALFORMED = ValueError, LookupError, TypeError, AttributeError, OSError, pa.ArrowException


def log_of(table: str) -> list[InputFile]:
    """Empty if the folder has none."""
    folder = f"{table}{LOG}/"
    return paths.expand(folder).files if not is_web(table) and paths.exists(folder) else []


def live_files(table: str, log: list[InputFile], found: list[InputFile]) -> list[InputFile]:
    """Those of `found`, which may be only some of the table's."""
    try:
        live = _replayed(table, log)
    except _MALFORMED as error:
        raise DataError(f"{table}{LOG} cannot be read as a Delta log ({error!r:.80}).") from error
    for name in sorted(live - {file.name for file in found})[:_MOST_SOUGHT]:
        if not paths.exists(name):
            raise DataError(f"{name} is in the Delta log, but not there. Copy the table again.")
    return [file for file in found if file.name in live]


def _replayed(table: str, log: list[InputFile]) -> set[str]:
    #: By path and deletion vector, since one commit may remove a file and add it with a vector.
    live: set[tuple[str, bool]] = set()
    latest: dict[str, Any] = {"protocol": {}, "metaData": {}}
    for file in _needed(table, log):
        actions = list(_actions(file))
        for verb, apply in ("remove", live.discard), ("add", live.add):
            for change in filter(None, (action.get(verb) for action in actions)):
                apply((unquote(change["path"]), bool(change.get("deletionVector"))))
        for action in actions:
            latest.update({name: action[name] for name in latest if action.get(name)})
            if action.get("sidecar"):
                raise _refusal(table, "checkpoints with sidecar files")
    if any(has_vector for _, has_vector in live):
        raise _refusal(table, "deletion vectors")
    settings = dict(latest["metaData"].get("configuration") or {})
    if settings.get("delta.columnMapping.mode", "none") != "none":
        raise _refusal(table, "column mapping")
    for feature in set(latest["protocol"].get("readerFeatures") or ()) - _KNOWN_FEATURES:
        raise _refusal(table, f"the feature {feature}")
    if any(path.startswith("/") or re.match(r"\w+:/", path) for path, _ in live):
        raise _refusal(table, "files of another table")
    return {table + path for path, _ in live}


def _needed(table: str, log: list[InputFile]) -> list[InputFile]:
    """The latest whole checkpoint, and every commit after it."""
    commits = {int(name[1]): file for file in log if (name := _COMMIT.search(file.name))}
    checkpoints: defaultdict[tuple[int, int], list[InputFile]] = defaultdict(list)
    for file in log:
        if name := _CHECKPOINT.search(file.name):
            checkpoints[int(name[1]), int(name[2] or 1)].append(file)
    whole = [key for key, parts in checkpoints.items() if len(parts) == key[1]]
    base = max(whole, default=(-1, 0))
    later = sorted(version for version in commits if version > base[0])
    if later != list(range(base[0] + 1, base[0] + 1 + len(later))) or not (whole or later):
        raise _refusal(table, "a log that lacks some versions")
    return [*checkpoints[base], *map(commits.__getitem__, later)]


def _actions(file: InputFile) -> Iterator[dict[str, Any]]:
    with file.open() as stream:
        if file.name.endswith(".json"):
            yield from (json.loads(line) for line in stream.read().splitlines() if line.strip())
            return
        # A checkpoint's removals are only kept for vacuuming.
        columns = ["add.path", "add.deletionVector", "protocol", "metaData", "sidecar"]
        for batch in pq.ParquetFile(stream).iter_batches(columns=columns, use_threads=False):
            yield from batch.to_pylist()


def _refusal(table: str, what: str) -> UsageError:
    return UsageError(
        f"{table or '.'} is a Delta table with {what}, which cannot be read here. "
        "Export it as plain Parquet with Spark or the deltalake package."
    )

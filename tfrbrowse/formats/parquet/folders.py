"""A folder of Parquet files as one table: its partitions, and the log that says which are live."""

import glob
import os
import re
from collections import defaultdict
from collections.abc import Sequence
from urllib.parse import unquote

import pyarrow as pa

from tfrbrowse.errors import UsageError
from tfrbrowse.formats.contract import Notify
from tfrbrowse.formats.parquet import delta
from tfrbrowse.storage.locations import paths
from tfrbrowse.storage.locations.files import InputFile
from tfrbrowse.storage.locations.names import partitions
from tfrbrowse.storage.locations.stores import is_web

_NULL = "__HIVE_DEFAULT_PARTITION__"
_INTEGER = re.compile(r"0|-?[1-9][0-9]{0,17}")
#: FILEID_WRITETOKEN_INSTANT.parquet, as Hudi names each version of a file.
_HUDI_NAME = re.compile(r".+_\d+-\d+-\d+_\d+\.parquet")


def live_files(root: str, files: list[InputFile], notify: Notify) -> list[InputFile]:
    """A table with a log keeps the files of its old versions, which hold removed rows."""
    top = root.rstrip("/") + "/" if root else ""
    is_one_table = bool(root and delta.log_of(top))
    by_table: defaultdict[str, list[InputFile]] = defaultdict(list)
    for file in files:
        by_table[top if is_one_table else _table_of(file)].append(file)
    _refuse_unread_logs([own[0] for own in by_table.values()])
    stale: set[InputFile] = set()
    for table, own in by_table.items():
        log = delta.log_of(table)
        live = delta.live_files(table, log, own) if log else own
        if len(live) < len(own):
            stale |= set(own) - set(live)
            notify(
                f"Passed over {len(own) - len(live):,} of the {len(own):,} Parquet files in "
                f"{table or '.'}: its Delta log does not list them as live."
            )
    if len(stale) == len(files):
        raise UsageError(f"{root or '.'}: the Delta log lists no live file there. Check the table.")
    return [file for file in files if file not in stale]


def partition_values(files: Sequence[InputFile]) -> dict[InputFile, dict[str, pa.Scalar]]:
    """From folders named KEY=VALUE: those below the folder given, and any that tell files apart."""
    texts_by_file = {file: partitions(file.name) for file in files}
    keys_below_root = {key for file in files if file.root for key in partitions(file.below_root)}
    values: dict[InputFile, dict[str, pa.Scalar]] = {file: {} for file in files}
    for key in dict.fromkeys(key for texts in texts_by_file.values() for key in texts):
        distinct = {texts.get(key, _NULL) for texts in texts_by_file.values()}
        if key not in keys_below_root and len(distinct) == 1:
            continue
        are_integers = all(map(_INTEGER.fullmatch, distinct - {_NULL}))
        parse, kind = (int, pa.int64()) if are_integers else (unquote, pa.string())
        for file, texts in texts_by_file.items():
            text = texts.get(key, _NULL)
            values[file][unquote(key)] = pa.scalar(None if text == _NULL else parse(text), kind)
    return values


def _refuse_unread_logs(files: list[InputFile]) -> None:
    """Only Delta's log is replayed here."""
    seen: set[str] = set()
    for file in files:
        path = file.name if file.remote else os.path.abspath(file.name)
        while (folder := os.path.dirname(path)) not in seen and not folder.endswith(":"):
            seen.add(folder)
            if kind := _unread_log(folder, os.path.basename(path), file):
                raise UsageError(
                    f"{folder} is an Apache {kind} table, whose log is not read here, so removed "
                    "rows would come back. Export it as plain Parquet, or name one of its files."
                )
            path = folder


def _unread_log(folder: str, child: str, file: InputFile) -> str | None:
    """The kind of table that `folder` is, if `file` is part of it through its entry `child`."""
    if is_web(folder):
        return None
    # Each look in a bucket is a request, so there the file's name must give a reason first.
    may_be_hudi = not file.remote or _HUDI_NAME.fullmatch(file.base_name)
    if may_be_hudi and paths.exists(f"{folder}/.hoodie"):
        return "Hudi"
    if child == "data" and _matches_any(folder, "metadata/*.metadata.json*"):
        return "Iceberg"
    is_in_bucket = re.search(r"/bucket-\d+/", file.name)
    return "Paimon" if is_in_bucket and _matches_any(folder, "snapshot/snapshot-*") else None


def _matches_any(folder: str, pattern: str) -> bool:
    try:
        return bool(paths.expand(f"{glob.escape(folder)}/{pattern}").files)
    except UsageError:
        return False


def _table_of(file: InputFile) -> str:
    """Its folder above the partitions, ending in a slash unless it is the current one."""
    return re.sub(r"(?:(?<![^/])[^/=]+=[^/]*/)*[^/]*$", "", file.name, count=1)

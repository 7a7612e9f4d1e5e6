"""Which Arrow files in a folder of Hugging Face `datasets` hold its rows.

`Dataset.map` and `shuffle` leave their results there too, as cache-FINGERPRINT.arrow.
"""

import json
import os
import re
from collections import defaultdict

from tfrbrowse.errors import DataError, UsageError
from tfrbrowse.formats.contract import Notify
from tfrbrowse.storage.locations import paths
from tfrbrowse.storage.locations.files import InputFile
from tfrbrowse.storage.locations.names import some

#: What `save_to_disk` writes. The folders of its download cache have only the second.
_STATE = "state.json"
_INFO = "dataset_info.json"
_CACHE_FILE = re.compile(r"cache-[0-9a-f]+(_\d+_of_\d+)?\.arrow")


def files_of_rows(root: str, files: list[InputFile], notify: Notify) -> list[InputFile]:
    by_folder: defaultdict[str, list[InputFile]] = defaultdict(list)
    for file in files:
        by_folder[os.path.dirname(file.name)].append(file)
    stale = {file for folder, own in by_folder.items() for file in _stale_files(folder, own)}
    if len(stale) == len(files):
        # Only cache files were asked for.
        return files
    if stale:
        names = (file.base_name for file in files if file in stale)
        notify(f"Passed over {some(names)}: not among the rows of the saved dataset.")
    return [file for file in files if file not in stale]


def _stale_files(folder: str, files: list[InputFile]) -> list[InputFile]:
    listed = _listed_files(os.path.join(folder, _STATE))
    if listed is not None:
        for name in listed.difference(file.base_name for file in files):
            # A shard that is missing from its set stops a job later, as in any format.
            if "-of-" not in name and not paths.exists(os.path.join(folder, name)):
                raise DataError(f"{folder}: {_STATE} lists {name}, which is not there.")
        return [file for file in files if file.base_name not in listed]
    caches = [file for file in files if _CACHE_FILE.fullmatch(file.base_name)]
    return caches if caches and paths.exists(os.path.join(folder, _INFO)) else []


def _listed_files(state_path: str) -> set[str] | None:
    """None if there is no such file, or it is another tool's."""
    if not paths.exists(state_path):
        return None
    try:
        with paths.expand(state_path).files[0].open() as stream:
            state = json.load(stream)
        listed = {entry["filename"] for entry in state["_data_files"]}
    except (ValueError, LookupError, TypeError, RecursionError):
        return None
    if state.get("_indices_data_files"):
        raise UsageError(
            f"{state_path} selects rows with a file of indices, which is not read here. "
            "Save the dataset again after flatten_indices()."
        )
    return listed

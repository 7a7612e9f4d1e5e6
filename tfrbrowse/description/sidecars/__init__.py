"""The files beside the data that declare what it is.

Each kind is a module with two functions. `names(data_name)` gives the names that the file may
have, as globs, the likeliest first. `read(path)` gives a Description of only what it declares.
"""

import glob
import os
from collections.abc import Iterable
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from types import ModuleType

from tfrbrowse.description.model import Description
from tfrbrowse.description.sidecars import label_map, mixer, saved, tf_agents, tfds, tfx
from tfrbrowse.errors import UsageError
from tfrbrowse.storage.locations import paths
from tfrbrowse.storage.prefetching import ahead

#: Later kinds overrule earlier ones.
KINDS = [label_map, mixer, tf_agents, tfds, tfx, saved]

_VOCABULARIES = ("tokenizer.json", "vocab.txt", "vocab.json", "spiece.model", "tokenizer.model")


@dataclass
class Finder:
    """Lists each folder and reads each sidecar once, however many data files are asked about."""

    _listings: dict[str, list[str]] = field(default_factory=dict)
    _remote_files: dict[str, bool] = field(default_factory=dict)
    _declared: dict[str, Description] = field(default_factory=dict)

    def declared_beside(self, data_path: str, skip_schemas: bool = False) -> list[Description]:
        """What each sidecar of a data file declares. --schema takes the place of a schema."""
        folder, name = _split(data_path)
        kinds = [kind for kind in KINDS if not (skip_schemas and kind in (tfx, saved))]
        patterns = {kind: kind.names(name) for kind in kinds}
        if paths.is_url(folder):
            self._ask_store(folder, (pattern for names in patterns.values() for pattern in names))
        found = {kind: self._first(folder, names) for kind, names in patterns.items()}
        if found.get(saved) not in (None, folder + saved.NAME):
            # A file that has a description of its own is not like the others in its folder.
            found[tfds] = found[tfx] = None
        return [self._read(kind, path) for kind, path in found.items() if path]

    def path_of(self, kind: ModuleType, data_path: str) -> str | None:
        """The sidecar of one kind that describes a data file, which need not exist yet."""
        folder, name = _split(data_path)
        if paths.is_url(folder):
            self._ask_store(folder, kind.names(name))
        return self._first(folder, kind.names(name))

    def _ask_store(self, folder: str, patterns: Iterable[str]) -> None:
        """A store may refuse to list, and a bucket may be huge, so each plain name is tried."""
        urls = [folder + pattern for pattern in patterns if not glob.has_magic(pattern)]
        urls = [url for url in urls if url not in self._remote_files]
        self._remote_files.update(zip(urls, ahead(_is_in_store, urls), strict=True))

    def _first(self, folder: str, patterns: list[str]) -> str | None:
        """A pattern that several files match names none of them."""
        for pattern in patterns:
            if paths.is_url(folder):
                matches = [pattern] if self._remote_files.get(folder + pattern) else []
            elif glob.has_magic(pattern):
                matches = [name for name in self._listing(folder) if fnmatchcase(name, pattern)]
            else:
                matches = [pattern] if os.path.isfile(folder + pattern) else []
            if len(matches) == 1:
                return folder + matches[0]
        return None

    def _listing(self, folder: str) -> list[str]:
        """Without the shards, of which there may be a hundred thousand."""
        if folder not in self._listings:
            try:
                names = os.listdir(folder or ".")
            except OSError:
                names = []
            self._listings[folder] = [name for name in names if "-of-" not in name[-12:]]
        return self._listings[folder]

    def _read(self, kind: ModuleType, path: str) -> Description:
        if path not in self._declared:
            try:
                declared = kind.read(path)
            except UsageError as error:
                if kind is saved:
                    raise
                # Another tool's file must not keep the data shut. `schema` and `audit` tell of it.
                declared = Description(unreadable=(str(error),))
            self._declared[path] = declared.overruled_by(
                Description(files=(path,), sidecars=(path,))
            )
        return self._declared[path]


def _split(data_path: str) -> tuple[str, str]:
    """The folder, with its last slash, and the file's name as a glob that matches only itself."""
    cut = data_path.rfind("/") + 1
    return data_path[:cut], glob.escape(data_path[cut:])


def _is_in_store(url: str) -> bool:
    try:
        return paths.exists(url)
    except UsageError:
        return False


def vocabulary_beside(data_path: str) -> str | None:
    candidates = [os.path.splitext(data_path)[0] + ".vocab"]
    candidates += (os.path.join(os.path.dirname(data_path), name) for name in _VOCABULARIES)
    return next(filter(os.path.isfile, candidates), None)

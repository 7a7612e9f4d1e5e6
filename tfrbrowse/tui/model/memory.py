"""What the user chose for a dataset, kept in their state folder from one run to the next.

Each dataset has one JSON file, with a version. Readers ignore the fields that they do not know,
so only a change in the meaning of a field needs a new version.
"""

import hashlib
import json
import os
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import asdict, dataclass, field, replace
from typing import Any

from platformdirs import user_state_dir

from tfrbrowse.description.declaring import declare
from tfrbrowse.errors import TfrbrowseError
from tfrbrowse.records.record import SECTIONS, FeatureKey
from tfrbrowse.storage.output import Destination
from tfrbrowse.tui.model.state import State

VERSION = 1
_MOST_DATASETS = 500


@dataclass
class SavedChoices:
    #: As --as takes them.
    view_as: list[str] = field(default_factory=list)
    vocab: str = ""
    hide_padding: bool = False
    #: Columns, each as SECTION:NAME.
    hidden: list[str] = field(default_factory=list)
    fitted: list[str] = field(default_factory=list)
    record: int = 0

    @classmethod
    def of(cls, stored: dict[str, Any]) -> "SavedChoices":
        choices = cls(**{name: stored[name] for name in vars(cls()) if name in stored})
        for name, usual in vars(cls()).items():
            value = getattr(choices, name)
            items = value if isinstance(value, list) else []
            if type(value) is not type(usual) or not all(isinstance(item, str) for item in items):
                raise ValueError(f"{name} has the wrong type")
        for text in choices.vocab, *choices.view_as:
            # These may hold paths. Encoding one that no file could have raises a ValueError too.
            if b"\0" in os.fsencode(text):
                raise ValueError("a path holds a NUL")
        return choices


class Memory:
    def __init__(self, state: State) -> None:
        self._state = state
        self._recalled = SavedChoices()
        #: The splits in a list share their folder's file, and a place in one is none in another.
        self._keeps_place = not (state.is_from_list and state.dataset.options.split)
        #: None where nothing is to be kept.
        self.path: str | None = None
        if all(source.file.portable for source in state.dataset.sources):
            # Only a digest is kept, since an address may hold a secret.
            places = [p if "://" in p else os.path.abspath(p) for p in state.dataset.paths]
            name = hashlib.sha256(json.dumps(places).encode()).hexdigest()[:32]
            self.path = os.path.join(user_state_dir("tfrbrowse"), "datasets", f"{name}.json")

    def recall(self) -> None:
        """What the command line says comes first."""
        state, path = self._state, self.path
        if path is None or not os.path.isfile(path):
            return
        try:
            with open(path, encoding="utf-8") as stream:
                stored = json.load(stream)
            if stored["version"] > VERSION:
                self.path = None
                state.notices.append(f"Ignored {path}, which a newer tfrbrowse wrote.")
                return
            self._recalled = SavedChoices.of(stored)
        except (OSError, ValueError, KeyError, TypeError, RecursionError):
            state.notices.append(f"Ignored {path}, which is damaged. Its choices are lost.")
            return
        restored = [*self._restore_view(), *self._restore_table()]
        if restored:
            state.notices.append(f"As you left it: {', '.join(restored)}.")

    def keep(self) -> None:
        """A folder that cannot be written loses only a convenience, so nothing is said."""
        state, choices = self._state, self._recalled
        if self.path is None:
            return
        choices = replace(
            choices,
            view_as=list(map(_anchored, state.view.view_as)),
            vocab=_absolute(state.view.vocab) if state.view.vocab else "",
            hide_padding=state.view.hide_padding,
            fitted=_names(state.columns.fitted),
            record=state.number
            if self._keeps_place and state.number is not None
            else choices.record,
        )
        if state.initial_selection.keys is None:
            choices.hidden = _names(state.columns.hidden)
        if choices == self._recalled == SavedChoices() and not os.path.exists(self.path):
            return
        with suppress(OSError, TfrbrowseError):
            folder = os.path.dirname(self.path)
            os.makedirs(folder, mode=0o700, exist_ok=True)
            with Destination(self.path, True).open() as stream:
                stream.write(json.dumps({"version": VERSION, **asdict(choices)}, indent=1).encode())
            with os.scandir(folder) as entries:
                by_age = sorted(entries, key=lambda entry: -entry.stat().st_mtime)
            for entry in by_age[_MOST_DATASETS:]:
                os.unlink(entry)

    def _restore_view(self) -> list[str]:
        state, recalled = self._state, self._recalled
        view, restored = state.view, []
        given = set(map(_key_of, view.view_as))
        view_as = [meaning for meaning in recalled.view_as if _key_of(meaning) not in given]
        for meaning in list(view_as):
            try:
                declare(replace(view, view_as=(*view.view_as, meaning)))
                restored.append(f"--as {meaning}")
            except TfrbrowseError as error:
                view_as.remove(meaning)
                state.notices.append(f"Forgot --as {meaning}. {error}")
        if recalled.vocab and not view.vocab:
            if "://" in recalled.vocab or os.path.isfile(recalled.vocab):
                view = replace(view, vocab=recalled.vocab)
                restored.append(f"--vocab {os.path.basename(recalled.vocab)}")
            else:
                state.notices.append(f"Forgot the vocabulary {recalled.vocab}, which is gone.")
        hide_padding = view.hide_padding or recalled.hide_padding
        view_as += view.view_as
        state.change_view(replace(view, view_as=tuple(view_as), hide_padding=hide_padding))
        return restored

    def _restore_table(self) -> list[str]:
        state, recalled, restored = self._state, self._recalled, []
        state.columns.fitted = set(_keys(recalled.fitted))
        if recalled.hidden and state.initial_selection.keys is None:
            state.columns.hide(set(_keys(recalled.hidden)))
            restored.append("hidden columns")
        # Reaching a far record of remote data would fetch all that lies before it.
        is_remote = any(source.file.remote for source in state.dataset.sources)
        is_same_table = self._keeps_place and state.initial_selection.is_as_stored
        if recalled.record > 0 and is_same_table and not is_remote:
            state.go_to(recalled.record)
            restored.append(f"record {recalled.record:,}")
        return restored


def _key_of(view_as: str) -> str:
    return view_as.rpartition("=")[0].strip()


def _absolute(path: str) -> str:
    return path if "://" in path else os.path.abspath(os.path.expanduser(path))


def _anchored(view_as: str) -> str:
    """The next run may start in another folder."""
    for word in "=classes:", "=tokens:":
        start, mark, path = view_as.rpartition(word)
        if mark:
            return start + mark + _absolute(path.strip())
    return view_as


def _names(keys: Iterable[object]) -> list[str]:
    return sorted(":".join(key) for key in keys if isinstance(key, FeatureKey))


def _keys(names: list[str]) -> list[FeatureKey]:
    return [
        FeatureKey(section, name.partition(":")[2])
        for name in names
        for section in SECTIONS
        if name.startswith(f"{section}:")
    ]

"""The corrections that the user has made to the open data, and the patch file that holds them.

Each change takes a lock, reads the file again and replaces it whole. So a process that is killed
loses nothing that it showed as saved, and two browsers keep each other's corrections.
"""

import fcntl
import glob
import hashlib
import os
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import cache, cached_property

from platformdirs import user_state_dir

from tfrbrowse.codec.patch import HEADER, Correction, Patch, fingerprint
from tfrbrowse.dataset.dataset import Dataset, Entry
from tfrbrowse.errors import DataError, UsageError
from tfrbrowse.formats.source import Stored
from tfrbrowse.records.record import Dtype, FeatureKey
from tfrbrowse.storage.locations.files import InputFile
from tfrbrowse.storage.locations.paths import is_url
from tfrbrowse.storage.output import Destination
from tfrbrowse.storage.staging import explained


class Corrections:
    """Only the UI thread changes it. Any thread may read it."""

    def __init__(self, dataset: Dataset, path: str | None = None) -> None:
        """`path` is that of --patch. Without it, the file is in the user's state folder."""
        self._dataset, self._named_path = dataset, path and os.path.expanduser(path)
        if path and (is_url(path) or (os.path.exists(self.path) and not os.path.isfile(self.path))):
            raise UsageError(f"The browser saves to --patch, so {path} must be a local file.")
        #: Those of the file that suit the data as it is now.
        self.patch = Patch()
        #: The keys' dtypes, for a corrected record that lacks its key.
        self.dtypes: dict[FeatureKey, Dtype] = {}
        #: Goes up whenever `patch` changes.
        self.version = 0
        self._text = b""
        self._saved: tuple[Correction, ...] = ()
        #: The records and fingerprints of corrections that were made to other data.
        self._stale: set[tuple[int, str | None]] = set()
        #: What `undo` takes back, last first: not what another browser has added meanwhile.
        self._undoable: list[Correction] = []
        # The name of the file comes from every shard, which takes long where there are many.
        if path or self._files_of_first_shard():
            self.refresh()
            self._undoable = list(self._saved)

    @property
    def is_named(self) -> bool:
        return bool(self._named_path)

    @property
    def path(self) -> str:
        return self._named_path or f"{self._own_stem}.jsonl"

    @cached_property
    def _own_stem(self) -> str:
        """Named by the files, however their paths were spelt. An address may hold a secret."""
        files = [source.file for source in self._dataset.sources]
        if not all(file.portable for file in files):
            return os.path.join(_folder(), f"pipe{time.time_ns()}-0")
        places, options = _places(files), replace(self._dataset.options, split=None).words()
        return os.path.join(_folder(), f"{_digest(places[0])}-{_digest([*places, *options])}")

    def _files_of_first_shard(self) -> list[str]:
        (place,) = _places([self._dataset.sources[0].file])
        return glob.glob(os.path.join(glob.escape(_folder()), f"{_digest(place)}-*.jsonl"))

    def __len__(self) -> int:
        return len(self.patch.corrections)

    @property
    def stale_count(self) -> int:
        return len(self._saved) - len(self)

    def of(self, number: int) -> list[Correction]:
        return self.patch.by_record.get(number, [])

    def removal(self, number: int) -> Correction | None:
        return next((correction for correction in self.of(number) if correction.remove), None)

    def applied(self, entry: Entry) -> Entry:
        """The entry as corrected. A record that is removed still shows."""
        if not (isinstance(entry.content, Stored) and self.of(entry.number)):
            return entry
        payload = self._corrected(entry.number, entry.content.payload)
        return replace(entry, content=entry.content._replace(payload=payload))

    def path_for_jobs(self) -> str | None:
        """The file to give to --patch."""
        self.refresh()
        if not self.stale_count:
            return self.path if len(self) else None
        # The stale ones stay in the file, and count again if the data comes back.
        lines = _file_text(self.patch.corrections)
        path = f"{self._own_stem}-{hashlib.sha256(lines).hexdigest()[:8]}.fitting"
        if len(self) and not os.path.exists(path):
            _write(path, lines)
        return path if len(self) else None

    def files_of_related_data(self) -> list[str]:
        """Corrections that were made when the first file was open with other files or options."""
        others = (path for path in self._files_of_first_shard() if path != self.path)
        return [path for path in others if os.path.getsize(path) > len(_file_text([]))]

    # Changes

    def refresh(self) -> None:
        """Takes in what another browser has saved."""
        with explained(self.path):
            text = b""
            if os.path.exists(self.path):
                with open(self.path, "rb") as stream:
                    text = stream.read()
        if text != self._text:
            self._saved, self._text = Patch.parse(text, self.path).corrections, text
            self._sift()

    def add(self, correction: Correction, stored: bytes, shown: bytes) -> None:
        """`shown` is the payload that the user saw, and `stored` that of the file."""
        correction = replace(correction, fingerprint=fingerprint(stored))
        with self._locked():
            if self._corrected(correction.record, stored) != shown:
                raise DataError(
                    f"Record {correction.record:,} has just been changed elsewhere, "
                    "so this was not saved. Look at it again."
                )
            correction.applied(shown, self.dtypes)
            self._save([*self._saved, correction])
        self._undoable.append(correction)

    def undo(self, number: int | None = None) -> Correction:
        """Takes back the latest correction, or the latest of one record."""
        with self._locked():
            standing = self._undoable if number is None else self.of(number)
            undone = next((c for c in reversed(standing) if c in self.of(c.record)), None)
            if undone is None:
                raise UsageError("There is no correction to undo.")
            latest = self.of(undone.record)[-1]
            if latest != undone:
                raise DataError(
                    f"Record {undone.record:,} has been corrected elsewhere since. "
                    "H lists the corrections, and can undo that one."
                )
            self._save([correction for correction in self._saved if correction is not latest])
        if undone in self._undoable:
            del self._undoable[-1 - self._undoable[::-1].index(undone)]
        return undone

    def find_stale(self, dataset: Dataset) -> set[tuple[int, str | None]]:
        """Reads every corrected record, so it is not for the UI thread."""
        stale = set()
        for correction in sorted(self._saved, key=lambda correction: correction.record):
            number = correction.record
            stored = dataset.payload(number) if dataset.reach(number) else None
            if stored is None or not correction.fits(stored):
                stale.add((number, correction.fingerprint))
        return stale

    def set_aside(self, stale: set[tuple[int, str | None]]) -> None:
        if stale != self._stale:
            self._stale = stale
            self._sift()

    def _corrected(self, number: int, stored: bytes) -> bytes:
        payload = stored
        for correction in self.of(number):
            if correction.fits(stored):
                payload = correction.applied(payload, self.dtypes)
        return payload

    def _sift(self) -> None:
        fitting = (c for c in self._saved if (c.record, c.fingerprint) not in self._stale)
        self.patch = Patch(tuple(fitting))
        self.version += 1

    def _save(self, corrections: list[Correction]) -> None:
        _write(self.path, _file_text(corrections))
        self.refresh()

    @contextmanager
    def _locked(self) -> Iterator[None]:
        # The patch itself is replaced at each change, so it cannot carry the lock.
        lock_path = os.path.join(_folder(), "lock")
        with explained(lock_path):
            os.makedirs(_folder(), mode=0o700, exist_ok=True)
            with open(lock_path, "a") as lock:
                fcntl.flock(lock, fcntl.LOCK_EX)
                self.refresh()
                yield


def _folder() -> str:
    return os.path.join(user_state_dir("tfrbrowse"), "corrections")


def _places(files: list[InputFile]) -> list[object]:
    real_folder = cache(os.path.realpath)
    return [
        file.name
        if file.remote
        else (real_folder(file.name.removesuffix(file.base_name)), file.base_name)
        for file in files
    ]


def _digest(name: object) -> str:
    return hashlib.sha256(ascii(name).encode()).hexdigest()[:8]


def _file_text(corrections: Iterable[Correction]) -> bytes:
    lines = [HEADER, *(correction.to_line() for correction in corrections)]
    return "".join(f"{line}\n" for line in lines).encode()


def _write(path: str, text: bytes) -> None:
    with Destination(path, force=True, makes_folders=True).open() as stream:
        stream.write(text)

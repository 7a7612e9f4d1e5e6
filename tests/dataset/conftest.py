from operator import attrgetter

import pytest

from tfrbrowse.formats.registry import SIGNATURE_BYTES
from tfrbrowse.storage import cache
from tfrbrowse.storage.locations import files
from tfrbrowse.storage.tfrecord.held_open import HeldOpen


@pytest.fixture(autouse=True)
def cache_folder(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    monkeypatch.delenv(cache.OFF_SWITCH, raising=False)
    monkeypatch.setattr(cache, "folder", lambda: str(tmp_path / "cache" / "index"))
    monkeypatch.setattr(cache, "_allowance", 0)
    return tmp_path / "cache" / "index"


class Reads(list):
    """The path and size of each read of records. A look at the signature of a file is none."""

    @property
    def bytes(self):
        return sum(size for _, size in self)

    @property
    def files(self):
        return {path for path, _ in self}


@pytest.fixture
def reads(monkeypatch):
    seen = Reads()

    def counting(read_at, path_of):
        def counted(reader, offset, size):
            data = read_at(reader, offset, size)
            if (offset, size) != (0, SIGNATURE_BYTES) and not path_of(reader).endswith(".json"):
                seen.append((path_of(reader), len(data)))
            return data

        return counted

    for reader, path in (files.LocalFile, "path"), (HeldOpen, "_file.path"):
        monkeypatch.setattr(reader, "read_at", counting(reader.read_at, attrgetter(path)))
    return seen

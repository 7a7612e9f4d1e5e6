"""Entries in the user's cache folder. One that is lost, corrupt or unwritable is just absent.

An entry is a checksummed line of JSON, then blobs that are each read only when needed.
"""

import json
import os
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import accumulate
from typing import Any

from tfrbrowse.storage.tfrecord.framing import crc32c

#: Part of each entry's name, so that versions of tfrbrowse never read each other's.
FORMAT = 1
MOST_BYTES = 1 << 30
OFF_SWITCH = "TFRBROWSE_NO_CACHE"
_DISK_BLOCK = 4096

#: Bytes that this process may write before it looks at the size of the folder again.
_allowance = 0


@dataclass(frozen=True)
class Blob:
    path: str
    offset: int
    size: int
    checksum: int

    def __call__(self) -> bytes | None:
        with suppress(OSError), open(self.path, "rb") as stream:
            stream.seek(self.offset)
            data = stream.read(self.size)
            if crc32c(data) == self.checksum:
                return data
            # So that the next run writes a sound entry.
            os.unlink(self.path)
        return None


def is_on() -> bool:
    return os.environ.get(OFF_SWITCH, "") in ("", "0")


def folder() -> str:
    from platformdirs import user_cache_dir

    return os.path.join(user_cache_dir("tfrbrowse"), "index")


def load(key: str) -> tuple[dict[str, Any], list[Blob]] | None:
    path = _path(key)
    try:
        with open(path, "rb") as stream:
            line = stream.readline()
    except OSError:
        return None
    if line[:8] != b"%08x" % crc32c(line[8:]) or not line[8:]:
        return None
    with suppress(OSError):
        os.utime(path)
    facts, sizes, checksums = json.loads(line[8:])
    return facts, _blobs(path, len(line), sizes, checksums)


def save(key: str, facts: dict[str, Any], blobs: Sequence[bytes]) -> list[Blob] | None:
    sizes, checksums = list(map(len, blobs)), list(map(crc32c, blobs))
    line = json.dumps([facts, sizes, checksums]).encode() + b"\n"
    line = b"%08x" % crc32c(line) + line
    size = len(line) + sum(sizes) + _DISK_BLOCK
    if size > MOST_BYTES // 4:
        return None
    path = _path(key)
    staging = f"{path}.{os.urandom(4).hex()}"
    try:
        # The windows of a compressed file are pieces of its data, so others may not read them.
        os.makedirs(folder(), 0o700, exist_ok=True)
        _make_room(size)
        with open(staging, "xb") as stream:
            stream.writelines([line, *blobs])
        os.replace(staging, path)
    except OSError:
        return None
    finally:
        with suppress(OSError):
            os.unlink(staging)
    return _blobs(path, len(line), sizes, checksums)


def forget(key: str) -> None:
    with suppress(OSError):
        os.unlink(_path(key))


def _path(key: str) -> str:
    import hashlib

    return os.path.join(folder(), f"{hashlib.sha256(os.fsencode(key)).hexdigest()[:32]}.v{FORMAT}")


def _blobs(path: str, start: int, sizes: list[int], checksums: list[int]) -> list[Blob]:
    places = zip(accumulate(sizes, initial=start), sizes, checksums, strict=False)
    return [Blob(path, *place) for place in places]


def _make_room(size: int) -> None:
    """Removes the entries used longest ago, leaving slack so that this is seldom needed."""
    global _allowance
    if size > _allowance:
        _allowance = max(size, MOST_BYTES // 16)
        entries = []
        for entry in os.scandir(folder()):
            with suppress(OSError):
                entries.append((entry.stat().st_mtime_ns, entry.stat().st_size, entry.path))
        used = _allowance
        for _, entry_size, path in sorted(entries, reverse=True):
            used += entry_size + _DISK_BLOCK
            if used > MOST_BYTES:
                with suppress(OSError):
                    os.unlink(path)
    _allowance -= size

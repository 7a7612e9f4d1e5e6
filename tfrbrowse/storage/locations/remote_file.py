"""A file in an object store or on a web server, read by range."""

import io
import threading
import time
import zlib
from typing import Any, BinaryIO

from cachetools import LRUCache

from tfrbrowse.storage.locations.files import InputFile, Stamp
from tfrbrowse.storage.locations.pipes import PipeFile
from tfrbrowse.storage.locations.stores import details_of, request
from tfrbrowse.storage.spool import temporary_file

_BLOCK_BYTES = 128 << 10
_VERSION_FIELDS = ("ETag", "etag", "generation", "Last-Modified", "mtime", "last_modified")
_RECHECK_SECONDS = 2

#: Sniffing, indexing and showing a record read the same bytes, and should fetch them once.
_blocks: LRUCache[tuple[object, int], bytes] = LRUCache(32 << 20, lambda block: len(block) + 200)
_caching = threading.Lock()


class RemoteFile(InputFile):
    remote = True

    def __init__(self, url: str, details: dict[str, Any] | None = None) -> None:
        """`details` are those of a listing, if it gave the size."""
        super().__init__(url)
        self._facts = _facts(details) if details and details.get("size") is not None else None
        self._token = object()
        self._checked = time.time()

    @property
    def size(self) -> int:
        return self._known()[0]

    @property
    def knows_size(self) -> bool:
        return self._facts is not None

    @property
    def stamp(self) -> Stamp | None:
        version = self._known()[1]
        return Stamp(self.name, version) if version else None

    def read_at(self, offset: int, size: int) -> bytes:
        end = min(offset + size, self.size)
        if end <= offset:
            return b""
        numbers = range(offset // _BLOCK_BYTES, (end - 1) // _BLOCK_BYTES + 1)
        with _caching:
            blocks = {number: _blocks.get((self._token, number), b"") for number in numbers}
        if absent := [number for number in numbers if not blocks[number]]:
            start, stop = absent[0] * _BLOCK_BYTES, (absent[-1] + 1) * _BLOCK_BYTES
            fetched = io.BytesIO(self._fetch(start, min(stop, self.size)))
            for number in range(absent[0], absent[-1] + 1):
                blocks[number] = fetched.read(_BLOCK_BYTES)
                with _caching:
                    _blocks[self._token, number] = blocks[number]
        skipped = offset % _BLOCK_BYTES
        return b"".join(blocks.values())[skipped : skipped + end - offset]

    def _fetch(self, start: int, stop: int) -> bytes:
        def get(filesystem: Any, path: str) -> bytes:
            data = filesystem.cat_file(path, start=start, end=stop)
            if len(data) != stop - start:
                self._check()
                raise ConnectionError(f"{len(data):,} bytes came in place of {stop - start:,}")
            return data

        data = request(self.name, get)
        # Stores share no way to ask for a range of one version, and a look costs a round trip.
        if (start and stop == self.size) or abs(time.time() - self._checked) > _RECHECK_SECONDS:
            self._check()
        return data

    def _check(self) -> None:
        self._checked = time.time()
        (size, version), then = _facts(details_of(self.name, fresh=True)), self._known()
        # A listing may give no version.
        if size != then[0] or (version and then[1] and version != then[1]):
            raise self.changed("replaced")

    def _known(self) -> tuple[int, str]:
        # Not a cached_property, whose lock would let only one file ask at a time.
        self._facts = self._facts or _facts(details_of(self.name))
        return self._facts


class Download(PipeFile):
    """From a web server that serves no ranges: read once, as far as is needed, like a pipe."""

    def __init__(self, url: str) -> None:
        super().__init__(url, -1)
        self._response: Any = None
        #: The size and the checksum of what has come so far.
        self._received = self._checksum = 0

    def _pull(self, size: int) -> bytes:
        def get(filesystem: Any, path: str) -> bytes:
            response, self._response = self._response, None
            if response is None:
                response = filesystem.open(path, block_size=0, size=1)
                self._catch_up(response)
            data = response.read(size)
            self._response = response
            return data

        data = request(self.name, get)
        self._received += len(data)
        self._checksum = zlib.crc32(data, self._checksum)
        return data

    def _catch_up(self, response: Any) -> None:
        """After a dropped line the download starts again, and must repeat what has been read."""
        behind, checksum = self._received, 0
        while behind and (part := response.read(min(behind, 1 << 20))):
            behind, checksum = behind - len(part), zlib.crc32(part, checksum)
        if behind or checksum != self._checksum:
            raise self.changed("replaced")


class Unpacked(PipeFile):
    """An object that Cloud Storage unpacks as it serves it, so its size and ranges say nothing."""

    def __init__(self, url: str) -> None:
        super().__init__(url, -1)
        self._copy: BinaryIO | None = None

    def _pull(self, size: int) -> bytes:
        if self._copy is None:
            with temporary_file(self.temp_dir, named=True) as copy:
                # With headers given, gcsfs makes one request, and not one for each range.
                request(self.name, lambda fs, path: fs.get_file(path, copy.name, headers={}))
                self._copy = open(copy.name, "rb")  # noqa: SIM115
        return self._copy.read(size)


def serves_ranges(url: str, details: dict[str, Any]) -> bool:
    def probe(filesystem: Any, path: str) -> bool:
        with filesystem.open(path, size=details["size"], cache_type="none") as stream:
            stream.seek(1)
            try:
                stream.read(1)
            except ValueError:
                return False
        return True

    return details.get("size") is not None and (details["size"] < 2 or request(url, probe))


def _facts(details: dict[str, Any]) -> tuple[int, str]:
    """The size, and what changes when the file does."""
    versions = (str(details[field]) for field in _VERSION_FIELDS if details.get(field))
    return int(details["size"]), next(versions, "")

"""What an output needs of an object store: to look, write, move and remove."""

import glob
import io
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any, BinaryIO, cast

from tfrbrowse.errors import TfrbrowseError, UsageError
from tfrbrowse.storage.locations.stores import Denied, NotInStore, details_of, is_web, request
from tfrbrowse.storage.prefetching import ahead, run_patiently

#: How long a failed job waits for a store to drop an unfinished upload, and to remove objects.
_DISCARD_SECONDS = 5
_REMOVAL_SECONDS = 20


def exists(url: str) -> bool:
    """Raises Denied if the store will not say."""
    _refuse_web(url)
    try:
        details_of(url, fresh=True)
    except NotInStore:
        return False
    except Denied as error:
        # S3 gives this answer for a new name too, to whoever may not list the bucket.
        raise Denied(
            f"{url}: cannot tell whether it exists, since permission to look was denied. "
            "Check your credentials, or pass --force to write without looking."
        ) from error
    return True


def starting_with(prefix: str) -> list[str]:
    """The objects in one folder whose URLs start so. None, where the store will not list them."""

    def listing(filesystem: Any, pattern: str) -> dict[str, dict[str, Any]]:
        filesystem.invalidate_cache()
        return filesystem.glob(pattern, detail=True)

    found = {}
    with suppress(Denied, NotInStore):
        found = {} if is_web(prefix) else request(glob.escape(prefix) + "*", listing)
    folder = prefix.rpartition("/")[0]
    names = (path.rpartition("/")[2] for path in found if found[path]["type"] == "file")
    return sorted(f"{folder}/{name}" for name in names)


@contextmanager
def create(url: str) -> Iterator[BinaryIO]:
    """The object appears when the block ends, and not at all if it raises."""
    _refuse_web(url)
    upload = _Upload(url)
    try:
        yield cast(BinaryIO, upload)
        upload.commit()
    except BaseException:
        upload.discard()
        raise


def move(source: str, target: str) -> None:
    source_path = request(source, lambda filesystem, path: path)

    def run(filesystem: Any, target_path: str) -> None:
        if filesystem.async_impl:
            # A bucket's `mv` would take a name with [ or * in it for a pattern.
            filesystem.cp_file(source_path, target_path)
            filesystem.rm_file(source_path)
        else:
            filesystem.mv(source_path, target_path)

    request(target, run, verb="write")


def remove(urls: list[str]) -> None:
    """As many as exist, and as the store lets go in a short while."""

    def remove_one(url: str) -> None:
        with suppress(TfrbrowseError):
            request(url, lambda filesystem, path: filesystem.rm_file(path), verb="write")

    run_patiently(lambda: list(ahead(remove_one, urls)), _REMOVAL_SECONDS)


class _Upload(io.RawIOBase):
    def __init__(self, url: str) -> None:
        self._url = url
        self._written = 0
        self._file = request(url, lambda fs, to: fs.open(to, "wb", autocommit=False), verb="write")

    def writable(self) -> bool:
        return True

    def tell(self) -> int:
        return self._written

    def write(self, data: Any) -> int:
        data = bytes(data)
        self._call("write", data)
        self._written += len(data)
        return len(data)

    def commit(self) -> None:
        self._call("close")
        self._call("commit")

    def discard(self) -> None:
        # Unfinished parts are never visible, so a store that does not answer is not waited for.
        run_patiently(lambda: self._call("discard"), _DISCARD_SECONDS)
        # Or it would upload what it holds when it is collected.
        with suppress(AttributeError):
            self._file.closed = True

    def _call(self, method: str, *arguments: Any) -> None:
        bound = getattr(self._file, method)
        request(self._url, lambda *_: bound(*arguments), verb="write")


def _refuse_web(url: str) -> None:
    if is_web(url):
        raise UsageError(f"Cannot write to {url}. Name a local file or one in an object store.")

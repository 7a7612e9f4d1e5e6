"""From a URL to files, and output to a URL."""

import io
import re
from collections.abc import Iterator
from concurrent.futures import wait
from contextlib import contextmanager, suppress
from typing import Any, BinaryIO

from tfrbrowse.errors import UsageError
from tfrbrowse.storage.locations.files import InputFile
from tfrbrowse.storage.locations.remote_file import Download, RemoteFile, Unpacked, serves_ranges
from tfrbrowse.storage.locations.shards import SHARD_PATTERN, pick_shards
from tfrbrowse.storage.locations.stores import Denied, Missing, is_web, request
from tfrbrowse.storage.prefetching import in_background

#: What a store says of each file, by URL.
_Found = dict[str, dict[str, Any]]

_MOST_SPELT_SHARDS = 99_999
_DISCARD_SECONDS = 5


def expand(url: str) -> tuple[list[InputFile], bool, list[str]]:
    """The files, whether exactly these were asked for, and the folders found beside them."""
    request(url, lambda filesystem, path: filesystem.invalidate_cache())
    is_query = is_web(url) and "?" in url
    if not is_query and (pattern := SHARD_PATTERN.fullmatch(url)):
        return _files(_shards(pattern)), True, []
    if not is_query and re.search(r"\*" if is_web(url) else r"[*?\[]", url):
        found = _listed(url, "glob")
        if not found:
            raise UsageError(f"{url}: no file matches. Check the pattern.")
        return _files(found), False, _folders(found, url)
    if is_query or not url.endswith("/"):
        details = _details(url)
        if details["type"] != "directory":
            return _files({url: details}), True, []
    found = _listed(url, "ls")
    return _files(found), False, _folders(found, url)


def below(url: str) -> list[InputFile]:
    """Every file under a folder, at any depth."""
    return _files(_listed(url, "find"))


def is_known(url: str) -> bool:
    with suppress(Missing, Denied):
        return bool(_details(url.rstrip("/")))
    return False


def exists(url: str) -> bool:
    _refuse_web(url)
    request(url, lambda filesystem, path: filesystem.invalidate_cache())
    try:
        _details(url)
    except Missing:
        return False
    except Denied as error:
        # S3 gives this answer for a new name too, to whoever may not list the bucket.
        raise UsageError(
            f"{url}: cannot tell whether it exists, since permission to look was denied. "
            "Check your credentials, or pass --force to write without looking."
        ) from error
    return True


@contextmanager
def create(url: str) -> Iterator[BinaryIO]:
    """The object appears when the block ends, and not at all if it raises."""
    _refuse_web(url)
    upload = _Upload(url)
    try:
        yield upload  # type: ignore[misc]
        upload.commit()
    except BaseException:
        upload.discard()
        raise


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
        wait([in_background(self._call, "discard")], _DISCARD_SECONDS)
        # Or it would upload what it holds when it is collected.
        with suppress(AttributeError):
            self._file.closed = True

    def _call(self, method: str, *arguments: Any) -> None:
        bound = getattr(self._file, method)
        request(self._url, lambda *_: bound(*arguments), verb="write")


def _refuse_web(url: str) -> None:
    if is_web(url):
        raise UsageError(f"Cannot write to {url}. Name a local file or one in an object store.")


def _details(url: str) -> dict[str, Any]:
    return request(url, lambda filesystem, path: filesystem.info(path))


def _shards(pattern: re.Match[str]) -> _Found:
    stem, count, suffix = pattern["stem"], pattern["count"], pattern["suffix"] or ""
    can_spell = count != "*" and 0 < int(count) <= _MOST_SPELT_SHARDS
    found = None
    # Few web servers list their folders, and reading a bucket takes no right to list it.
    if not (can_spell and is_web(stem)):
        with suppress(*[Denied] * can_spell):
            found = _listed(f"{stem}-*-of-*", "glob")
    if found is None:
        return {f"{stem}-{i:05}-of-{int(count):05}{suffix}": {} for i in range(int(count))}
    return {name: found[name] for name in pick_shards(pattern, list(found))}


def _listed(url: str, method: str) -> _Found:
    def ask(filesystem: Any, path: str) -> _Found:
        found = getattr(filesystem, method)(path, detail=True)
        # Names are spelt as the user began them: a store leaves out the scheme, or the host too.
        bare = path.rstrip("/")
        start = url.rstrip("/").removesuffix(bare) if url.rstrip("/").endswith(bare) else None
        spelt = filesystem.unstrip_protocol if start is None else lambda name: start + name
        entries = found.values() if isinstance(found, dict) else found
        return {spelt(entry["name"]): entry for entry in entries}

    # A web server's index page also links to itself, sorted in other ways.
    return {n: d for n, d in request(url, ask).items() if not (is_web(url) and "?" in n)}


def _is_folder(name: str, details: dict[str, Any]) -> bool:
    return details.get("type") == "directory" or name.endswith("/")


def _folders(found: _Found, url: str) -> list[str]:
    names = {name.rstrip("/") for name in found if _is_folder(name, found[name])}
    # A folder's own marker, or an index page's link to its parent.
    return sorted(name for name in names if not url.startswith(name + "/") and name != url)


def _files(found: _Found) -> list[InputFile]:
    # The query of a signed URL may end in anything.
    names = sorted(name for name in found if "?" in name or not _is_folder(name, found[name]))
    if names and is_web(first := names[0]):
        if found[first].get("size") is None:
            found[first] = _details(first)
        if not serves_ranges(first, found[first]):
            return [Download(name) for name in names]
    unpacked = {name for name in names if found[name].get("contentEncoding") == "gzip"}
    return [Unpacked(name) if name in unpacked else RemoteFile(name, found[name]) for name in names]

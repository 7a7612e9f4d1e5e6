"""From a URL to the files that it stands for."""

import re
from contextlib import suppress
from typing import Any

from tfrbrowse.errors import UsageError
from tfrbrowse.storage.locations.files import InputFile
from tfrbrowse.storage.locations.remote_file import Download, RemoteFile, Unpacked, serves_ranges
from tfrbrowse.storage.locations.shards import SHARD_PATTERN, pick_shards
from tfrbrowse.storage.locations.stores import Denied, details_of, is_web, request

#: What a store says of each file, by URL.
_Found = dict[str, dict[str, Any]]

_MOST_SPELT_SHARDS = 99_999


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
        details = details_of(url)
        if details["type"] != "directory":
            return _files({url: details}), True, []
    found = _listed(url, "ls")
    return _files(found), False, _folders(found, url)


def below(url: str) -> list[InputFile]:
    """Every file under a folder, at any depth."""
    return _files(_listed(url, "find"))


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
            found[first] = details_of(first)
        if not serves_ranges(first, found[first]):
            return [Download(name) for name in names]
    unpacked = {name for name in names if found[name].get("contentEncoding") == "gzip"}
    return [Unpacked(name) if name in unpacked else RemoteFile(name, found[name]) for name in names]

"""Finds the file that data names. Data from elsewhere must not reach the rest of the disk."""

import os
from collections.abc import Sequence

from tfrbrowse.errors import UsageError
from tfrbrowse.storage.locations.paths import is_url


class NotFound(Exception):
    """Its text says why."""


class Folders:
    def __init__(self, folders: Sequence[str]) -> None:
        """Names are relative to the first of these that has them, and may lead into any."""
        self._folders = folders
        self._allowed = tuple(os.path.join(os.path.realpath(path), "") for path in folders)

    def find(self, name: str) -> str:
        is_outside = False
        for folder in self._folders if "\0" not in name else ():
            for spelling in dict.fromkeys([name, name.replace("\\", "/")]):
                path = os.path.realpath(os.path.join(folder, spelling))
                if not os.path.join(path, "").startswith(self._allowed):
                    is_outside = True
                elif os.path.isfile(path):
                    return path
        where = " and ".join(folder or "." for folder in self._folders)
        if is_outside:
            raise NotFound(f"'{name}' leads out of {where}; allow its folder with --images DIR")
        raise NotFound(f"'{name}' is missing from {where}; --images DIR says where to look")


def local_folder(path: str) -> str:
    folder = os.path.expanduser(path)
    if is_url(path) or not os.path.isdir(folder):
        raise UsageError(f"--images {path} is no local folder. Check the path.")
    return folder

"""Tells whether two paths are one file, however each of them is spelt."""

import os
from collections.abc import Hashable

from tfrbrowse.storage.locations.paths import is_url
from tfrbrowse.storage.locations.stores import request

_LOCAL_SCHEMES = ("file://", "local://")


def plain_path(path: str) -> str:
    """The path with ~ expanded, and a file:// URL as the local path that it stands for."""
    if not path.lower().startswith(_LOCAL_SCHEMES):
        return os.path.expanduser(path)
    return os.path.expanduser(path.partition("://")[2])


def identity(path: str) -> Hashable:
    """A value that is equal for all the names of one file. The file need not exist."""
    path = plain_path(path)
    if is_url(path):
        # s3:// and s3a://, or gs:// and gcs://, lead to the same objects.
        return request(path, lambda filesystem, name: (type(filesystem).__name__, name))
    try:
        status = os.stat(path)
    except OSError:
        return os.path.realpath(path)
    return status.st_dev, status.st_ino

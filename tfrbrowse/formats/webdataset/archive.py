"""The members of a tar file. It is only ever read as a stream, and nothing is unpacked."""

import posixpath
import tarfile
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from functools import cached_property
from typing import Any

from tfrbrowse.formats.common.reading import Content, content_of
from tfrbrowse.storage.locations.files import InputFile
from tfrbrowse.storage.spool import Span, Spool
from tfrbrowse.storage.tfrecord.scanning import StreamFault

MAX_SAMPLE_BYTES = 1 << 30
#: What reading a damaged archive raises.
FAULTS = tarfile.TarError, StreamFault


class Archive(tarfile.TarFile):
    #: Whether the last header read was one of the empty ones that end an archive.
    has_ended = False
    offset: int

    @classmethod
    def streaming(cls, content: Content) -> "Archive":
        settings: dict[str, Any] = {"fileobj": content, "bufsize": 1 << 16, "encoding": "utf-8"}
        return cls.open(mode="r|", tarinfo=_StrictHeader, ignore_zeros=True, **settings)

    def headers(self) -> Iterator[tarfile.TarInfo]:
        while (header := self.next()) is not None:
            # tarfile would keep every header.
            self.members.clear()  # type: ignore[attr-defined]
            yield header

    def data_of(self, header: tarfile.TarInfo) -> bytes:
        """Of the regular file whose header was the last to be read."""
        stream = self.extractfile(header)
        return stream.read() if stream else b""


class _StrictHeader(tarfile.TarInfo):
    """Left to itself, tarfile takes a header that is damaged or cut off for the end."""

    @classmethod
    def fromtarfile(cls, archive: Any) -> Any:
        had_ended, archive.has_ended = archive.has_ended, False
        try:
            return super().fromtarfile(archive)
        except tarfile.EOFHeaderError:  # type: ignore[attr-defined]
            archive.has_ended = True
            raise
        except tarfile.EmptyHeaderError:  # type: ignore[attr-defined]
            if had_ended:
                raise
            raise tarfile.ReadError("the archive has no end") from None
        except tarfile.HeaderError as error:
            raise tarfile.ReadError(error) from None


class LinkTargets:
    """tar stores a file that it meets again as a link to the first, which the stream has passed.

    So at the first link the archive is read again, and the files that links lead to are set aside.
    """

    def __init__(self, file: InputFile) -> None:
        self._file = file
        self._spool = Spool(file.temp_dir)

    def data_of(self, link: tarfile.TarInfo) -> bytes | None:
        """None if the link leads to no file in the archive."""
        copies = self._copies.get(_target(link))
        if not copies:
            return None
        # Where archives were joined, a name may occur in each.
        earlier = [place for offset, place in copies if offset < link.offset]
        return self._spool.read(*(earlier[-1] if earlier else copies[0][1]))

    @cached_property
    def _copies(self) -> dict[str, list[tuple[int, Span]]]:
        """By name, each such file's offset in the archive and its place in the spool."""
        targets = {_target(header) for _, header in self._members() if is_link(header)}
        copies = defaultdict(list)
        for archive, header in self._members():
            name = posixpath.normpath(header.name)
            if name in targets and header.isreg() and header.size <= MAX_SAMPLE_BYTES:
                copies[name].append((header.offset, self._spool.append(archive.data_of(header))))
        return copies

    def _members(self) -> Iterator[tuple[Archive, tarfile.TarInfo]]:
        # The reading proper reports any damage.
        with content_of(self._file) as content, suppress(*FAULTS):
            archive = Archive.streaming(content)
            yield from ((archive, header) for header in archive.headers())


def is_link(header: tarfile.TarInfo) -> bool:
    return header.islnk() or header.issym()


def _target(link: tarfile.TarInfo) -> str:
    folder = posixpath.dirname(link.name) if link.issym() else ""
    return posixpath.normpath(posixpath.join(folder, link.linkname))

"""What an operation returns: plain data, with a JSON form and a text form."""

import sys
from collections.abc import Iterable, Iterator, Sequence
from typing import Any


class Report:
    #: False for what a failed job found before it failed, which has no JSON form.
    is_whole = True

    @property
    def ok(self) -> bool:
        """If not, the command's exit status is 1."""
        return True

    def to_dict(self) -> dict[str, Any]:
        """What --json prints."""
        raise NotImplementedError

    def lines(self) -> Iterable[str]:
        """What the command prints, as safe text."""
        return ()

    def remarks(self) -> Iterable[str]:
        """What the command says afterwards, on standard error."""
        return ()

    def __bool__(self) -> bool:
        return self.ok

    def __str__(self) -> str:
        return "\n".join(self.lines())


class Number(int, Report):
    """A report that Python callers use as an integer."""

    def __str__(self) -> str:
        return int.__repr__(self)


class Heading(str):
    """A line that a terminal shows in bold."""


def table(
    heading: Sequence[str], rows: Iterable[Sequence[str]], right: Sequence[str] = ()
) -> Iterator[str]:
    """Aligned columns of safe text, leaving out those that are empty in every row."""
    from tfrbrowse.display.spans import aligned  # Importing Rich would slow every command's start.

    body = list(rows)
    numeric = [place for place, title in enumerate(heading) if title in right]
    for place, cells in enumerate(aligned([heading, *body], numeric, sys.maxsize) if body else ()):
        line = "".join(cells)[1:].rstrip()
        yield line if place else Heading(line)

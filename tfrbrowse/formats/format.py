"""What a format says of itself.

Every declaration is imported at start-up, so it names its code, as "module:name" below this
package, and that is imported on first use.
"""

from dataclasses import KW_ONLY, dataclass
from importlib import import_module
from operator import attrgetter
from typing import Any, Literal

from tfrbrowse.options import Options

_Part = Literal["gather", "choose", "source", "reader", "writer", "outline"]


class InputGroup(Options):
    """Options of one format's reader."""

    heading = "Input"


class OutputGroup(Options):
    """Options of one format's writer."""

    heading = "Output"


@dataclass(frozen=True)
class Format:
    name: str
    title: str
    extensions: tuple[str, ...] = ()
    _: KW_ONLY
    #: A pattern for the first bytes, which tells the format whatever the name.
    signature: bytes | None = None
    #: Input options that tell the format by being given.
    implied_by: tuple[str, ...] = ()
    #: Whether folders named KEY=VALUE give a key.
    reads_partitions: bool = False
    #: Where a folder is one input: (its path, the files at any depth, notify) -> one per split.
    gather: str | None = None
    #: Which of its files in a folder hold the data: (the folder, the files, notify) -> files.
    choose: str | None = None
    #: With random access: (file) -> Source. It shares nothing with the others, and pickles.
    source: str | None = None
    #: Without: (files, options, notify) -> Reader.
    reader: str | None = None
    #: (options) -> something with the `write` of a StreamWriter.
    writer: str | None = None
    #: The options that apply: groups of its own, and the names of shared ones.
    reads: tuple[type[Options] | str, ...] = ()
    writes: tuple[type[Options] | str, ...] = ()
    #: Whether its output can be shown in a terminal.
    textual: bool = True
    #: Whether one output holds all the splits of a dataset, and keeps them apart.
    holds_splits: bool = False
    #: For output that cannot: (path) -> rows of cells that describe it. Failing that, a preview
    #: shows the records themselves.
    outline: str | None = None
    #: What to end an output's name with, if not the first extension.
    usual_ending: str | None = None

    @property
    def readable(self) -> bool:
        return bool(self.source or self.reader)

    @property
    def writable(self) -> bool:
        return self.writer is not None

    @property
    def holds_payloads(self) -> bool:
        """Whether its files hold the records byte for byte, so that sidecars can describe them."""
        return self.source is not None

    @property
    def ending(self) -> str:
        return self.usual_ending or "".join(self.extensions[:1])

    def takes(self, option: str, *, writing: bool) -> bool:
        return any(
            option == taken if isinstance(taken, str) else option in taken.__dataclass_fields__
            for taken in (self.writes if writing else self.reads)
        )

    def load(self, part: _Part) -> Any:
        module, _, name = getattr(self, part).partition(":")
        return attrgetter(name)(import_module(f"{__package__}.{module}"))

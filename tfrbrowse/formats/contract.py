"""What a format's reader and writer do."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from typing import TYPE_CHECKING, Any, Protocol, TypedDict, TypeVar

from tfrbrowse.codec.chunk import Chunk
from tfrbrowse.codec.messages.layout import Layout
from tfrbrowse.content.options import ViewOptions
from tfrbrowse.formats.options import ReadOptions, WriteOptions
from tfrbrowse.formats.places import Places
from tfrbrowse.records.schema import Schema
from tfrbrowse.storage.locations.files import InputFile
from tfrbrowse.storage.output import Destination
from tfrbrowse.storage.spool import Spool
from tfrbrowse.storage.tfrecord.scanning import Damage

if TYPE_CHECKING:
    from typing_extensions import Unpack

    from tfrbrowse.description.model import Description

_Result = TypeVar("_Result")
_Owner = TypeVar("_Owner")
#: For each chunk, the numbers of its records and the result of some work on it.
NumberedResults = Iterator[tuple[Sequence[int], Any]]
Notify = Callable[[str], None]


@dataclass(frozen=True)
class Part:
    """A few megabytes of a file, to be parsed in whichever process calls `load`."""

    stored_bytes: int
    load: Callable[[], Iterable[Chunk | Damage]]
    #: Whether loading is brief and nearly all compiled code, so that a thread will do.
    releases_gil: bool = False


class Reader(ABC):
    """One reads all the files that share a format, since types are inferred over them all."""

    def __init__(self, files: Sequence[InputFile], options: ReadOptions, notify: Notify) -> None:
        self.files = files
        self.options = options
        #: Files may be read several times, and each notice is given once.
        self.notify: Notify = cache(notify)
        #: The keys of each list of objects. They are known by the time of the first record.
        self.groups: Mapping[str, Sequence[str]] = {}

    @staticmethod
    def inputs(folder: str, files: list[InputFile], notify: Notify, /) -> Sequence[InputFile]:
        """What is to be read of the files that were found under a folder.

        Some formats leave out stale files. In others the folder, or each split of it, is one input.
        """
        return files

    @abstractmethod
    def parts(self, file: InputFile) -> Iterator[Part]: ...

    def opening(self, file: InputFile) -> "Reader | None":
        """A quick reader of the first records, where this one must first see them all."""
        return None

    def listed_classes(self) -> dict[int, str]:
        """Names by number, where the files themselves list classes."""
        return {}


class _Dataset(Protocol):
    @property
    def layout(self) -> Layout | None: ...

    def declared(self, view: ViewOptions) -> "Description": ...


class PassHints(TypedDict, total=False):
    """What a sink knows of its own work. These change the cost of a pass, and never its result."""

    #: The results are as large as their chunks, so few may be held at once.
    bulky: bool
    #: No pass follows, which spares a pipe its copy on disk.
    last_pass: bool
    #: Only the first result is wanted, so workers are not started ahead.
    peek: bool
    #: The work only copies bytes, so no processes are started for it alone.
    is_light: bool
    #: The work has a high cost for each chunk, however few its records.
    coarsely: bool
    #: The size of data from which the work pays for the start of workers.
    pool_worth_bytes: int


class Records(Protocol):
    """The selected records, as a writer sees them. Each call is a pass over them."""

    @property
    def files(self) -> list[InputFile]: ...

    @property
    def dataset(self) -> _Dataset: ...

    @property
    def description(self) -> "Description": ...

    @property
    def notify(self) -> Notify: ...

    @property
    def keeps_messages(self) -> bool:
        """Whether no step edits the records, so that other messages arrive as they are stored."""

    def held(self) -> "Records":
        """The same records, for several passes: those that are edited are not made again."""

    def prepare(self) -> object:
        """Runs the stages that must see every record, so that only one pass remains."""

    def count(self) -> int: ...

    def feed(
        self,
        work: Callable[[Chunk], Any],
        shares: list[tuple[_Owner, int]],
        sink: Callable[[list[tuple[_Owner, int]], NumberedResults], None],
        is_light: bool,
    ) -> None:
        """Each owner, such as a shard, takes the next so many records.

        `sink` is called, perhaps in a worker, with some of the shares and the results of `work`.
        """

    def spool(self) -> Spool: ...

    def sample_schema(self) -> Schema: ...

    def map(
        self, work: Callable[[Chunk], _Result], **hints: "Unpack[PassHints]"
    ) -> Iterator[tuple[Places, _Result]]: ...


class Writer(ABC):
    """One writes one output."""

    def __init__(self, options: WriteOptions) -> None:
        self.options = options

    @abstractmethod
    def write(self, records: Records, destination: Destination) -> int:
        """Returns the number of records written."""


class StreamWriter(Writer):
    """A writer that renders each chunk to bytes, in a worker, and joins them in order."""

    @abstractmethod
    def render(self, chunk: Chunk) -> Any: ...

    def placed(self, rendered: Any, places: Places) -> bytes:
        """The final bytes, now that the numbers of the records are known."""
        return rendered

    def write(self, records: Records, destination: Destination) -> int:
        count = 0
        with destination.open() as stream:
            for places, rendered in records.map(self.render, bulky=True, last_pass=True):
                stream.write(self.placed(rendered, places))
                stream.flush()
                count += len(places)
        return count

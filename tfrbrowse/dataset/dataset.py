"""Many files as one numbered run of records, indexed only as far as someone has asked."""

import threading
from bisect import bisect_right
from collections import OrderedDict
from collections.abc import Callable, Hashable, Mapping, Sequence
from contextlib import closing, suppress
from dataclasses import dataclass, replace
from functools import cached_property, partial
from itertools import takewhile
from typing import TYPE_CHECKING, Any, TypeVar

from tfrbrowse.codec.messages.choosing import layout_of
from tfrbrowse.codec.messages.layout import OWN_FORM, Layout
from tfrbrowse.codec.payloads import Payloads
from tfrbrowse.content.options import ViewOptions
from tfrbrowse.dataset import completeness
from tfrbrowse.dataset.discovery import discover
from tfrbrowse.dataset.sources import (
    begin_together,
    first_payloads,
    index_together,
    sources_of,
    stands_alone,
)
from tfrbrowse.errors import DataError, TfrbrowseError, UsageError
from tfrbrowse.formats.common.converted_source import ConvertedSource
from tfrbrowse.formats.contract import Notify
from tfrbrowse.formats.options import ReadOptions
from tfrbrowse.formats.source import Problem, Source, Stored
from tfrbrowse.storage.locations import tfds
from tfrbrowse.storage.locations.files import sizes
from tfrbrowse.storage.locations.sidecar_names import representatives
from tfrbrowse.storage.prefetching import REQUESTS_AT_ONCE
from tfrbrowse.storage.tfrecord.scanning import Damage

if TYPE_CHECKING:
    from tfrbrowse.description.class_lists import ClassList
    from tfrbrowse.description.model import Declaration, Description

_Learnt = TypeVar("_Learnt")
_CACHED_PAGES = 8
#: A page with a record of this size is the only one that is kept.
_HUGE_BYTES = 4 << 20


@dataclass(frozen=True)
class Entry:
    """What one record number holds: a payload whose checksum is right, or damage."""

    number: int
    source: Source
    index: int
    content: Stored | Damage

    @property
    def origin(self) -> str:
        line = self.content.line
        return f"{self.source.file.name}:{self.index if line is None else line}"

    @property
    def problem(self) -> Problem | None:
        if isinstance(self.content, Stored):
            return None
        return Problem(self.source.file.name, self.number, self.index, self.content)


#: What declares the classes that no sidecar lists.
ANNOTATIONS, MERGED_LABEL_MAP = "the annotations", "the merged label map"


def declared_groups(groups: Mapping[str, Sequence[str]]) -> "list[Declaration]":
    """For records that were made from lists of objects. `groups` has the keys of each list."""
    from tfrbrowse.description.model import Declaration

    declarations = []
    for group, names in groups.items():
        for name in names:
            declarations.append(Declaration(name, {"group": group}, OWN_FORM))
            declarations.append(Declaration(name, {"shape": ()}, OWN_FORM, section="context"))
    return declarations


class Dataset:
    """Safe to share between threads."""

    #: For a temporary file: what is known of its records by whoever made them.
    given: "Sequence[Declaration]" = ()

    def __init__(
        self,
        paths: Sequence[str],
        options: ReadOptions | None = None,
        notify: Notify | None = None,
        temp_dir: str | None = None,
        view: ViewOptions | None = None,
        beside: Sequence[Source] = (),
    ) -> None:
        """`view` may name the type of records that are other messages.

        Classes are numbered as in the sources `beside`, with which these records will be compared.
        """
        self.view = view or ViewOptions()
        self.paths = tuple(paths)
        self.options = options or ReadOptions()
        #: Readers speak up as they read, which may be after the browser has taken the terminal.
        self.notify: Notify = notify or (lambda message: None)
        discovery = discover(self.paths, self.options, self._say, temp_dir)
        self._take(sources_of(discovery.found, self.options, self._say), beside)
        #: Shards that the names of the others call for, and that do not exist.
        self.missing_shards = discovery.missing_shards
        self._mixed_splits = discovery.mixed_splits
        self._start_numbering()

    def _take(self, sources: list[Source], beside: Sequence[Source] = ()) -> None:
        self.sources = sources
        #: By key, where the inputs' lists of classes differ: the list that they are read by.
        self.merged_classes: dict[str, ClassList] = {}
        self.merged_sidecars: tuple[str, ...] = ()
        self.merged_declarations: Sequence[Declaration] = ()
        # Only files of records have sidecars. Readers of annotations merge their own classes.
        sets = {source.file.set_name: source for source in [*beside, *sources]}
        if len(sets) < 2 or not all(map(stands_alone, sets.values())):
            return
        by_set = dict(zip(sets, representatives(list(sets)), strict=True))
        if len(set(by_set.values())) > 1:
            from tfrbrowse.dataset.merging import merged_by_name

            described_as = [by_set[source.file.set_name] for source in [*beside, *sources]]
            self.sources, self.merged_classes, self.merged_sidecars, self.merged_declarations = (
                merged_by_name(sources, described_as, self._say)
            )

    def reread(self, options: ReadOptions, notify: Notify) -> "Dataset":
        """The same files with other options. A pipe could not be opened a second time."""
        again = self._with(options=options, notify=notify)
        found = [(source.file, source.format) for source in self.sources]
        again._take(sources_of(found, options, again._say))
        return again

    @property
    def splits(self) -> list[str]:
        """Their names. If there are any, every source's file has one of them as its `split`."""
        return completeness.splits_of(source.file for source in self.sources)

    def refuse_mixed_splits(self) -> None:
        """For a job that writes one output: nothing would tell test records from training ones."""
        if self._mixed_splits:
            raise UsageError(
                f"{self._mixed_splits}, which one output would mix. Choose with --split "
                f"{self.splits[0]}, or join them with --split {completeness.ALL_SPLITS}."
            )

    def refuse_missing_shards(self) -> None:
        if self.missing_shards:
            raise DataError(
                f"{completeness.describe_missing(self.missing_shards)}. "
                "Copy the data again, or pass --skip-damaged to go on with the shards that exist."
            )

    def refuse_short_shards(self) -> None:
        """A shard that was cut between two records shows no damage, but TFDS notes its length."""
        lengths = tfds.doubtful_lengths([source.file for source in self.sources])
        for source in self.sources:
            length = lengths.get(source.file, 0)
            while source.known < length and not source.complete:
                self.advance(source)
            if source.known < length:
                raise DataError(
                    f"{source.file.name} has {source.known:,} of the {length:,} records that "
                    f"{tfds.SIDECAR} gives it. Copy the data again, or pass --skip-damaged to go "
                    "on with those."
                )

    def opening(self) -> "Dataset | None":
        """A few records with provisional types, to show while the real ones are inferred."""
        first = self.sources[0]
        source = first.opening() if isinstance(first, ConvertedSource) and not self.known else None
        return self._with(sources=[source]) if source else None

    def _with(self, **changes: Any) -> "Dataset":
        """Another dataset of the same paths, whose records are numbered afresh."""
        other = object.__new__(Dataset)
        other.__setstate__(self.__getstate__() | {"notify": self.notify} | changes)
        return other

    def declared(self, view: ViewOptions) -> "Description":
        """What the options, the sidecars and the annotations say of the records."""
        from tfrbrowse.description.class_lists import ClassList
        from tfrbrowse.description.conventions import LABEL_MAP_KEYS
        from tfrbrowse.description.declaring import declare

        lists = self.merged_classes
        if classes := self.classes:
            lists = {LABEL_MAP_KEYS[0]: ClassList.by_number(classes)}
        source = ANNOTATIONS if classes else MERGED_LABEL_MAP
        own = [classes.declared_for(name, source) for name, classes in lists.items()]
        own += self.merged_declarations
        declared = declare(view, [source.file.name for source in self.sources[:1]], own)
        return self._declared_by_form().overruled_by(declared)

    def _declared_by_form(self) -> "Description":
        """A repeated message is a group, as is a list of objects once a reader has met it."""
        from tfrbrowse.description.model import Description

        if self.layout:
            return self.layout.declared()
        declarations = list(self.given)
        for reader in {s.reader for s in self.sources if isinstance(s, ConvertedSource)}:
            declarations += declared_groups(reader.groups)
        return Description(declarations=tuple(declarations))

    @property
    def has_classes_of_its_own(self) -> bool:
        """Whether they come from annotations, a merge or a query, so that no sidecar lists them."""
        return bool(self.keys_with_own_classes or self.classes)

    @property
    def keys_with_own_classes(self) -> set[str]:
        given = {known.name for known in self.given if known.statements.get("classes")}
        return given.union(self.merged_classes)

    @property
    def classes(self) -> dict[int, str]:
        """The names that annotations, such as COCO's, give their classes."""
        first = self.sources[0] if self.sources else None
        return first.reader.listed_classes() if isinstance(first, ConvertedSource) else {}

    def remembered(self, key: Hashable, learn: Callable[[], _Learnt]) -> _Learnt:
        """For what takes a sample to learn. The browser makes a new job for each of its tasks."""
        if key not in self._learnt:
            self._learnt[key] = learn()
        return self._learnt[key]

    def _say(self, message: str) -> None:
        self.notify(message)

    def __reduce_ex__(self, protocol: Any) -> Any:
        if not all(source.file.portable for source in self.sources):
            raise TypeError("Records that come through a pipe cannot be pickled. Name a file.")
        if not all(map(stands_alone, self.sources)):
            return partial(Dataset, view=self.view), (self.paths, self.options)
        return super().__reduce_ex__(protocol)

    def __getstate__(self) -> dict[str, Any]:
        kept = ["paths", "options", "view", "sources", "missing_shards", "_mixed_splits"]
        kept += ["merged_classes", "merged_sidecars", "merged_declarations"]
        return {name: vars(self)[name] for name in kept}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        self._start_numbering()

    def _start_numbering(self) -> None:
        #: The number of the first record of each file that indexing has reached.
        self.starts = [0]
        self._has_read_sidecars = False
        self._learnt: dict[Hashable, Any] = {}
        self._indexing = threading.RLock()
        self._caching = threading.Lock()
        self._pages: OrderedDict[tuple[int, int], list[Stored | Damage]] = OrderedDict()

    @property
    def complete(self) -> bool:
        return len(self.starts) > len(self.sources)

    @property
    def known(self) -> int:
        """Records and damaged spans found so far."""
        reached = len(self.starts) - 1
        under_way = self.sources[reached].known if reached < len(self.sources) else 0
        return self.starts[reached] + under_way

    @cached_property
    def stored_bytes(self) -> int | None:
        """None if there is a pipe among the files."""
        each = sizes([source.file for source in self.sources])
        return None if None in each else sum(filter(None, each))

    def advance(self, source: Source | None = None) -> None:
        """Index a few more megabytes, of the first unfinished file unless one is named."""
        with self._indexing:
            if self.complete:
                return
            # The first record does not wait for sidecars, nor for the files after it.
            if self.known and not self._has_read_sidecars:
                self.read_sidecars()
            elif source is not None:
                if not source.complete:
                    source.advance()
            else:
                self._advance_from(len(self.starts) - 1)
            while not self.complete and (current := self.sources[len(self.starts) - 1]).complete:
                self.starts.append(self.starts[-1] + current.known)

    def read_sidecars(self) -> None:
        """Take the lengths of shards from TensorFlow Datasets' notes, where those fit them."""
        with self._indexing:
            if self._has_read_sidecars:
                return
            shards = [] if self.merged_classes else list(filter(stands_alone, self.sources))
            # A shard that cannot be opened is reported when its turn comes.
            with suppress(TfrbrowseError):
                lengths = tfds.shard_lengths([shard.file for shard in shards])
                for shard in shards if lengths else ():
                    if not shard.complete and lengths.get(shard.file, -1) >= shard.known:
                        shard.declared = lengths[shard.file]
            self._has_read_sidecars = True

    def reach(self, number: int) -> bool:
        """Index up to a record, and say whether it exists."""
        while number >= self.starts[-1] and number >= self.known:
            if self.complete:
                return number < self.known
            self.advance()
        return True

    def index_to(self, number: float, stop_if_cancelled: Callable[[], None]) -> None:
        while self.known <= number and not self.complete:
            stop_if_cancelled()
            self.advance()

    def count(self) -> int:
        if not self.complete:
            self.read_sidecars()
            index_together([source for source in self.sources if source.file.remote])
        while not self.complete:
            self.advance()
        return self.known

    def file_of(self, number: int) -> int:
        """The position in `sources` of the file with this known record."""
        return min(bisect_right(self.starts, number), len(self.sources)) - 1

    @cached_property
    def layout(self) -> Layout | None:
        """How the records give their keys, if they are other messages. The first ones tell."""
        sources = self.sources if self.view.message else takewhile(stands_alone, self.sources)
        with closing(first_payloads(sources)) as runs:
            return layout_of(runs, self.view)

    def without_message_keys(self) -> "Dataset":
        """The same records, and the same index, with other messages left as bare payloads."""
        bare = object.__new__(Dataset)
        vars(bare).update(vars(self), layout=None, _learnt={})
        return bare

    def entry(self, number: int) -> Entry:
        """A known record. Another message comes as the Example that its fields make."""
        entry = self.stored_entry(number)
        if not isinstance(entry.content, Stored) or self.layout is None:
            return entry
        keyed = self.layout.keyed(Payloads.of([entry.content.payload]))[0]
        return replace(entry, content=entry.content._replace(payload=keyed))

    def stored_entry(self, number: int) -> Entry:
        file = self.file_of(number)
        index = number - self.starts[file]
        first, page = self._page(file, index)
        return Entry(number, self.sources[file], index, page[index - first])

    def payload(self, number: int) -> bytes | None:
        """As in `entry`, or None for damage. It is the cheaper where reads are scattered."""
        payload = self.stored_payload(number)
        if payload is None or self.layout is None:
            return payload
        return self.layout.keyed(Payloads.of([payload]))[0]

    def stored_payload(self, number: int) -> bytes | None:
        file = self.file_of(number)
        index = number - self.starts[file]
        # A huge record that is in memory already is not read a second time.
        is_cached = (file, index) in self._pages
        payload = None if is_cached else self.sources[file].payload(index)
        if payload is not None:
            return payload
        content = self.stored_entry(number).content
        return content.payload if isinstance(content, Stored) else None

    def _advance_from(self, file: int) -> None:
        source = self.sources[file]
        if file and source.file.remote and not source.progress:
            begin_together(self.sources[file : file + REQUESTS_AT_ONCE])
        if not source.complete:
            source.advance()

    def _page(self, file: int, index: int) -> tuple[int, list[Stored | Damage]]:
        with self._caching:
            for (cached_file, first), page in reversed(self._pages.items()):
                if cached_file == file and first <= index < first + len(page):
                    self._pages.move_to_end((file, first))
                    return first, page
        first, page = self.sources[file].page(index)
        with self._caching:
            if isinstance(page[-1], Stored) and len(page[-1].payload) > _HUGE_BYTES:
                self._pages.clear()
            self._pages[file, first] = page
            if len(self._pages) > _CACHED_PAGES:
                self._pages.popitem(last=False)
        return first, page

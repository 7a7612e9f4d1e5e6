"""Writers whose output is one file or a set of shards, and how many records each shard takes."""

import re
from abc import abstractmethod
from array import array
from bisect import bisect_left
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from typing import Any, Generic, NamedTuple, TypeVar

from tfrbrowse.codec.chunk import Chunk
from tfrbrowse.display.values import counted
from tfrbrowse.errors import DataError, UsageError
from tfrbrowse.formats.contract import Notify, NumberedResults, Records, Writer
from tfrbrowse.formats.options import WriteOptions
from tfrbrowse.formats.shard_sets import INDEX_ENDING, MAX_SHARDS, earlier_files, shard_names
from tfrbrowse.storage.output import Destination, Draft

#: Some records as a writer has rendered them: an item for each.
_Run = TypeVar("_Run", bound=Sequence[object])
_CHANGED = "The input changed while it was being read. Try again."
_SIZE = re.compile(r"\s*(\d{1,15}(?:\.\d{1,9})?)\s*(?:([kmgt])(i)?)?b?\s*", re.IGNORECASE)


class Shard(NamedTuple):
    """The files that one run of records is written to."""

    data: Draft
    #: With --index.
    offsets: Draft | None


class ShardWriter(Writer, Generic[_Run]):
    """A writer of a format that takes --shards and --shard-size. It must pickle."""

    #: Whether rendering only copies bytes.
    is_light = False
    #: What a file takes beside its records.
    overhead_bytes = 0

    def __init__(self, options: WriteOptions) -> None:
        super().__init__(options)
        self._limit = _parse_size(str(options.shard_size)) if options.shard_size else None
        if options.shard_size and options.shards:
            raise UsageError("--shards and --shard-size both choose the shards. Give one.")
        #: Once they are written, the number of records in each shard.
        self.shard_lengths: list[int] = []

    @abstractmethod
    def render(self, chunk: Chunk) -> _Run:
        """It runs in a worker."""

    def numbered(self, rendered: _Run, numbers: Sequence[int]) -> _Run:
        """The final items, now that the numbers of the records are known."""
        return rendered

    @abstractmethod
    def sizes(self, rendered: _Run) -> Sequence[int]:
        """The bytes that each item takes in a file, before compression."""

    @abstractmethod
    def write_file(self, shard: Shard, runs: Iterable[_Run]) -> None:
        """Writes runs of final items."""

    @property
    def is_sharded(self) -> bool:
        return bool(self.options.shards or self._limit)

    def check(self, destination: Destination) -> None:
        """Refuses now what `write` would refuse, before any work is spent."""
        if destination.is_stream and self.is_sharded:
            raise UsageError("--shards writes several files. Name them with -o.")
        if self.options.index and (destination.is_stream or destination.compression != "none"):
            raise UsageError("--index gives offsets into a plain file. Name one with -o.")
        first = shard_names(destination.path, self.options.shards or 1)[0]
        destination.beside(first if self.is_sharded else destination.path).check()
        for path in self._earlier_files(destination):
            destination.beside(path).check_replaceable()

    def write(self, records: Records, destination: Destination) -> int:
        with destination.together() as joined:
            self.check(joined)
            # A shuffle may take hours, and no file should stand open meanwhile.
            records.prepare()
            if self.is_sharded:
                return self._write_shards(records, joined)
            counts: list[int] = []

            def runs() -> Iterator[_Run]:
                chunks = records.map(
                    self.render, bulky=True, last_pass=True, is_light=self.is_light
                )
                for places, rendered in chunks:
                    counts.append(len(places))
                    yield self.numbered(rendered, places.numbers)

            (shard,) = self._reserve([joined.path], joined, records.notify)
            self.write_file(shard, runs())
            return sum(counts)

    def _write_shards(self, records: Records, destination: Destination) -> int:
        # Shards are runs of the records in order, so a first pass measures them.
        if self._limit:
            sizes = (sizes for _, sizes in records.map(self._measure, is_light=self.is_light))
            counts = _counts_by_size(sizes, max(1, self._limit - self.overhead_bytes), records)
        else:
            total, shards = records.count(), self.options.shards or 1
            counts = [(total + shards - 1 - index) // shards for index in range(shards)]
        self.shard_lengths = counts
        files = self._reserve(
            shard_names(destination.path, len(counts)), destination, records.notify
        )
        records.feed(self.render, list(zip(files, counts, strict=True)), self._fill, self.is_light)
        return sum(counts)

    def _fill(self, shares: list[tuple[Shard, int]], results: NumberedResults) -> None:
        """Writes each shard with the next so many records."""
        chunks = (self.numbered(rendered, numbers) for numbers, rendered in results)
        held: Any = ()

        def next_records(count: int) -> Iterator[_Run]:
            nonlocal held
            while count:
                held = held or next(chunks, ())
                if not held:
                    raise DataError(_CHANGED)
                taken, held = held[:count], held[count:]
                count -= len(taken)
                yield taken

        for shard, count in shares:
            self.write_file(shard, next_records(count))
        if held or next(chunks, ()):
            raise DataError(_CHANGED)

    def _measure(self, chunk: Chunk) -> Sequence[int]:
        return array("q", self.sizes(self.render(chunk)))

    def _reserve(self, paths: list[str], destination: Destination, notify: Notify) -> list[Shard]:
        """Claims the new files, and retires what else an earlier output of this name left."""
        shards, new_paths = [], set(paths)
        for path in paths:
            offsets = None
            if self.options.index:
                offsets = destination.beside(path + INDEX_ENDING).reserve()
                new_paths.add(offsets.path)
            shards.append(Shard(replace(destination, path=path).reserve(), offsets))
        stale = [path for path in self._earlier_files(destination) if path not in new_paths]
        for path in stale:
            destination.beside(path).retire()
        if stale:
            notify(f"This replaces {counted(len(stale), 'older file')} too, such as {stale[0]}.")
        return shards

    def _earlier_files(self, destination: Destination) -> list[str]:
        if destination.is_stream:
            return []
        return earlier_files(destination, is_sharded=self.is_sharded)


def _parse_size(text: str) -> int:
    if match := _SIZE.fullmatch(text):
        power = " kmgt".index((match[2] or " ").lower())
        if size := int(float(match[1]) * (1024 if match[3] else 1000) ** power):
            return size
    raise UsageError(f"--shard-size: cannot read '{text}'. Give a size, as in 200MB or 1GiB.")


def _counts_by_size(all_sizes: Iterable[Sequence[int]], limit: int, records: Records) -> list[int]:
    """The fewest shards that keep within the limit, as even as they can be."""
    import numpy as np

    # Where each record ends, if all were in one file. There may be billions, so they go to disk.
    spool = records.spool()
    spool.append(bytes(8))
    end = oversize = 0
    for sizes in map(np.array, all_sizes):
        spool.append((end + np.cumsum(sizes)).data)
        end, oversize = end + int(sizes.sum()), oversize + int((sizes > limit).sum())
    ends = spool.mapped(np.int64)

    def cuts(size: int, most: int) -> list[int]:
        """The first record of each shard of that size. It gives up after `most` shards."""
        found = [0]
        while found[-1] < len(ends) - 1 and len(found) <= most + 1:
            fitting = int(ends.searchsorted(ends[found[-1]] + size, "right")) - 1
            found.append(max(fitting, found[-1] + 1))
        return found

    if (count := len(cuts(limit, MAX_SHARDS)) - 1) > MAX_SHARDS:
        raise UsageError(f"--shard-size would make more than {MAX_SHARDS:,} shards. Give more.")
    if oversize:
        records.notify(
            f"--shard-size is exceeded by {counted(oversize, 'record')}, each in its own shard."
        )
    # The smallest size that needs no more shards makes them the most even.
    even = bisect_left(range(limit), True, key=lambda size: len(cuts(size, count)) - 1 <= count)
    return np.diff(cuts(even, count)).tolist() or [0]

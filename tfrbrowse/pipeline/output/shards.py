"""Fills shards with consecutive runs of the records. On a cluster, workers write them."""

from collections.abc import Iterator, Sequence
from functools import partial
from typing import Any

from tfrbrowse.errors import DataError
from tfrbrowse.formats.sharding import Shard, ShardWriter
from tfrbrowse.pipeline.runner import Stream

_CHANGED = "The input changed while it was being read. Try again."
#: A segment at the edge of two tasks is loaded by both, so each task should span several.
_SEGMENTS_IN_A_TASK = 6

#: Each shard with the number of records that it takes.
_Shares = list[tuple[Shard, int]]


def write_shards(stream: Stream, writer: ShardWriter, shares: _Shares) -> None:
    if stream.workers.scheduler:
        least = _SEGMENTS_IN_A_TASK * max((part.count for part in stream.segments()), default=0)
        runs = [(_total(group), partial(_fill, writer, group)) for group in _groups(shares, least)]
        stream.hand_out(writer.render, runs)
    else:
        results = stream.map(writer.render, bulky=True, is_light=writer.is_light)
        _fill(writer, shares, ((places.numbers, rendered) for places, rendered in results))


def _fill(
    writer: ShardWriter, shares: _Shares, results: Iterator[tuple[Sequence[int], Any]]
) -> None:
    """`results` has, for each chunk, the numbers of its records and what the writer rendered."""
    chunks = (writer.numbered(rendered, numbers) for numbers, rendered in results)
    held: Any = ()

    def next_records(count: int) -> Iterator[Any]:
        nonlocal held
        while count:
            held = held or next(chunks, ())
            if not held:
                raise DataError(_CHANGED)
            taken, held = held[:count], held[count:]
            count -= len(taken)
            yield taken

    for shard, count in shares:
        writer.write_file(shard, next_records(count))
    if held or next(chunks, ()):
        raise DataError(_CHANGED)


def _groups(shares: _Shares, least_records: int) -> Iterator[_Shares]:
    first = records = 0
    for stop, (_, count) in enumerate(shares, 1):
        records += count
        if records >= least_records or stop == len(shares):
            yield shares[first:stop]
            first, records = stop, 0


def _total(shares: _Shares) -> int:
    return sum(count for _, count in shares)

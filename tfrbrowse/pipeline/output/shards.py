"""Fills shards with consecutive runs of the records. On a cluster, each is written by a worker."""

from collections.abc import Iterator, Sequence
from functools import partial
from typing import Any

from tfrbrowse.errors import DataError
from tfrbrowse.formats.sharding import Shard, ShardWriter
from tfrbrowse.pipeline.runner import Stream

_CHANGED = "The input changed while it was being read. Try again."


def write_shards(stream: Stream, writer: ShardWriter, shards: list[tuple[Shard, int]]) -> None:
    if stream.runner.workers.scheduler:
        runs = [(count, partial(_write, writer, shard)) for shard, count in shards]
        stream.hand_out(writer.render, runs)
        return
    results = stream.map(writer.render, bulky=True, is_light=writer.is_light)
    chunks = (writer.numbered(rendered, places.numbers) for places, rendered in results)
    held: Any = ()

    def run(count: int) -> Iterator[Any]:
        nonlocal held
        while count:
            if not (held := held or next(chunks, ())):
                raise DataError(_CHANGED)
            some, held = held[:count], held[count:]
            count -= len(some)
            yield some

    for shard, count in shards:
        writer.write_file(shard, run(count))
    if held or next(chunks, ()):
        raise DataError(_CHANGED)


def _write(writer: ShardWriter, shard: Shard, results: Iterator[tuple[Sequence[int], Any]]) -> None:
    writer.write_file(shard, (writer.numbered(rendered, numbers) for numbers, rendered in results))

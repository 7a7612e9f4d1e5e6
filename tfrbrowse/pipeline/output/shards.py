"""Fills shards with consecutive runs of the records. On a cluster, each is written by a worker."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from tfrbrowse.errors import DataError
from tfrbrowse.formats.sharding import Shard, ShardWriter

if TYPE_CHECKING:
    from tfrbrowse.pipeline.arranging.replay import Replay
    from tfrbrowse.pipeline.arranging.segments import Segment
    from tfrbrowse.pipeline.job import Job

_CHANGED = "The input changed while it was being read. Try again."


def write_shards(job: "Job", writer: ShardWriter, shards: list[tuple[Shard, int]]) -> None:
    if job.workers.scheduler:
        _on_cluster(job, writer, shards)
        return
    results = job.map(writer.render, bulky=True, is_light=writer.is_light)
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


@dataclass(frozen=True)
class _Shard:
    writer: ShardWriter
    shard: Shard
    replay: "Replay"
    segments: "list[Segment]"
    count: int

    @property
    def stored_bytes(self) -> int:
        return sum(segment.stored_bytes for segment in self.segments)

    def write(self) -> None:
        writer = self.writer
        results = (one for part in self.segments for one in self.replay.worked(writer.render, part))
        runs = (writer.numbered(rendered, origins[:, 1].tolist()) for origins, rendered in results)
        writer.write_file(self.shard, runs)


def _on_cluster(job: "Job", writer: ShardWriter, shards: list[tuple[Shard, int]]) -> None:
    from tfrbrowse.pipeline.arranging.replay import Replay, spread
    from tfrbrowse.pipeline.arranging.segments import runs

    replay = Replay(job.selection.key_filter, job.engine)
    cut = runs(job.arranged(), (count for _, count in shards))
    tasks = [_Shard(writer, file, replay, next(cut), count) for file, count in shards]
    list(spread(job, _Shard.write, tasks))

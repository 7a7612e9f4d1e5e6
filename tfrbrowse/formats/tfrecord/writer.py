"""TFRecord out."""

from collections.abc import Iterable, Sequence
from contextlib import nullcontext
from itertools import pairwise

from tfrbrowse.codec.chunk import Chunk
from tfrbrowse.codec.payloads import Payloads
from tfrbrowse.formats.sharding import Shard, ShardWriter


class TFRecordWriter(ShardWriter[Payloads]):
    is_light = releases_gil = True

    def render(self, chunk: Chunk) -> Payloads:
        return chunk.chosen

    def sizes(self, rendered: Payloads) -> Sequence[int]:
        return [end - start for start, end in pairwise(rendered.bounds)]

    def write_file(self, shard: Shard, runs: Iterable[Payloads]) -> None:
        written = 0
        with (
            shard.data.open() as data,
            shard.offsets.open() if shard.offsets else nullcontext() as index,
        ):
            for payloads in runs:
                data.write(payloads.view())
                data.flush()
                if index:
                    # DALI's form: a line for each record, with its frame's offset and size.
                    shift = written - payloads.bounds[0]
                    index.writelines(
                        b"%d %d\n" % (start + shift, end - start)
                        for start, end in pairwise(payloads.bounds)
                    )
                written += payloads.nbytes

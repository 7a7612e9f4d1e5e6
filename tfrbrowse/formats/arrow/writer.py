"""Arrow out: a stream on a pipe or under the name .arrows, and otherwise a file."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial

import pyarrow as pa

from tfrbrowse.formats.common.arrow_out import Parcel, parcel_of, schema_of
from tfrbrowse.formats.common.packed_columns import PackedColumns
from tfrbrowse.formats.common.table import Heading, write_table
from tfrbrowse.formats.contract import Records, Writer
from tfrbrowse.storage.output import Destination


class ArrowWriter(Writer):
    def write(self, records: Records, destination: Destination) -> int:
        sink = partial(_sink, records, destination)
        return write_table(records, parcel_of, sink, is_stream=destination.is_stream)


@contextmanager
def _sink(
    records: Records, destination: Destination, heading: Heading
) -> Iterator[Callable[[Parcel], None]]:
    packed = PackedColumns.of_file(heading, records)
    schema = packed.schema(schema_of(heading))
    is_stream = destination.is_stream or destination.path.lower().endswith(".arrows")
    with destination.open() as stream:
        writer = (pa.ipc.new_stream if is_stream else pa.ipc.new_file)(stream, schema)
        yield lambda parcel: writer.write_batch(packed.unpacked(parcel.batch))
        writer.close()

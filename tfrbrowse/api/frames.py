"""Records as Arrow and pandas, and tfrbrowse.write."""

import os
import tempfile
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import KW_ONLY, dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

import pyarrow as pa

from tfrbrowse.api.functions import WARNING, function
from tfrbrowse.dataset.dataset import Dataset, declared_groups
from tfrbrowse.formats.common.arrow_out import Parcel, parcel_of, schema_of
from tfrbrowse.formats.common.packed_columns import PackedColumns
from tfrbrowse.formats.common.table import Heading, heading_of, rendered_as, write_table
from tfrbrowse.formats.objects.python_data import PythonData
from tfrbrowse.formats.options import WriteOptions
from tfrbrowse.operations.request import force_option, output_option
from tfrbrowse.options import Options, Path, count, group, listed
from tfrbrowse.pipeline.executors.workers import Workers
from tfrbrowse.pipeline.job import Job
from tfrbrowse.pipeline.output.export import Export
from tfrbrowse.pipeline.selection import Selection
from tfrbrowse.storage.staging import explained

if TYPE_CHECKING:
    import pandas


class Frames:
    """The selected records as a table, with the columns that Parquet output has."""

    def __init__(self, job: Job) -> None:
        self._job = job

    def to_arrow(self) -> pa.Table:
        tables = []

        @contextmanager
        def sink(heading: Heading) -> Iterator[Callable[[Parcel], None]]:
            parcels: list[Parcel] = []
            yield parcels.append
            tables.append(self._reader(heading, parcels).read_all())

        write_table(self._job, parcel_of, sink, is_stream=False)
        return tables[0] if len(tables[0]) else self._reader(self._heading, []).read_all()

    def to_pandas(self) -> "pandas.DataFrame":
        try:
            import pandas
        except ImportError as error:
            raise ImportError("to_pandas() needs pandas. Run: pip install pandas") from error
        table = self.to_arrow()
        found = table.to_pandas()
        # With gaps among them, integers would become floats, and large ones would be rounded.
        for name, column in zip(table.column_names, table.columns, strict=True):
            if column.null_count and column.type == pa.int64():
                found[name] = column.to_pandas(types_mapper={pa.int64(): pandas.Int64Dtype()}.get)
        return found

    def stream(self, requested_schema: object = None) -> object:
        """An Arrow C stream, which holds a chunk at a time."""
        parcels = (parcel for _, parcel in rendered_as(self._heading, self._job, parcel_of))
        return self._reader(self._heading, parcels).__arrow_c_stream__(requested_schema)

    def _reader(self, heading: Heading, parcels: Iterable[Parcel]) -> pa.RecordBatchReader:
        packed = PackedColumns.of(heading, lambda: self._job.description)
        batches = (packed.unpacked(parcel.batch) for parcel in parcels)
        return pa.RecordBatchReader.from_batches(packed.schema(schema_of(heading)), batches)

    @cached_property
    def _heading(self) -> Heading:
        """A stream declares its columns first, and any record may add one."""
        heading = heading_of(self._job)
        # A query of an empty selection still names its columns.
        for chunk in () if heading.rows else self._job.sample().chunks():
            heading = heading.merged(Heading.of(chunk.decode(self._job.selection.key_filter)))
        return replace(heading, kindless=frozenset())


@dataclass(frozen=True)
class Write(Options):
    """Write a frame, an Arrow table, a dict of columns or an iterable of dicts, in any format."""

    data: Any
    output: Path = output_option(required=True)
    _: KW_ONLY
    force: bool = force_option()
    types: str | Mapping[str, str] | None = listed("Overrule the values' own types.")
    seed: int = count("For split_into.", default=0, needs=("split_into",))
    write: WriteOptions = group(WriteOptions)

    def perform(self) -> int:
        if self.output is None:
            raise TypeError("write() needs an output")
        self.refuse_senseless()
        export = Export(str(self.output), self.force, self.write)
        export.check_early()
        if isinstance(job := getattr(self.data, "_job", None), Job) and not self.types:
            return export.run(job)
        # Shards, splits and tables take several passes, and an iterator gives only one.
        with tempfile.TemporaryDirectory(prefix="tfrbrowse-") as folder:
            return export.run(replace(self._spooled(folder), selection=Selection(seed=self.seed)))

    def _spooled(self, folder: str) -> Job:
        data = PythonData(self.data, str(self.types) if self.types else None, WARNING.notify)
        path = os.path.join(folder, "data")
        with open(path, "wb") as stream:
            for chunk in data.chunks():
                with explained(path):
                    stream.write(chunk.chosen.view())
        dataset = Dataset([path])
        dataset.given = declared_groups(data.groups)
        return Job(dataset, workers=Workers(jobs=1), notify=WARNING.notify)


write = function(Write, Write.perform, "Returns the number of records written.")

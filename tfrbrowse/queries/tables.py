"""The records of a job as a table that DuckDB scans, a chunk at a time."""

from collections.abc import Generator
from contextlib import closing
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import islice

import pyarrow as pa

from tfrbrowse.codec.batch import Batch
from tfrbrowse.codec.chunk import Chunk
from tfrbrowse.errors import UsageError
from tfrbrowse.formats.common.arrow_out import Parcel, parcel_of, schema_of
from tfrbrowse.formats.common.packed_columns import PackedColumns
from tfrbrowse.formats.common.table import Heading, Misfit
from tfrbrowse.pipeline.job import Job
from tfrbrowse.queries.columns import ColumnUse
from tfrbrowse.queries.numbers import packed, widened, widened_schema
from tfrbrowse.records.record import FeatureKey


@dataclass(frozen=True)
class _Decoding:
    """Gives the heading of a chunk's wanted keys and, if they fit `heading`, their columns."""

    use: ColumnUse
    heading: Heading | None = None
    packed: PackedColumns = field(default_factory=PackedColumns)
    releases_gil = True

    def batch(self, chunk: Chunk) -> Batch:
        chosen = chunk.keys
        return chunk.decode(lambda key: self.use.reads(key) and (chosen is None or chosen(key)))

    def __call__(self, chunk: Chunk) -> tuple[Heading, Parcel | None]:
        batch = self.batch(chunk)
        found = Heading.of(batch)
        if self.heading is None or not self.heading.holds(found):
            return found, None
        narrow = self.packed.unpacked(parcel_of(self.heading, batch).batch)
        columns = [widened(column) for column in narrow.columns]
        return found, Parcel(pa.record_batch(columns, schema=widened_schema(narrow.schema)))


class RecordTable:
    """A table declares its columns before its rows, and any record may add one.

    The first chunk nearly always shows them all, so that is tried first. If it was wrong, a scan
    raises Misfit or the query names an unknown column, and `survey` reads every record.
    """

    def __init__(self, job: Job, use: ColumnUse, *, is_written: bool) -> None:
        self.job = job
        self.is_surveyed = False
        #: Why a scan stopped. DuckDB passes on only the text of an exception.
        self.failure: BaseException | None = None
        #: The keys that had no kind in some record that was read.
        self.kindless: frozenset[str] = frozenset()
        self._use = use
        # A file gives a message its doubles back as numbers, but keeps an Example's bytes.
        self._keeps_bytes = is_written and job.dataset.layout is None
        self._scans: list[Generator[pa.RecordBatch, None, None]] = []

    def survey(self) -> None:
        self.is_surveyed, self.failure = True, None
        vars(self).pop("_heading", None)

    def close(self) -> None:
        """Ends the scans that a query with a limit has left unfinished."""
        while self._scans:
            self._scans.pop().close()

    @property
    def schema(self) -> pa.Schema:
        return widened_schema(self._packed.schema(schema_of(self._heading)))

    @property
    def _packed(self) -> PackedColumns:
        contents = PackedColumns.of(self._heading, lambda: self.job.description).contents
        names = filter(self._use.computes_with, contents) if self._keeps_bytes else contents
        return PackedColumns({name: contents[name] for name in names})

    def passed_on(self, result: pa.Schema) -> dict[str, FeatureKey]:
        """The columns of the result that hold a key of this table as it is, by their names."""
        own = {column.name: column.type for column in self.schema}
        alike = {column.name for column in result if column.type == own.get(column.name)}
        return {
            name: key
            for name, key in self._heading.columns().items()
            if key and name in alike and self._use.passes_on(name)
        }

    def as_stored(self, batch: pa.RecordBatch) -> pa.RecordBatch:
        """Packed numbers that the query computed with, and passed on too, are packed again."""
        if not (self._keeps_bytes and (contents := self._packed.contents)):
            return batch
        for name in contents.keys() & self.passed_on(batch.schema).keys():
            column = packed(name, batch[name], contents[name])
            batch = batch.set_column(batch.schema.get_field_index(name), name, column)
        return batch

    def __arrow_c_schema__(self) -> object:
        return self.schema.__arrow_c_schema__()

    def __arrow_c_stream__(self, requested_schema: object = None) -> object:
        self._scans.append(self._scan())
        reader = pa.RecordBatchReader.from_batches(self.schema, self._scans[-1])
        return reader.__arrow_c_stream__(requested_schema)

    @cached_property
    def _heading(self) -> Heading:
        decoding, heading = _Decoding(self._use), Heading()
        with closing(self.job.map(decoding, peek=not self.is_surveyed)) as results:
            for _, (part, _) in islice(results, None if self.is_surveyed else 1):
                heading = heading.merged(part)
                heading.check_size()
        # A query of an empty selection still names its columns.
        for chunk in () if heading.rows else self.job.sample().chunks():
            chosen = replace(chunk, keys=self.job.selection.key_filter)
            heading = heading.merged(Heading.of(decoding.batch(chosen)))
        _refuse_twins(list(heading.columns()))
        return heading

    def _scan(self) -> Generator[pa.RecordBatch, None, None]:
        try:
            for _, (found, parcel) in self.job.map(
                _Decoding(self._use, self._heading, self._packed), bulky=True
            ):
                if parcel is None:
                    raise Misfit(found)
                self.kindless |= found.kindless
                yield parcel.batch
        except (Exception, KeyboardInterrupt) as error:
            self.failure = error
            raise


def _refuse_twins(names: list[str]) -> None:
    seen: dict[str, str] = {}
    for name in names:
        if (twin := seen.setdefault(name.lower(), name)) != name:
            raise UsageError(
                f"SQL ignores letter case, so it cannot tell the keys '{twin}' and '{name}' apart. "
                f"Give --rename '{name}={name}_2'."
            )

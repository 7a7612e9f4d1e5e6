"""Runs a query, and gives its result as a report or hands it to a writer."""

import re
import tempfile
from collections import Counter
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace

import pyarrow as pa

from tfrbrowse.dataset.dataset import Dataset
from tfrbrowse.description.model import Declaration
from tfrbrowse.errors import DataError, UsageError
from tfrbrowse.formats.options import ReadOptions
from tfrbrowse.pipeline.job import Job
from tfrbrowse.pipeline.output.export import Export, Written
from tfrbrowse.pipeline.output.inputs import paths_read_by
from tfrbrowse.pipeline.selection import Selection
from tfrbrowse.queries.engine import Answer, run_query
from tfrbrowse.queries.numbers import refuse_what_no_record_holds
from tfrbrowse.queries.result import QueryResult
from tfrbrowse.queries.tables import RecordTable
from tfrbrowse.storage.spool import spilling_to

#: A last sentence with options for reading a table, which do not reach the result of a query.
_ADVICE_FOR_FILES = re.compile(r"\. [^.]*--(types|columns)\b.*")


def show_query(query: str, jobs: Mapping[str, Job]) -> QueryResult:
    with _answer(query, jobs, is_written=False) as (path, _):
        # The mapping outlives the file's name.
        return QueryResult(pa.ipc.open_file(pa.memory_map(path)).read_all())


def write_query(query: str, jobs: Mapping[str, Job], export: Export) -> Written:
    inputs = tuple(path for job in jobs.values() for path in paths_read_by(job))
    export = replace(export, other_inputs=inputs)
    export.check_early()
    for job in jobs.values():
        export.check_input(job)
    with _answer(query, jobs, is_written=True) as (path, tables):
        with pa.OSFile(path) as stream:
            reader = pa.ipc.open_file(stream)
            _refuse_repeated_names(reader.schema.names)
            for position in range(reader.num_record_batches):
                refuse_what_no_record_holds(reader.get_batch(position))
        result = _job_of_result(path, _first(jobs))
        result.dataset.given = _declarations(tables, reader.schema)
        for table in tables:
            for name in sorted(table.kindless & table.passed_on(reader.schema).keys()):
                result.notify(f"'{name}' has no kind in some records, and is written as absent.")
        try:
            return export.run(result)
        except (DataError, UsageError) as error:
            # The file is gone by the time that anyone reads this.
            text = str(error).replace(path, "the result")
            text = _ADVICE_FOR_FILES.sub(". In the query, cast it to VARCHAR.", text)
            raise (DataError if isinstance(error, DataError) else UsageError)(text) from None


@contextmanager
def _answer(query: str, jobs: Mapping[str, Job], *, is_written: bool) -> Iterator[Answer]:
    """Its file is removed on leaving."""
    home = _first(jobs).spill_area.local_folder
    with spilling_to(home):
        folder = tempfile.TemporaryDirectory(prefix=".tfrbrowse-", dir=home)
    with folder:
        yield run_query(query, jobs, folder.name, is_written=is_written)


def _declarations(tables: list[RecordTable], result: pa.Schema) -> list[Declaration]:
    """A key that the query passes on keeps its meaning, but not its limits or distribution."""
    declarations = []
    # Another table's classes are the first's and its own, so the later table is the one to believe.
    for table in tables:
        keys = table.passed_on(result).values()
        description = table.job.description.only({key.name for key in keys}.__contains__)
        declarations += description.declarations_of(keys, but=("rules", "distribution"))
    return declarations


def _refuse_repeated_names(names: list[str]) -> None:
    for name, count in Counter(names).items():
        if count > 1:
            raise UsageError(f"The result has {count} columns named '{name}'. Name each with AS.")


def _first(jobs: Mapping[str, Job]) -> Job:
    return next(iter(jobs.values()))


def _job_of_result(path: str, job: Job) -> Job:
    """The result is on this machine's disk, which a cluster's workers cannot read."""
    return Job(
        Dataset([path], ReadOptions(), job.notify),
        Selection(seed=job.selection.seed, temp_dir=job.selection.temp_dir),
        replace(job.workers, scheduler=None),
        notify=job.notify,
        on_progress=job.on_progress,
        cancelled=job.cancelled,
    )

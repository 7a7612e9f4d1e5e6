"""Runs one query in DuckDB, which sees only the tables that it is given."""

import json
import os
import threading
from collections.abc import Iterator, Mapping
from contextlib import closing, contextmanager
from typing import NamedTuple

import duckdb
import pyarrow as pa

from tfrbrowse.errors import DataError, UsageError
from tfrbrowse.formats.common.table import Misfit
from tfrbrowse.pipeline.job import Job
from tfrbrowse.queries.columns import ColumnUse
from tfrbrowse.queries.numbers import without_decimals
from tfrbrowse.queries.tables import RecordTable

#: Past this, DuckDB spills to disk. It leaves room for the rest of the process within 600 MB.
_MEGABYTES_FOR_EACH_THREAD = 125
_LEAST_THREADS = 2
_ROWS_AT_ONCE = 1 << 13
_LISTED_COLUMNS = 12


class Answer(NamedTuple):
    #: Of an Arrow file with the rows.
    path: str
    tables: list[RecordTable]


def run_query(query: str, jobs: Mapping[str, Job], folder: str, *, is_written: bool) -> Answer:
    """The result goes into `folder`, where DuckDB also spills.

    `jobs` has the job of each table. The first gives the workers, and may cancel the query.
    """
    job = next(iter(jobs.values()))
    path = os.path.join(folder, "result.arrow")
    with _connection(job, folder) as connection:
        [(tree,)] = connection.execute("select json_serialize_sql(?)", [query]).fetchall()
        use = ColumnUse.of(json.loads(tree))
        tables = {name: RecordTable(own, use, is_written=is_written) for name, own in jobs.items()}
        is_limited = True
        while True:
            try:
                _write_result(connection, query, tables, path, is_written)
                return Answer(path, list(tables.values()))
            except (Misfit, duckdb.BinderException) as error:
                if all(table.is_surveyed for table in tables.values()):
                    raise error if isinstance(error, Misfit) else _unbound(error, jobs) from None
                for table in tables.values():
                    table.survey()
            except duckdb.OutOfMemoryException as error:
                if not is_limited:
                    raise DataError(f"{_cause(error)} Select fewer records or columns.") from None
                # Some aggregates, such as list(), cannot spill. They get DuckDB's usual share.
                connection.execute("reset memory_limit")
                is_limited = False
            except (duckdb.ParserException, duckdb.CatalogException) as error:
                raise UsageError(f"{_cause(error)} The tables are: {', '.join(jobs)}.") from None
            except (duckdb.Error, pa.ArrowException, OSError) as error:
                raise DataError(_cause(error)) from None


@contextmanager
def _connection(job: Job, folder: str) -> Iterator[duckdb.DuckDBPyConnection]:
    threads = job.workers.count
    settings: dict[str, str | bool | int | float | list[str]] = {
        "autoinstall_known_extensions": False,
        "autoload_known_extensions": False,
        "python_enable_replacements": False,
        "threads": threads,
        "temp_directory": os.path.join(folder, "spill"),
    }
    finished = threading.Event()

    def interrupt_when_cancelled() -> None:
        while not finished.wait(0.05):
            if job.cancelled.is_set():
                connection.interrupt()

    with closing(duckdb.connect(config=settings)) as connection:
        megabytes = _MEGABYTES_FOR_EACH_THREAD * max(threads, _LEAST_THREADS)
        connection.execute(
            f"set memory_limit = '{megabytes}MB'; set enable_progress_bar = false; "
            "set TimeZone = 'UTC'; set enable_external_access = false"
        )
        watcher = threading.Thread(target=interrupt_when_cancelled, daemon=True)
        watcher.start()
        try:
            yield connection
        finally:
            finished.set()
            job.stop_if_cancelled()


def _write_result(
    connection: duckdb.DuckDBPyConnection,
    query: str,
    tables: Mapping[str, RecordTable],
    path: str,
    is_written: bool,
) -> None:
    try:
        for name, table in tables.items():
            # Asked for here, so that a fault in the first records is raised as it is.
            _ = table.schema
            connection.register(name, table)
        relation = connection.sql(query)
        if relation is None:
            raise UsageError("That gives no result. Write a query: select * from data limit 5.")
        with relation.to_arrow_reader(_ROWS_AT_ONCE) as batches:

            def finished(batch: pa.RecordBatch) -> pa.RecordBatch:
                batch = without_decimals(batch, is_written=is_written)
                for table in tables.values():
                    batch = table.as_stored(batch)
                return batch

            no_rows = finished(pa.RecordBatch.from_pylist([], batches.schema))
            with pa.ipc.new_file(path, no_rows.schema) as writer:
                for batch in batches:
                    writer.write(finished(batch))
    except (duckdb.Error, pa.ArrowException, OSError) as error:
        raise next((table.failure for table in tables.values() if table.failure), error) from None
    finally:
        for table in tables.values():
            table.close()


def _unbound(error: Exception, jobs: Mapping[str, Job]) -> UsageError:
    """DuckDB's own suggestions come from the decoded keys alone, so ours replace them."""
    name, job = next(iter(jobs.items()))
    columns = [f'"{key.name}"' for key, _ in job.sample_schema().items()]
    listed = ", ".join(columns[:_LISTED_COLUMNS]) + (", ..." if columns[_LISTED_COLUMNS:] else "")
    return UsageError(f"{_cause(error)} The columns of {name} are: {listed}.")


def _cause(error: Exception) -> str:
    first_line = str(error).strip().partition("\n")[0]
    return first_line if first_line.endswith(("!", "?", ".")) else f"{first_line}."

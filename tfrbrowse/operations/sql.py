from collections.abc import Collection
from dataclasses import KW_ONLY, dataclass, replace
from typing import TYPE_CHECKING

from tfrbrowse.errors import UsageError
from tfrbrowse.formats.options import WriteOptions
from tfrbrowse.operations.request import JobRequest, Paths, Watcher, force_option, output_option
from tfrbrowse.options import Path, argument, arguments, group, many
from tfrbrowse.pipeline.job import Job
from tfrbrowse.pipeline.output.export import Export, Written

if TYPE_CHECKING:
    from tfrbrowse.queries.result import QueryResult

MAIN_TABLE = "data"


@dataclass(frozen=True)
class Sql(JobRequest["QueryResult | Written"]):
    """Query the records, as the table `data`, in DuckDB's SQL."""

    has_json = True

    query: str = argument("QUERY")
    paths: Paths = arguments("PATH...")
    output: Path = output_option()
    _: KW_ONLY
    table: Collection[str] = many("NAME=PATH", "Another table, in any format that can be read.")
    force: bool = force_option()
    write: WriteOptions = group(WriteOptions)

    def perform(self, watcher: Watcher) -> "QueryResult | Written":
        assert isinstance(self.paths, tuple)
        job = self.job(self.paths, watcher)
        try:
            return self.apply(job)
        finally:
            job.workspace.clear()

    def apply(self, job: Job) -> "QueryResult | Written":
        from tfrbrowse.queries.running import show_query, write_query

        jobs = {MAIN_TABLE: job}
        for name, paths in self._other_tables().items():
            jobs[name] = job.other(paths)
        is_written = self.output or self.write.to
        if not is_written:
            self._refuse_output_options()
            return show_query(self.query, jobs)
        export = Export(force=self.force, options=self.write)
        if self.output:
            export = replace(export, output=str(self.output))
        return write_query(self.query, jobs, export)

    def _other_tables(self) -> dict[str, list[str]]:
        """The paths of each. A name that is given twice gets the records of both."""
        tables: dict[str, list[str]] = {}
        for text in self.table:
            name, _, path = text.partition("=")
            if not (name.isidentifier() and path):
                raise UsageError(f"--table {text} is not NAME=PATH, such as users=users.csv.")
            if name.lower() == MAIN_TABLE:
                raise UsageError(f"--table: '{name}' is the table of the paths. Pick another name.")
            tables.setdefault(name.lower(), []).append(path)
        return tables

    def _refuse_output_options(self) -> None:
        for name in self.write.changed().keys() - self.meaning.options().keys():
            flag = self.options()[name].long_flag
            raise UsageError(f"{flag} has no effect without -o. Add that, or leave {flag} out.")

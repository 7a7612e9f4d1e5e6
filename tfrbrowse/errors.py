"""The errors that users see. Each message is one line: the cause, where it is, and what to do."""


class TfrbrowseError(Exception):
    exit_status = 1
    #: What the job had found before it failed, for the front end to show.
    report: object = None

    def after(self, report: object) -> "TfrbrowseError":
        self.report = report
        return self


class DataError(TfrbrowseError):
    """The data or the spec is at fault."""


class UsageError(TfrbrowseError):
    """Wrong usage, or an input or output that cannot be opened."""

    exit_status = 2


class Cancelled(TfrbrowseError):
    exit_status = 130


class RowError(DataError):
    """A fault in one row of a chunk. The job that ran the work adds the record and its origin."""

    def __init__(self, row: int, cause: str) -> None:
        super().__init__(row, cause)
        self.row = row
        self.cause = cause

    def __str__(self) -> str:
        return self.cause


class OriginError(DataError):
    """A fault in a record that waits in a segment, where only its origin tells which it is."""

    def __init__(self, origin: list[int], cause: str) -> None:
        super().__init__(origin, cause)
        #: Its file's position among the sources, its number, and its index or line.
        self.origin = origin
        self.cause = cause

    def __str__(self) -> str:
        return self.cause


def os_cause(error: OSError) -> str:
    return (error.strerror or str(error) or type(error).__name__).rstrip(".")

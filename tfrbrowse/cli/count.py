from typing import TYPE_CHECKING, Annotated

from typer import Option

from tfrbrowse.cli.command import command
from tfrbrowse.display.safe import safe

if TYPE_CHECKING:
    from tfrbrowse.jobs.job import Job


@command
def count(
    job: "Job",
    per_file: Annotated[bool, Option("--per-file", help="List each file, then the total.")] = False,
) -> None:
    """Print the number of records, checking the headers alone."""
    from tfrbrowse.jobs.counting import count_by_file

    counts = list(count_by_file(job))
    total = sum(records for _, records in counts)
    if per_file:
        for name, records in [*counts, ("total", total)]:
            print(f"{records}\t{safe(name)}")
    else:
        print(total)

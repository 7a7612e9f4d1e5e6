from typing import TYPE_CHECKING, Annotated

from typer import Option

from tfrbrowse.cli import terminal
from tfrbrowse.cli.command import command
from tfrbrowse.cli.options import Json

if TYPE_CHECKING:
    from tfrbrowse.jobs.job import Job


@command
def schema(
    job: "Job",
    sample: Annotated[int, Option(metavar="N", min=1, help="Records to infer it from.")] = 1000,
    every: Annotated[bool, Option("--all", help="Read every record.")] = False,
    as_json: Json = False,
) -> None:
    """Print the keys with their types, lengths, presence and content."""
    from tfrbrowse.display.schema_text import SchemaRow, kinds_text, schema_rows
    from tfrbrowse.jobs.inference import infer

    inference = infer(job, None if every else sample)
    if as_json:
        terminal.print_json(inference.schema.to_json())
        return
    advice = "" if inference.exhaustive else " (--all reads them all)"
    print(f"{kinds_text(inference.schema)}, from {inference.basis}{advice}\n")
    terminal.print_table(SchemaRow._fields, schema_rows(inference.schema).values(), ["present"])

from typing import TYPE_CHECKING, Annotated

from typer import Argument, Exit, Option

from tfrbrowse.cli import terminal
from tfrbrowse.cli.command import OpenJob, command
from tfrbrowse.cli.options import Json
from tfrbrowse.display.safe import safe

if TYPE_CHECKING:
    from tfrbrowse.jobs.comparing import Comparison
    from tfrbrowse.query.comparison import Difference

_SHOWN_NUMBERS = 10


@command
def diff(
    a: Annotated[str, Argument(metavar="A", help="A file, folder, glob, shard pattern or URL.")],
    b: Annotated[str, Argument(metavar="B", help="Another.")],
    open_job: OpenJob,
    by_record: Annotated[
        bool, Option("--by-record", help="Also compare place by place, and key by key.")
    ] = False,
    first: Annotated[
        int, Option(metavar="N", min=1, help="How many differing records --by-record shows.")
    ] = 10,
    as_json: Json = False,
) -> None:
    """Print how two datasets differ: schema, distributions, and records that are in both."""
    from tfrbrowse.jobs.comparing import compare

    comparison = compare(open_job([a]), open_job([b]), first if by_record else None)
    if as_json:
        terminal.print_json(comparison.to_json())
    else:
        _print_report(comparison, a, b)
    if not comparison.same:
        raise Exit(1)


def _print_report(comparison: "Comparison", a: str, b: str) -> None:
    from tfrbrowse.display.values import counted

    print(f"A: {safe(a)}, {counted(comparison.a.records, 'record')}")
    print(f"B: {safe(b)}, {counted(comparison.b.records, 'record')}\n\n{comparison.verdict}")
    if not comparison.same_records:
        for name, shared in zip("AB", comparison.shared, strict=True):
            if numbers := shared.numbers and shared.numbers.split(","):
                more = " and more" * (shared.records > _SHOWN_NUMBERS)
                print(f"  In {name}: --records {','.join(numbers[:_SHOWN_NUMBERS])}{more}")
        _print_section("Schema", comparison.schema, "The schemas agree.")
        _print_section("Drift", comparison.drift, "No drift.")
    for x, y, differences in comparison.pairs or ():
        _print_section(f"Record {x}" if x == y else f"Record {x} of A, {y} of B", differences, "")
    if comparison.pairs == [] and not comparison.same_records:
        print("\nThe records agree place by place, until the shorter dataset ends.")


def _print_section(title: str, differences: list["Difference"], if_none: str) -> None:
    print(f"\n{title if differences else if_none}")
    rows = [difference.texts() for difference in differences]
    terminal.print_table(["key", "what", "A", "B", "distance"], rows, ["distance"])

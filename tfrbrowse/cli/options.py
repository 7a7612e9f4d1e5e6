"""The options that commands share, declared once. Each group fills the dataclass of its name."""

from collections.abc import Callable, Sequence
from typing import Any

import click
from click import Choice, IntRange, Option

from tfrbrowse.formats.registry import FORMATS

#: Unchecked, since it may be a glob or a URL. The type is for shell completion.
FILE = click.Path(readable=False)


def _text(*names: str, metavar: str, help: str, **more: Any) -> Option:
    return Option(names, metavar=metavar, help=help, **more)


def _joined(*names: str, join: Callable[[Sequence[str]], str], metavar: str, help: str) -> Option:
    """Given twice, an option would otherwise lose its first value without a word."""

    def joined(context: click.Context, option: object, values: Sequence[str]) -> str | None:
        return join(values) if values else None

    return _text(*names, metavar=metavar, help=help, multiple=True, callback=joined)


def _all_of(filters: Sequence[str]) -> str:
    return filters[0] if len(filters) == 1 else " and ".join(f"({one})" for one in filters)


def _count(*names: str, help: str, least: int = 0) -> Option:
    return Option(names, metavar="N", type=IntRange(least), help=help)


def _flag(name: str, help: str) -> Option:
    return Option([name], is_flag=True, help=help)


def _choice(*names: str, of: list[str], help: str, **more: Any) -> Option:
    return Option(names, type=Choice(of, case_sensitive=False), help=help, **more)


def _format(*names: str, of: list[str], whose: str) -> Option:
    help = f"The {whose} format, if its name does not tell: {', '.join(of)}."
    return _choice(*names, of=of, metavar="FORMAT", help=help)


def count(name: str, *, default: int, help: str, least: int = 0) -> Any:
    return click.option(
        name, metavar="N", type=IntRange(least), default=default, show_default=True, help=help
    )


def output(**more: Any) -> Any:
    return click.option(
        "-o",
        "--output",
        metavar="OUT",
        type=FILE,
        help="Where to write; - is standard output.",
        **more,
    )


PATHS = click.Argument(["paths"], metavar="PATH...", nargs=-1, required=True, type=FILE)
paths = click.argument("paths", metavar="PATH...", nargs=-1, required=True, type=FILE)
optional_paths = click.argument("paths", metavar="[PATH]...", nargs=-1, type=FILE)
force = click.option("--force", is_flag=True, help="Replace the output if it exists.")
as_json = click.option("--json", "as_json", is_flag=True, help="Print the report as JSON.")
spec_values = click.option(
    "--set",
    "values",
    multiple=True,
    metavar="NAME=VALUE",
    help="Give a free name of the spec: args.length=256.",
)

SELECTION = [
    _joined(
        "-r", "--records", join=",".join, metavar="LIST", help="Numbers and slices: 0:10,42,-1."
    ),
    _joined(
        "-w",
        "--where",
        join=_all_of,
        metavar="EXPR",
        help="A filter: 'label == 3 and len(ids) > 8'.",
    ),
    _count("-n", "--limit", help="Stop after N matches."),
    _joined(
        "-k", "--keys", join=",".join, metavar="LIST", help="Only these keys: 'label,image/*'."
    ),
    _flag("--skip-damaged", "Go on past damage, and say what was skipped."),
    _count("--sample", help="Draw N records uniformly at random."),
    _count("--seed", help="The seed of --sample; 0 by default."),
]

WORKERS = [
    _count("-j", "--jobs", least=1, help="Worker processes; by default one a core."),
    _text("--scheduler", metavar="ADDRESS", help="Run on this Dask cluster."),
]

ENGINE = [_choice("--engine", of=["numpy", "tensorflow"], help="What decodes the values.")]

READ = [
    _format(
        "--from", "from_format", of=[n for n, f in FORMATS.items() if f.readable], whose="input's"
    ),
    _flag("--no-header", "CSV: the first row is data."),
    _text("--columns", metavar="LIST", help="CSV: the columns' names. Parquet: which to read."),
    _text("--types", metavar="LIST", help="Overrule inferred types: 'zip=bytes,x*=float'."),
    _text("--defaults", metavar="LIST", help="CSV: values for empty cells: 1,1.0,n/a."),
    _text("--pack", metavar="KEY=GLOB", multiple=True, help="Join columns: 'features=Feature*'."),
    _text("--encoding", metavar="NAME", help="Text: overrule the detected encoding."),
    _text("--delimiter", metavar="CHAR", help="CSV: overrule the detected delimiter."),
    _text("--missing", metavar="LIST", help="CSV: cells that count as empty: NA,n/a."),
    _flag("--no-quotes", "CSV: a quote is a character like any other."),
    _text("--layout", metavar="FIELDS", help="Binary: 'label:uint8,x:uint8[3,32,32]'."),
    _count("--record-bytes", least=1, help="Binary: the size of a record."),
    _count("--header-bytes", help="Binary: bytes before the records."),
    _count("--footer-bytes", help="Binary: bytes after the records."),
    _choice("--byte-order", of=["little", "big"], help="Binary: little by default."),
]

VIEW = [
    _text(
        "--as",
        "view_as",
        metavar="KEY=MEANING",
        multiple=True,
        help="Overrule what a key holds: 'x=raw:float32[3,4]'.",
    ),
    _text("--vocab", metavar="FILE", type=FILE, help="The vocabulary of token ids."),
    _flag("--hide-padding", "Leave padding out of decoded tokens."),
    _text("--descriptor-set", metavar="FILE", type=FILE, help="From protoc, for --message."),
    _text("--message", metavar="NAME", help="The protobuf type of the payloads."),
]

WRITE = [
    _format("--to", of=[n for n, f in FORMATS.items() if f.writable], whose="output's"),
    _flag("--scalars", "JSON Lines: unwrap lists of one value."),
    _choice("--compression", of=["none", "gzip", "zlib"], help="By default, by the name."),
    _count("--shards", least=1, help="TFRecord: write N files, OUT-00000-of-0000N."),
    _flag("--keep-formulas", "CSV: leave text that a spreadsheet would run."),
]

"""The options that commands share, declared once. Each group fills the dataclass of its name."""

from typing import Annotated, Any, Literal

from typer import Argument, Option

#: Parameter name to annotation and default.
Group = dict[str, tuple[Any, Any]]


def _option(kind: Any, default: Any, *flags: str, help: str, **more: Any) -> tuple[Any, Any]:
    return Annotated[kind, Option(*flags, help=help, show_default=bool(default), **more)], default


def _text(*flags: str, metavar: str, help: str) -> tuple[Any, Any]:
    return _option(str | None, None, *flags, metavar=metavar, help=help)


def _texts(flag: str, metavar: str, help: str) -> tuple[Any, Any]:
    return _option(list[str] | None, None, flag, metavar=metavar, help=help)


def _count(*flags: str, help: str, default: int | None = None, least: int = 0) -> tuple[Any, Any]:
    return _option(int | None, default, *flags, metavar="N", min=least, help=help)


def _flag(flag: str, help: str) -> tuple[Any, Any]:
    return _option(bool, False, flag, help=help)


Paths = Annotated[
    list[str],
    Argument(metavar="PATH...", help="Files, folders, globs, shard patterns, URLs, or -."),
]
Output = Annotated[str, Option("-o", "--output", metavar="OUT", help="Where to write.")]
Force = Annotated[bool, Option("--force", help="Replace the output if it exists.")]
Json = Annotated[bool, Option("--json", help="Print the report as JSON.")]

SELECTION: Group = {
    "records": _text("-r", "--records", metavar="LIST", help="Numbers and slices: 0:10,42,-1."),
    "where": _text(
        "-w", "--where", metavar="EXPR", help="A filter: 'label == 3 and len(ids) > 8'."
    ),
    "limit": _count("-n", "--limit", help="Stop after N matches."),
    "keys": _text("-k", "--keys", metavar="LIST", help="Only these keys: 'label,image/*'."),
    "skip_damaged": _flag("--skip-damaged", "Go on past damage, and say what was skipped."),
    "sample": _count("--sample", help="Draw N records uniformly at random."),
    "seed": _count("--seed", default=0, help="The seed of --sample."),
}

WORKERS: Group = {
    "jobs": _count("-j", "--jobs", least=1, help="Worker processes; by default one a core."),
    "scheduler": _text("--scheduler", metavar="ADDRESS", help="Run on this Dask cluster."),
}

ENGINE: Group = {
    "engine": _option(
        Literal["numpy", "tensorflow"], "numpy", "--engine", help="What decodes the values."
    ),
}

READ: Group = {
    "from_format": _text("--from", metavar="FORMAT", help="The input's format, if not its name's."),
    "no_header": _flag("--no-header", "CSV: the first row is data."),
    "columns": _text(
        "--columns", metavar="LIST", help="CSV: the names of the columns. Parquet: which to read."
    ),
    "types": _text(
        "--types", metavar="LIST", help="Overrule inferred types: 'zip=bytes,x*=float'."
    ),
    "defaults": _text("--defaults", metavar="LIST", help="CSV: values for empty cells: 1,1.0,n/a."),
    "pack": _texts("--pack", "KEY=GLOB", "Join columns into one list: 'features=Feature*'."),
    "encoding": _text("--encoding", metavar="NAME", help="Text: overrule the detected encoding."),
    "delimiter": _text("--delimiter", metavar="CHAR", help="CSV: overrule the detected delimiter."),
    "missing": _text("--missing", metavar="LIST", help="CSV: cells that count as empty: NA,n/a."),
    "no_quotes": _flag("--no-quotes", "CSV: a quote is a character like any other."),
    "layout": _text("--layout", metavar="FIELDS", help="Binary: 'label:uint8,x:uint8[3,32,32]'."),
    "record_bytes": _count("--record-bytes", least=1, help="Binary: the size of a record."),
    "header_bytes": _count("--header-bytes", default=0, help="Binary: bytes before the records."),
    "footer_bytes": _count("--footer-bytes", default=0, help="Binary: bytes after the records."),
    "byte_order": _option(
        Literal["little", "big"], "little", "--byte-order", help="Binary: the order of the bytes."
    ),
}

VIEW: Group = {
    "view_as": _texts("--as", "KEY=MEANING", "Overrule what a key holds: 'x=raw:float32[3,4]'."),
    "vocab": _text("--vocab", metavar="FILE", help="The vocabulary of token ids."),
    "hide_padding": _flag("--hide-padding", "Leave padding out of decoded tokens."),
    "descriptor_set": _text("--descriptor-set", metavar="FILE", help="From protoc, for --message."),
    "message": _text("--message", metavar="NAME", help="The protobuf type of the payloads."),
}

WRITE: Group = {
    "to": _text("--to", metavar="FORMAT", help="The output's format, if not its name's."),
    "scalars": _flag("--scalars", "JSON Lines: unwrap lists of one value."),
    "compression": _option(
        Literal["none", "gzip", "zlib"] | None, None, "--compression", help="By default, by name."
    ),
    "shards": _count("--shards", least=1, help="TFRecord: write N files, OUT-00000-of-0000N."),
    "keep_formulas": _flag("--keep-formulas", "CSV: leave text that a spreadsheet would run."),
}

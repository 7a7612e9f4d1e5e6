"""The options of readers and of writers. The registry says which apply to each format."""

from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, replace

from tfrbrowse.content.options import ViewOptions
from tfrbrowse.errors import UsageError
from tfrbrowse.formats.registry import FORMATS, Format, usable
from tfrbrowse.options import Options, choice, count, flag, listed, many, path, text


def _format(flag: str, *, writing: bool) -> str | None:
    names, whose = list(usable(writing=writing)), "output's" if writing else "input's"
    help = f"The {whose} format, if its name does not tell: {', '.join(names)}."
    return choice(names, help, flag, metavar="FORMAT")


@dataclass(frozen=True, kw_only=True)
class ReadOptions(Options):
    heading = "Input"

    no_header: bool = flag("CSV: the first row is data.")
    defaults: str | None = listed("CSV: values for empty cells: 1,1.0,n/a.")
    pack: Collection[str] = many("KEY=GLOB", "Join columns: 'features=Feature*'.")
    delimiter: str | None = text("CHAR", "CSV: overrule the detected delimiter.")
    missing: str | None = listed("CSV: cells that count as empty: NA,n/a.")
    no_quotes: bool = flag("CSV: a quote is a character like any other.")
    embed: Collection[str] = many("KEY=COLUMN", "Tables: store the file that a column names.")
    images: str | None = path("DIR", "The folder of the files that a table or annotations name.")
    classes: str | None = path("FILE", "VOC, YOLO: the classes, as lines, a label map or YAML.")
    first_pixel: str | None = choice(["0", "1"], "VOC: the number of the top left pixel.")
    boxes_on: str | None = choice(
        ["upright", "stored"], "Whether the labelling tool obeyed a picture's EXIF turn."
    )
    layout: str | None = listed("Binary: 'label:uint8,x:uint8[3,32,32]'.", metavar="FIELDS")
    record_bytes: int | None = count("Binary: the size of a record.", least=1)
    header_bytes: int = count("Binary: bytes before the records.", default=0)
    footer_bytes: int = count("Binary: bytes after the records.", default=0)
    byte_order: str = choice(["little", "big"], "Binary: little by default.", default="little")
    from_format: str | None = _format("--from", writing=False)
    split: str | None = text("NAME", "Of a folder of splits, read these: train, train+val, all.")
    columns: str | None = listed("CSV: the columns' names. Parquet: which to read.")
    types: str | None = listed("Overrule inferred types: 'zip=bytes,x*=float'.")
    encoding: str | None = text("NAME", "Text: overrule the detected encoding.")

    def viewed(self, view: ViewOptions) -> ViewOptions:
        """`view`, with the shapes that --layout gives. A feature has no shape of its own."""
        if not self.layout:
            return view
        from tfrbrowse.formats.binary.layout import fields_of

        views = [field.view for field in fields_of(self.layout, self.record_bytes)]
        implied = [text for text in views if text and text not in view.view_as]
        return replace(view, view_as=(*implied, *view.view_as))


@dataclass(frozen=True, kw_only=True)
class OutputOptions(Options):
    """These apply to every format."""

    heading = "Output"

    split_into: str | Mapping[str, float] | None = listed(
        "Divide at random: train=0.8,val=0.2, with {split} in -o.", metavar="NAME=SHARE,..."
    )
    stratify: str | None = listed(
        "Divide each value of this key in those shares.", metavar="KEY", needs=("split_into",)
    )
    group: str | None = listed(
        "Keep records with one value of this key in one split.",
        metavar="KEY",
        needs=("split_into",),
    )


@dataclass(frozen=True, kw_only=True)
class WriteOptions(OutputOptions, ViewOptions):
    heading = "Output"

    scalars: bool = flag("JSON Lines: unwrap lists of one value.")
    shards: int | None = count("Write N files, OUT-00000-of-0000N.", least=1)
    shard_size: str | int | None = text(
        "SIZE", "As many shards as it takes to keep each under this: 200MB."
    )
    index: bool = flag("TFRecord: write a DALI .idx beside each file.")
    style: str = choice(
        ["lines", "ctrl"], "Text: a record a line, or CTRL's running text.", default="lines"
    )
    to: str | None = _format("--to", writing=True)
    compression: str | None = choice(["none", "gzip", "zlib"], "By default, by the name.")
    keep_formulas: bool = flag("CSV: leave text that a spreadsheet would run.")

    @property
    def view(self) -> ViewOptions:
        return self.part(ViewOptions)


def refuse_unused(options: Iterable[str], formats: Collection[Format], *, writing: bool) -> None:
    """An option that no format takes would otherwise be ignored without a word."""
    for option in (name for name in options if name not in OutputOptions.__dataclass_fields__):
        if formats and not any(format.takes(option, writing=writing) for format in formats):
            takers = [name for name, f in FORMATS.items() if f.takes(option, writing=writing)]
            side, chooser = ("output", "--to") if writing else ("input", "--from")
            spelling = (WriteOptions if writing else ReadOptions).spellings(option)[-1]
            raise UsageError(
                f"{spelling} does not apply to {next(iter(formats)).name} {side}, only to "
                f"{', '.join(takers)}. Leave it out, or give {chooser}."
            )

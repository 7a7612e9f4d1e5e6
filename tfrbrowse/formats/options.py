"""How to read and how to write: the formats' own options, and those that several share."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass

from tfrbrowse.content.options import ViewOptions
from tfrbrowse.errors import UsageError
from tfrbrowse.formats.binary import BinaryInput
from tfrbrowse.formats.csv import CsvInput
from tfrbrowse.formats.detection import DetectionInput
from tfrbrowse.formats.embedding import EmbeddingInput
from tfrbrowse.formats.format import Format
from tfrbrowse.formats.jsonl import JsonOutput
from tfrbrowse.formats.registry import FORMATS, usable
from tfrbrowse.formats.text import TextOutput
from tfrbrowse.formats.tfrecord.declaration import TFRecordOutput
from tfrbrowse.options import choice, flag, listed, text
from tfrbrowse.storage.output import OutputOptions


def _format(flag: str, *, writing: bool) -> str | None:
    names, whose = list(usable(writing=writing)), "output's" if writing else "input's"
    help = f"The {whose} format, if its name does not tell: {', '.join(names)}."
    return choice(names, help, flag, metavar="FORMAT")


@dataclass(frozen=True, kw_only=True)
class ReadOptions(BinaryInput, DetectionInput, EmbeddingInput, CsvInput):
    heading = "Input"

    from_format: str | None = _format("--from", writing=False)
    split: str | None = text("NAME", "Of a folder of splits, read these: train, train+val, all.")
    columns: str | None = listed("CSV: the columns' names. Parquet: which to read.")
    types: str | None = listed("Overrule inferred types: 'zip=bytes,x*=float'.")
    encoding: str | None = text("NAME", "Text: overrule the detected encoding.")


@dataclass(frozen=True, kw_only=True)
class WriteOptions(TextOutput, TFRecordOutput, JsonOutput, OutputOptions, ViewOptions):
    heading = "Output"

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

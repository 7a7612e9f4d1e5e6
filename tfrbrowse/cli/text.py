import os
import sys
from dataclasses import replace
from typing import Annotated, Literal

from typer import Argument, Option

from tfrbrowse.cli.command import OpenJob, command
from tfrbrowse.cli.options import Force
from tfrbrowse.content.options import ViewOptions
from tfrbrowse.errors import UsageError
from tfrbrowse.formats.options import WriteOptions

#: Where CTRL keeps its vocabulary, seen from its training_utils folder and from its root.
_CTRL_VOCABULARIES = ("../vocab", "vocab")


def _ctrl_option(flag: str, metavar: str, help: str) -> object:
    return Option(flag, metavar=metavar, help=f"As in CTRL's script: {help}")


@command
def text(
    open_job: OpenJob,
    paths: Annotated[
        list[str] | None, Argument(metavar="PATH...", help="Files, folders, globs, URLs, or -.")
    ] = None,
    key: Annotated[
        list[str] | None, Option("--key", metavar="KEY", help="Repeat it for more columns.")
    ] = None,
    vocab: Annotated[
        str | None, Option(metavar="FILE", help="The vocabulary of token ids.")
    ] = None,
    style: Annotated[
        Literal["lines", "ctrl"] | None, Option(help="A record a line, or CTRL's running text.")
    ] = None,
    hide_padding: Annotated[bool, Option("--hide-padding", help="Leave out padding.")] = False,
    output: Annotated[
        str | None, Option("-o", "--output", metavar="OUT", help="By default, standard output.")
    ] = None,
    force: Force = False,
    tfrecord_file: Annotated[str | None, _ctrl_option("--tfrecord_file", "PATH", "PATH.")] = None,
    control_code: Annotated[
        str | None, _ctrl_option("--control_code", "TOKEN", "must be in the vocabulary.")
    ] = None,
    sequence_len: Annotated[
        int | None, _ctrl_option("--sequence_len", "N", "the ids in each record.")
    ] = None,
    output_text: Annotated[str | None, _ctrl_option("--output_text", "OUT", "-o.")] = None,
) -> None:
    """Write token ids or strings as readable text."""
    from tfrbrowse.display.values import counted
    from tfrbrowse.formats.text import Writer
    from tfrbrowse.records.keys import KeyFilter
    from tfrbrowse.storage.output import STDOUT, Destination

    paths = [*(paths or []), *filter(None, [tfrecord_file])]
    if not paths:
        raise UsageError("Name the records to read: tfrbrowse text PATH --key KEY.")
    if output and output_text:
        raise UsageError("-o and --output_text both name the output. Give one.")
    job = open_job(paths)
    if key and job.selection.keys:
        raise UsageError("--key and -k both choose keys. Give one.")
    if any(flag is not None for flag in (tfrecord_file, control_code, sequence_len, output_text)):
        style = style or "ctrl"
        key = key or (None if job.selection.keys else ["output"])
        vocab = vocab or next(filter(os.path.isfile, _CTRL_VOCABULARIES), None)
    if key:
        job = job.selecting(keys=str(KeyFilter.exactly(key)))
    elif chosen := job.selection.key_filter:
        is_glob = any(sign in str(chosen) for sign in "*?[")
        key = None if is_glob else list(chosen.patterns)
    output = output or output_text or STDOUT
    if output == STDOUT and sys.stdout.isatty():
        job = replace(job, on_progress=lambda progress: None)
    view = ViewOptions(vocab=vocab, hide_padding=hide_padding)
    options = WriteOptions(style=style or "lines", view=view)
    writer = Writer(options, tuple(key or ()), control_code, sequence_len)
    count = writer.write(job, Destination(output, force, tuple(file.name for file in job.files)))
    if output != STDOUT:
        job.notify(f"Wrote {counted(count, 'record')} to {output}")

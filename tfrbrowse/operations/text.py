import os
from collections.abc import Collection
from dataclasses import KW_ONLY, dataclass, replace

from tfrbrowse.description.conventions import CTRL_KEY
from tfrbrowse.errors import UsageError
from tfrbrowse.formats.options import WriteOptions
from tfrbrowse.operations.request import Paths, Reading, Watcher, force_option, output_option
from tfrbrowse.options import Path, arguments, choice, count, many, path, text
from tfrbrowse.pipeline.job import Job
from tfrbrowse.pipeline.output.export import Export, Written
from tfrbrowse.records.keys import KeyFilter
from tfrbrowse.storage.output import STDOUT

#: Where CTRL keeps its vocabulary, seen from its training_utils folder and from its root.
_CTRL_VOCABULARIES = ("../vocab", "vocab")


@dataclass(frozen=True)
class Text(Reading[Written]):
    """Write token ids or strings as readable text."""

    paths: Paths = arguments("[PATH]...", required=False)
    _: KW_ONLY
    key: Collection[str] = many("KEY", "Repeat it for more columns.")
    style: str | None = choice(["lines", "ctrl"], "A record a line, or CTRL's running text.")
    output: Path | None = output_option()
    force: bool = force_option("output_text")
    tfrecord_file: str | None = path("PATH", "CTRL's name for PATH.", "--tfrecord_file")
    control_code: str | None = text(
        "TOKEN", "As in CTRL: it must be in the vocabulary.", "--control_code"
    )
    sequence_len: int | None = count("As in CTRL: the ids in each record.", "--sequence_len")
    output_text: str | None = path(
        "OUT", "CTRL's name for -o.", "--output_text", excludes=("output",)
    )

    def open(self, watcher: Watcher) -> Job:
        paths = (*self.path_list, *filter(None, [self.tfrecord_file]))
        if not paths:
            raise UsageError("Name the records to read: tfrbrowse text PATH --key KEY.")
        return self.job(paths, watcher)

    def apply(self, job: Job) -> Written:
        from tfrbrowse.formats.text.writer import TextWriter

        names, style, vocab = tuple(self.key), self.style, self.meaning.vocab
        if names and job.selection.keys:
            raise UsageError("--key and -k both choose keys. Give one.")
        ctrl = self.tfrecord_file, self.control_code, self.sequence_len, self.output_text
        if any(given is not None for given in ctrl):
            style = style or "ctrl"
            names = names or (() if job.selection.keys else (CTRL_KEY,))
            vocab = vocab or next(filter(os.path.isfile, _CTRL_VOCABULARIES), None)
        chosen = job.selection.key_filter
        if chosen and not set("*?[") & set(str(chosen)):
            names = chosen.patterns
        if names:
            masks = _padding_masks(job, names) if self.meaning.hide_padding else []
            job = job.selecting(keys=str(KeyFilter.exactly([*names, *masks])))
        meaning = replace(self.meaning, vocab=vocab).changed()
        options = WriteOptions(to="text", style=style or "lines", **meaning)
        export = Export(str(self.output or self.output_text or STDOUT), self.force, options)
        return export.run(job, TextWriter(options, names, self.control_code, self.sequence_len))


def _padding_masks(job: Job, names: Collection[str]) -> list[str]:
    """They are not written, but they tell which tokens are not."""
    description = job.selecting(keys=None).description
    masks = (description.padding_mask_of(description.key(name)) for name in names)
    return [mask[0].name for mask in masks if mask]

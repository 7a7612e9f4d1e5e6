import re
import shlex
from dataclasses import dataclass, replace

from tfrbrowse.display.report import Report
from tfrbrowse.errors import UsageError
from tfrbrowse.operations.request import Reading, force_option, output_option
from tfrbrowse.options import Path, flag, text
from tfrbrowse.pipeline.job import Job
from tfrbrowse.pipeline.selection import Selection
from tfrbrowse.storage.output import STDOUT, Destination


@dataclass(frozen=True)
class Module(Report):
    source: str
    is_written: bool

    def lines(self) -> list[str]:
        return [] if self.is_written else [self.source.removesuffix("\n")]


@dataclass(frozen=True, kw_only=True)
class Spec(Reading[Module]):
    """Print a runnable tf.data pipeline for these files."""

    label: str | None = text("KEY", "Yield (features, label) pairs.")
    stack: str | None = text("GLOB", "Join these keys into one float32 matrix.")
    resize: str | int | None = text("HxW", "Resize images: 224x224, or 224.")
    scale: bool = flag("Scale images to [0, 1].")
    no_decode: bool = flag("Leave bytes as they are.")
    all: bool = flag("Read every record, however many.")
    output: Path | None = output_option()
    force: bool = force_option()

    def apply(self, job: Job) -> Module:
        from tfrbrowse.pipeline.output.inputs import paths_read_by
        from tfrbrowse.specs.writing.module import Shaping, module_source
        from tfrbrowse.specs.writing.survey import blueprint

        job = _as_stored(job)
        shaping = Shaping(self.label, self.stack, self._size(), self.scale, not self.no_decode)
        destination = Destination(str(self.output or STDOUT), self.force, paths_read_by(job))
        destination.check()
        for source in job.dataset.sources:
            if source.format != "tfrecord":
                raise UsageError(
                    f"{source.file.name} is {source.format}, and a spec parses TFRecords. Convert "
                    "it first with `tfrbrowse convert PATH -o OUT.tfrecord`."
                )
            if source.file.size is None:
                job.notify("The input is a pipe, so put the names of the real files in FILES.")
        if not job.selection.is_as_stored:
            job.notify(
                "This fits the records as selected and edited, but FILES holds them as stored. "
                "Write them with `convert` and the same options, and name that output."
            )
        code = module_source(blueprint(job, self.all or None), shaping)
        if self.output:
            with destination.open() as stream:
                stream.write(code.encode())
        return Module(code, bool(self.output))

    def _size(self) -> tuple[int, int] | None:
        if self.resize is None:
            return None
        size = r"\s*([1-9]\d{0,4})\s*"
        if not (match := re.fullmatch(f"{size}(?:[xX×, ]{size})?", str(self.resize))):
            raise UsageError(
                f"--resize: cannot read '{self.resize}'. Give a height and a width: 224x224."
            )
        return int(match[1]), int(match[2] or match[1])


def _as_stored(job: Job) -> Job:
    """The module reads the files with TensorFlow alone, so it sees only what is stored."""
    from tfrbrowse.dataset.merging import RenumberedSource

    paths = shlex.join(job.dataset.paths)
    if any(isinstance(source, RenumberedSource) for source in job.dataset.sources):
        raise UsageError(
            "The inputs number their classes differently, and a spec gives the stored numbers. "
            f"Merge them with `tfrbrowse convert {paths} -o merged.tfrecord`, and name that."
        )
    if job.dataset.layout is None:
        return job
    stored = replace(job, selection=Selection()).without_message_keys()
    asks_for_keys = job.selection.keys or not job.keeps_messages
    if asks_for_keys or stored.sample_schema().kind == "other":
        raise UsageError(
            "These keys are inside other messages, where a spec cannot read them. Write them out "
            f"with `tfrbrowse convert {paths} -k '*' --to tfrecord -o keys.tfrecord` and your "
            "other options, and name that."
        )
    return stored

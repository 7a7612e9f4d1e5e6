"""Writes the selected records in a format. `cat`, `convert` and the browser's export are this."""

import os
import re
from dataclasses import dataclass, field, replace

from tfrbrowse.display.report import Number
from tfrbrowse.display.values import counted
from tfrbrowse.errors import UsageError
from tfrbrowse.formats import registry
from tfrbrowse.formats.contract import Writer
from tfrbrowse.formats.implementations import writer_of
from tfrbrowse.formats.options import OutputOptions, WriteOptions, refuse_unused
from tfrbrowse.formats.shard_sets import shard_names, shard_pattern
from tfrbrowse.formats.sharding import ShardWriter
from tfrbrowse.formats.tfds.folder import Folder
from tfrbrowse.pipeline.job import Job
from tfrbrowse.pipeline.output import tfds_folders
from tfrbrowse.pipeline.output.inputs import has_sidecars, paths_read_by
from tfrbrowse.pipeline.output.splits import PLACEHOLDER, split_jobs, split_weights
from tfrbrowse.storage.identity import plain_path
from tfrbrowse.storage.locations.paths import is_url
from tfrbrowse.storage.locations.shards import SHARD_PATTERN
from tfrbrowse.storage.output import STDOUT, Destination
from tfrbrowse.storage.staging import nearest_folder

#: As in Python's and printf's templates: {day}, or the %05d of WebDataset's writer.
_PLACEHOLDER = re.compile(r"\{[^{}/]*\}|%0\dd")


class Written(Number):
    """The number of records written."""

    #: Each output, as a path that reads it, with its records.
    outputs: dict[str, int]
    #: For a TFDS folder, the records in each of its splits.
    splits: dict[str, int]
    #: For each step, as it was typed: how many records it "changed" or "removed".
    steps: dict[str, dict[str, int]]

    def remarks(self) -> list[str]:
        files = {path: count for path, count in self.outputs.items() if path != STDOUT}
        splits = ", ".join(f"{count:,} in {name}" for name, count in self.splits.items())
        return [
            f"Wrote {counted(count, 'record')} to {path}" + (splits and f": {splits}")
            for path, count in files.items()
        ]


@dataclass(frozen=True)
class Export:
    output: str = STDOUT
    force: bool = False
    options: WriteOptions = field(default_factory=WriteOptions)
    #: Files that the records were made from, other than those that their job reads.
    other_inputs: tuple[str, ...] = ()
    writes_sidecars: bool = True

    @property
    def format(self) -> registry.Format:
        format = self._named_format
        if format is None and not (self.shards or self.options.shard_size):
            names = ", ".join(registry.usable(writing=True))
            raise UsageError(
                f"The name {self.output} does not tell the format. Give --to: {names}."
            )
        return format or registry.FORMATS["tfrecord"]

    @property
    def _named_format(self) -> registry.Format | None:
        if self.options.to or self.output == STDOUT:
            return registry.named(self.options.to or "jsonl", writing=True)
        return registry.by_extension(self.output, writing=True)

    @property
    def shards(self) -> int | None:
        """From --shards, or from a name such as train@4."""
        pattern = SHARD_PATTERN.fullmatch(self.output)
        format = self._named_format
        if not pattern or (format and not format.takes("shards", writing=True)):
            return self.options.shards
        named = None if pattern["count"] == "*" else int(pattern["count"])
        if self.options.shards not in (None, named or self.options.shards):
            raise UsageError(f"{self.output} and --shards disagree. Give only one of them.")
        return self.options.shards if named is None else named

    @property
    def compression(self) -> str:
        ending = re.search(r"\.(?:(gz|gzip|tgz)|z|zz|zlib)$", self.output.lower())
        by_name = "none" if not ending else "gzip" if ending[1] else "zlib"
        return self.options.compression or by_name

    def following(self, job: Job) -> "Export":
        """A TFDS folder becomes one again, where the output's name tells no other format."""
        is_open = not (self._named_format or self.shards or self.options.shard_size)
        is_folder_name = not os.path.splitext(self.output)[1].strip(".0123456789")
        if is_open and is_folder_name and Folder.holding(job.files[0].name).name:
            return replace(self, options=replace(self.options, to="tfds"))
        return self

    def check(self) -> None:
        """Refuse the options that the format has no use for, or that do not agree."""
        compression = None if self.compression == "none" else self.compression
        is_by_name = compression and not self.options.compression
        if is_by_name and not self.format.takes("compression", writing=True):
            raise UsageError(
                f"{self.output} is the name of a compressed file, but compression does not apply "
                f"to {self.format.name} output. Leave out the last ending."
            )
        given = replace(self.options, compression=compression, shards=self.shards).changed()
        general = {"to", *self.options.view.changed(), *self.options.part(OutputOptions).changed()}
        refuse_unused(sorted(given.keys() - general), [self.format], writing=True)
        self._check_placeholders()

    def check_early(self) -> None:
        """For records that are slow to make, or come only once: also refuses a taken name."""
        self.check()
        options = self.options
        if self.format.ending and not (self.shards or options.shard_size or options.split_into):
            Destination(self.output, self.force, self.other_inputs).check()

    def run(self, job: Job, writer: Writer | None = None) -> Written:
        """`writer` stands in for the format's own."""
        self.check()
        weights = split_weights(self.options)
        self.check_input(job)
        destination = Destination(
            self.output,
            self.force,
            paths_read_by(job, self.options) + self.other_inputs,
            self.compression,
            makes_folders=bool(weights) or self.format.holds_splits,
        )
        if destination.is_terminal:
            if self.format.output != "text" or self.compression != "none":
                raise UsageError("That output is binary. Redirect it, or write a file with -o.")
            # The records themselves show the progress.
            job = replace(job, on_progress=lambda progress: None)
        options = self._writer_options(job)
        self._expect_output(job, destination)
        splits: dict[str, int] = {}
        try:
            job = self._true_to_class_names(job, destination)
            with destination.together() as joined:
                if self.format.holds_splits:
                    splits = tfds_folders.write_folder(job, options, weights, joined)
                    outputs = {self.output: sum(splits.values())}
                elif tfds_folders.joins_a_folder(job, options, joined):
                    outputs = tfds_folders.write_into_folder(job, options, weights, joined)
                else:
                    outputs = self._write_files(job, options, weights, joined, writer)
        finally:
            job.workspace.clear()
        written = Written(sum(outputs.values()))
        written.outputs, written.splits = outputs, splits
        written.steps = {label: dict(+fates) for label, fates in job.account.steps.items()}
        return written

    def _true_to_class_names(self, job: Job, destination: Destination) -> Job:
        is_a_look = self.output == STDOUT and self.format.output == "text"
        is_joined = len({file.set_name for file in job.files}) > 1
        is_edited = job.selection.put or job.selection.map
        if is_a_look or not self.writes_sidecars or not (is_joined or is_edited):
            return job
        from tfrbrowse.pipeline.output import class_names

        class_names.refuse_clashing_inputs(job)
        if destination.is_stream:
            return job
        return class_names.following_edited_names(job, is_read_by_split=self.format.holds_splits)

    def _write_files(
        self,
        job: Job,
        options: WriteOptions,
        weights: dict[str, int],
        destination: Destination,
        stand_in: Writer | None,
    ) -> dict[str, int]:
        """One file or set of shards for each split. Gives the records in each, by its path."""
        files = {
            name: replace(destination, path=destination.path.replace(PLACEHOLDER, name))
            for name in weights or [PLACEHOLDER]
        }
        new_writer = writer_of(self._format_for(job))
        writers = {name: stand_in or new_writer(options) for name in files}
        for writer, file in zip(writers.values(), files.values(), strict=True):
            if isinstance(writer, ShardWriter):
                writer.check(file)
            elif not os.path.isdir(file.path) and not file.path.endswith("/"):
                file.check()
        sidecars = None
        if self.writes_sidecars and not destination.is_stream and has_sidecars(job, files.values()):
            from tfrbrowse.pipeline.output.sidecars import Sidecars

            sidecars = Sidecars(job, self.format, list(files.values()))
            sidecars.write_before_records()

        parts = split_jobs(job, self.options, weights) if weights else {PLACEHOLDER: job}
        if weights and destination.staging and destination.staging.replaces_something:
            from tfrbrowse.pipeline.output.leftover_splits import refuse_leftover_splits

            refuse_leftover_splits(parts, destination)
        outputs, paths = {}, []
        for name, file in files.items():
            writer = writers[name]
            count = writer.write(parts[name], file)
            shown = self.output.replace(PLACEHOLDER, name)
            shards = len(writer.shard_lengths) if isinstance(writer, ShardWriter) else 0
            outputs[shard_pattern(shown, shards) if shards else shown] = count
            paths += shard_names(file.path, shards) if shards else [file.path]
        if sidecars:
            sidecars.write_after_records(paths, sum(outputs.values()))
        return outputs

    def _format_for(self, job: Job) -> registry.Format:
        """Edited ranking lists stay lists. Only Examples can be made of other edited messages."""
        is_untouched = job.keeps_messages and not job.selection.keys
        if is_untouched or self.format.name not in ("tfrecord", "arrayrecord"):
            return self.format
        if (layout := job.dataset.layout) is None:
            return self.format
        has_items = layout.is_ranking and job.description.group("examples")
        if has_items and not self.options.to and self.format.name == "tfrecord":
            return registry.FORMATS["elwc"]
        if not layout.is_ranking:
            job.notify("The messages were edited, so they are written as Examples of their keys.")
        return self.format

    def _check_placeholders(self) -> None:
        output, has_splits = self.output, bool(split_weights(self.options))
        if self.format.holds_splits:
            if PLACEHOLDER in output:
                raise UsageError(f"One folder holds all the splits. Leave out {PLACEHOLDER}.")
        elif PLACEHOLDER in output and not has_splits:
            raise UsageError(f"{PLACEHOLDER} is for splits. Give --split-into train=0.8,val=0.2.")
        elif has_splits and PLACEHOLDER not in output:
            raise UsageError(
                f"--split-into needs {PLACEHOLDER} in -o, as in -o '{PLACEHOLDER}.tfrecord'."
            )
        for match in _PLACEHOLDER.finditer(output):
            name_end = match.end() + len(output[match.end() :].partition("/")[0])
            if match[0] != PLACEHOLDER and not os.path.isdir(plain_path(output[:name_end])):
                raise UsageError(
                    f"-o has {match[0]}, but only {PLACEHOLDER} is filled in. For numbered files "
                    "give --shards or --shard-size, and for the records with one value, -w."
                )

    def check_input(self, job: Job) -> None:
        """A look at the data, or at records picked by number, needs no whole dataset."""
        if (self.output == STDOUT and self.format.output == "text") or job.selection.records:
            return
        if self.options.split_into or not self.format.holds_splits:
            job.dataset.refuse_mixed_splits()
        if not job.selection.skip_damaged:
            job.dataset.refuse_missing_shards()
            # It may read the shards, which a job that wants only their first records need not.
            if job.selection.limit is None or job.selection.is_arranged:
                job.dataset.refuse_short_shards()

    def _writer_options(self, job: Job) -> WriteOptions:
        view = self.options.view
        if self.format.output != "binary":
            # Shapes that input options imply are for showing. Arrays take only those asked for.
            view = job.dataset.options.viewed(view)
        selection = job.selection
        expressions = " ".join([selection.where or "", selection.sort or "", *selection.put])
        is_used = self.format.name == "text" or re.search(r"\b(text|tokenize)\s*\(", expressions)
        if view.vocab and not is_used:
            job.notify("Token ids stay numbers in this format. --to text decodes them.")
        job.check_viewed_keys(view)
        # Compressing is the destination's job.
        return replace(
            self.options,
            to=self.format.name,
            shards=self.shards,
            compression=None,
            view_as=view.view_as,
        )

    def _expect_output(self, job: Job, destination: Destination) -> None:
        """Spill files go beside the output, and need room beside it."""
        space, selection = job.workspace, job.selection
        if is_url(destination.path):
            # Only a cluster needs a folder that other machines can reach.
            if job.workers.scheduler:
                space.output_folder = destination.path.split(PLACEHOLDER)[0].rpartition("/")[0]
        elif not destination.is_stream:
            space.output_folder = nearest_folder(os.path.realpath(destination.path))
            formats = {self.format.name, *(source.format for source in job.dataset.sources)}
            is_whole = selection.takes_every_record and not (
                selection.changes_records or selection.keys
            )
            if is_whole and len(formats) == 1 and self.compression == "none":
                space.output_bytes = job.dataset.stored_bytes or 0

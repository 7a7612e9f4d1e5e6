"""Every file that a job reads, so that no output replaces one of them."""

from collections.abc import Iterable, Iterator

from tfrbrowse.options import Options
from tfrbrowse.pipeline.job import Job
from tfrbrowse.storage.locations import tfds
from tfrbrowse.storage.locations.sidecar_names import folder_of, may_hold_sidecars
from tfrbrowse.storage.output import Destination


def paths_read_by(job: Job, *more_options: Options) -> tuple[str, ...]:
    """The records, their sidecars, the data of --not-in, and the files that options name."""
    files = list(job.files)
    if job.selection.not_in:
        files += job.other(list(job.selection.not_in)).files
    # A pipe may come straight from a file, as in `convert - -o a.tfrecord < a.tfrecord`.
    paths = [file.name if file.portable else "/dev/stdin" for file in files]
    for options in job.selection, job.dataset.options, *more_options:
        paths += _paths_in(options)
    # Annotations bring their own classes, so a label map near them is an earlier output.
    if may_hold_sidecars(folder_of(files[0].name)) and not job.dataset.classes:
        paths += job.declared.files
    paths += {folder_of(file.name) + tfds.SIDECAR for file in files}
    return (*paths, *job.number_files, *job.dataset.merged_sidecars)


def has_sidecars(job: Job, outputs: Iterable[Destination]) -> bool:
    """False if there is surely none to write, and none beside the outputs that could go stale."""
    folders = {folder_of(job.files[0].name), *(folder_of(output.path) for output in outputs)}
    return job.dataset.has_classes_of_its_own or any(map(may_hold_sidecars, folders))


def _paths_in(options: Options) -> Iterator[str]:
    for name, option in options.options().items():
        value = options.value(name)
        if value and option.kind == "path":
            yield value
        elif option.takes_function and isinstance(value, str):
            yield value.rpartition(":")[0]

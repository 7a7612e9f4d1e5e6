"""Every file that a job reads, so that no output replaces one of them."""

from collections.abc import Iterator

from tfrbrowse.options import Options
from tfrbrowse.pipeline.job import Job


def paths_read_by(job: Job, *more_options: Options) -> tuple[str, ...]:
    """The records, the data that they are compared with, and the files that options name."""
    files = list(job.files)
    if job.selection.not_in:
        files += job.other(list(job.selection.not_in)).files
    # A pipe may come straight from a file, as in `convert - -o a.tfrecord < a.tfrecord`.
    paths = [file.name if file.portable else "/dev/stdin" for file in files]
    for options in job.selection, job.dataset.options, *more_options:
        paths += _paths_in(options)
    return tuple(paths)


def _paths_in(options: Options) -> Iterator[str]:
    for name, option in options.options().items():
        value = options.value(name)
        if value and option.kind == "path":
            yield value

"""How many records each file has."""

from collections import Counter
from collections.abc import Iterator

from tfrbrowse.dataset.source import Problem
from tfrbrowse.jobs.job import Job
from tfrbrowse.jobs.progress import Progress


def count_by_file(job: Job) -> Iterator[tuple[str, int]]:
    """With no selection, only the headers are checked."""
    if job.selection.takes_every_record:
        return _by_headers(job)
    counts = Counter(dict.fromkeys((file.name for file in job.files), 0))
    for places, count in job.selecting(keys=None).map(len):
        counts[places.file] += count
    return iter(counts.items())


def _by_headers(job: Job) -> Iterator[tuple[str, int]]:
    dataset = job.dataset
    total, done = dataset.stored_bytes, 0
    for file, source in enumerate(dataset.sources):
        while len(dataset.starts) <= file + 1:
            job.stop_if_cancelled()
            dataset.advance()
            fraction = (done + source.progress) / total if total else None
            job.on_progress(Progress(dataset.known, fraction))
        for index, damage in source.damage.items():
            job.handle(Problem(source.file.name, dataset.starts[file] + index, index, damage))
        done += source.progress
        yield source.file.name, source.known - len(source.damage)
    job.on_progress(Progress(dataset.known, 1, finished=True))

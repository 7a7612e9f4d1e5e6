"""A split that an earlier division of the same records left, under a name that the new one lacks.

After train and test are made again as train and val, the old test holds records of the new train.
The name alone cannot tell such a file from a test set that came from elsewhere, but its records do.
"""

from collections.abc import Mapping

from tfrbrowse.errors import DataError, UsageError
from tfrbrowse.formats.shard_sets import record_files
from tfrbrowse.pipeline.job import Job
from tfrbrowse.pipeline.output.splits import PLACEHOLDER, USUAL_SPLITS
from tfrbrowse.pipeline.stages.arranging.repeats import ELSEWHERE, ExactCopies, Identity
from tfrbrowse.storage.output import Destination

#: Data from elsewhere may share a few records by chance, but not so many of them.
_LEFTOVER_SHARE = 0.5


def refuse_leftover_splits(parts: Mapping[str, Job], destination: Destination) -> None:
    """`parts` are the new splits by name, and the destination has {split} in its path."""
    files = {
        name: record_files(destination.path.replace(PLACEHOLDER, name))
        for name in (*parts, *USUAL_SPLITS)
    }
    replaced = [path for name in parts for path in files[name]]
    others = [
        paths
        for name, paths in files.items()
        if paths and name not in parts and not destination.beside(paths[0]).is_input
    ]
    if not others:
        return
    # The pass that divides the records must tell the job's own account of them.
    for part in parts.values():
        part.prepare()
    jobs = [part.quietly() for part in parts.values()]
    # Edits may have changed every record since then, but the old splits still add up.
    lacking = sum(job.count() for job in jobs) - _count(jobs[0], replaced)
    sizes = [_count(jobs[0], paths) for paths in others]
    for paths, size in zip(others, sizes, strict=True):
        if size and (
            lacking in (size, sum(sizes)) or _shared(paths, jobs) > _LEFTOVER_SHARE * size
        ):
            raise UsageError(
                f"{paths[0]} is left from an earlier split, and the new splits hold its records "
                f"too. Remove it, or keep its records out of them with --not-in."
            )


def _count(job: Job, paths: list[str]) -> int:
    try:
        return job.other(paths).count() if paths else 0
    except (DataError, UsageError):
        return 0  # What cannot be read is no output of ours.


def _shared(paths: list[str], jobs: list[Job]) -> int:
    """How many records of the files the jobs give too."""
    identity, copies = Identity(), ExactCopies(jobs[0].spill_area.local_folder)
    for _, prints in jobs[0].other(paths).map(identity, bulky=True):
        copies.add(prints)
    for job in jobs:
        for _, prints in job.map(identity, bulky=True):
            copies.add_other(prints)
    return sum(int((firsts == ELSEWHERE).sum()) for _, firsts in copies.pairs())

"""A split that an earlier division of the same records left, under a name that the new one lacks.

After train and test are made again as train and val, the old test holds records of the new train.
The name alone cannot tell such a file from a test set that came from elsewhere, but its records do.
"""

from collections.abc import Collection, Mapping
from dataclasses import replace

from tfrbrowse.errors import DataError, UsageError
from tfrbrowse.formats.shard_sets import record_files
from tfrbrowse.pipeline.account import Account
from tfrbrowse.pipeline.job import Job
from tfrbrowse.pipeline.output.splits import PLACEHOLDER, USUAL_SPLITS
from tfrbrowse.pipeline.stages.arranging.repeats import ELSEWHERE, ExactCopies, Identity
from tfrbrowse.storage.output import Destination

#: Data from elsewhere may share a few records by chance, but not so many of them.
_SHARE_OF_LEFTOVER = 0.5


def refuse_leftover_splits(parts: Mapping[str, Job], destination: Destination) -> None:
    """`parts` are the new splits by name, and the destination has {split} in its path."""
    for name in USUAL_SPLITS:
        paths = [] if name in parts else record_files(destination.path.replace(PLACEHOLDER, name))
        if not paths or destination.beside(paths[0]).is_input:
            continue
        if _is_made_of(paths, parts.values()):
            raise UsageError(
                f"{paths[0]} is left from an earlier split, and the new splits hold its records "
                f"too. Remove it, or keep its records out of them with --not-in."
            )


def _is_made_of(paths: list[str], parts: Collection[Job]) -> bool:
    job = next(iter(parts))
    # The pass that divides the records must tell the job's own account of them.
    for part in parts:
        part.prepare()
    identity, copies = Identity(), ExactCopies(job.spill_area.local_folder)
    try:
        for _, prints in job.other(paths).map(identity, bulky=True):
            copies.add(prints)
    except (DataError, UsageError):
        return False  # What cannot be read is no output of ours.
    for part in parts:
        for _, prints in replace(part, account=Account()).map(identity, bulky=True):
            copies.add_other(prints)
    shared = sum(int((firsts == ELSEWHERE).sum()) for _, firsts in copies.pairs())
    return shared > _SHARE_OF_LEFTOVER * copies.count

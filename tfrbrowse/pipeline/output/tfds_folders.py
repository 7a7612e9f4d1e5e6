"""Outputs that TensorFlow Datasets loads: --to tfds, and shards that are named as its own are."""

import re
from collections import Counter
from collections.abc import Mapping
from dataclasses import replace

from tfrbrowse.dataset.sampling import Sample
from tfrbrowse.errors import UsageError
from tfrbrowse.formats.options import WriteOptions
from tfrbrowse.formats.tfds.folder import INFO, Folder
from tfrbrowse.pipeline.job import Job
from tfrbrowse.pipeline.output.splits import input_split_jobs, split_jobs
from tfrbrowse.records.record import Record
from tfrbrowse.storage.locations.sidecar_names import folder_of
from tfrbrowse.storage.output import Destination

_SHARDS = re.compile(
    r"(?P<dataset>\w+)-(?P<split>[\w-]+|\{split\})\.tfrecord(@\d+|(?P<number>-\d+-of-\d+))?"
)


def write_folder(
    job: Job, options: WriteOptions, weights: Mapping[str, int], destination: Destination
) -> dict[str, int]:
    """Gives the number of records in each split."""
    from tfrbrowse.formats.tfds.writer import TfdsWriter

    writer = TfdsWriter(options)
    parts = {} if weights else input_split_jobs(job)
    writer.check(destination, list(weights or parts))
    counts = writer.write_splits(
        parts or split_jobs(job, options, weights), destination, _loose_keys(job)
    )
    for part in parts.values():
        if part is not job:
            job.account.include(part.account)
    return counts


def joins_a_folder(job: Job, options: WriteOptions, destination: Destination) -> bool:
    """Whether the output is splits of the input's dataset, or of the one in its own folder.

    TFDS could then not load them without a dataset_info.json that has their lengths.
    """
    match = _SHARDS.fullmatch(destination.path.rpartition("/")[2])
    if not match or options.to != "tfrecord" or destination.compression != "none":
        return False
    target = Folder.holding(destination.path)
    if options.shards or options.shard_size:
        return match["dataset"] in (target.name, Folder.holding(job.files[0].name).name)
    replaces_shards = match["number"] or destination.force
    if replaces_shards and match["dataset"] == target.name and match["split"] in target.splits:
        raise UsageError(
            f"{target.prefix}{INFO} gives the lengths of these shards, and would become untrue. "
            "Write the whole split with --shards, or the whole folder with --to tfds."
        )
    return False


def write_into_folder(
    job: Job, options: WriteOptions, weights: Mapping[str, int], destination: Destination
) -> dict[str, int]:
    """Adds or replaces some splits. Gives the number of records, by a path that reads each."""
    from tfrbrowse.formats.tfds.writer import TfdsWriter

    prefix = folder_of(destination.path)
    match = _SHARDS.fullmatch(destination.path.removeprefix(prefix))
    assert match
    writer, folder = TfdsWriter(options, match["dataset"]), replace(destination, path=prefix or ".")
    writer.check(folder, list(weights) or [match["split"]])
    parts = split_jobs(job, options, weights) if weights else {match["split"]: job}
    counts = writer.write_splits(parts, folder, _loose_keys(job))
    return {
        f"{prefix}{match['dataset']}-{name}.tfrecord@{len(writer.shard_lengths[name])}": count
        for name, count in counts.items()
    }


def _loose_keys(job: Job) -> set[str]:
    """The keys of a group that the input itself leaves empty, or mostly gives another length."""
    groups = job.stored_description.groups.values()
    optional: set[str] = set()
    uneven: Counter[str] = Counter()
    seen: Counter[str] = Counter()
    for record in map(Record, Sample(job.dataset) if groups else ()):
        for group in groups:
            counts = group.item_counts(record)
            items = Counter(filter(None, counts.values())).most_common(1)
            for key, count in counts.items() if items else ():
                seen[key.name] += 1
                uneven[key.name] += count != items[0][0]
                if not count:
                    optional.add(key.name)
    return optional | {name for name in seen if 2 * uneven[name] > seen[name]}

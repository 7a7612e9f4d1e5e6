"""--split-into: a job for each split."""

from dataclasses import replace

from tfrbrowse.errors import UsageError
from tfrbrowse.pipeline.job import Job
from tfrbrowse.pipeline.known_keys import require_keys
from tfrbrowse.records.keys import KeyFilter
from tfrbrowse.storage.output import OutputOptions

PLACEHOLDER = "{split}"


def split_weights(options: OutputOptions, output: str) -> dict[str, int]:
    """Empty without --split-into."""
    if options.split_into is None:
        if PLACEHOLDER in output:
            raise UsageError(f"{PLACEHOLDER} is for splits. Give --split-into train=0.8,val=0.2.")
        return {}
    from tfrbrowse.pipeline.arranging.shares import parse_shares

    weights = parse_shares(str(options.split_into))
    if PLACEHOLDER not in output:
        raise UsageError(
            f"--split-into needs {PLACEHOLDER} in -o, as in -o '{PLACEHOLDER}.tfrecord'."
        )
    return weights


def split_jobs(job: Job, options: OutputOptions, weights: dict[str, int]) -> list[Job]:
    from tfrbrowse.pipeline.arranging.dividing import divided

    keys = []
    for option, names in ("--stratify", options.stratify), ("--group", options.group):
        keys.append(KeyFilter.parse(names) if names else None)
        if keys[-1]:
            require_keys(f"{option}: ", keys[-1], job)
    if chosen := job.selection.key_filter:
        require_keys("", chosen, job)
    parts = divided(job, job.arranged(), list(weights.values()), "split", *keys)
    for (name, weight), part in zip(weights.items(), parts, strict=True):
        if weight and not part:
            few = "groups" if options.group else "records"
            job.notify(f"The split {name} is empty: there are too few {few} for its share.")
    return [replace(job, part=part) for part in parts]

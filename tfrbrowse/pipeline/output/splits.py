"""--split-into: a job for each split."""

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
    from tfrbrowse.pipeline.stages.arranging.shares import parse_shares

    weights = parse_shares(str(options.split_into))
    if PLACEHOLDER not in output:
        raise UsageError(
            f"--split-into needs {PLACEHOLDER} in -o, as in -o '{PLACEHOLDER}.tfrecord'."
        )
    return weights


def split_jobs(job: Job, options: OutputOptions, weights: dict[str, int]) -> list[Job]:
    from tfrbrowse.pipeline.stages.arranging.splitting import Division, Split

    stratify = _known_keys("--stratify", options.stratify, job)
    group = _known_keys("--group", options.group, job)
    division = Division(weights, job.selection.seed, stratify, group)
    return [job.then(Split(division, name)) for name in weights]


def _known_keys(option: str, names: str | None, job: Job) -> KeyFilter | None:
    if not names:
        return None
    keys = KeyFilter.parse(names)
    require_keys(f"{option}: ", keys, job)
    return keys

"""A job for each split of an output: those of --split-into, or those that the input has."""

from collections import defaultdict
from collections.abc import Mapping

from tfrbrowse.errors import UsageError
from tfrbrowse.formats.options import OutputOptions
from tfrbrowse.formats.tfds.folder import Folder
from tfrbrowse.pipeline.job import Job
from tfrbrowse.records.keys import KeyFilter
from tfrbrowse.storage.identity import identity
from tfrbrowse.storage.locations.paths import is_url
from tfrbrowse.storage.locations.splits import named_split

PLACEHOLDER = "{split}"
_DEFAULT_SPLIT = "train"
USUAL_SPLITS = ("train", "test", "val", "valid", "validation", "dev", "eval", "holdout")


def split_weights(options: OutputOptions) -> dict[str, int]:
    """Empty without --split-into."""
    if options.split_into is None:
        return {}
    from tfrbrowse.pipeline.stages.arranging.shares import parse_shares

    return parse_shares(str(options.split_into))


def split_jobs(job: Job, options: OutputOptions, weights: Mapping[str, int]) -> dict[str, Job]:
    from tfrbrowse.pipeline.stages.arranging.splitting import Division, Split

    if job.selection.pack_tokens and (options.group or options.stratify):
        raise UsageError(
            "--group and --stratify cannot follow --pack-tokens, since a row holds several "
            "documents. Split first, and then pack each split."
        )
    if not (options.group or job.selection.unique):
        _refuse_repeated_file(job)
    stratify = _known_keys("--stratify", options.stratify, job)
    group = _known_keys("--group", options.group, job)
    if job.selection.each and not (group or job.selection.pack_tokens):
        group = _origin_of_items(job)
    division = Division(dict(weights), job.selection.seed, stratify, group)
    return {name: job.then(Split(division, name)) for name in weights}


def _refuse_repeated_file(job: Job) -> None:
    seen = set()
    for file in job.files:
        if (name := file.name if is_url(file.name) else identity(file.name)) in seen:
            raise UsageError(
                f"{file.name} is given twice, so its records would be in several splits. "
                "Give it once, and repeat the training split afterwards."
            )
        seen.add(name)


def _origin_of_items(job: Job) -> KeyFilter:
    """The steps of one episode are nearly alike, so on both sides they would be a leak."""
    if "record_number" not in job.sample().schema().context:
        raise UsageError(
            "After --each, --split-into needs record_number to keep each record's items together, "
            "and an edit has removed it. Choose the written keys with -k, or give --group."
        )
    return KeyFilter.parse("record_number")


def input_split_jobs(job: Job) -> dict[str, Job]:
    """Each runs all the steps on its own files, so no record moves to another split."""
    names = [file.split for file in job.files]
    if not any(names):
        # Such as train.csv and test.csv, which any other output would join.
        named = [named_split(file.name.rpartition("/")[2]) for file in job.files]
        names = named if all(named) and len(set(named)) > 1 else names
    positions = defaultdict(list)
    for position, name in enumerate(names):
        positions[name or _DEFAULT_SPLIT].append(position)
    if len(positions) == 1:
        return {_lone_split_name(next(iter(positions)), job.files[0].name): job}
    if job.selection.unique:
        job.notify("--unique looks within each split. `audit` finds the copies between them.")
    return {name: job.of_files(files) for name, files in positions.items()}


def _lone_split_name(name: str, path: str) -> str:
    """Any shards named A-B.tfrecord-00000-of-00004 seem to have a split, so B may be no such."""
    if name in Folder.holding(path).splits:
        return name
    last_word = name.rpartition("-")[2]
    return last_word if last_word in USUAL_SPLITS else _DEFAULT_SPLIT


def _known_keys(option: str, names: str | None, job: Job) -> KeyFilter | None:
    if not names:
        return None
    keys = KeyFilter.parse(names)
    job.planner.require_keys(f"{option}: ", keys)
    return keys

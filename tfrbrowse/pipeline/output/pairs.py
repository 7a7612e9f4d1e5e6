"""--pairs: the records that --near left out, each with the one that it resembles."""

import json

from tfrbrowse.errors import UsageError
from tfrbrowse.pipeline.job import Job
from tfrbrowse.pipeline.output.export import Export, Written
from tfrbrowse.pipeline.output.inputs import paths_read_by
from tfrbrowse.storage.output import Destination


def export_with_pairs(export: Export, job: Job, path: str) -> Written:
    """The pairs are JSON Lines. After --not-in, `match` is a number in the other data."""
    if Destination(path, inputs=(export.output,)).is_input or path == export.output:
        raise UsageError("--pairs and -o name the same file. Give each its own.")
    if job.selection.each:
        raise UsageError(
            "--pairs lists records by number, and the items of --each share their record's. "
            "Convert with --each first, then give --near and --pairs on that output."
        )
    with Destination(path, export.force, paths_read_by(job)).open() as stream:
        written = export.run(job)
        for step, pairs in job.account.pairs.items():
            for record, match in pairs:
                line = {"record": int(record), "match": int(match), "step": step}
                stream.write(json.dumps(line).encode() + b"\n")
    return written

"""datatrove's MinHash with its defaults. Usage: with_datatrove.py INPUT.jsonl FOLDER"""

import os
import sys

from datatrove.executor import LocalPipelineExecutor
from datatrove.pipeline.dedup import minhash
from datatrove.pipeline.readers import JsonlReader
from datatrove.pipeline.writers import JsonlWriter


def main(path: str, folder: str) -> None:
    def reader() -> JsonlReader:
        return JsonlReader(os.path.dirname(path), glob_pattern=os.path.basename(path))

    signatures, buckets, removed = (f"{folder}/{name}" for name in ("signs", "buckets", "removed"))
    writer = JsonlWriter(folder, "kept.jsonl", compression=None)
    stages = [
        ([reader(), minhash.MinhashDedupSignature(signatures)], 1),
        ([minhash.MinhashDedupBuckets(signatures, buckets)], minhash.MinhashConfig().num_buckets),
        ([minhash.MinhashDedupCluster(buckets, removed)], 1),
        ([reader(), minhash.MinhashDedupFilter(removed), writer], 1),
    ]
    for number, (steps, tasks) in enumerate(stages):
        LocalPipelineExecutor(steps, tasks, workers=1, logging_dir=f"{folder}/log{number}").run()


if __name__ == "__main__":
    main(*sys.argv[1:])

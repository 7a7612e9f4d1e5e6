"""Packs with Grain's first fit. Usage: with_grain.py INPUT OUTPUT LENGTH"""

import sys

import grain
import numpy as np
import tfrecord

_BINS = 1000


def main(path: str, output: str, length: int) -> None:
    pieces = []
    for record in tfrecord.reader.tfrecord_loader(path, None, {"ids": "int"}):
        ids = record["ids"]
        # Grain refuses a document that is longer than a row.
        pieces += [{"ids": ids[start : start + length]} for start in range(0, len(ids), length)]
    source = grain.MapDataset.source(pieces).to_iter_dataset(grain.ReadOptions(num_threads=0))
    rows = grain.experimental.FirstFitPackIterDataset(
        source, length_struct={"ids": length}, num_packing_bins=_BINS
    )
    writer = tfrecord.TFRecordWriter(output)
    for row in rows:
        writer.write({key: (np.asarray(values).tolist(), "int") for key, values in row.items()})
    writer.close()


if __name__ == "__main__":
    main(sys.argv[1], sys.argv[2], int(sys.argv[3]))

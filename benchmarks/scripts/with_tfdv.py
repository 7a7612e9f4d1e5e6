"""Usage: with_tfdv.py JOB ARGUMENT..."""

import sys


def parquet(path: str, output: str) -> None:
    import pyarrow as pa
    import pyarrow.parquet as pq
    import tensorflow as tf
    from tfx_bsl.coders.example_coder import ExamplesToRecordBatchDecoder

    decoder, writer, names = ExamplesToRecordBatchDecoder(), None, None
    for raw in tf.data.TFRecordDataset(path).batch(4096):
        batch = pa.Table.from_batches([decoder.DecodeBatch(raw.numpy().tolist())])
        names = names or batch.schema.names
        batch = batch.select(names)
        writer = writer or pq.ParquetWriter(output, batch.schema)
        writer.write_table(batch)
    writer.close()


def mean_label(path: str) -> None:
    import tensorflow_data_validation as tfdv

    features = tfdv.generate_statistics_from_tfrecord(path).datasets[0].features
    print(next(one.num_stats.mean for one in features if one.path.step[0] == "Label"))


if __name__ == "__main__":
    globals()[sys.argv[1]](*sys.argv[2:])

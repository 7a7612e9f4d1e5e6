"""Commands beside the peers. Each case also checks that the outputs agree."""

import filecmp
import json
from collections.abc import Iterator
from itertools import islice
from pathlib import Path

import numpy as np
import pyarrow.parquet as pq

import tfrbrowse
from benchmarks.bench import Bench, Row, agree, faster, within
from benchmarks.workloads import WIDE_KEYS

MILLION = 1_000_000
_COMPARED_LINES = 500


def first_record(bench: Bench) -> Iterator[Row]:
    path = bench.data.records("wide", MILLION)
    ours = bench.run(bench.tfrbrowse("cat", path, "-n", 1))
    theirs = bench.run(bench.script("tensorflow", "with_tensorflow", "first", path))
    agree(json.loads(ours.text)["Label"], json.loads(theirs.text), "the first label")
    yield faster("`cat -n 1`", ours.seconds, "TensorFlow", theirs.seconds, 10)


def count_and_verify(bench: Bench) -> Iterator[Row]:
    path = bench.data.records("wide", MILLION)
    count, reader, verify = bench.run_in_turn(
        5,
        bench.tfrbrowse("count", path),
        bench.script("readers", "with_tfr_reader", "count", path),
        bench.tfrbrowse("verify", path, "--json"),
    )
    batched = bench.run(bench.script("tensorflow", "with_tensorflow", "count", path))
    counts = {count.text, batched.text, reader.text, str(json.loads(verify.text)["records"])}
    agree(counts, {str(MILLION)}, "the count")
    job = f"wide, {MILLION:,}"
    yield faster(f"`count`, {job}", count.seconds, "batched tf.data", batched.seconds, 8)
    yield faster(f"`count`, {job}", count.seconds, "tfr-reader", reader.seconds, 2)
    yield faster(f"`verify`, {job}", verify.seconds, "batched tf.data", batched.seconds, 8)


def json_lines(bench: Bench) -> Iterator[Row]:
    sizes = {"wide": MILLION, "small": MILLION, "tokens": 200_000, "sequences": 100_000}
    for name, records in {**sizes, "images": 20_000}.items():
        count = bench.scaled(records)
        path = bench.data.records(name, count)
        ours = bench.run(bench.tfrbrowse("cat", path))
        peer, command = "tfr-reader", bench.script("readers", "with_tfr_reader", "jsonl", path)
        if name == "sequences":
            peer = "TensorFlow"
            command = bench.script("tensorflow", "with_tensorflow", "sequences_jsonl", path)
        theirs = bench.run(command, once=True)
        agree(_json_digest(ours.output), _json_digest(theirs.output), f"the JSON of {name}")
        least = 10 if name == "wide" else None
        yield faster(f"to JSON Lines, {name}, {count:,}", ours.seconds, peer, theirs.seconds, least)


def parquet(bench: Bench) -> Iterator[Row]:
    count = bench.scaled(MILLION)
    path = bench.data.records("wide", count)
    outputs = bench.scratch / "ours.parquet", bench.scratch / "theirs.parquet"
    ours = bench.run(bench.tfrbrowse("convert", path, "-o", outputs[0], "--force"))
    theirs = bench.run(bench.script("tfdv", "with_tfdv", "parquet", path, outputs[1]))
    scalars, lists = map(pq.read_table, outputs)
    differing = [
        k for k in WIDE_KEYS if scalars[k].combine_chunks() != lists[k].combine_chunks().flatten()
    ]
    agree(differing, [], "these columns")
    yield faster(f"to Parquet, wide, {count:,}", ours.seconds, "tfx-bsl", theirs.seconds, 15)


def from_csv(bench: Bench) -> Iterator[Row]:
    count = bench.scaled(MILLION)
    path = bench.data.wide_csv(count)
    outputs = bench.scratch / "ours.tfrecord", bench.scratch / "theirs.tfrecord"
    ours = bench.run(bench.tfrbrowse("convert", path, "-o", outputs[0], "--force"))
    theirs = bench.run(bench.script("tensorflow", "with_tensorflow", "from_csv", path, outputs[1]))
    spread = [
        [{key: values.tolist() for key, values in record.items()} for record in records[::97]]
        for records in map(tfrbrowse.open, outputs)
    ]
    agree(*spread, "the records")
    peer = "csv.reader and TFRecordWriter"
    yield faster(f"CSV to TFRecord, wide, {count:,}", ours.seconds, peer, theirs.seconds, 50)


def filtering(bench: Bench) -> Iterator[Row]:
    count = bench.scaled(MILLION)
    path = bench.data.records("wide", count)
    ours = bench.run(bench.tfrbrowse("count", path, "--where", "Label == 3"))
    theirs = bench.run(bench.script("tensorflow", "with_tensorflow", "label_is_three", path))
    agree(ours.text, theirs.text, "the matches")
    job = f"a one-key filter, wide, {count:,}"
    yield faster(job, ours.seconds, "TensorFlow loop", theirs.seconds, 20)


def stats(bench: Bench) -> Iterator[Row]:
    count = bench.scaled(MILLION)
    path = bench.data.records("wide", count)
    ours = bench.run(bench.tfrbrowse("stats", path, "--json"))
    theirs = bench.run(bench.script("tfdv", "with_tfdv", "mean_label", path))
    means = json.loads(ours.text)["context"]["Label"]["mean"], float(theirs.text.split()[-1])
    agree(*(round(mean, 6) for mean in means), "the mean label")
    yield faster(f"`stats`, wide, {count:,}", ours.seconds, "TFDV", theirs.seconds, 40)


def text(bench: Bench) -> Iterator[Row]:
    count = bench.scaled(200_000)
    path, vocabulary = bench.data.records("tokens", count), bench.data.vocabulary()
    style = "--key", "output", "--vocab", vocabulary, "--style", "ctrl"
    ours = bench.run(bench.tfrbrowse("text", path, *style))
    theirs = bench.run(bench.script("tensorflow", "with_tensorflow", "text", path, vocabulary))
    agree(filecmp.cmp(ours.output, theirs.output, shallow=False), True, "the text")
    job = f"`text --style ctrl`, tokens, {count:,}"
    yield faster(job, ours.seconds, "TensorFlow loop", theirs.seconds, 10)


def checking(bench: Bench) -> Iterator[Row]:
    count = bench.scaled(MILLION)
    paths = (bench.data.records(name, count) for name in ("wide", "half-bad"))
    run = bench.run(bench.script("tensorflow", "checking", *paths))
    loop, good, half_bad = map(float, run.text.split())
    yield faster(f"check, a record of wide, {count:,}", good, "TensorFlow loop", loop, 20)
    yield within("the same with half failing", half_bad, "none failing", good, 3)


def random_access(bench: Bench) -> Iterator[Row]:
    for name in ("small", "wide"):
        path = bench.data.records(name, MILLION)
        ours = bench.run(bench.script("tensorflow", "random_access", path), once=True).text.split()
        command = bench.script("readers", "with_tfr_reader", "random_access", path)
        theirs = bench.run(command, once=True).text.split()
        agree(ours[1], theirs[1], "the labels read")
        job = f"a random record by `tfrbrowse.open`, {name}"
        yield faster(job, float(ours[0]), "tfr-reader", float(theirs[0]), 1)


def engines(bench: Bench) -> Iterator[Row]:
    count = bench.scaled(MILLION)
    command = bench.tfrbrowse("cat", bench.data.records("wide", count), "--engine")
    ours, theirs = (bench.run([*command, name], once=True) for name in ("kernel", "tensorflow"))
    agree(filecmp.cmp(ours.output, theirs.output, shallow=False), True, "the JSON")
    job = f"the default engine, to JSON Lines, wide, {count:,}"
    yield faster(job, ours.seconds, "`--engine tensorflow`", theirs.seconds)


def scaling(bench: Bench) -> Iterator[Row]:
    shards = bench.data.shards("wide", MILLION, 8)
    one, two = bench.run_in_turn(3, *(bench.tfrbrowse("cat", shards, "--jobs", n) for n in (1, 2)))
    agree(filecmp.cmp(one.output, two.output, shallow=False), True, "the JSON")
    job = f"two workers, to JSON Lines, wide, {MILLION:,} in 8 shards"
    yield faster(job, two.seconds, "one", one.seconds, 1.7)

    output = "-o", bench.scratch / "out.jsonl", "--force"
    small, large = (
        bench.run(bench.tfrbrowse("convert", bench.data.records("wide", n), *output), once=True)
        for n in (MILLION // 10, MILLION)
    )
    yield within(f"to JSON Lines, wide, {MILLION:,}", large.seconds, "a tenth", small.seconds, 11)
    growth = large.peak_mb / small.peak_mb
    sizes = f"{large.peak_mb:.0f} MB", f"a tenth: {small.peak_mb:.0f} MB", f"{growth:.2f}x"
    yield Row("its peak memory", *sizes, "within 1.2x", growth <= 1.2)


def _json_digest(path: Path) -> tuple[int, list[object]]:
    """The number of lines, and the first few with their floats as float32."""
    with path.open("rb") as lines:
        head = [json.loads(line, parse_float=np.float32) for line in islice(lines, _COMPARED_LINES)]
        return len(head) + sum(1 for _ in lines), head


CASES = [
    first_record,
    count_and_verify,
    json_lines,
    parquet,
    from_csv,
    filtering,
    stats,
    text,
    checking,
    random_access,
    engines,
    scaling,
]

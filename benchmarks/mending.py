"""Edits, deduplication and shuffling, beside the scripts that they replace."""

import json
import sys
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pyarrow as pa

import tfrbrowse
from benchmarks.bench import Bench, Command, Row, agree, faster, peak_mb, within
from benchmarks.workloads import WIDE_KEYS

MILLION = 1_000_000
_MOST_MB = 600


def shuffle(bench: Bench) -> Iterator[Row]:
    path, output = bench.data.records("wide", MILLION), bench.scratch / "ours.tfrecord"
    options = "--shuffle", "-o", output, "--force"
    peer = bench.script("tensorflow", "mending", "shuffle", path, bench.scratch / "theirs.tfrecord")
    ours, theirs = bench.run_in_turn(5, bench.tfrbrowse("convert", path, *options), peer)
    agree(output.stat().st_size, (bench.scratch / "theirs.tfrecord").stat().st_size, "the size")
    job = f"`--shuffle`, wide, {MILLION:,}"
    yield faster(job, ours.seconds, "batched tf.data and TFRecordWriter", theirs.seconds, 3)
    one, ten = (peak_mb(bench.tfrbrowse("convert", *[path] * n, *options)) for n in (1, 10))
    yield Row("its memory, in all processes", f"{one:.0f} MB", "", "", "600 MB", one < _MOST_MB)
    sizes = f"{ten:.0f} MB", "", f"{ten / one:.2f}x"
    yield Row("the same at ten times the data", *sizes, "within 1.1x", ten <= 1.1 * one)


def relabel(bench: Bench) -> Iterator[Row]:
    path = bench.data.records("wide", MILLION)
    outputs = bench.scratch / "ours.tfrecord", bench.scratch / "theirs.tfrecord"
    edits = "--rename", "Feature1=first", "--put", "Label={0: 1, 1: 0}.get(Label, Label)"
    ours = bench.run(bench.tfrbrowse("convert", path, *edits, "-o", outputs[0], "--force"))
    theirs = bench.run(
        bench.script("tensorflow", "mending", "relabel", path, outputs[1]), once=True
    )
    agree(tfrbrowse.diff(*outputs, limit=20_000).to_dict()["same_order"], True, "the records")
    job = f"rename a key and remap a label, wide, {MILLION:,}"
    yield faster(job, ours.seconds, "protobuf loop", theirs.seconds, 10)


def keep(bench: Bench) -> Iterator[Row]:
    count = bench.scaled(2_000)
    outputs = bench.scratch / "ours.tfrecord", bench.scratch / "theirs.tfrecord"
    options = "--keep", "steps: from_first(any(action != 0))", "-o", outputs[0], "--force"
    folder = bench.data.episodes(count)
    ours = bench.run(bench.tfrbrowse("convert", folder, *options))
    peer = [sys.executable, Path(__file__).parent / "scripts" / "trim_with_tfds.py"]
    theirs = bench.run([*peer, folder, outputs[1]], once=True)
    agree(tfrbrowse.diff(*outputs).to_dict()["same_order"], True, "the episodes")
    job = f"`--keep`, {count:,} episodes with pictures"
    yield faster(job, ours.seconds, "a loop over TFDS", theirs.seconds, 10)
    yield _memory_growth(bench, "convert", folder, options)


def action_statistics(bench: Bench) -> Iterator[Row]:
    count = bench.scaled(2_000)
    folder, options = bench.data.episodes(count), ("-k", "steps/action", "--json")
    ours = bench.run(bench.tfrbrowse("stats", folder, *options))
    peer = [sys.executable, Path(__file__).parent / "scripts" / "actions_with_tfds.py"]
    theirs = bench.run([*peer, folder], once=True)
    dimensions = json.loads(ours.text)["context"]["steps/action"]["dimensions"]
    for name, expected in json.loads(theirs.text.splitlines()[-1]).items():
        agree(np.allclose([figures[name] for figures in dimensions], expected), True, name)
    job = f"statistics of actions, {count:,} episodes with pictures"
    yield faster(job, ours.seconds, "a loop over TFDS", theirs.seconds, 10)
    yield _memory_growth(bench, "stats", folder, options)


def _memory_growth(bench: Bench, command: str, folder: Path, options: Command) -> Row:
    shards = list(folder.glob("*.tfrecord*"))
    one, five = (peak_mb(bench.tfrbrowse(command, *shards * n, *options)) for n in (1, 5))
    sizes = f"{five:.0f} MB", f"a fifth: {one:.0f} MB", f"{five / one:.2f}x"
    return Row("its memory at five times the data", *sizes, "within 1.1x", five <= 1.1 * one)


def edit_large_record(bench: Bench) -> Iterator[Row]:
    path, output = bench.data.small_integers(20 * MILLION), bench.scratch / "out.tfrecord"
    ours = bench.run(bench.tfrbrowse("convert", path, "--put", "v=v+1", "-o", output), once=True)
    before, after = (tfrbrowse.open(file)[0]["v"] for file in (path, output))
    agree(np.array_equal(before + 1, after), True, "the values")
    ratio = ours.peak_mb * MILLION / before.nbytes
    sizes = f"{ours.peak_mb:.0f} MB", "", f"{ratio:.1f}x its decoded size"
    yield Row("memory, `--put v=v+1` on 20 million integers", *sizes, "within 4x", ratio <= 4)


def edit_rare_keys(bench: Bench) -> Iterator[Row]:
    output = "-o", bench.scratch / "out.tfrecord", "--force"
    for edit in "--rename w*_0=v", "--rename w*=v*", "--drop w*_1", "--put v=w1_1+1":
        small, large = (
            bench.run(bench.tfrbrowse("convert", path, *edit.split(), *output), once=True)
            for path in (bench.data.rare_keys(1_000), bench.data.rare_keys(10_000))
        )
        yield within(f"`{edit}`, 100,000 rare keys, CPU", large.cpu, "a tenth", small.cpu, 11)


def unique(bench: Bench) -> Iterator[Row]:
    # The other workloads repeat a few records, and writing only those would flatter.
    path = bench.scratch / "distinct.tfrecord"
    values = np.random.default_rng(0).integers(200, size=(len(WIDE_KEYS), MILLION))
    tfrbrowse.write(pa.table(dict(zip(WIDE_KEYS, values, strict=True))), path)
    command = bench.tfrbrowse("convert", path, "-o", bench.scratch / "out.tfrecord", "--force")
    copy, ours = bench.run_in_turn(3, command, [*command, "--unique"])
    agree(tfrbrowse.count(bench.scratch / "out.tfrecord"), MILLION, "the records kept")
    yield within(f"`--unique`, wide, {MILLION:,}", ours.seconds, "a copy", copy.seconds, 1.5)


CASES = [shuffle, relabel, keep, action_statistics, edit_large_record, edit_rare_keys, unique]

"""SQL, --map, packing and near copies."""

import json
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pyarrow as pa

import tfrbrowse
from benchmarks.bench import Bench, Command, Row, agree, faster, peak_mb, within
from benchmarks.scripts import mapping

MILLION = 1_000_000
_MOST_MB = 600
_ROW_LENGTH = 2048
_VOCABULARY = 30_000


def group_by(bench: Bench) -> Iterator[Row]:
    path = bench.data.records("wide", MILLION)
    query = "select Label, count(*), avg(Feature7) from data group by 1 order by 1"
    ours, base = bench.run_in_turn(
        5,
        bench.tfrbrowse("sql", query, path, "--json"),
        bench.tfrbrowse("count", path, "--where", "Label == 3"),
    )
    agree(
        list(json.loads(ours.text)["rows"][3].values())[1], int(base.text), "the count of a label"
    )
    job = f"`sql`, a group-by on 2 of 51 columns, {MILLION:,}"
    yield within(job, ours.seconds, "a one-key filter", base.seconds, 2)
    yield _memory(bench.tfrbrowse("sql", query, *[path] * 10))


def map_function(bench: Bench) -> Iterator[Row]:
    count = bench.scaled(200_000)
    path = bench.data.records("small", count)
    outputs = bench.scratch / "ours.tfrecord", bench.scratch / "theirs.tfrecord"
    options = "--map", f"{mapping.__file__}:next_label", "-o", outputs[0], "--force"
    ours = bench.run(bench.tfrbrowse("convert", path, *options))
    theirs = bench.run(bench.script("tensorflow", "mapping", path, outputs[1]), once=True)
    agree(tfrbrowse.diff(*outputs).to_dict()["same_order"], True, "the records")
    job = f"`--map` with a trivial function, small, {count:,}"
    yield faster(job, ours.seconds, "`parse_single_example` loop", theirs.seconds, 10)
    yield _memory(bench.tfrbrowse("convert", *[path] * 10, *options))


def packing(bench: Bench) -> Iterator[Row]:
    random, count = np.random.default_rng(0), bench.scaled(100_000)
    offsets = np.cumsum([0, *random.lognormal(5.5, 1, count).astype(int) + 1])
    ids = pa.LargeListArray.from_arrays(offsets, random.integers(1, _VOCABULARY, offsets[-1]))
    tfrbrowse.write(pa.table({"ids": ids}), path := bench.scratch / "documents.tfrecord")
    outputs = bench.scratch / "ours.tfrecord", bench.scratch / "theirs.tfrecord"
    options = "--pack-tokens", f"ids={_ROW_LENGTH}", "-o", outputs[0], "--force"
    ours = bench.run(bench.tfrbrowse("convert", path, *options))
    theirs = bench.run(
        bench.script("grain", "with_grain", path, outputs[1], _ROW_LENGTH), once=True
    )
    agree(*map(_token_counts, outputs), "how often each token occurs")
    job = f"`--pack-tokens`, {count:,} documents into rows of {_ROW_LENGTH:,}"
    yield faster(job, ours.seconds, "Grain's first fit, read and written", theirs.seconds, 10)
    our_fill, their_fill = (offsets[-1] / _ROW_LENGTH / tfrbrowse.count(out) for out in outputs)
    fills = f"{our_fill:.2%}", f"Grain: {their_fill:.2%}"
    yield Row("the places that it fills", *fills, "", "as full", our_fill >= their_fill)
    yield _memory(bench.tfrbrowse("convert", *[path] * 10, *options))


def near_copies(bench: Bench) -> Iterator[Row]:
    count = bench.scaled(20_000)
    documents = _documents_and_copies(count, seed=0)
    lines, path = bench.scratch / "corpus.jsonl", bench.scratch / "corpus.tfrecord"
    lines.write_text("".join(json.dumps(document) + "\n" for document in documents))
    tfrbrowse.write(documents, path)
    output, folder = bench.scratch / "ours.tfrecord", bench.scratch / "datatrove"
    options = "--unique", "--near", "-o", output, "--force"
    ours = bench.run(bench.tfrbrowse("convert", path, *options, "-j", 1))
    theirs = bench.run(bench.script("datatrove", "with_datatrove", lines, folder), once=True)
    job = f"`--unique --near`, {len(documents):,} documents, one core"
    yield faster(job, ours.seconds, "datatrove's MinHash", theirs.seconds, 10)

    recalls = []
    for kept in output, folder / "kept.jsonl":
        ids = [int(record["id"][0]) for record in tfrbrowse.open(kept, keys="id")]
        agree(len({number % count for number in ids}), count, "the documents that are left")
        recalls.append((len(documents) - len(ids)) / (len(documents) - count))
    shares = f"{recalls[0]:.1%}", f"datatrove: {recalls[1]:.1%}"
    yield Row("the near copies that it finds", *shares, "", "as many", recalls[0] >= recalls[1])
    larger = [bench.scratch / f"more-{seed}.tfrecord" for seed in range(10)]
    for seed, part in enumerate(larger):
        tfrbrowse.write(_documents_and_copies(count, seed), part)
    yield _memory(bench.tfrbrowse("convert", *larger, *options))


def _documents_and_copies(count: int, seed: int) -> list[dict[str, object]]:
    """Words drawn by Zipf's law. A tenth come again, with 1% to 5% of their words changed."""
    random = np.random.default_rng(seed)
    letters = random.integers(ord("a"), ord("z") + 1, (_VOCABULARY, 9), np.uint8)
    words = np.array([row[: 2 + row[0] % 8].tobytes().decode() for row in letters], object)
    shares = np.cumsum(1 / np.arange(1, _VOCABULARY + 1))
    texts = [
        words[np.searchsorted(shares, random.random(length) * shares[-1])]
        for length in random.integers(100, 600, count)
    ]
    for text in texts[: count // 10]:
        is_changed = random.random(len(text)) < random.uniform(0.01, 0.05)
        texts.append(np.where(is_changed, random.choice(words, len(text)), text))
    return [{"id": str(number), "text": " ".join(text)} for number, text in enumerate(texts)]


def _token_counts(path: Path) -> list[int]:
    counts = np.zeros(_VOCABULARY, np.int64)
    for row in tfrbrowse.open(path):
        counts += np.bincount(row["ids"][row["ids_segment_ids"] > 0], minlength=_VOCABULARY)
    return counts.tolist()


def _memory(command: Command) -> Row:
    megabytes = peak_mb(command)
    job = "its memory at ten times the data, in all processes"
    return Row(job, f"{megabytes:.0f} MB", "", "", f"{_MOST_MB} MB", megabytes < _MOST_MB)


CASES = [group_by, map_function, packing, near_copies]

"""The audit: of a table beside `stats`, pictures beside CleanVision, labels beside cleanlab."""

import io
import json
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from PIL import Image

from benchmarks.bench import Bench, Row, agree, faster, within
from tfrbrowse.demo.examples import example
from tfrbrowse.storage.tfrecord.framing import frame

#: One picture in this many is the one before it, saved again at a lower quality.
_COPY_EVERY = 200


def audit_table(bench: Bench) -> Iterator[Row]:
    count = bench.scaled(1_000_000)
    path = bench.data.records("wide", count)
    audit, stats = bench.run_in_turn(
        3,
        bench.tfrbrowse("audit", path, "--json", "--fail-on", "never"),
        bench.tfrbrowse("stats", path, "--json"),
    )
    agree(json.loads(audit.text)["records"], json.loads(stats.text)["records"], "records")
    yield within(f"`audit`, wide, {count:,}", audit.seconds, "`stats`", stats.seconds, 2)


def audit_pictures(bench: Bench) -> Iterator[Row]:
    count = bench.scaled(4000)
    path, folder = bench.scratch / "pictures.tfrecord", bench.scratch / "pictures"
    copies = _write_pictures(count, path, folder)
    ours, theirs = bench.run_in_turn(
        2,
        bench.tfrbrowse("audit", path, "--json", "--fail-on", "never"),
        bench.script("cleanvision", "audit_with_cleanvision", folder),
    )
    found = {one["check"]: one["records"] for one in json.loads(ours.text)["findings"]}
    agree(found.get("near_duplicates", []), copies, "the copies found")
    agree(int(theirs.text.split()[-1]), count, "pictures")
    yield faster(
        f"`audit`, {count:,} JPEGs of 640x480", ours.seconds, "CleanVision", theirs.seconds, 15
    )


def _write_pictures(count: int, path: Path, folder: Path) -> list[int]:
    """The same pictures as records and as files. Returns the numbers of those that are alike."""
    random, copies = np.random.default_rng(0), []
    folder.mkdir()
    with path.open("wb") as records:
        for number in range(count):
            if is_copy := number % _COPY_EVERY == _COPY_EVERY - 1:
                copies += [number - 1, number]
            else:
                blobs = Image.fromarray(random.integers(256, size=(24, 32, 3), dtype=np.uint8))
                picture = blobs.resize((640, 480), Image.Resampling.BICUBIC)
            picture.save(stream := io.BytesIO(), "JPEG", quality=60 if is_copy else 90)
            (folder / f"{number}.jpg").write_bytes(stream.getvalue())
            records.write(frame([example({"image": stream.getvalue(), "label": number % 10})]))
    return copies


def audit_labels(bench: Bench) -> Iterator[Row]:
    """Both are given the same pixels. Each list is cut where it has found as many as the other."""
    saved, path = bench.scratch / "mnist.npz", bench.scratch / "mnist.tfrecord"
    peer = bench.run(bench.script("cleanlab", "labels_with_cleanlab", saved), once=True)
    said, data = json.loads(peer.text), np.load(saved)
    rows = zip(data["pixels"].tolist(), data["label"].tolist(), strict=True)
    path.write_bytes(frame([example({"pixels": row, "label": label}) for row, label in rows]))
    report = json.loads(bench.run(bench.tfrbrowse("audit", path, "--json"), once=True).text)
    [ours] = [found["records"] for found in report["findings"] if found["check"] == "wrong_label"]
    for model, theirs in said["flagged"].items():
        hits = [np.isin(ranked, said["flipped"]).cumsum() for ranked in (ours, theirs)]
        found = min(counts[-1] for counts in hits)
        our_cost, their_cost = (counts.searchsorted(found) + 1 for counts in hits)
        yield Row(
            "`audit`, 80 wrong labels in 2,000 of MNIST",
            f"{hits[0][-1]} of {len(ours)} flagged",
            f"cleanlab, {model}: {hits[1][-1]} of {len(theirs)}",
            f"{found} found in {our_cost} against {their_cost}",
            "as precise",
            bool(our_cost <= their_cost),
        )


CASES = [audit_table, audit_pictures, audit_labels]

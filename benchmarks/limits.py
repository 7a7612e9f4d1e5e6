"""How near we come to what the machine can do, and whether cost follows the data."""

import filecmp
import json
import platform
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path

from benchmarks.bench import Bench, Row, agree, duration, within
from benchmarks.browser import Session

MILLION = 1_000_000
#: Bare loops in C with no error handling. It is not part of the project.
FLOOR = Path(__file__).parent.parent.parent / "shared" / "floor.c"
_LARGE_MB = 100


def floor(bench: Bench) -> Iterator[Row]:
    if not FLOOR.exists() or platform.machine() != "x86_64":
        print(f"Skipped floor: it needs x86-64 and {FLOOR}.", file=sys.stderr)
        return
    program, path = bench.scratch / "floor", bench.data.records("wide", MILLION)
    subprocess.run(["cc", "-O3", "-msse4.2", FLOOR, "-o", program], check=True)
    for title, job, arguments, most in [
        ("`count`", "count", ["count"], 1.5),
        ("`verify`", "verify", ["verify", "--json"], 1.5),
        ("`count -w 'Label == 1'`", "filter", ["count", "-w", "Label == 1"], 3),
        ("to JSON Lines", "jsonl", ["cat"], 3),
    ]:
        command = bench.tfrbrowse(*arguments, path, "-j", 1)
        ours, bare = bench.run_in_turn(5, command, [program, job, path])
        if job == "jsonl":
            agree(*(_outline(run.output) for run in (ours, bare)), "the JSON")
        else:
            found = json.loads(ours.text)
            agree(found["records"] if job == "verify" else found, int(bare.text), "the count")
        yield within(f"{title}, wide, {MILLION:,}, CPU", ours.cpu, "bare C", bare.cpu, most)
    start = bench.run(bench.tfrbrowse("count", bench.data.records("wide", 1)))
    yield Row(
        "`count` of one record, CPU", duration(start.cpu), "", "the start-up in each row above"
    )


def rare_keys(bench: Bench) -> Iterator[Row]:
    """Each record has ten keys of its own, so ten times the records is ten times the keys too."""
    output = "-o", bench.scratch / "out.tfrecord", "--force"
    for title, command, records in [
        ("to JSON Lines", ["cat"], 3_000),
        ("`schema --all`", ["schema", "--all", "--json"], 3_000),
        ("`convert --unique`", ["convert", "--unique", *output], 3_000),
        # Statistics cover 10,000 keys at most.
        ("`stats`", ["stats", "--json"], 100),
    ]:
        paths = (bench.data.rare_keys(count) for count in (records, 10 * records))
        small, large = (bench.run(bench.tfrbrowse(*command, p, "-j", 1), once=True) for p in paths)
        job = f"{title}, {100 * records:,} rare keys, CPU"
        yield within(job, large.cpu, "a tenth", small.cpu, 11)
        growth = large.peak_mb / small.peak_mb
        sizes = f"{large.peak_mb:.0f} MB", f"a tenth: {small.peak_mb:.0f} MB", f"{growth:.1f}x"
        yield Row("its peak memory", *sizes, "within 11x", growth <= 11)


def large_record(bench: Bench) -> Iterator[Row]:
    for dtype in "bytes", "float":
        path, peaks = bench.data.one_record(dtype, _LARGE_MB * MILLION), {}
        with Session(bench, bench.tfrbrowse(path)) as session:
            session.wait_for(f"{dtype}[")
            session.take(3)
            peaks["shown"] = _peak_mb(session)
        for name, suffix in {
            "TFRecord": "tfrecord",
            "JSON Lines": "jsonl",
            "Parquet": "parquet",
        }.items():
            output = bench.scratch / f"out.{suffix}"
            command = bench.tfrbrowse("convert", path, "-o", output, "--force", "-j", 1)
            peaks[f"to {name}"] = bench.run(command, once=True).peak_mb
        agree(filecmp.cmp(path, bench.scratch / "out.tfrecord", shallow=False), True, "the copy")
        for job, peak in peaks.items():
            ratio = peak / _LARGE_MB
            title = f"memory, a {_LARGE_MB} MB record of {dtype}, {job}"
            yield Row(
                title, f"{peak:.0f} MB", "", f"{ratio:.1f}x its size", "within 4x", ratio <= 4
            )


def _peak_mb(session: Session) -> float:
    """Linux keeps the peak. Elsewhere, this is what the browser holds now."""
    status = Path(f"/proc/{session._child.pid}/status")
    if not status.exists():
        return session.resident_mb()
    return int(status.read_text().partition("VmHWM:")[2].split()[0]) * 1024 / 1e6


def _outline(path: Path) -> tuple[int, list[object]]:
    with path.open("rb") as lines:
        return path.stat().st_size, [json.loads(next(lines)) for _ in range(500)]


def statistics_of_a_long_list(bench: Bench) -> Iterator[Row]:
    count = 20 * MILLION
    ours = bench.run(
        bench.tfrbrowse("stats", bench.data.small_integers(count), "--json"), once=True
    )
    agree(json.loads(ours.text)["context"]["v"]["values"], count, "the values")
    ratio = ours.peak_mb * MILLION / (8 * count)
    sizes = f"{ours.peak_mb:.0f} MB", "", f"{ratio:.1f}x its decoded size"
    yield Row("memory, `stats` on 20 million integers", *sizes, "within 4x", ratio <= 4)


CASES = [statistics_of_a_long_list, floor, rare_keys, large_record]

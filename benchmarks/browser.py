"""The browser in a real pty of 120x40, timed from a key to the bytes that answer it."""

import random
import re
import statistics
import tempfile
import time
from collections.abc import Iterator
from functools import partial

import pexpect
import psutil

from benchmarks.bench import Bench, Command, Row, duration, in_turn, median_of, under, warm, within
from tfrbrowse.demo import write_demo

_FIRST_RECORD = "int64[1]"
_TYPING_GAP_SECONDS = 0.15
_HELD_GAP_SECONDS = 0.033


class Session:
    def __init__(self, bench: Bench, command: Command) -> None:
        self.started = time.perf_counter()
        program, *arguments = map(str, command)
        # Each session starts at the first record, whatever the last one remembered.
        state = tempfile.mkdtemp(prefix="state-", dir=bench.scratch)
        environment = {**bench.environment, "TERM": "xterm-256color", "XDG_STATE_HOME": state}
        self._child = pexpect.spawn(
            program, arguments, dimensions=(40, 120), env=environment, cwd=bench.scratch
        )
        self._child.delaybeforesend = self._child.delayafterread = None
        self._child.maxread = 1 << 16

    def __enter__(self) -> "Session":
        return self

    def __exit__(self, *error: object) -> None:
        self._child.terminate(force=True)

    def wait_for(self, text: str, since: float | None = None, patience: float = 60) -> float:
        self._child.expect_exact(text.encode(), timeout=patience)
        return time.perf_counter() - (since or self.started)

    def answer(self, keys: str, text: str) -> float:
        pressed = time.perf_counter()
        self._child.send(keys)
        return self.wait_for(text, pressed)

    def send(self, keys: str) -> None:
        self._child.send(keys)

    def take(self, seconds: float) -> bytes:
        """Everything that arrives in that time."""
        self._child.expect([pexpect.TIMEOUT], timeout=seconds)
        taken = self._child.before
        if taken:
            self._child.expect(re.compile(b".+", re.DOTALL))
        return taken

    def resident_mb(self) -> float:
        return psutil.Process(self._child.pid).memory_info().rss / 1e6


def _first_paint(bench: Bench, command: Command, text: str) -> float:
    bench.forget_indexes()
    with Session(bench, command) as session:
        return session.wait_for(text)


def _key_times(session: Session, first: int, busy: bytes) -> list[float]:
    """Of moving down, for as long as the status line says that the browser is busy."""
    times = []
    for number in range(first + 1, first + 61):
        pressed = time.perf_counter()
        session.send("j")
        seconds = session.wait_for(f"#{number} of", pressed)
        if busy not in session.take(_TYPING_GAP_SECONDS):
            break
        times.append(seconds)
    return times


def _latency(job: str, times: list[float], most: float) -> Row:
    return under(
        job, statistics.median(times), most, f"worst of {len(times)}: {duration(max(times))}"
    )


def first_paint(bench: Bench) -> Iterator[Row]:
    paths = {
        "1 MB": bench.data.records("wide", 1_100),
        "5 GB": bench.data.records("wide", 5_300_000),
        "10,000 shards": bench.data.shards("wide", 500_000, 10_000),
        "CSV": bench.data.wide_csv(200_000),
    }
    empty, *times = in_turn(
        9,
        partial(_first_paint, bench, bench.script("tensorflow", "empty_app"), "painted"),
        *(partial(_first_paint, bench, bench.tfrbrowse(p), _FIRST_RECORD) for p in paths.values()),
    )
    for size, ours in zip(paths, times, strict=True):
        yield within(f"first record painted, {size}", ours, "an empty Textual app", empty, 2.5)


def many_records(bench: Bench) -> Iterator[Row]:
    path = bench.data.records("tiny", 50_000_000)
    warm(path)
    with Session(bench, bench.tfrbrowse(path)) as session:
        first = session.wait_for(_FIRST_RECORD)
        yield _latency("a key press while indexing", _key_times(session, 0, b"indexing"), 0.05)
        session.send("G")
        session.wait_for("#49,999,999 of 50,000,000", patience=600)
        session.take(2)
        peak = session.resident_mb()
        yield Row("memory, 50,000,000 records", f"{peak:.0f} MB", "", "", "200 MB", peak < 200)

    def reopen() -> float:
        with Session(bench, bench.tfrbrowse(path)) as session:
            session.wait_for("Table")
            session.send("G")
            return session.wait_for("tfrecord:49999999")

    yield within("a second open, to its last record", median_of(reopen), "first paint", first, 1.5)


def exporting(bench: Bench) -> Iterator[Row]:
    with Session(bench, bench.tfrbrowse(bench.data.records("wide", 1_000_000))) as session:
        session.wait_for("of 1,000,000 ")
        session.take(8)
        sizes = []
        for _ in range(60):
            session.send("j")
            sizes.append(len(session.take(0.3)) / 1000)
        mean, idle = statistics.mean(sizes), len(session.take(3))
        detail = f"worst of 60: {max(sizes):.1f} KB"
        yield Row("sent for a cursor move, wide", f"{mean:.1f} KB", "", detail, "8 KB", mean < 8)
        yield Row("sent in 3 idle seconds", f"{idle} B", "", "", "none", not idle)

        session.answer("ax", "tfrbrowse convert")
        session.take(1)
        session.answer("\x13", "cancel")
        session.answer("b", "exporting")
        yield _latency("a key press while exporting", _key_times(session, 60, b"exporting"), 0.05)


def gzip_jumps(bench: Bench) -> Iterator[Row]:
    count = 3_400_000
    path = bench.data.records("tokens", count, ".tfrecord.gz")
    warm(path)
    with Session(bench, bench.tfrbrowse(path)) as session:
        session.wait_for(f"of {count:,} ", patience=600)
        session.take(5)
        times = []
        for number in random.Random(0).sample(range(count), 20):
            session.send(f":{number}")
            session.take(0.5)
            times.append(session.answer("\r", f".gz:{number}"))
            session.take(0.5)
        yield _latency(f"a jump in a {path.stat().st_size / 1e9:.1f} GB gzip file", times, 0.1)


def pictures(bench: Bench) -> Iterator[Row]:
    with Session(bench, bench.tfrbrowse(bench.data.records("images", 1000))) as session:
        session.wait_for("RGB")
        session.take(2)
        sent = 0
        for _ in range(60):
            session.send("j")
            sent += len(session.take(_HELD_GAP_SECONDS))
        mean = sent / 60_000
        job = "sent for a cursor move beside a picture, key held"
        yield Row(job, f"{mean:.1f} KB", "", "", "8 KB", mean < 8)
        session.take(2)
        session.answer("i", "RGB")
        times = []
        for _ in range(20):
            session.take(0.7)
            times.append(session.answer("j", "RGB"))
        yield _latency("the next 640x480 picture", times, 0.1)


def workbench(bench: Bench) -> Iterator[Row]:
    spec = bench.scratch / "spec.py"
    spec.write_text(
        "N = 1\n"
        "spec = {f'Feature{n}': tf.io.FixedLenFeature([], tf.int64) for n in range(1, 51)}\n"
        "spec['Label'] = tf.io.FixedLenFeature([N], tf.int64)\n"
    )
    path = bench.data.records("wide", 100_000)
    with Session(bench, bench.tfrbrowse(path, "--spec", spec)) as session:
        session.wait_for("✓")
        session.send("\x05")
        times = []
        for key, verdict in [("0", "✗"), ("\x7f", "✓")] * 8:
            # Long enough for the check of the whole file to be under way again.
            session.take(1)
            times.append(session.answer(key, f"{verdict} "))
        yield _latency("an edit to the verdict on the sample, wide", times, 0.3)


def first_finding(bench: Bench) -> Iterator[Row]:
    write_demo(str(bench.scratch / "demo"), force=True)
    flawed, path = (
        (bench.scratch / "demo/flawed.tfrecord").read_bytes(),
        bench.scratch / "flawed.tfrecord",
    )
    with path.open("wb") as stream:
        stream.writelines([flawed] * bench.scaled(2000))

    def once() -> float:
        with Session(bench, bench.tfrbrowse(path)) as session:
            session.wait_for("present")
            return session.answer("A", "box_inverted")

    yield under(
        f"the audit's first finding, {path.stat().st_size / 1e6:,.0f} MB of pictures",
        median_of(once),
        2,
    )


CASES = [first_paint, many_records, exporting, gzip_jumps, pictures, workbench, first_finding]

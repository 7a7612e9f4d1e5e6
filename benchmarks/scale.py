"""The whole way at scale: a Dask cluster, an object store, and a worker killed in every job.

One process runs each job on local files first, and only a digest of its output is kept. The files
then move into the store. So the disk holds at most the input, one spill and one output.
"""

import json
import os
import pty
import re
import shutil
import subprocess
import sys
import threading
import time
import zlib
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, suppress
from dataclasses import dataclass, field
from pathlib import Path
from unittest import mock

import fsspec
import numpy as np
import psutil

from benchmarks.bench import Bench, Command, Row, agree, duration
from benchmarks.workloads import example
from tests.storage.remote import servers
from tfrbrowse.storage.tfrecord.framing import frame

_RECORD_BYTES = 20_000
#: A small run still has many shards, so that their number is tried too.
_LEAST_SHARDS, _SHARDS_PER_GIGABYTE = 200, 100
#: One record in so many repeats one of the shard before.
_REPEAT_EVERY = 5
#: Over HTTPS, clients leave payloads unsigned. Here the store would share our cores to hash them.
_CLIENT_SETTINGS = """[default]
request_checksum_calculation = when_required
s3 =
    payload_signing_enabled = false
"""
_WORKERS = 2
#: A worker is killed once the progress bar has passed this percentage.
_KILL_AT = 30
#: The driver's memory is level if its peak stays within this factor of that at a tenth of the data.
_LEVEL = 1.25
_PROGRESS = re.compile(r"(\d+)%\s+([\d,]+ records?, [\d.,]+ \w+/s, [\d:]+ left)")
_FUNCTION = f"{Path(__file__).parent / 'scripts' / 'summarise.py'}:summarise"


def at_scale(bench: Bench) -> Iterator[Row]:
    if not shutil.which("weed"):
        print("Skipped at_scale: it needs SeaweedFS's weed.", file=sys.stderr)
        return
    shards = max(_LEAST_SHARDS, round(bench.gigabytes * _SHARDS_PER_GIGABYTE))
    local = bench.scratch / "local"
    size = _write_input(local / "in", shards, bench.gigabytes * 1e9)
    _say(f"wrote {size / 1e9:.1f} GB in {shards:,} shards")
    jobs = {job.title: job for job in _jobs(shards)}
    disk = fsspec.filesystem("file")

    expected, seconds_alone = {}, {}
    for title, job in jobs.items():
        run = bench.run(bench.tfrbrowse(*job.words(f"{local}/in", f"{local}/out"), "-j", 1), True)
        expected[title] = job.result(run.text, f"{local}/in", disk, f"{local}/out")
        seconds_alone[title] = run.seconds
        shutil.rmtree(local / "out", ignore_errors=True)
        _say(f"{title} took {duration(run.seconds)} in one process")

    with ExitStack() as stack:
        store, cluster = _start_servers(stack, bench)
        bucket = f"s3://{servers.BUCKET}"
        _move(local / "in", store, f"{bucket}/in")
        _say("moved the input into the store")
        tenth = f"{bucket}/in/part-*0.tfrecord"
        for number, (title, job) in enumerate(jobs.items()):
            output, scheduler = f"{bucket}/out-{number}", ("--scheduler", cluster.address)
            command = bench.tfrbrowse(*job.words(f"{bucket}/in", output), *scheduler)
            whole = _watch(bench, command, cluster)
            _say(f"{title} took {duration(whole.seconds)} on the cluster: {whole.progress}")
            agree(whole.has_killed, True, "whether a worker was killed")
            agree(job.result(whole.text, f"{bucket}/in", store, output), expected[title], title)
            yield Row(
                f"{title}, {size / 1e9:.3g} GB in {shards:,} shards, a worker killed",
                f"{duration(whole.seconds)}; CPU: {whole.cpu_by_role}",
                f"one process, local files: {duration(seconds_alone[title])}",
                f"{size / 1e6 / whole.seconds:.0f} MB/s, the same output",
            )
            part = _watch(bench, bench.tfrbrowse(*job.words(tenth, f"{output}-tenth"), *scheduler))
            growth = whole.peak_mb / part.peak_mb
            sizes = f"{whole.peak_mb:.0f} MB", f"a tenth: {part.peak_mb:.0f} MB", f"{growth:.2f}x"
            yield Row("the driver's memory", *sizes, f"within {_LEVEL}x", growth <= _LEVEL)


@dataclass(frozen=True)
class _Job:
    title: str
    command: str
    options: tuple[object, ...]
    #: The name of its shards, if it writes any.
    stem: str | None = None

    def words(self, source: str, folder: str) -> list[object]:
        if self.stem and "://" not in folder:
            os.makedirs(folder)
        output = ["-o", f"{folder}/{self.stem}"] if self.stem else []
        return [self.command, source, *self.options, *output]

    def result(self, text: str, source: str, files: fsspec.AbstractFileSystem, folder: str) -> dict:
        """The report with its paths made alike, or the size and checksum of each shard."""
        if not self.stem:
            return json.loads(text.replace(source, "in"))

        def digest(path: str) -> tuple[str, tuple[int, int]]:
            data = files.cat_file(path)
            return os.path.basename(path), (len(data), zlib.crc32(data))

        files.invalidate_cache()
        with ThreadPoolExecutor(4) as threads:
            return dict(threads.map(digest, files.find(folder)))


def _jobs(shards: int) -> list[_Job]:
    """The one that fills the store comes last, since the store is slow to give room back."""
    mending = "--unique", "--shuffle", "--split-into", "train=0.9,val=0.1", "--shards", shards // 10
    return [
        _Job("`audit`", "audit", ("--json", "--fail-on", "never")),
        _Job("`--map`", "convert", ("--map", _FUNCTION, "--shards", 8), "summaries"),
        _Job("`--unique --shuffle --split-into`", "convert", mending, "{split}"),
    ]


def _write_input(folder: Path, shards: int, total_bytes: float) -> int:
    folder.mkdir(parents=True)
    random = np.random.default_rng(0)
    count = max(2, int(total_bytes / shards / _RECORD_BYTES) + 1)
    size, earlier = 0, []
    for shard in range(shards):
        blobs = random.bit_generator.random_raw((count, _RECORD_BYTES // 8))
        records = [
            example(
                id=shard * count + row,
                label=random.integers(10),
                score=random.random(),
                site=b"site-%d" % random.integers(50),
                blob=blobs[row].tobytes(),
            )
            for row in range(count)
        ]
        records[: len(earlier)] = earlier
        earlier = records[count - count // _REPEAT_EVERY :]
        size += (folder / f"part-{shard:05}.tfrecord").write_bytes(frame(records))
    return size


def _start_servers(
    stack: ExitStack, bench: Bench
) -> tuple[fsspec.AbstractFileSystem, servers.Cluster]:
    (settings := bench.scratch / "aws-config").write_text(_CLIENT_SETTINGS)
    environment = servers.without_cloud(bench.scratch) | {"AWS_CONFIG_FILE": str(settings)}
    stack.enter_context(mock.patch.dict(os.environ, environment, clear=True))
    (folder := bench.scratch / "store").mkdir()
    port, store = stack.enter_context(servers.object_store(folder, volume_mb=4096, volumes=100))
    os.environ["AWS_ENDPOINT_URL"] = f"http://{servers.LOOPBACK}:{port}"
    os.environ.update(AWS_ACCESS_KEY_ID=servers.KEY, AWS_SECRET_ACCESS_KEY=servers.SECRET)
    return store, stack.enter_context(servers.dask_cluster(bench.scratch, _WORKERS))


def _move(folder: Path, store: fsspec.AbstractFileSystem, url: str) -> None:
    def move(path: Path) -> None:
        store.pipe_file(f"{url}/{path.name}", path.read_bytes())
        path.unlink()

    with ThreadPoolExecutor(4) as threads:
        list(threads.map(move, sorted(folder.iterdir())))


@dataclass
class _Watched:
    text: str = ""
    seconds: float = 0
    peak_mb: float = 0
    #: What the progress bar said when it had passed _KILL_AT.
    progress: str = ""
    has_killed: bool = False
    #: For each process, its role and its CPU seconds when it was first and last seen.
    cpu: dict[int, tuple[str, float, float]] = field(default_factory=dict)

    @property
    def cpu_by_role(self) -> str:
        totals = dict.fromkeys(["workers", "store", "driver", "scheduler"], 0.0)
        for role, first, last in self.cpu.values():
            totals[role] += last - first
        return ", ".join(f"{role} {seconds:.0f} s" for role, seconds in totals.items())

    def look(self, driver: int) -> None:
        for process in psutil.Process().children():
            with suppress(psutil.Error):
                words, seconds = process.cmdline(), sum(process.cpu_times()[:2])
                if process.pid == driver:
                    self.peak_mb = max(self.peak_mb, process.memory_info().rss / 1e6)
                roles = {"weed": "store", "worker": "workers", "scheduler": "scheduler"}
                found = [roles[word] for word in words if word in roles]
                role = "driver" if process.pid == driver else next(iter(found), None)
                if role:
                    _, first, _ = self.cpu.get(process.pid, (role, seconds, seconds))
                    self.cpu[process.pid] = role, first, seconds


def _watch(bench: Bench, command: Command, cluster: servers.Cluster | None = None) -> _Watched:
    """Runs the driver on a terminal. With a `cluster`, one worker is killed and then replaced."""
    watched, screen = _Watched(), bytearray()
    terminal, errors = pty.openpty()
    environment = os.environ | {"XDG_CACHE_HOME": str(bench.scratch / "cache"), "COLUMNS": "160"}
    started, output = time.monotonic(), bench.scratch / "report"
    with output.open("wb") as report:
        driver = subprocess.Popen(
            list(map(str, command)),
            stdout=report,
            stderr=errors,
            env=environment | {"TERM": "xterm"},
        )
    os.close(errors)
    reader = threading.Thread(target=_read, args=(terminal, screen))
    reader.start()
    try:
        while driver.poll() is None:
            watched.look(driver.pid)
            shown = re.sub(r"\x1b\[[\d;?]*\w", "", screen[-2000:].decode(errors="replace"))
            passed = [text for done, text in _PROGRESS.findall(shown) if int(done) >= _KILL_AT]
            if cluster and passed and not watched.has_killed:
                watched.progress, watched.has_killed = passed[-1], True
                cluster.workers.pop(0).kill()
                cluster.add_worker()
            time.sleep(0.2)
    finally:
        driver.kill()
        reader.join()
    if driver.wait():
        raise SystemExit(f"{command} failed:\n{screen[-2000:].decode(errors='replace')}")
    watched.seconds, watched.text = time.monotonic() - started, output.read_text()
    return watched


def _read(terminal: int, screen: bytearray) -> None:
    with suppress(OSError):
        while data := os.read(terminal, 1 << 16):
            screen[:] = screen[-4000:] + data
    os.close(terminal)


def _say(message: str) -> None:
    print(f"{time.strftime('%H:%M:%S')} at_scale: {message}", file=sys.stderr, flush=True)


CASES = [at_scale]

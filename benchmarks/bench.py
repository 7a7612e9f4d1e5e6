"""Times whole processes, and holds what the cases share."""

import os
import shutil
import statistics
import subprocess
import sys
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

import psutil

from benchmarks.environments import interpreter
from benchmarks.workloads import Workloads

Command = Sequence[object]
_SCRIPTS = Path(__file__).parent / "scripts"
_MOST_RUNS = 5
_REPEAT_SECONDS = 8


@dataclass(frozen=True)
class Run:
    seconds: float
    #: Of the largest process, workers included.
    peak_mb: float
    output: Path
    #: Seconds of user and system time, with those of the workers.
    cpu: float

    @property
    def text(self) -> str:
        return self.output.read_text().strip()


@dataclass(frozen=True)
class Row:
    job: str
    ours: str
    beside: str
    result: str
    target: str = ""
    met: bool | None = None

    def __str__(self) -> str:
        target = self.target + {True: ", met", False: ", **missed**", None: ""}[self.met]
        return f"| {self.job} | {self.ours} | {self.beside} | {self.result} | {target} |"


def duration(seconds: float) -> str:
    if seconds < 0.001:
        return f"{seconds * 1e6:.0f} µs"
    return f"{seconds * 1000:.0f} ms" if seconds < 0.5 else f"{seconds:.{1 + (seconds < 10)}f} s"


def faster(job: str, ours: float, peer: str, theirs: float, least: float | None = None) -> Row:
    ratio = theirs / ours
    verdict = () if least is None else (f"{least:g}x", ratio >= least)
    return Row(
        job, duration(ours), f"{peer}: {duration(theirs)}", f"{ratio:.1f}x as fast", *verdict
    )


def within(job: str, ours: float, base: str, theirs: float, most: float | None = None) -> Row:
    ratio = ours / theirs
    verdict = () if most is None else (f"within {most:g}x", ratio <= most)
    return Row(
        job, duration(ours), f"{base}: {duration(theirs)}", f"{ratio:.1f}x the time", *verdict
    )


def under(job: str, seconds: float, most: float, detail: str = "") -> Row:
    return Row(job, duration(seconds), "", detail, duration(most), seconds <= most)


def agree(ours: object, theirs: object, what: str) -> None:
    if ours != theirs:
        raise SystemExit(f"The outputs differ in {what}: {ours!r:.200} against {theirs!r:.200}")


def median_of(measure: Callable[[], float]) -> float:
    """Five runs of what is quick, down to one of what is slow."""
    started, times = time.monotonic(), [measure()]
    while len(times) < _MOST_RUNS and time.monotonic() - started < _REPEAT_SECONDS:
        times.append(measure())
    return statistics.median(times)


def in_turn(rounds: int, *measures: Callable[[], float]) -> list[float]:
    """The median of each. Taking turns, they share the slow spells of a busy machine alike."""
    times = [[measure() for measure in measures] for _ in range(rounds)]
    return [statistics.median(column) for column in zip(*times, strict=True)]


class Bench:
    def __init__(self, folder: Path, scale: float, gigabytes: float) -> None:
        self.data = Workloads(folder / "data")
        self.scratch = folder / f"scratch-{os.getpid()}"
        #: The size of the scale run.
        self.gigabytes = gigabytes
        self._folder = folder
        self._scale = scale
        self._outputs = 0
        self.environment = {
            **{k: v for k, v in os.environ.items() if not k.startswith("PYTHON")},
            "XDG_CACHE_HOME": str(self.scratch / "cache"),
            "TF_CPP_MIN_LOG_LEVEL": "3",
        }

    def scaled(self, records: int) -> int:
        """For the cases whose peer takes minutes."""
        return int(records * self._scale)

    def clear(self) -> None:
        shutil.rmtree(self.scratch, ignore_errors=True)
        self.scratch.mkdir(parents=True)

    def forget_indexes(self) -> None:
        shutil.rmtree(self.scratch / "cache", ignore_errors=True)

    def tfrbrowse(self, *arguments: object) -> Command:
        return [sys.executable, "-m", "tfrbrowse", *arguments]

    def script(self, environment: str, name: str, *arguments: object) -> Command:
        return [interpreter(environment, self._folder), _SCRIPTS / f"{name}.py", *arguments]

    def run(self, command: Command, once: bool = False) -> Run:
        """With the inputs in the page cache, and no index of ours in the cache folder."""
        self._outputs += 1
        output, errors = self.scratch / f"output-{self._outputs}", self.scratch / "errors"
        note, peaks, cpus = self.scratch / "measured", [], []
        measured = [sys.executable, "-S", _SCRIPTS / "measured.py", note, *command]
        for word in command:
            if isinstance(word, Path) and self.scratch not in word.parents:
                warm(word)

        def measure() -> float:
            self.forget_indexes()
            with output.open("wb") as out, errors.open("wb") as err:
                status = subprocess.call(
                    list(map(str, measured)), stdout=out, stderr=err, env=self.environment
                )
            if status:
                raise SystemExit(f"{command} failed:\n{errors.read_text()[-2000:]}")
            seconds, cpu, peak = map(float, note.read_text().split())
            cpus.append(cpu)
            peaks.append(peak)
            return seconds

        seconds = measure() if once else median_of(measure)
        return Run(seconds, max(peaks), output, statistics.median(cpus))

    def run_in_turn(self, rounds: int, *commands: Command) -> list[Run]:
        """Each with its median times, and its last output."""
        runs: list[list[Run]] = [[] for _ in commands]
        for _ in range(rounds):
            for command, done in zip(commands, runs, strict=True):
                if done:
                    done[-1].output.unlink()
                done.append(self.run(command, once=True))
        return [
            replace(
                done[-1],
                seconds=statistics.median(run.seconds for run in done),
                cpu=statistics.median(run.cpu for run in done),
            )
            for done in runs
        ]


def peak_mb(command: Command) -> float:
    """The most that the process and its workers held at once, looked at every 20 ms."""
    peak = 0
    with psutil.Popen(
        list(map(str, command)), stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL
    ) as process:
        while process.poll() is None:
            with suppress(psutil.Error):
                family = process, *process.children(recursive=True)
                peak = max(peak, sum(member.memory_info().rss for member in family))
            time.sleep(0.02)
    agree(process.returncode, 0, "the exit status")
    return peak / 1e6


def warm(path: Path) -> None:
    buffer = bytearray(1 << 20)
    for file in path.iterdir() if path.is_dir() else [path]:
        with file.open("rb", buffering=0) as stream:
            while stream.readinto(buffer):
                pass

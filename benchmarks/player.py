"""The player in a real pty of 160x48, at the far end of a link that buffers as SSH does."""

import io
import re
import statistics
import tempfile
import time
from collections import deque
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pexpect
from PIL import Image

from benchmarks.bench import Bench, Command, Row, duration, under
from tfrbrowse.demo.examples import example
from tfrbrowse.storage.tfrecord.framing import frame

_STEPS = 900
_QUESTION, _ANSWER = b"\x1b[6n", b"\x1b[1;1R"
_STEP = re.compile(rb"step (\d+) of")
_PACKET_BYTES = 1400


class Remote:
    """Takes whatever the program writes at once, and shows it only as fast as the link allows."""

    def __init__(
        self, command: Command, environment: dict[str, str], bytes_a_second: float
    ) -> None:
        program, *arguments = map(str, command)
        environment = {**environment, "TERM": "xterm-256color", "COLORTERM": "truecolor"}
        self._child = pexpect.spawn(program, arguments, dimensions=(48, 160), env=environment)
        self._child.delaybeforesend = None
        self._rate = bytes_a_second
        #: Packets on their way, each with the time at which it arrives.
        self._on_the_way: deque[tuple[float, bytes]] = deque()
        self._answered = 0
        self.shown = bytearray()
        self.most_queued = 0

    def __enter__(self) -> "Remote":
        return self

    def __exit__(self, *error: object) -> None:
        self._child.terminate(force=True)

    def run(self, seconds: float, until: bytes | None = None) -> bytes:
        """What is shown in that time, or up to a text."""
        start, deadline = len(self.shown), time.perf_counter() + seconds
        while time.perf_counter() < deadline:
            self._take()
            before = len(self.shown)
            while self._on_the_way and self._on_the_way[0][0] <= time.perf_counter():
                self.shown += self._on_the_way.popleft()[1]
            while (place := self.shown.find(_QUESTION, self._answered)) >= 0:
                self._answered = place + len(_QUESTION)
                self._child.send(_ANSWER)
            self._answered = max(self._answered, len(self.shown) - len(_QUESTION))
            if until and self.shown.find(until, max(start, before - len(until))) >= 0:
                return bytes(self.shown[start:])
        if until:
            raise SystemExit(f"The screen never showed {until!r}.")
        return bytes(self.shown[start:])

    def answer(self, key: str, text: str) -> float:
        pressed = time.perf_counter()
        self._child.send(key)
        self.run(30, text.encode())
        return time.perf_counter() - pressed

    def _take(self) -> None:
        try:
            data = self._child.read_nonblocking(1 << 16, 0.002)
        except pexpect.TIMEOUT:
            return
        arrival = max(time.perf_counter(), self._on_the_way[-1][0] if self._on_the_way else 0)
        for start in range(0, len(data), _PACKET_BYTES):
            packet = data[start : start + _PACKET_BYTES]
            arrival += len(packet) / self._rate
            self._on_the_way.append((arrival, packet))
        queued = sum(len(packet) for _, packet in self._on_the_way)
        self.most_queued = max(self.most_queued, queued)


def write_episode(path: Path) -> None:
    """Two cameras of 256x256 that pan over a grainy scene, so that every character changes."""
    random = np.random.default_rng(0)
    side = 256 + _STEPS
    blotches = Image.fromarray(random.integers(256, size=(60, 60, 3), dtype=np.uint8))
    scene = np.asarray(blotches.resize((side, side), Image.Resampling.BICUBIC), np.float32)
    scene = (scene + random.normal(0, 8, scene.shape)).clip(0, 255).astype(np.uint8)

    def jpeg(top: int, left: int) -> bytes:
        stream = io.BytesIO()
        Image.fromarray(scene[top : top + 256, left : left + 256]).save(stream, "JPEG", quality=90)
        return stream.getvalue()

    features = {
        "steps/action": random.normal(size=(_STEPS, 7)).cumsum(0).ravel().tolist(),
        "steps/observation/state": random.normal(size=(_STEPS, 7)).cumsum(0).ravel().tolist(),
        "steps/language_instruction": ["wipe the table"] * _STEPS,
        "steps/observation/image": [jpeg(step, step) for step in range(_STEPS)],
        "steps/observation/wrist_image": [jpeg(_STEPS - step, step) for step in range(_STEPS)],
    }
    path.write_bytes(frame([example(features)]))


def player(bench: Bench) -> Iterator[Row]:
    path = bench.scratch / "episode.tfrecord"
    write_episode(path)
    for link, bytes_a_second, least_frames in ("a fast link", 125e6, 10), ("2 Mbit/s", 250e3, 0):
        state = tempfile.mkdtemp(prefix="state-", dir=bench.scratch)
        environment = {**bench.environment, "XDG_STATE_HOME": state}
        with Remote(bench.tfrbrowse(path), environment, bytes_a_second) as remote:
            remote.run(60, b"i plays")
            remote.answer("i", "10/s")
            remote.run(3)
            # At the usual speed, no more than the target could ever be measured.
            remote.answer("+", "20/s")
            remote.answer(" ", "pause")
            remote.run(2)
            remote.most_queued, seconds = 0, 10
            steps = sorted(set(map(int, _STEP.findall(remote.run(seconds)))))
            rate, pace = len(steps) / seconds, (steps[-1] - steps[0]) / seconds
            detail = f"{pace:.1f} steps a second; at most {remote.most_queued / 1000:.0f} KB queued"
            target = ("10 a second", rate >= least_frames) if least_frames else ()
            job = f"two 256x256 cameras at 20 steps a second, {link}"
            yield Row(job, f"{rate:.1f} frames a second", "", detail, *target)

            times = []
            for turn in range(20):
                times += remote.answer("-", "10/s"), remote.answer("+", "20/s")
                remote.run(0.2 + turn / 100)
            worst = f"worst of {len(times)}: {duration(max(times))}"
            yield under(f"a key press while playing, {link}", statistics.median(times), 0.05, worst)


CASES = [player]

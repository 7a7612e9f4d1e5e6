"""The player in a real pty of 160x48, at the far end of a link that buffers as SSH does."""

import io
import random
import re
import statistics
import tempfile
import time
from collections import Counter, deque
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pexpect
from PIL import Image

from benchmarks.bench import Bench, Command, Row, duration, under
from tfrbrowse.demo.examples import example
from tfrbrowse.storage.tfrecord.framing import frame

#: Enough to play for as long as the measurements take.
_STEPS = 1200
_QUESTION, _ANSWER = b"\x1b[6n", b"\x1b[1;1R"
_STEP = re.compile(rb"step ([\d,]+) of")
_CURSOR_MOVE = re.compile(rb"\x1b\[(\d+);(\d+)H")
#: These rows of the screen lie within the cameras' pictures.
_PICTURE_ROWS = range(8, 24)
_PACKET_BYTES = 1400
_KEY_PRESSES = 60


class Network(NamedTuple):
    name: str
    bytes_a_second: float
    round_trip_seconds: float = 0


class Remote:
    """Takes whatever the program writes at once, and shows it only as fast as the link allows."""

    def __init__(self, command: Command, environment: dict[str, str], network: Network) -> None:
        program, *arguments = map(str, command)
        environment = {**environment, "TERM": "xterm-256color", "COLORTERM": "truecolor"}
        self._child = pexpect.spawn(program, arguments, dimensions=(48, 160), env=environment)
        self._child.delaybeforesend = self._child.delayafterread = None
        self._network = network
        #: Packets on their way, each with the time at which it arrives. The whole round trip is
        #: spent in this direction, which a user could not tell from half of it each way.
        self._on_the_way: deque[tuple[float, bytes]] = deque()
        #: When the link will have sent all that it has been given.
        self._idle_at = 0.0
        self._answered = 0
        self.shown = bytearray()
        self.most_queued = 0.0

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
        """The seconds until the text shows, less the round trip that any program would need."""
        pressed = time.perf_counter()
        self._child.send(key)
        self.run(30, text.encode())
        return time.perf_counter() - pressed - self._network.round_trip_seconds

    def _take(self) -> None:
        try:
            data = self._child.read_nonblocking(1 << 16, 0.002)
        except pexpect.TIMEOUT:
            return
        now, (_, rate, round_trip) = time.perf_counter(), self._network
        self._idle_at = max(now, self._idle_at)
        for start in range(0, len(data), _PACKET_BYTES):
            packet = data[start : start + _PACKET_BYTES]
            self._idle_at += len(packet) / rate
            self._on_the_way.append((self._idle_at + round_trip, packet))
        self.most_queued = max(self.most_queued, (self._idle_at - now) * rate)


def write_episode(path: Path) -> None:
    """Two cameras of 256x256 that pan over a grainy scene, so that every character changes."""
    chance = np.random.default_rng(0)
    side = 256 + _STEPS
    blotches = Image.fromarray(chance.integers(256, size=(60, 60, 3), dtype=np.uint8))
    scene = np.asarray(blotches.resize((side, side), Image.Resampling.BICUBIC), np.float32)
    scene = (scene + chance.normal(0, 8, scene.shape)).clip(0, 255).astype(np.uint8)

    def jpeg(top: int, left: int) -> bytes:
        stream = io.BytesIO()
        Image.fromarray(scene[top : top + 256, left : left + 256]).save(stream, "JPEG", quality=90)
        return stream.getvalue()

    features = {
        "steps/action": chance.normal(size=(_STEPS, 7)).cumsum(0).ravel().tolist(),
        "steps/observation/state": chance.normal(size=(_STEPS, 7)).cumsum(0).ravel().tolist(),
        "steps/language_instruction": ["wipe the table"] * _STEPS,
        "steps/observation/image": [jpeg(step, step) for step in range(_STEPS)],
        "steps/observation/wrist_image": [jpeg(_STEPS - step, step) for step in range(_STEPS)],
    }
    path.write_bytes(frame([example(features)]))


def whole_frames(shown: bytes) -> int:
    """How often every row of the pictures was painted. The step's number may change more often."""
    moves = Counter((int(row), column) for row, column in _CURSOR_MOVE.findall(shown))
    return min(
        max((times for (row, _), times in moves.items() if row == wanted), default=0)
        for wanted in _PICTURE_ROWS
    )


def key_times(remote: Remote) -> list[float]:
    """A user presses a key at any moment of a frame, and not just as the last answer arrives."""
    pauses, times = random.Random(0), []
    for key, answer in [("-", "10/s"), ("+", "20/s")] * (_KEY_PRESSES // 2):
        remote.run(pauses.uniform(0.1, 0.4))
        times.append(remote.answer(key, answer))
    if not _STEP.search(remote.run(3)):
        raise SystemExit("The episode stopped playing before the last key.")
    return times


def player(bench: Bench) -> Iterator[Row]:
    path = bench.scratch / "episode.tfrecord"
    write_episode(path)
    fast = Network("a fast link", 125e6)
    for network in fast, Network("2 Mbit/s", 250e3), Network("2 Mbit/s, 40 ms away", 250e3, 0.04):
        state = tempfile.mkdtemp(prefix="state-", dir=bench.scratch)
        environment = {**bench.environment, "XDG_STATE_HOME": state}
        with Remote(bench.tfrbrowse(path), environment, network) as remote:
            remote.run(60, b"i plays")
            remote.answer("i", "10/s")
            remote.run(3)
            # At the usual speed, no more than the target could ever be measured.
            remote.answer("+", "20/s")
            remote.answer(" ", "pause")
            remote.run(1)
            remote.most_queued, seconds = 0, 10
            shown = remote.run(seconds)
            steps = [int(step.replace(b",", b"")) for step in _STEP.findall(shown)]
            rate, pace = whole_frames(shown) / seconds, (steps[-1] - steps[0]) / seconds
            times = key_times(remote)

        detail = f"{pace:.1f} steps a second; at most {remote.most_queued / 1000:.0f} KB queued"
        target = ("10 a second", rate >= 10) if network is fast else ()
        job = f"two 256x256 cameras at 20 steps a second, {network.name}"
        yield Row(job, f"{rate:.1f} frames a second", "", detail, *target)
        detail = f"median {duration(statistics.median(times))}; worst {duration(max(times))}"
        job = f"9 in 10 key presses while playing, {network.name}"
        yield under(job, statistics.quantiles(times, n=10)[-1], 0.05, detail)


CASES = [player]

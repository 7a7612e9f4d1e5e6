"""Pictures are sent no faster than a link carries them."""

import sys
from collections import deque

import pytest

from tests.tui.terminal import Terminal
from tfrbrowse.tui.shell.link import QUESTION, Link

#: In bytes: a frame of cheap rows of text and dear rows of a picture.
FRAME = [20] * 30 + [1200] * 100 + [150] * 40


class Network:
    """A link on a clock of its own, which takes every write at once and carries it slowly."""

    def __init__(self, bytes_a_second, round_trip):
        self.now = self.idle_at = self.longest_wait = 0.0
        self._rate, self._round_trip, self._answers = bytes_a_second, round_trip, deque()
        self.link = Link(lambda: self.now)
        self.link.write = self._write

    def _write(self, data):
        self.idle_at = max(self.now, self.idle_at) + len(data) / self._rate
        self.longest_wait = max(self.longest_wait, self.idle_at - self.now)
        if data == QUESTION:
            self._answers.append(self.idle_at + self._round_trip)

    def draw(self, seconds):
        """The program is busy, and hears the answers only after it has begun the next frame."""
        self.now += seconds

    def send_frame(self):
        self.link.ask()
        for size in FRAME:
            self.link.send("x" * size)
            while self.link.is_full:
                self.now = max(self.now, self._answers.popleft())
                self.link.answered()


@pytest.mark.parametrize("round_trip", [0.001, 0.04, 0.1])
@pytest.mark.parametrize("bytes_a_second", [125e3, 250e3, 2.5e6])
def test_little_is_queued_and_the_link_is_kept_busy(bytes_a_second, round_trip):
    network = Network(bytes_a_second, round_trip)
    for _ in range(100):
        network.draw(0.03)
        network.send_frame()
    started = network.now
    for _ in range(10):
        network.send_frame()
    assert network.longest_wait < 0.04 + round_trip / 4
    assert 10 * sum(FRAME) / (network.now - started) > bytes_a_second / 2


def test_a_picture_waits_for_the_terminal_and_keys_are_answered_meanwhile(demo):
    patient = (
        "from tfrbrowse.tui.shell import link; link._PATIENCE_SECONDS = 3600; "
        "from tfrbrowse.cli import main; main()"
    )
    command = [sys.executable, "-c", patient, demo / "robot", "--split", "train"]
    with Terminal(command, size=(100, 30)) as terminal:
        terminal.is_answering = False
        terminal.wait_for("i play")
        terminal.send("i")
        terminal.wait_for("‖ step 0 of")
        terminal.send("+")
        terminal.wait_for("20/s")
        assert "wrist_image" not in terminal.text
        terminal.is_answering = True
        terminal.wait_for("wrist_image")
        terminal.send(" ")
        terminal.wait_for("step 46 of 47")

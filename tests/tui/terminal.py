"""Drives a program through a real pty, and reads its screen as a terminal would."""

import os
import time

import pexpect
import pyte

from tests.support import ROOT


class Terminal:
    def __init__(self, command, size=(120, 40), env=None, cwd=ROOT):
        self._screen = pyte.Screen(*size)
        self._stream = pyte.ByteStream(self._screen)
        #: Every byte that the program has sent.
        self.received = bytearray()
        #: While this is false, its answers to the program's questions are held up.
        self.is_answering = True
        self._answers = []
        self._screen.write_process_input = self._answers.append
        inherited = {k: v for k, v in os.environ.items() if k not in ("TMUX", "COLUMNS", "LINES")}
        self.child = pexpect.spawn(
            str(command[0]),
            [str(word) for word in command[1:]],
            dimensions=size[::-1],
            env={**inherited, "TERM": "xterm-256color", "LANG": "C.UTF-8", **(env or {})},
            cwd=cwd,
        )
        self.child.delaybeforesend = None

    def __enter__(self):
        return self

    def __exit__(self, *error):
        self.child.close(force=True)

    @property
    def text(self):
        return "\n".join(self._screen.display)

    def background_of(self, text):
        """Of the first character of that text on the screen."""
        row, line = next(pair for pair in enumerate(self._screen.display) if text in pair[1])
        return self._screen.buffer[row][line.index(text)].bg

    def send(self, keys):
        self.child.send(keys)

    def resize(self, width, height):
        self._screen.resize(height, width)
        self.child.setwinsize(height, width)

    def read(self, seconds):
        """Takes in what arrives within `seconds`, and returns how many bytes that was."""
        while self.is_answering and self._answers and self.child.isalive():
            self.send(self._answers.pop(0))
        try:
            data = self.child.read_nonblocking(1 << 16, seconds)
        except (pexpect.TIMEOUT, pexpect.EOF):
            return 0
        self.received += data
        self._stream.feed(data)
        return len(data)

    def drain(self, quiet=0.5):
        """Reads until nothing comes for `quiet` seconds, and returns how many bytes came."""
        before = len(self.received)
        while self.read(quiet):
            pass
        return len(self.received) - before

    def wait_for(self, wanted, seconds=120):
        """Until the screen has a text, or a function returns true."""
        deadline = time.monotonic() + seconds
        while not (wanted() if callable(wanted) else wanted in self.text):
            alive = self.read(0.05) or self.child.isalive()
            assert alive and time.monotonic() < deadline, f"no {wanted!r} on:\n{self.text}"

    def exit_status(self):
        deadline = time.monotonic() + 60
        while self.read(0.05) or self.child.isalive():
            assert time.monotonic() < deadline, f"still running:\n{self.text}"
        return self.child.exitstatus

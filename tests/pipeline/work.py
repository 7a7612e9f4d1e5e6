"""Work for other processes, which find it here by name."""

import os
import signal
import time


def held_up(gate, chunk):
    """Tells which process has it, and waits for the gate to open."""
    (gate.parent / f"pid-{os.getpid()}").touch()
    while not gate.exists():
        time.sleep(0.02)
    return chunk.payloads


def fatal(chunk):
    os.kill(os.getpid(), signal.SIGKILL)


def fatal_once(note, chunk):
    """The first process to get here dies with half of its reply sent."""
    from tfrbrowse.pipeline.executors import pool

    def send_half(pipe, message):
        pipe.write(len(message).to_bytes(8, "little") + message[: len(message) // 2])
        fatal(chunk)

    if not note.exists():
        note.touch()
        pool._send = send_half
    return chunk.payloads

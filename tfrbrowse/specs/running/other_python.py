"""The user's own Python, in which --python has the parse function run."""

import os
import pickle
import select
import shutil
import subprocess
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import IO, Any

from tfrbrowse.codec.tensorflow import guest
from tfrbrowse.codec.tensorflow.guest.serving import MARK, PROTOCOL
from tfrbrowse.codec.tensorflow.runtime import quiet_environment
from tfrbrowse.display.safe import safe
from tfrbrowse.errors import TfrbrowseError, UsageError, os_cause
from tfrbrowse.pipeline.job import Job

#: Loads our guest package from its folder, and puts nothing of ours on the path.
_START = """
import importlib.util, sys
sys.path[:] = filter(None, sys.path)
spec = importlib.util.spec_from_file_location("tfrbrowse_guest", sys.argv[1])
sys.modules[spec.name] = importlib.util.module_from_spec(spec)
importlib.import_module("tfrbrowse_guest.serving").serve()
"""


class OtherPython:
    def __init__(self, name: str, job: Job, process: Any, errors: IO[bytes]) -> None:
        self._name, self._job, self._process, self._errors = name, job, process, errors

    def call(self, name: str, argument: Any) -> Any:
        """Calls the function of that name in `guest.function`."""
        try:
            pickle.dump((name, argument), self._process.stdin, PROTOCOL)
            self._process.stdin.flush()
        except OSError:
            raise TfrbrowseError(f"{self._name} ended: {self._last_words()}.") from None
        return self._answer(TfrbrowseError, "ended while it ran the function")

    def wait_until_ready(self) -> None:
        if refusal := self._answer(UsageError, "is no Python 3.9 or later that can be run"):
            raise UsageError(
                f"--python: {self._name} {safe(refusal, 200)}. Give the Python that you train with."
            )

    def _answer(self, error: type[TfrbrowseError], otherwise: str) -> Any:
        while not select.select([self._process.stdout], [], [], 0.05)[0]:
            self._job.stop_if_cancelled()
        # A wrapper or a start-up file may print before the guest takes the output for itself.
        for line in self._process.stdout:
            if line.endswith(MARK):
                with suppress(EOFError, pickle.UnpicklingError):
                    return pickle.load(self._process.stdout)
        raise error(f"--python: {self._name} {otherwise}: {self._last_words()}.")

    def _last_words(self) -> str:
        status = self._process.wait()
        self._errors.seek(max(0, self._errors.seek(0, os.SEEK_END) - 2000))
        lines = self._errors.read().decode(errors="replace").strip().splitlines()
        if status <= 0 or not lines:
            return f"signal {-status}" if status < 0 else f"exit status {status}"
        return safe(lines[-1].rstrip("."), 200)


@contextmanager
def other_python(name: str, job: Job) -> Iterator[OtherPython]:
    """`name` is an executable, a command, or the folder of an environment."""
    path = os.path.expanduser(name)
    path = os.path.join(path, "bin", "python") if os.path.isdir(path) else path
    with tempfile.TemporaryFile() as errors:
        try:
            process = subprocess.Popen(
                [shutil.which(path) or path, "-B", "-c", _START, guest.__file__],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=errors,
                env=os.environ | quiet_environment(),
            )
        except OSError as error:
            raise UsageError(
                f"--python: {path}: {os_cause(error)}. Give the Python that you train with."
            ) from error
        try:
            started = OtherPython(name, job, process, errors)
            started.wait_until_ready()
            yield started
        finally:
            with suppress(BrokenPipeError), process:
                process.kill()

import compileall
import os
import uuid
from dataclasses import dataclass

import pytest
from hypothesis import HealthCheck, settings

from tests.support import ROOT, SHARED
from tfrbrowse import cli as command_line
from tfrbrowse.codec.tensorflow import runtime

settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=50,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")
runtime.keep_quiet()


def pytest_configure(config):
    """Tests start many processes. Where Python is told not to cache, each would compile us anew."""
    if not hasattr(config, "workerinput"):
        compileall.compile_dir(ROOT / "tfrbrowse", quiet=1)


def pytest_make_parametrize_id(val, argname):
    """Workers must agree on the tests' names, and bytes such as gzip's hold the time of day."""
    return argname if isinstance(val, bytes) else None


@pytest.fixture(scope="session", autouse=True)
def private_cache(tmp_path_factory):
    os.environ["XDG_CACHE_HOME"] = str(tmp_path_factory.mktemp("cache"))


@pytest.fixture(autouse=True)
def private_state(tmp_path_factory, monkeypatch):
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path_factory.getbasetemp() / uuid.uuid4().hex))


@pytest.fixture(scope="session")
def tf():
    return runtime.tensorflow()


@pytest.fixture(scope="session")
def corpus():
    if not (SHARED / "corpus").is_dir():
        pytest.skip("the corpus of public files is not in ../shared")
    return SHARED / "corpus"


@dataclass
class Ran:
    status: int
    data: bytes
    err: str

    @property
    def out(self):
        return self.data.decode()


@pytest.fixture
def cli(capfdbinary):
    """Runs a command line in this process."""

    def run(*arguments):
        capfdbinary.readouterr()
        status = command_line.run([str(argument) for argument in arguments])
        out, err = capfdbinary.readouterr()
        return Ran(status, out, err.decode())

    return run


@pytest.fixture(scope="session")
def demo(tmp_path_factory):
    """The demo's folder, which no test may change."""
    from tfrbrowse.demo import write_demo

    folder = tmp_path_factory.mktemp("demo")
    write_demo(folder)
    return folder

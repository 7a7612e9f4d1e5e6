import os
import shutil
import sys
import threading
import uuid
from contextlib import closing
from dataclasses import dataclass

import fsspec
import pytest

from tests.storage.remote.servers import (
    BUCKET,
    KEY,
    LOOPBACK,
    SECRET,
    Web,
    Wire,
    free_ports,
    object_store,
    running,
    without_cloud,
)
from tfrbrowse.storage.locations import stores


@dataclass
class Store:
    """A folder of a test's own. The product reaches it through `wire`; `put` goes direct."""

    url: str
    wire: Wire
    put: object
    filesystem: object = None
    server: object = None


@pytest.fixture(scope="package", autouse=True)
def no_real_cloud(tmp_path_factory):
    wanted = without_cloud(tmp_path_factory.mktemp("cloud"))
    with pytest.MonkeyPatch.context() as patch:
        for name in os.environ.keys() - wanted.keys():
            patch.delenv(name)
        for name, value in wanted.items():
            patch.setenv(name, value)
        patch.setitem(fsspec.config.conf, "gcs", {"token": "anon"})
        patch.setattr(stores, "FIRST_PAUSE_SECONDS", 0)
        yield


@pytest.fixture(scope="package")
def seaweed(tmp_path_factory, no_real_cloud):
    if not shutil.which("weed"):
        pytest.skip("SeaweedFS (weed) is not installed")
    with object_store(tmp_path_factory.mktemp("weed")) as port_and_filesystem:
        yield port_and_filesystem


@pytest.fixture(scope="package")
def emulator(tmp_path_factory, no_real_cloud):
    folder, (port,) = tmp_path_factory.mktemp("gcs"), free_ports(1)
    command = [sys.executable, "-m", "gcp_storage_emulator", "start", "--in-memory", "--quiet"]
    command += ["--host", LOOPBACK, "--port", port, "--default-bucket", BUCKET]
    with running(command, folder / "log", port, cwd=folder):
        endpoint = f"http://{LOOPBACK}:{port}"
        yield port, fsspec.filesystem("gcs", token="anon", endpoint_url=endpoint)


def _bucket(scheme, port, direct):
    folder = f"{BUCKET}/{uuid.uuid4().hex}"
    type(direct).clear_instance_cache()

    def put(name, data):
        direct.pipe(f"{folder}/{name}", data)

    return Store(f"{scheme}://{folder}", Wire(port), put, direct)


@pytest.fixture
def s3(seaweed, monkeypatch):
    store = _bucket("s3", *seaweed)
    monkeypatch.setenv("AWS_ENDPOINT_URL", store.wire.url)
    monkeypatch.setenv("AWS_ACCESS_KEY_ID", KEY)
    monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", SECRET)
    with closing(store.wire):
        yield store


@pytest.fixture
def gcs(emulator, monkeypatch):
    store = _bucket("gs", *emulator)
    monkeypatch.setenv("STORAGE_EMULATOR_HOST", store.wire.url)
    with closing(store.wire):
        yield store


@pytest.fixture
def web(tmp_path):
    folder = tmp_path / "site" / uuid.uuid4().hex

    def put(name, data):
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(data)

    with Web(folder.parent) as server, closing(Wire(server.server_port)) as wire:
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        yield Store(f"{wire.url}/{folder.name}", wire, put, server=server)
        server.shutdown()


@pytest.fixture(params=["web", "s3", "gcs"])
def store(request):
    return request.getfixturevalue(request.param)


@pytest.fixture(params=["s3", "gcs"])
def bucket(request):
    return request.getfixturevalue(request.param)

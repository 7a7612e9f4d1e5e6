"""Real servers on loopback, for as long as a test needs them."""

import json
import os
import re
import socket
import subprocess
import sys
import threading
import time
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

LOOPBACK = "127.0.0.1"
KEY, SECRET, BUCKET = "test-key", "test-secret", "bucket"
_ROOT = Path(__file__).parents[3]


def free_ports(count):
    with ExitStack() as held:
        sockets = [held.enter_context(socket.create_server((LOOPBACK, 0))) for _ in range(count)]
        return [one.getsockname()[1] for one in sockets]


def wait_for(condition, what, seconds=120):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, f"gave up waiting for {what}"
        time.sleep(0.05)
    return result


def listens(port):
    with suppress(OSError), socket.create_connection((LOOPBACK, port), 1):
        return True
    return False


@contextmanager
def running(command, log, port=None, **options):
    with open(log, "ab") as output:
        process = subprocess.Popen(
            list(map(str, command)),
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=output,
            **options,
        )
    try:
        if port:
            wait_for(lambda: process.poll() is not None or listens(port), command[0])
            assert process.poll() is None, Path(log).read_text()
        yield process
    finally:
        process.kill()
        process.wait()


def without_cloud(empty_folder):
    """An environment in which no client finds the user's credentials or asks a metadata server."""
    kept = {
        name: value
        for name, value in os.environ.items()
        if not (name.upper().startswith(("AWS_", "GOOGLE_", "FSSPEC_")) or "proxy" in name.lower())
    }
    settings = "AWS_CONFIG_FILE", "AWS_SHARED_CREDENTIALS_FILE", "BOTO_CONFIG", "NETRC"
    return {
        **kept,
        **dict.fromkeys(settings, str(empty_folder / "absent")),
        "AWS_EC2_METADATA_DISABLED": "true",
        "AWS_DEFAULT_REGION": "us-east-1",
        "NO_GCE_CHECK": "true",
        # Its default client asks Google's own servers what kind of bucket it has.
        "GCSFS_EXPERIMENTAL_ZB_HNS_SUPPORT": "false",
        "FSSPEC_GCS_TOKEN": "anon",
    }


@contextmanager
def object_store(folder, volume_mb=64, volumes=20):
    """SeaweedFS as S3, with one bucket. It gives its port, and a file system that reaches it."""
    import fsspec

    credentials = [{"accessKey": KEY, "secretKey": SECRET}]
    identity = {"name": "test", "credentials": credentials, "actions": ["Admin"]}
    (folder / "s3.json").write_text(json.dumps({"identities": [identity]}))
    parts = ("master", "volume", "filer", "s3")
    names = [f"{part}.port{kind}" for part in parts for kind in ("", ".grpc")]
    ports = dict(zip(names, free_ports(len(names)), strict=True))
    command = [
        *("weed", "server", "-s3", "-master.telemetry=false", "-s3.port.iceberg=0"),
        *(f"-{name}={LOOPBACK}" for name in ("ip", "ip.bind", "s3.ip.bind")),
        *(f"-{name}={port}" for name, port in ports.items()),
        *("-dir=.", "-s3.config=s3.json", "-filer.localSocket=filer", "-s3.localSocket=s3"),
        *(f"-master.volumeSizeLimitMB={volume_mb}", f"-volume.max={volumes}"),
        *("-volume.minFreeSpace=0", "-master.peers=none"),
    ]
    with running(command, folder / "log", ports["s3.port"], cwd=folder):
        endpoint = f"http://{LOOPBACK}:{ports['s3.port']}"
        direct = fsspec.filesystem("s3", key=KEY, secret=SECRET, endpoint_url=endpoint)

        def takes_data():
            with suppress(OSError):
                direct.makedirs(BUCKET, exist_ok=True)
                direct.pipe(f"{BUCKET}/ready", bytes(1 << 20))
                return True

        wait_for(takes_data, "SeaweedFS")
        yield ports["s3.port"], direct


@dataclass
class Cluster:
    address: str
    scheduler: subprocess.Popen
    workers: list
    #: Starts one more worker, and does not wait for it.
    add_worker: object


@contextmanager
def dask_cluster(folder, workers):
    from distributed import Client

    port, status_port = free_ports(2)
    address, dask = f"tcp://{LOOPBACK}:{port}", [sys.executable, "-m", "dask"]
    shared = ["--host", LOOPBACK, "--no-dashboard"]
    options = {"cwd": folder, "env": {**os.environ, "PYTHONPATH": str(_ROOT)}}
    with ExitStack() as stack:
        command = [*dask, "scheduler", *shared, "--port", port]
        command += ["--dashboard-address", f"{LOOPBACK}:{status_port}"]
        scheduler = stack.enter_context(running(command, folder / "log", port, **options))
        command = [*dask, "worker", address, *shared, "--nthreads", 1, "--no-nanny"]
        command += ["--dashboard-address", f"{LOOPBACK}:0", "--local-directory", folder]
        started = []

        def add_worker():
            started.append(stack.enter_context(running(command, folder / "log", **options)))

        for _ in range(workers):
            add_worker()
        with Client(address, set_as_default=False) as client:
            wait_for(lambda: len(client.nthreads()) == workers, "Dask's workers")
        yield Cluster(address, scheduler, started, add_worker)


class _Handler(SimpleHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def log_message(self, *_):
        pass

    def send_head(self):
        web, path = self.server, Path(self.translate_path(self.path))
        with web.in_flight():
            status = web.refuse(self)
        if status:
            self.send_error(status)
            return None
        asked = re.fullmatch(r"bytes=(\d+)-(\d+)", self.headers["Range"] or "")
        if not (asked and web.serves_ranges and path.is_file()):
            return super().send_head()
        start, size = int(asked[1]), path.stat().st_size
        with path.open("rb") as stream:
            stream.seek(start)
            body = stream.read(int(asked[2]) + 1 - start)
        self.send_response(206)
        self.send_header("Content-Range", f"bytes {start}-{start + len(body) - 1}/{size}")
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)
        return None


class Web(ThreadingHTTPServer):
    """Serves a folder. A test sets `refuse` to answer some requests with another status."""

    request_queue_size = 64

    def __init__(self, folder):
        super().__init__((LOOPBACK, 0), partial(_Handler, directory=folder))
        self.serves_ranges = True
        self.refuse = lambda request: None
        self.most_at_once = 0
        self._waiting = []

    @contextmanager
    def in_flight(self):
        self._waiting.append(None)
        self.most_at_once = max(self.most_at_once, len(self._waiting))
        yield
        self._waiting.pop()

    def handle_error(self, *_):
        """Clients hang up on purpose."""


class Wire:
    """Stands between a client and a server, counts what comes back, and can cut it short."""

    def __init__(self, port):
        self.received = 0
        #: Connections are dropped as `received` passes each of these.
        self.cuts = []
        self._port = port
        self._listener = socket.create_server((LOOPBACK, 0), backlog=64)
        self.url = f"http://{LOOPBACK}:{self._listener.getsockname()[1]}"
        threading.Thread(target=self._accept, daemon=True).start()

    def close(self):
        with suppress(OSError):
            self._listener.shutdown(socket.SHUT_RDWR)
        self._listener.close()

    def _accept(self):
        with suppress(OSError):
            while True:
                client, _ = self._listener.accept()
                threading.Thread(target=self._join, args=(client,), daemon=True).start()

    def _join(self, client):
        with suppress(OSError), client, socket.create_connection((LOOPBACK, self._port)) as server:
            threading.Thread(target=self._pump, args=(client, server, 0), daemon=True).start()
            self._pump(server, client, 1)

    def _pump(self, source, target, counted):
        with suppress(OSError):
            while data := source.recv(16384):
                self.received += counted * len(data)
                if counted and self.cuts and self.received > self.cuts[0]:
                    del self.cuts[0]
                    break
                target.sendall(data)
        for end in (source, target):
            with suppress(OSError):
                end.shutdown(socket.SHUT_RDWR)

"""Stores that answer in ways that the servers of the other tests cannot be made to."""

import gzip
import json
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import fsspec
import pytest

from tests.storage.remote.servers import LOOPBACK
from tests.support import example, write
from tfrbrowse.storage.tfrecord.framing import frame

DATA = frame(example({"id": number}) for number in range(200))


@contextmanager
def answering(answer):
    """`answer` takes a request, and gives a status, a body and headers."""

    class Handler(BaseHTTPRequestHandler):
        def respond(self):
            status, body, headers = answer(self)
            self.send_response(status)
            for name, value in {"Content-Length": len(body), **headers}.items():
                self.send_header(name, value)
            self.end_headers()
            self.wfile.write(b"" if self.command == "HEAD" else body)

        do_GET = do_HEAD = respond

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer((LOOPBACK, 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        try:
            yield f"http://{LOOPBACK}:{server.server_port}"
        finally:
            server.shutdown()


def test_a_redirect_to_a_signed_url_is_followed_as_given(web, cli):
    web.put("train", DATA)
    query = "?credential=a%2Fb%2Cc%3Ad"
    web.server.refuse = lambda request: None if request.path.endswith(query) else 403
    with answering(lambda _: (302, b"", {"Location": f"{web.url}/train{query}"})) as url:
        assert cli("count", f"{url}/train").out == "200\n"


@pytest.fixture
def unlistable(monkeypatch):
    """S3 for one who may read objects but not list them: an absent name is denied too."""

    def answer(request):
        if request.path not in [f"/bucket/train-0000{n}-of-00002" for n in (0, 1)]:
            return 403, b"<Error><Code>AccessDenied</Code></Error>", {}
        return 200, DATA, {"ETag": '"1"'}

    with answering(answer) as url:
        fsspec.get_filesystem_class("s3").clear_instance_cache()
        monkeypatch.setenv("AWS_ENDPOINT_URL", url)
        monkeypatch.setenv("AWS_ACCESS_KEY_ID", "key")
        monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", "secret")
        yield "s3://bucket"


def test_a_shard_pattern_needs_no_listing(unlistable, cli):
    assert cli("count", f"{unlistable}/train@2").out == "400\n"
    assert "was denied" in cli("count", f"{unlistable}/train@*").err


def test_where_existence_cannot_be_checked_force_is_offered(unlistable, cli, tmp_path):
    ran = cli("convert", write(tmp_path / "in", [{"a": 1}]), "-o", f"{unlistable}/out.jsonl")
    assert ran.status == 2 and "cannot tell whether it exists" in ran.err and "--force" in ran.err


def test_a_refusal_of_cloud_storage_and_an_unknown_scheme_are_named(cli, monkeypatch):
    with answering(lambda _: (403, b'{"error": {"message": "No."}}', {})) as url:
        fsspec.get_filesystem_class("gcs").clear_instance_cache()
        monkeypatch.setenv("STORAGE_EMULATOR_HOST", url)
        assert "permission to read it was denied" in cli("count", "gs://bucket/train").err
    assert "is not a known kind of URL" in cli("count", "nosuch://bucket/train").err


@pytest.mark.parametrize("served_packed", [False, True])
def test_an_object_that_cloud_storage_unpacks(cli, monkeypatch, served_packed):
    packed = gzip.compress(DATA)

    def answer(request):
        if "alt=media" in request.path:
            return (200, packed, {"Content-Encoding": "gzip"}) if served_packed else (200, DATA, {})
        details = {"bucket": "bucket", "name": "train", "size": str(len(packed))}
        details |= {"kind": "storage#object", "contentEncoding": "gzip"}
        listing = {"kind": "storage#objects"}
        return 200, json.dumps(details if "/o/train" in request.path else listing).encode(), {}

    with answering(answer) as url:
        fsspec.get_filesystem_class("gcs").clear_instance_cache()
        monkeypatch.setenv("STORAGE_EMULATOR_HOST", url)
        assert cli("count", "gs://bucket/train").out == "200\n"

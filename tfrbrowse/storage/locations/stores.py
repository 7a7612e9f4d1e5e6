"""Requests to the store behind a URL, with their failures explained."""

import os
from collections.abc import Callable, Iterator
from functools import cache
from typing import TYPE_CHECKING, Any, TypeVar

from tfrbrowse.errors import TfrbrowseError, UsageError

if TYPE_CHECKING:
    from tenacity import Retrying

_Result = TypeVar("_Result")

#: A web server is tried again after pauses that grow from this many seconds. fsspec's client for
#: those never tries again, while its clients for object stores do.
FIRST_PAUSE_SECONDS = 0.15
_PAUSE_GROWTH, _WEB_ATTEMPTS = 3, 5
_SILENCE_SECONDS = 30
_EXTRAS = {"s3": "s3", "s3a": "s3", "gs": "gcs", "gcs": "gcs", "http": "http", "https": "http"}
_SIGN_IN = {
    "s3": "Set AWS_PROFILE or AWS_ACCESS_KEY_ID, or for a public bucket FSSPEC_S3_ANON=true.",
    "gcs": "Run `gcloud auth application-default login`, or set GOOGLE_APPLICATION_CREDENTIALS.",
}
# By name, since each client has its own family of errors and none may be installed.
_NETWORK_ERRORS = {
    "ClientConnectionError",
    "ClientPayloadError",
    "ConnectionError",
    "HTTPClientError",
    "IncompleteReadError",
    "TimeoutError",
}


class NotInStore(UsageError):
    """The store answered, and has nothing of that name."""


class Denied(UsageError):
    """The store answered, and refuses."""


def scheme(url: str) -> str:
    return url.partition("://")[0].lower()


def is_web(url: str) -> bool:
    return scheme(url) in ("http", "https")


def request(url: str, call: Callable[[Any, str], _Result], *, verb: str = "read") -> _Result:
    """The result of `call(filesystem, path)`."""
    try:
        if is_web(url):
            return _web_retrying()(lambda: call(*_locate(url)))
        # The clients of object stores try again by themselves.
        return call(*_locate(url))
    except TfrbrowseError:
        raise
    except Exception as error:
        raise _explained(url, verb, error) from error


@cache
def _web_retrying() -> "Retrying":
    """One for all requests, since each holds a threading.local.

    Python 3.11 can deadlock if it collects such an object while Dask's profiler reads the stacks.
    """
    from tenacity import Retrying, retry_if_exception, stop_after_attempt

    return Retrying(
        retry=retry_if_exception(_is_transient),
        stop=stop_after_attempt(_WEB_ATTEMPTS),
        wait=lambda tried: FIRST_PAUSE_SECONDS * _PAUSE_GROWTH ** (tried.attempt_number - 1),
        reraise=True,
    )


def details_of(url: str, *, fresh: bool = False) -> dict[str, Any]:
    """What the store says of a file or folder. Clients remember listings, unless it is `fresh`."""
    if fresh:
        request(url, lambda filesystem, path: filesystem.invalidate_cache())
    return request(url, lambda filesystem, path: filesystem.info(path))


def _locate(url: str) -> tuple[Any, str]:
    if is_web(url):
        return _web(os.getpid(), encoded="%" in url), url
    import logging

    import fsspec

    if scheme(url) not in {*fsspec.available_protocols(), *fsspec.registry}:
        raise UsageError(f"{url}: {scheme(url)}:// is not a known kind of URL. Check the URL.")
    # gcsfs logs a traceback for each error that it goes on to raise.
    logging.getLogger("gcsfs").setLevel(logging.CRITICAL)
    return fsspec.core.url_to_fs(url)


@cache
def _web(process: int, *, encoded: bool) -> Any:
    """`encoded` keeps a signed URL exactly as it was signed."""
    import aiohttp
    from fsspec import config, filesystem

    options = config.conf.get("https") or config.conf.get("http") or {}
    timeout = aiohttp.ClientTimeout(sock_connect=_SILENCE_SECONDS, sock_read=_SILENCE_SECONDS)
    # A redirect may lead to a signed URL too.
    client = {"timeout": timeout, "trust_env": True, "requote_redirect_url": False}
    return filesystem(
        "http",
        encoded=encoded,
        headers={"Accept-Encoding": "identity", **options.get("headers", {})},
        client_kwargs={**client, **options.get("client_kwargs", {})},
    )


def _causes(error: BaseException | None) -> Iterator[BaseException]:
    while error is not None:
        yield error
        error = error.__cause__


def _kinds(error: BaseException) -> set[str]:
    return {kind.__name__ for cause in _causes(error) for kind in type(cause).__mro__}


def _status(error: BaseException) -> int | None:
    """The HTTP status. fsspec reports any failure of a web server as a missing file."""
    for cause in _causes(error):
        response = getattr(cause, "response", None)
        if isinstance(response, dict):
            return response.get("ResponseMetadata", {}).get("HTTPStatusCode")
        status = getattr(cause, "status", None) or getattr(cause, "code", None)
        if isinstance(status, int):
            return status
    return None


def _is_transient(error: BaseException) -> bool:
    if isinstance(error, TfrbrowseError):
        return False
    kinds, status = _kinds(error), _status(error) or 0
    if kinds & _NETWORK_ERRORS:
        return not kinds & {"SSLError", "ClientSSLError"}
    return status in (408, 429) or status >= 500


def _explained(url: str, verb: str, error: Exception) -> UsageError:
    extra, status, kinds = _EXTRAS.get(scheme(url)), _status(error), _kinds(error)
    root = (isinstance(error, FileNotFoundError) and error.__cause__) or error
    cause = (str(root).strip() or type(root).__name__).partition("\n")[0].rstrip(".")
    sign_in = _SIGN_IN.get(extra or "", "Check the URL and your access to it.")
    if isinstance(error, ImportError) and extra:
        return UsageError(
            f"{url}: {scheme(url)}:// needs the '{extra}' extra. "
            f"In tfrbrowse's folder, run: pip install '.[{extra}]'"
        )
    if isinstance(error, ImportError):
        return UsageError(f"{url}: a package is missing. {error}")
    if any("Credential" in kind or kind in ("RefreshError", "ProfileNotFound") for kind in kinds):
        return UsageError(f"{url}: no usable credentials ({cause}). {sign_in}")
    # gcsfs has an error of its own for every status but 403, for which it raises a bare OSError.
    is_forbidden = extra == "gcs" and type(error) is OSError and not error.errno
    if status in (401, 403) or isinstance(error, PermissionError) or is_forbidden:
        return Denied(f"{url}: permission to {verb} it was denied. {sign_in}")
    has_answered = not kinds & {*_NETWORK_ERRORS, "InvalidURL"}
    if status == 404 or (isinstance(error, FileNotFoundError) and not status and has_answered):
        return NotInStore(f"{url}: no such file, folder or bucket. Check the URL.")
    advice = "Check the network and try again." if _is_transient(error) else "Check the URL."
    return UsageError(f"{url}: cannot {verb} it ({cause}). {advice}")

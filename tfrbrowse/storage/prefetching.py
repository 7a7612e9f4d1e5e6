"""Work that waits for a network or runs in compiled code, done for several items at once."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from threading import Thread
from typing import TYPE_CHECKING, TypeVar

if TYPE_CHECKING:
    from concurrent.futures import Future

_Item = TypeVar("_Item")
_Result = TypeVar("_Result")

REQUESTS_AT_ONCE = 16


def ahead(
    function: Callable[[_Item], _Result], items: Iterable[_Item], at_once: int = REQUESTS_AT_ONCE
) -> Iterator[_Result]:
    """As `map`, with the next few calls already running."""
    running: deque[Future[_Result]] = deque()
    for item in items:
        running.append(in_background(function, item))
        if len(running) >= at_once:
            yield running.popleft().result()
    while running:
        yield running.popleft().result()


def in_background(function: Callable[[_Item], _Result], item: _Item) -> "Future[_Result]":
    """A thread pool would make Ctrl-C wait for every request that has stalled."""
    from concurrent.futures import Future  # It loads `logging`, which would slow every start.

    future: Future[_Result] = Future()

    def run() -> None:
        try:
            future.set_result(function(item))
        except BaseException as error:
            future.set_exception(error)

    Thread(target=run, daemon=True).start()
    return future


def run_patiently(work: Callable[[], object], seconds: float) -> None:
    """For tidying up: it neither waits longer than that, nor raises."""
    with suppress(Exception):
        in_background(lambda _: work(), None).result(seconds)

"""Takes a value or a record out of the browser, to the clipboard or onto a plain screen."""

import base64
import os
import sys
from collections.abc import Iterable
from contextlib import suppress

from textual.app import SuspendNotSupported

from tfrbrowse.codec.chunk import Chunk
from tfrbrowse.codec.json_text import json_lines
from tfrbrowse.display.safe import safe_lines
from tfrbrowse.display.values import as_text, float_text
from tfrbrowse.errors import UsageError
from tfrbrowse.records.record import Feature
from tfrbrowse.tui.app import Browser
from tfrbrowse.tui.shell.clipboard import refuse_if_large


def copy_value(browser: Browser) -> None:
    browser.copy(_value_under_cursor(browser), "the value")


def copy_record(browser: Browser) -> None:
    record = browser.state.record
    if record is None:
        raise UsageError("There is no intact record under the cursor.")
    refuse_if_large(len(record.payload))
    browser.copy(json_lines(Chunk([record.payload])).decode().rstrip(), "the record")


def print_value(browser: Browser) -> None:
    text = safe_lines(_value_under_cursor(browser))
    with suppress(SuspendNotSupported), browser.suspend():
        print(f"\n{text}\n\nPress Enter to return.", file=sys.__stdout__, flush=True)
        os.read(0, 1024)


def _value_under_cursor(browser: Browser) -> str:
    node = browser.node
    if node is None or node.value is None:
        raise UsageError("There is no value under the cursor.")
    refuse_if_large(_least_size(node.value))
    return _plain(node.value, alone=True)


def _plain(value: object, alone: bool = False) -> str:
    """One string as it is; anything else as a Python literal."""
    if isinstance(value, Feature):
        if value.dtype is None:
            return "None"
        return (
            _plain(value.values[0], True)
            if alone and len(value.values) == 1
            else _plain(value.values[:])
        )
    if isinstance(value, bytes):
        text = as_text(value)
        if alone:
            return base64.b64encode(value).decode() if text is None else text
        return repr(value if text is None else text)
    if isinstance(value, float):
        return float_text(value)
    if isinstance(value, int | str):
        return str(value)
    items = value.tolist() if hasattr(value, "tolist") else value
    return f"[{', '.join(map(_plain, items))}]" if isinstance(items, Iterable) else str(items)


def _least_size(value: object) -> int:
    if isinstance(value, Feature):
        return sum(map(len, value.values)) if value.dtype == "bytes" else 3 * len(value.values)
    if isinstance(value, bytes | str):
        return len(value)
    return sum(map(_least_size, value)) if isinstance(value, Iterable) else 1

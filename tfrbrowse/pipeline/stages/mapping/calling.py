"""Calls the function on each record, and collects the dicts that it gives."""

import base64
import sys
from collections.abc import Iterable, Mapping
from contextlib import redirect_stdout
from typing import Any, NamedTuple

from tfrbrowse.codec.plain import plain
from tfrbrowse.errors import RowError
from tfrbrowse.formats.objects.fields import Object
from tfrbrowse.formats.objects.python_values import UnfitValue, plain_object
from tfrbrowse.pipeline.stages.mapping.function import UserFunction, failure


class Results(NamedTuple):
    objects: list[Object]
    #: The row of the record that each came from.
    rows: list[int]


def call_on_each(
    function: UserFunction, payloads: Iterable[bytes], *, skips_failures: bool = False
) -> Results:
    call, results = function.load(), Results([], [])
    # Standard output may be carrying the records.
    with redirect_stdout(sys.stderr):
        for row, payload in enumerate(payloads):
            try:
                for record in _records_in(call(plain(payload))):
                    results.objects.append(_object(record, payload))
                    results.rows.append(row)
            except (Exception, SystemExit) as error:
                if skips_failures:
                    continue
                cause = f"{error}." if isinstance(error, UnfitValue) else failure(error, function)
                raise RowError(row, f"--map {function.label}: {cause}") from None
    return results


def _records_in(returned: Any) -> Iterable[object]:
    if returned is None:
        return ()
    is_one = isinstance(returned, dict | Mapping | str | bytes) or not hasattr(returned, "__iter__")
    return (returned,) if is_one else returned


def _object(record: object, payload: bytes) -> Object:
    """`payload` is the record that the function was given."""
    if not isinstance(record, dict | Mapping):
        raise UnfitValue(
            f"it gave {type(record).__name__}. Return a dict, several dicts, or None to leave "
            "the record out"
        )
    made = plain_object(record)
    if len(made) < len(record):
        _keep_kindless(made, record, plain(payload))
    elif type(context := made.get("context")) is dict and len(context) < len(record["context"]):
        _keep_kindless(context, record["context"], plain(payload).get("context", {}))
    elif len(made) == 1 and type(made.get("payload")) is bytes and _is_no_example(payload):
        return {"payload": {"b64": base64.b64encode(made["payload"]).decode()}}
    return made


def _keep_kindless(made: Object, returned: Mapping[str, Any], given: Mapping[str, Any]) -> None:
    """None leaves a key out, unless the key came in that way: as a feature with no kind."""
    for name, value in given.items():
        if value is None and name in returned and returned[name] is None:
            made[name] = None


def _is_no_example(payload: bytes) -> bool:
    return type(plain(payload).get("payload")) is bytes

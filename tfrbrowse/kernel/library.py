"""Loads the compiled library, and hands it buffers. Each call releases the GIL."""

import ctypes
import os
from array import array
from collections.abc import Callable
from ctypes import c_int64, c_ssize_t, c_void_p, py_object
from typing import Any

from tfrbrowse.errors import DataError, UsageError

#: The arguments of each function: p for a pointer, n for a number. Each returns a number.
_SIGNATURES = {
    "as_steps": "ppnnpn",
    "check": "pp",
    "crc32c": "pnn",
    "csv_integers": "pnnnnpp",
    "digests": "pp",
    "encode": "pnpnppp",
    "fill": "pppp",
    "find_header": "pn",
    "fingerprints": "ppnpp",
    "forget": "p",
    "having": "ppp",
    "ill_wrapped": "pp",
    "json": "ppnppn",
    "keys": "pp",
    "lay_out": "pppp",
    "measure": "pnpnpp",
    "minhash": "pnpnpp",
    "rebuild": "pppppppn",
    "rename": "pppppppn",
    "seal": "p",
    "shift": "pnn",
    "singles": "pnp",
    "sizes": "pp",
    "survey": "ppnp",
    "take": "pnppnppn",
    "tally": "ppp",
    "unpack": "pnp",
    "walk": "pnnpn",
    "words": "pnpnpnp",
}
NO_ROOM, _NO_MEMORY, _BAD_ARGUMENT, _TOO_LONG = -1, -2, -3, -4


def _load() -> dict[str, Any]:
    path = os.path.join(os.path.dirname(__file__), "libkernel.so")
    try:
        library = ctypes.CDLL(path)
        functions = {name: library[f"tfr_{name}"] for name in _SIGNATURES}
    except (OSError, AttributeError) as error:
        raise UsageError(
            f"The compiled part of tfrbrowse does not load ({error}). Install tfrbrowse again."
        ) from None
    for name, function in functions.items():
        function.argtypes = [c_void_p if kind == "p" else c_int64 for kind in _SIGNATURES[name]]
        function.restype = c_int64
    return functions


#: For the callers that count microseconds, and so pass addresses and read failures themselves.
FUNCTIONS = _load()


def call(name: str, *arguments: Any) -> int:
    """Takes numbers, None and contiguous buffers. Of the failures, it returns only NO_ROOM."""
    result = FUNCTIONS[name](*map(address, arguments))
    if result == _NO_MEMORY:
        raise MemoryError
    if result == _BAD_ARGUMENT:
        raise IndexError(f"the kernel's {name} was given a position outside its buffer")
    if result == _TOO_LONG:
        raise DataError("A record would be over protobuf's limit of 2 GiB. Make it smaller.")
    return result


def address(buffer: Any) -> int:
    """Good for as long as the buffer lives, and is not resized."""
    if buffer is None or isinstance(buffer, int):
        return buffer or 0
    if isinstance(buffer, bytes):
        return _bytes_address(buffer)
    if isinstance(buffer, array):
        return buffer.buffer_info()[0]
    if isinstance(buffer, bytearray):
        return _bytearray_address(buffer)
    return buffer.ctypes.data  # NumPy's, which is not imported here.


def struct(*fields: Any) -> "array[int]":
    """Every struct that crosses over is made of pointers and 64-bit numbers."""
    return array("q", map(address, fields))


def zeros(count: int) -> "array[int]":
    return array("q", [0]) * count


def flagged(flags: bytearray, flag: int = 1) -> list[int]:
    """The positions that hold `flag`, which is seldom many."""
    found = [-1]
    while (position := flags.find(flag, found[-1] + 1)) >= 0:
        found.append(position)
    return found[1:]


def written(write: Callable[[bytearray, int], int], room: int) -> bytearray:
    """What `write` puts in a buffer, which it is given again, larger, if it returns NO_ROOM."""
    while (size := write(out := blank_bytearray(room), room)) == NO_ROOM:
        room *= 3
    del out[size:]
    return out


def blank_bytes(size: int) -> bytes:
    """To be filled before anything else sees it. Unlike bytes(size), it writes no zeros first."""
    return _new_bytes(None, size)


def blank_bytearray(size: int) -> bytearray:
    return _new_bytearray(None, size)


def _python(name: str, result: Any, *arguments: Any) -> Any:
    return ctypes.PYFUNCTYPE(result, *arguments)((name, ctypes.pythonapi))


_new_bytes = _python("PyBytes_FromStringAndSize", py_object, c_void_p, c_ssize_t)
_new_bytearray = _python("PyByteArray_FromStringAndSize", py_object, c_void_p, c_ssize_t)
_bytes_address = _python("PyBytes_AsString", c_void_p, py_object)
_bytearray_address = _python("PyByteArray_AsString", c_void_p, py_object)

"""The text of a spec's file."""

import sys
from importlib.util import decode_source

from tfrbrowse.errors import UsageError, os_cause
from tfrbrowse.specs.values import MAX_SOURCE_BYTES


def read_source(path: str) -> str:
    """Decoded as Python would. `-` is standard input."""
    try:
        with open(sys.stdin.fileno() if path == "-" else path, "rb", closefd=path != "-") as stream:
            data = stream.read(MAX_SOURCE_BYTES + 1)
        if len(data) > MAX_SOURCE_BYTES:
            raise UsageError(f"{path} is over 1 MiB, the most for a spec. Give only the spec.")
        return decode_source(data)
    except OSError as error:
        raise UsageError(f"{path}: {os_cause(error)}. Check the path of the spec.") from error
    except (SyntaxError, ValueError) as error:
        raise UsageError(
            f"{path} is not UTF-8 text. Give Python source or a schema.pbtxt."
        ) from error

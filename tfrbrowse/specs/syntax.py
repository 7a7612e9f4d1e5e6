"""Source text to a syntax tree, as people paste it."""

import ast
import re
import textwrap
import warnings
from collections.abc import Iterable
from typing import Any

from tfrbrowse.errors import UsageError
from tfrbrowse.specs.values import MAX_SOURCE_BYTES, SpecError

_NOT_PYTHON = re.compile(r"^([ \t]*)(?:```|[!%]+[A-Za-z]).*", re.MULTILINE)
_PROMPT = re.compile(r"^(?:>>>|\.\.\.)(?: |$)", re.MULTILINE)


def parse_source(source: str) -> ast.Module:
    """Every form that it tries keeps the lines where they are."""
    if len(source) > MAX_SOURCE_BYTES:
        raise SpecError(
            None, "A spec may be at most 1 MiB of text. Give only the part that parses."
        )
    source = source.removeprefix("\ufeff").replace("\r\n", "\n")
    cleaned = textwrap.dedent(_PROMPT.sub("", _NOT_PYTHON.sub(r"\1pass", source)))
    errors = []
    # The last form is for the items of a dict without its braces.
    for form in dict.fromkeys([source, cleaned, "{" + cleaned + "\n}"]):
        try:
            with warnings.catch_warnings():
                warnings.simplefilter("ignore")
                return ast.parse(form)
        except SyntaxError as error:
            errors.append(error)
        except (ValueError, RecursionError, MemoryError):
            raise SpecError(None, "This is not Python source, or it nests too deeply.") from None
    # The form that got furthest is the likeliest to be the one that was meant.
    furthest = max(errors[:-1], key=lambda error: error.lineno or 0)
    raise SpecError(furthest.lineno, f"Syntax error: {furthest.msg.rstrip('.?')}.")


def parse_settings(texts: Iterable[str]) -> dict[str, Any]:
    """NAME=VALUE pairs. A value that is no Python literal is a string."""
    settings = {}
    for text in texts:
        name, equals, value = text.partition("=")
        try:
            name = ast.unparse(ast.parse(name.strip(), mode="eval"))
        except (SyntaxError, ValueError, RecursionError, MemoryError):
            equals = ""
        if not equals:
            raise UsageError(
                f"--set: cannot read '{text}'. Give NAME=VALUE, as in args.length=256."
            )
        value = value.strip()
        try:
            is_flag = value.lower() in ("true", "false")
            settings[name] = ast.literal_eval(value.capitalize() if is_flag else value)
        except (SyntaxError, ValueError, TypeError, RecursionError, MemoryError):
            settings[name] = value
    return settings

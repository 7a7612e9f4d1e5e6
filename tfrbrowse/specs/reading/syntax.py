"""Source text to a syntax tree, as people paste it."""

import ast
import re
import warnings

from tfrbrowse.specs.reading.values import MAX_SOURCE_BYTES, SpecError

#: A fence, a notebook's command, or Python 2's print.
_NOT_PYTHON = re.compile(
    r"""^([ \t]*)(?:```|(?:\w+ *= *)?(?:![ ./]*|%+)[A-Za-z]|print +[\w"']).*""", re.MULTILINE
)
#: A notebook's command that may set any variable.
_RUN = re.compile(r"^([ \t]*)%(?:run|store +-r)\b.*", re.MULTILINE)
#: Web pages indent with no-break spaces.
_INDENT = re.compile(r"^[ \xa0]+", re.MULTILINE)
_PROMPT = re.compile(r"^(?:>>>|\.\.\.)(?: |$)", re.MULTILINE)


def parse_source(source: str) -> ast.Module:
    """Every form that it tries keeps the lines where they are."""
    if len(source) > MAX_SOURCE_BYTES:
        raise SpecError(
            None, "A spec may be at most 1 MiB of text. Give only the part that parses."
        )
    source = source.removeprefix("\ufeff").replace("\r\n", "\n")
    spaced = _INDENT.sub(lambda indent: " " * len(indent[0]), source)
    plain = _NOT_PYTHON.sub(r"\1pass", _RUN.sub(r'\1exec("")', spaced))
    cleaned = _dedented(_PROMPT.sub("", plain))
    first, newline, rest = cleaned.partition("\n")
    fragments = [
        # A selection that starts at the first word leaves that line's indent behind.
        first + newline + _dedented(rest),
        # The items of a dict without its braces, and the last argument of a call.
        "{" + cleaned + "\n}",
        cleaned.rstrip().removesuffix(")") if re.match(r"\s*\w+=", cleaned) else cleaned,
    ]
    errors = {}
    for form in dict.fromkeys([source, cleaned, *fragments]):
        try:
            with warnings.catch_warnings():
                warnings.simplefilter("ignore")
                return ast.parse(form)
        except SyntaxError as error:
            errors[form] = error
        except (ValueError, RecursionError, MemoryError):
            raise SpecError(None, "This is not Python source, or it nests too deeply.") from None
    # The form that got furthest is the likeliest to be the one that was meant.
    furthest = max(errors[source], errors[cleaned], key=lambda error: error.lineno or 0)
    raise SpecError(furthest.lineno, f"Syntax error: {furthest.msg.rstrip('.?')}.")


def _dedented(source: str) -> str:
    """By the first line of code, since comments and continued lines may stand further left."""
    first = re.search(r"^([ \t]*)(?!pass$)[^\s#]", source, re.MULTILINE)
    return re.sub(rf"(?m)^[ \t]{{0,{len(first[1]) if first else 0}}}", "", source)

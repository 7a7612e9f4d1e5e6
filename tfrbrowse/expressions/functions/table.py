"""The functions by name, sorted by what the evaluator must do to their arguments.

To add one, write it, list it here, and give its arguments in `syntax.FUNCTIONS`. Those that need
more than their arguments' values are in the evaluator, and so are those of pictures and tokens,
whose libraries are imported only when they are used.
"""

import hashlib
from collections.abc import Callable
from functools import partial

import numpy as np

from tfrbrowse.expressions.functions import lists, numbers, sounds, texts
from tfrbrowse.expressions.values import Values

Function = Callable[..., Values]


def _sha256(value: bytes) -> bytes:
    return hashlib.sha256(value).hexdigest().encode()


#: These go value by value, and take packed bytes as the numbers that they hold.
OF_NUMBERS: dict[str, Function] = {
    "isnan": partial(numbers.of_floats, np.isnan),
    "isinf": partial(numbers.of_floats, np.isinf),
    "int": numbers.to_int,
    "float": numbers.to_float,
    "float32": numbers.to_float32,
    "abs": partial(numbers.keeping_digits, np.absolute),
    "round": numbers.rounded,
    "floor": partial(numbers.whole, np.floor),
    "ceil": partial(numbers.whole, np.ceil),
    "sqrt": partial(numbers.of_floats, np.sqrt),
    "log": partial(numbers.of_floats, np.log),
    "exp": partial(numbers.of_floats, np.exp),
    "clip": lists.clip,
    "minimum": partial(lists.extreme, np.minimum),
    "maximum": partial(lists.extreme, np.maximum),
}
#: These go value by value, and take bytes as they are.
OF_BYTES: dict[str, Function] = {
    "contains": partial(texts.of_bytes, "bool", bytes.__contains__),
    "startswith": partial(texts.of_bytes, "bool", bytes.startswith),
    "endswith": partial(texts.of_bytes, "bool", bytes.endswith),
    "matches": texts.matches,
    "lower": partial(texts.of_text, str.lower),
    "upper": partial(texts.of_text, str.upper),
    "strip": partial(texts.of_text, str.strip),
    "replace": partial(texts.of_bytes, "bytes", bytes.replace),
    "substring": texts.substring,
    "str": numbers.to_text,
    "chars": texts.characters,
    "words": texts.words,
    "sha256": partial(texts.of_bytes, "bytes", _sha256),
}
#: These take whole lists.
OF_LISTS: dict[str, Function] = {
    "fill": lists.fill,
    "pad": lists.pad,
    "flatten": lists.flatten,
    "repeat": lists.repeat,
    "concat": lists.concat,
    "wav": sounds.wav,
}
#: These run along a list, or in --keep along the items of a record.
RUNNING: dict[str, Function] = {
    "cumsum": lists.running_sum,
    "from_first": lists.from_first,
    "to_last": lists.to_last,
}

#: In a filter, these hold for a list if they hold for any of its values.
TESTS = ("isnan", "isinf", "contains", "startswith", "endswith", "matches")
#: What these give is read as text, not as a list: `in` finds a substring, and len counts letters.
TO_TEXT = ("lower", "upper", "strip", "replace", "substring", "str")

"""The few pure operations that the spec reader carries out, each refusing to grow without end."""

import ast
import itertools
import math
import operator
import posixpath
import re
import string
from collections.abc import Callable, Iterable
from typing import Any

from tfrbrowse.specs.reading.values import MAX_ITEMS, Table, TooLarge, survey

_MOST_BITS = 4096
_SEQUENCES = str | bytes | list | tuple


def _multiply(left: Any, right: Any) -> Any:
    for items, times in (left, right), (right, left):
        if isinstance(items, _SEQUENCES) and isinstance(times, int):
            _at_most(len(items) * times)
    return left * right


def _power(base: Any, exponent: Any) -> Any:
    _at_most(abs(exponent), _MOST_BITS)
    return base**exponent


def _shift(value: Any, bits: Any) -> Any:
    _at_most(bits, _MOST_BITS)
    return value << bits


def _modulo(left: Any, right: Any) -> Any:
    if isinstance(left, str | bytes):
        text = left if isinstance(left, str) else left.decode("latin-1")
        _at_most(text.count("%") * survey(right)[0])
        for layout in re.findall(r"%(?:\([^)]{0,200}\))?([-+# \d.*]*)", text):
            _narrow(layout)
    return left % right


def _narrow(layout: str) -> None:
    """Refuses a format that pads to a great width."""
    if re.search(r"[1-9]\d{3}|\*$|\*\.", layout):
        raise TooLarge


def formatted(value: Any, layout: str = "") -> str:
    _narrow(layout)
    return format(value, layout)


class _Formatter(string.Formatter):
    def get_field(self, field_name: str, args: Any, kwargs: Any) -> Any:
        if "." in field_name:
            raise ValueError("attributes in a format string are not read")
        return super().get_field(field_name, args, kwargs)

    def format_field(self, value: Any, format_spec: str) -> str:
        return formatted(value, format_spec)


def _at_most(size: float, limit: int = MAX_ITEMS) -> None:
    if size > limit:
        raise TooLarge


def listed(items: Iterable[Any] = ()) -> list[Any]:
    if isinstance(items, range | list | tuple):
        _at_most(len(items[: MAX_ITEMS + 1]))
    found = list(itertools.islice(items, MAX_ITEMS + 1))
    _at_most(len(found))
    return found


def bounded(result: Any) -> Any:
    """A result of one of these operations as plain data."""
    if isinstance(result, int):
        _at_most(result.bit_length(), _MOST_BITS)
    if isinstance(result, _SEQUENCES):
        _at_most(len(result))
    return Table(result) if type(result) is dict else result


def _product(numbers: Any) -> Any:
    total = 1
    for number in listed(numbers):
        total = bounded(total * (number + 0))
    return total


def _sum(items: Any, start: Any = 0) -> Any:
    items = listed(items)
    return sum(items, start) if start == 0 else start + listed(itertools.chain(*items))


def table(items: Any = (), /, **more: Any) -> Table:
    made = Table(items if isinstance(items, dict) else listed(items), **more)
    made.places.update(getattr(items, "places", {}))
    return made


def copied(value: Any) -> Any:
    if isinstance(value, dict):
        return table(value)
    return type(value)(value) if isinstance(value, list | set) else value


def are_numbers(values: Iterable[Any]) -> bool:
    return all(type(value) in (int, float, bool) for value in values)


def _over_lists(function: Callable[..., Any]) -> Callable[..., Any]:
    """A range may be endless to all intents, so it becomes a list first, or is refused."""

    def call(*args: Any, **kwargs: Any) -> Any:
        result = function(*(listed(a) if isinstance(a, range) else a for a in args), **kwargs)
        return listed(result) if hasattr(result, "__next__") else result

    return call


OPERATORS: dict[type, Callable[..., Any]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: _multiply,
    ast.Div: operator.truediv,
    ast.FloorDiv: operator.floordiv,
    ast.Mod: _modulo,
    ast.Pow: _power,
    ast.LShift: _shift,
    ast.RShift: operator.rshift,
    ast.BitOr: operator.or_,
    ast.BitAnd: operator.and_,
    ast.BitXor: operator.xor,
    ast.USub: operator.neg,
    ast.UAdd: operator.pos,
    ast.Invert: operator.invert,
    ast.Not: operator.not_,
    ast.Eq: operator.eq,
    ast.NotEq: operator.ne,
    ast.Lt: operator.lt,
    ast.LtE: operator.le,
    ast.Gt: operator.gt,
    ast.GtE: operator.ge,
    ast.Is: operator.is_,
    ast.IsNot: operator.is_not,
    ast.In: _over_lists(lambda item, items: item in items),
    ast.NotIn: _over_lists(lambda item, items: item not in items),
}

#: These move values about without looking into them, so some of those may be unknown.
ARRANGERS: dict[str, Callable[..., Any]] = {
    "dict.fromkeys": _over_lists(dict.fromkeys),
    "len": len,
    "iter": _over_lists(iter),
    "list": listed,
    "tuple": _over_lists(tuple),
    "zip": _over_lists(zip),
    "enumerate": _over_lists(enumerate),
    "reversed": _over_lists(reversed),
    "itertools.chain": _over_lists(itertools.chain),
}
#: These give an iterator. Here they give a list, so the caller puts them off until it is used.
ITERATORS = ("iter", "zip", "enumerate", "reversed", "itertools.chain")
FUNCTIONS: dict[str, Callable[..., Any]] = {
    **ARRANGERS,
    **{f.__name__: f for f in (range, int, float, str, bool, abs, chr, ord, divmod)},
    **{f.__name__: _over_lists(f) for f in (min, max, sorted, any, all)},
    **{f"math.{name}": getattr(math, name) for name in ("ceil", "floor", "sqrt", "log2")},
    "np.ceil": lambda number: float(math.ceil(number)),
    "np.floor": lambda number: float(math.floor(number)),
    "np.sqrt": math.sqrt,
    "round": lambda number, digits=None: round(number, digits and max(-99, digits)),
    "set": _over_lists(set),
    "frozenset": _over_lists(set),
    "os.path.join": posixpath.join,
    "sum": _sum,
    "format": formatted,
    "itertools.product": _over_lists(lambda *lists: itertools.product(*lists)),
    "tf.TensorShape": lambda shape: shape,
    "math.prod": _product,
    "np.prod": _product,
}
CONSTANTS: dict[str, Any] = {
    **{f"{root}.{n}": float(n) for root in ("np", "math") for n in ("nan", "inf")},
    **{f"string.{n}": getattr(string, n) for n in ("ascii_lowercase", "ascii_uppercase", "digits")},
}

ARRANGING_METHODS = {"extend", "insert", "pop", "popitem", "reverse", "clear"}
CHANGING_METHODS = ARRANGING_METHODS | {
    *("append", "remove", "sort", "add", "discard", "update", "setdefault"),
}
READING_METHODS = {
    *("items", "keys", "values", "get", "copy", "index", "count"),
    *("union", "intersection", "difference", "issubset", "issuperset"),
    *("lower", "upper", "title", "capitalize", "strip", "lstrip", "rstrip", "split", "rsplit"),
    *("splitlines", "startswith", "endswith", "removeprefix", "removesuffix", "partition"),
    *("format", "join", "replace", "zfill", "rjust", "ljust", "encode", "decode", "isdigit"),
    *("rpartition", "find"),
}


def call_method(owner: Any, name: str, /, *args: Any, **kwargs: Any) -> Any:
    args = tuple(
        listed(argument) if isinstance(argument, range) and name != "format" else argument
        for argument in args
    )
    if name in ("format", "join", "replace"):
        copies = owner.count("{") if name == "format" else len(owner) + 1
        _at_most(copies * survey([args, kwargs])[0])
    if name == "format":
        return _Formatter().format(owner, *args, **kwargs)
    if name in ("zfill", "rjust", "ljust"):
        _at_most(args[0])
    if name in ("encode", "decode"):
        # The name of a codec would import a module.
        if not {*args, *kwargs.values()} <= {"utf-8", "utf8", "UTF-8", "ascii"}:
            raise ValueError("only UTF-8 is read")
        args, kwargs = (), {}
    result = getattr(owner, name)(*args, **kwargs)
    _at_most(len(owner))
    return result

"""Python's built-in functions and standard library, as far as scripts build specs with them."""

import ast
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

from tfrbrowse.codec.spec import FeatureSpec, Symbol
from tfrbrowse.specs.reading.evaluating import pure
from tfrbrowse.specs.reading.evaluating.call_state import CallState
from tfrbrowse.specs.reading.evaluating.objects import (
    Attributes,
    Class,
    Descriptor,
    Function,
    Instance,
    Partial,
    Scope,
)
from tfrbrowse.specs.reading.evaluating.operations import arranging
from tfrbrowse.specs.reading.values import (
    ABSENT,
    SCALARS,
    VIEWS,
    Arguments,
    Lazy,
    Table,
    Unknown,
    gap_in,
    objects,
    unknowns_in,
)

_TYPES = {kind.__name__: kind for kind in (int, float, str, bytes, bool, list, tuple, dict, set)}
_RESIZABLE: Any = (list, dict, set, *VIEWS)
#: Each makes an object whose attributes are its keywords, or the items of a dict.
_HOLDERS = ("SimpleNamespace", "Namespace", "HParams", "ConfigDict", "EasyDict", "Munch", "CfgNode")


def call(reader: CallState, path: str, given: Arguments) -> Any:
    """Models a call of a built-in or standard function. ABSENT for any other path."""
    node, args = given.node, given.args
    root, _, last = path.rpartition(".")
    if path in _MODELS and len(args) >= _MODELS[path][0] and not gap_in(args):
        return _MODELS[path][1](reader, given)
    if last in _HOLDERS and all(isinstance(argument, dict) for argument in args):
        items = {key: value for mapping in (*args, given.kwargs) for key, value in mapping.items()}
        return Instance(None, reader.born(Attributes(items)))
    if (root in _TYPES or path.startswith("six.iter")) and args and path not in pure.FUNCTIONS:
        # As in dict.update(spec, more).
        method = reader.attribute(args[0], last.removeprefix("iter"), node)
        return reader.call(method, Arguments(node, args[1:], given.kwargs))
    if not (function := pure.FUNCTIONS.get(f"tf.{last}" if path[:3] == "tf." else path)):
        return ABSENT
    if isinstance(given.kwargs.get("key"), Function | Partial):
        return reader.hand_over(given, is_harmless=True)
    if path == "len" and unknowns_in(args) and all(r.default is ABSENT for r in args[0].roots):
        return Unknown(node)

    def lengths() -> list[int]:
        return [len(value) for value in args if isinstance(value, _RESIZABLE)]

    first_lengths = lengths() if path in pure.ITERATORS else None

    def result() -> Any:
        if first_lengths and lengths() != first_lengths:
            return Unknown(node, fault="its input changes before it is used", holds=objects(args))
        items = [reader.items_of(argument) for argument in args]
        trust = arranging if path in pure.ARRANGERS and not given.kwargs else None
        run = partial(function, *items, **given.kwargs)
        return reader.apply(node, lambda *_: run(), *items, *given.kwargs.values(), trust=trust)

    if path == "itertools.product":
        # It takes its items at once, and can be used only once.
        return reader.lazy(node, partial(lambda items: items, result()))
    return reader.lazy(node, result) if path in pure.ITERATORS else result()


def _deep_copy(reader: CallState, given: Arguments) -> Any:
    if isinstance(found := reader.deep_copy(given.args[0]), Table):
        found.line, found.name = 0, ""
    return reader.made(found, given.node)


def _copy(reader: CallState, given: Arguments) -> Any:
    if isinstance(value := given.args[0], Instance):
        return replace(value, attributes=reader.born(Attributes(value.attributes)))
    is_container = isinstance(value, list | dict | set)
    return reader.made(pure.copied(value), given.node) if is_container else value


def _replace(reader: CallState, given: Arguments) -> Any:
    if not (isinstance(old := given.args[0], Instance) and old.cls and old.cls.fields):
        return reader.hand_over(given, is_harmless=True)
    fields = {name: reader.attribute(old, name, given.node) for name in old.cls.fields}
    return reader.call(old.cls, Arguments(given.node, [], fields | given.kwargs))


def _dict(reader: CallState, given: Arguments) -> Any:
    table = reader.made(Table(), given.node)
    reader.method(table, "update", given)
    return table


def _map(reader: CallState, given: Arguments, is_filter: bool = False) -> Lazy:
    return reader.lazy(given.node, partial(_mapped_items, reader, given, is_filter))


def _mapped_items(reader: CallState, given: Arguments, is_filter: bool) -> Any:
    function, node = given.args[0], given.node
    columns = [reader.listed(source, node) for source in given.args[1:]]
    if gaps := unknowns_in(map(gap_in, columns)):
        items = [Unknown.of(gaps) for _ in columns]
        reader.repeatedly(gaps[0], lambda: reader.call(function, Arguments(node, items)) and None)
        return Unknown.of(gaps)
    results = reader.made([], node)
    for row in zip(*columns, strict=False):
        found = row[0] if function is None else reader.call(function, Arguments(node, list(row)))
        if is_filter and isinstance(passes := reader.truth(found, node), Unknown):
            return Unknown.of([passes], columns)
        if not is_filter or passes:
            results.append(row[0] if is_filter else found)
    return results


def _isinstance(reader: CallState, given: Arguments) -> Any:
    value, kinds = given.args[:2]
    if isinstance(value, Unknown):
        return Unknown.of([value])
    verdict: Any = False
    for kind in kinds if isinstance(kinds, tuple) else [kinds]:
        order = value.cls.order if isinstance(value, Instance) and value.cls else []
        name = kind.path.rpartition(".")[2] if isinstance(kind, Symbol | Unknown) else ""
        is_plain = isinstance(value, (*SCALARS, list, tuple, dict, set))
        if isinstance(kind, Class):
            found = kind in order
        elif isinstance(value, FeatureSpec) and name.endswith("Feature"):
            found = name == value.kind
        elif is_plain and isinstance(kind, Symbol) and kind.path in _TYPES:
            found = isinstance(value, _TYPES[kind.path])
        else:
            found, verdict = False, Unknown(given.node)
        if found:
            return True
    return verdict


def _getattr(reader: CallState, given: Arguments) -> Any:
    owner, name = given.args[:2]
    if not isinstance(name, str):
        why = name if isinstance(name, Unknown) else Unknown(given.node)
        cls = owner.cls if isinstance(owner, Instance) else owner
        homes = [*cls.order] if isinstance(cls, Class) else [cls]
        names = {name for home in homes for name in getattr(home, "attributes", ())}
        public = sorted(name for name in names if not name.startswith("__"))
        whole = Unknown.of([why], [owner])
        methods = (m for name in public for m in reader.methods_of(whole, name, given.node))
        return Unknown.of([why], [owner, *methods])
    default = given.get(2, "")
    found = reader.attribute(owner, name, given.node, missing=default)
    return (
        found
        if default is ABSENT or not isinstance(found, Unknown)
        else Unknown.of([found], [default])
    )


def _hasattr(reader: CallState, given: Arguments) -> Any:
    missing = object()
    found = _getattr(reader, Arguments(given.node, [*given.args[:2], missing]))
    return Unknown.of([found]) if isinstance(found, Unknown) else found is not missing


def _setattr(reader: CallState, given: Arguments) -> None:
    owner, name = given.args[:2]
    if isinstance(name, str):
        reader.set_attribute(owner, name, given.get(2, ""), given.node)
    else:
        reader.spoil([owner], name if isinstance(name, Unknown) else Unknown(given.node))


def _namedtuple(reader: CallState, given: Arguments) -> Any:
    names, defaults = given.args[1], given.kwargs.get("defaults") or ()
    names = names.replace(",", " ").split() if isinstance(names, str) else names
    if not isinstance(names, list | tuple) or not all(isinstance(name, str) for name in names):
        return Unknown(given.node)
    given_defaults = zip(names[::-1], reader.listed(defaults, given.node)[::-1], strict=False)
    cls = Class("tuple", reader.born(Attributes(given_defaults)), fields=list(names), is_tuple=True)
    cls.order = [cls]
    return cls


def _field(reader: CallState, given: Arguments) -> Any:
    factory = given.kwargs.get("default_factory")
    return (
        Descriptor("field", factory)
        if factory
        else given.kwargs.get("default", Unknown(given.node))
    )


def _descriptor(kind: str) -> Callable[..., Descriptor]:
    return lambda _, given: Descriptor(kind, given.args[0])


def introspect(reader: CallState, name: str, node: ast.Call, scope: Scope) -> Any:
    """The built-in functions that work on the variables of their caller."""
    if name == "globals":
        return scope.top.names
    if name in ("locals", "vars"):
        return scope.names if scope is scope.top else reader.born(pure.table(scope.names))
    why = Unknown(node, is_effect=True)
    reader.spoil([scope.names, scope.top.names], why)
    return reader.risk(Unknown(node))


#: By name, the fewest arguments and what the call does.
_MODELS: dict[str, tuple[int, Callable[[CallState, Arguments], Any]]] = {
    "dict": (0, _dict),
    "collections.OrderedDict": (0, _dict),
    "collections.namedtuple": (2, _namedtuple),
    "copy.copy": (1, _copy),
    "copy.deepcopy": (1, _deep_copy),
    "dataclasses.field": (0, _field),
    "dataclasses.replace": (1, _replace),
    "functools.partial": (1, lambda _, g: Partial(g.args[0], tuple(g.args[1:]), g.kwargs)),
    "functools.cached_property": (1, _descriptor("cached_property")),
    **{kind: (1, _descriptor(kind)) for kind in ("property", "staticmethod", "classmethod")},
    **dict.fromkeys(["tqdm.tqdm", "tqdm.auto.tqdm"], (1, lambda _, given: given.args[0])),
    "map": (2, _map),
    "filter": (2, partial(_map, is_filter=True)),
    "bool": (1, lambda reader, given: reader.truth(given.args[0], given.node)),
    "isinstance": (2, _isinstance),
    "getattr": (2, _getattr),
    "hasattr": (2, _hasattr),
    **dict.fromkeys(["setattr", "delattr", "object.__setattr__"], (2, _setattr)),
    "vars": (1, lambda reader, given: reader.attribute(given.args[0], "__dict__", given.node)),
}

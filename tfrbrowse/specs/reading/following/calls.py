"""Calls: to the script's own functions, to libraries, and to what cannot be read."""

import ast
from functools import partial
from typing import Any

from tfrbrowse.codec.spec import Symbol
from tfrbrowse.specs.reading.evaluating import pure
from tfrbrowse.specs.reading.evaluating.attributes import asked_as, inside, member
from tfrbrowse.specs.reading.evaluating.call_state import CallState
from tfrbrowse.specs.reading.evaluating.names import DATASET_PARSERS
from tfrbrowse.specs.reading.evaluating.objects import (
    CALLABLES,
    Class,
    Descriptor,
    Function,
    Instance,
    Method,
    Model,
    Partial,
    Scope,
    Super,
)
from tfrbrowse.specs.reading.libraries import flags, ranking, standard, tensorflow
from tfrbrowse.specs.reading.values import (
    ABSENT,
    MORE,
    Arguments,
    Table,
    Unknown,
    file_of,
    files_in,
    options_of,
    readers_of,
)

_INTROSPECTING = ("globals", "locals", "vars", "exec", "eval")
#: Whatever they are called on, these leave it and their arguments as they are.
_HARMLESS_METHODS = pure.READING_METHODS | {
    *("set_shape", "batch", "padded_batch", "reshape", "info", "debug", "warning", "write"),
}


class Calls(CallState):
    def follow(self, function: Function, given: Arguments, unprompted: bool) -> Any:
        raise NotImplementedError

    def instantiate(self, cls: Class, given: Arguments, unprompted: bool) -> Any:
        raise NotImplementedError

    def attribute(self, owner: Any, name: str, node: Any, missing: Any = ABSENT) -> Any:
        found = super().attribute(owner, name, node, missing)
        is_flags = name == "FLAGS" and flags.ABSL.fullmatch(getattr(found, "path", ""))
        return self.absl_flags if is_flags else found

    def set_attribute(self, owner: Any, name: str, value: Any, node: Any) -> None:
        self.is_argv_changed |= name == "argv" and isinstance(owner, Unknown)
        super().set_attribute(owner, name, value, node)

    def call(self, callee: Any, given: Arguments, unprompted: bool = False) -> Any:
        self.spend(1)
        node = given.node
        if isinstance(callee, Function):
            return self.follow(callee, given, unprompted)
        if isinstance(callee, Partial):
            bound = Arguments(node, [*callee.args, *given.args], callee.kwargs | given.kwargs)
            return self.call(callee.callee, bound, unprompted)
        if isinstance(callee, Class):
            return self.instantiate(callee, given, unprompted)
        if isinstance(callee, Method):
            return self._call_method(callee.owner, callee.name, given)
        if isinstance(callee, Model):
            return callee.call(self, "__call__", given)
        if callee is self.absl_flags:
            return flags.call_flags(self, "__call__", given)
        if isinstance(callee, Instance):
            if isinstance(method := member(callee.cls, "__call__"), Function):
                return self.call(Partial(method, (callee,)), given, unprompted)
            return self._unknown_method(callee, "__call__", Unknown(node), given)
        if isinstance(callee, Symbol | Unknown) and callee.path:
            return self._library(callee, given)
        if isinstance(callee, Unknown):
            options = [option for option in options_of(callee) if _is_callable(option)]
            return self._any_of(callee, options, given, unprompted)
        return self.hand_over(given, is_harmless=False)

    def _any_of(
        self, callee: Unknown, options: list[Any], given: Arguments, unprompted: bool
    ) -> Any:
        """Calls an unknown value, which may be any of these functions."""
        calls = [partial(self.call, option, given, unprompted) for option in options[:16]]
        if not (callee.sources and 0 < len(options) <= 16):
            calls.append(partial(self.hand_over, given, callee.is_harmless, not callee.is_harmless))
        found = self.one_of(callee, calls) if len(calls) > 1 or options else calls[0]()
        return Unknown.chosen_by(callee, [found]) if len(options) == len(calls) == 1 else found

    def _library(self, callee: Symbol | Unknown, given: Arguments) -> Any:
        for library in tensorflow, ranking, flags, standard:
            if (found := library.call(self, callee.path, given)) is not ABSENT:
                return found
        is_harmless = isinstance(callee, Symbol) or callee.is_harmless
        owner, _, name = callee.path.rpartition(".")
        self.is_argv_changed |= owner == "sys.argv" and name in pure.CHANGING_METHODS
        return self.hand_over(given, is_harmless, not callee.path.startswith(("tf.", "np.")))

    def _call_method(self, owner: Any, name: str, given: Arguments) -> Any:
        if isinstance(owner, Model):
            return owner.call(self, name, given)
        if isinstance(owner, Descriptor):
            # A setter leaves the property as we read it.
            return owner
        if (
            isinstance(owner, Table | list)
            and name in ("__setitem__", "__delitem__")
            and given.args
        ):
            return self.set_item(owner, given.args[0], given.get(1, ""), given.node)
        return self.method(owner, name, given)

    def _unknown_method(self, owner: Any, name: str, callee: Unknown, given: Arguments) -> Any:
        """Calls a method that was not found in any class that we can read."""
        node = given.node
        owner = owner.owner if isinstance(owner, Super) else owner
        if owner is self.absl_flags:
            return flags.call_flags(self, name, given)
        self.consume_all([owner])
        if not isinstance(owner, Unknown):
            # It is inherited from a class that cannot be read.
            cls = owner.cls if isinstance(owner, Instance) else owner
            is_harmless = isinstance(cls, Class) and member(cls, name) is ABSENT
            is_harmless = is_harmless and member(cls, "__getattr__") is ABSENT
            if not is_harmless or name in pure.CHANGING_METHODS or name == "__setattr__":
                given = Arguments(node, [owner, *given.args], given.kwargs)
                self.spoil([owner], Unknown(node, is_effect=True))
            return self.hand_over(given, is_harmless)
        if options := self.methods_of(owner, name, node):
            return self._any_of(owner, options, given, False)
        if (found := tensorflow.dataset_method(self, owner, name, given)) is not ABSENT:
            return found
        if name in ("items", "keys", "values", "copy", "split") and not owner.path:
            return Unknown.of([owner])
        if name in _HARMLESS_METHODS:
            found = self.risk(inside(owner, node, [owner, *given.all]))
            return asked_as(found, node) if name == "get" and _has_constant_key(node) else found
        if name in pure.CHANGING_METHODS:
            self.change_through(owner, node, given.all)
            return self.risk(inside(owner, node, [owner, *given.all]))
        if not owner.is_harmless:
            self.change_through(owner, node)
        if name == "shuffle":
            self.spoil(given.args, Unknown(node, is_effect=True))
        found = self.hand_over(given, owner.is_harmless, not owner.is_harmless)
        found.holds += owner.holds and (owner,)
        found.readers, found.files = readers_of([owner, found]), files_in([owner, found])
        return found

    def _Call(self, node: ast.Call, scope: Scope) -> Any:
        owner = ABSENT
        if isinstance(node.func, ast.Attribute):
            owner = self.value(node.func.value, scope)
            callee = asked_as(self.attribute(owner, node.func.attr, node.func), node.func)
        else:
            callee = self.value(node.func, scope)
        given = Arguments(node, self.spread(node.args, scope))
        for keyword in node.keywords:
            found = self.value(keyword.value, scope)
            if keyword.arg:
                given.kwargs[keyword.arg] = found
            elif isinstance(found, dict) and all(isinstance(key, str) for key in found):
                self.spend(len(found))
                given.kwargs.update(found)
            else:
                given.kwargs[MORE] = found if isinstance(found, Unknown) else Unknown(keyword.value)
        if not file_of(node):
            self.line = node.lineno
        path = callee.path if isinstance(callee, Unknown) else None
        if path == "super":
            return self._super(given, scope)
        if path in _INTROSPECTING and not (path == "vars" and given.args):
            return standard.introspect(self, path, node, scope)
        if path == "" and isinstance(node.func, ast.Attribute):
            name = node.func.attr
            if name in DATASET_PARSERS:
                return tensorflow.call(self, name, given)
            is_stored = name in getattr(owner, "attributes", ())
            if not is_stored:
                return self._unknown_method(owner, name, callee, given)
        return self.call(callee, given)

    def _super(self, given: Arguments, scope: Scope) -> Any:
        after, owner = given.args if len(given.args) == 2 else (None, None)
        if not given.args:
            after, owner = (self.variable(name, given.node, scope) for name in ("__class__", SELF))
        is_known = isinstance(after, Class) and isinstance(owner, Instance | Class)
        return Super(after, owner) if is_known else Unknown(given.node, holds=(owner,))  # type: ignore[arg-type]


#: Where a method's variables keep its first argument, for `super()`.
SELF = "__self__"


def _is_callable(value: Any) -> bool:
    is_library = isinstance(value, Symbol | Unknown) and bool(value.path)
    has_call = isinstance(value, Instance) and isinstance(member(value.cls, "__call__"), Function)
    return is_library or has_call or isinstance(value, (*CALLABLES, Class))


def _has_constant_key(call: ast.Call) -> bool:
    return bool(call.args) and isinstance(call.args[0], ast.Constant)

"""Reads and writes the attributes and the items of objects."""

from dataclasses import replace
from typing import Any

from tfrbrowse.codec.spec import SIGNATURES, FeatureSpec, Symbol
from tfrbrowse.specs.reading.evaluating.names import PARSERS, imported
from tfrbrowse.specs.reading.evaluating.objects import (
    Class,
    Descriptor,
    Function,
    Instance,
    Method,
    Model,
    Module,
    Partial,
    Super,
)
from tfrbrowse.specs.reading.evaluating.operations import Operations, arranging
from tfrbrowse.specs.reading.values import (
    ABSENT,
    MORE,
    Arguments,
    Table,
    Unknown,
    holds_features,
    objects,
    options_of,
    text_of,
    unknowns_in,
)


def asked_as(value: Any, node: Any, in_place: bool = False) -> Any:
    """Names an unknown value after the expression that reads it, so that --set can give it."""
    if not isinstance(value, Unknown) or all(root.name for root in value.roots):
        return value
    is_feature = any(isinstance(option, FeatureSpec) for option in options_of(value))
    if is_feature or holds_features(value) or any(root.fault for root in value.roots):
        return value
    named = value if in_place else replace(value, holds=(value,))
    named.node, named.name, named.sources, named.tested = node, text_of(node), (), ()
    return named


def inside(owner: Unknown, node: Any, holds: Any) -> Unknown:
    """An attribute or an item of an unknown value.

    The user is asked for the part, such as `config.size`. If the whole has a default or a fault,
    the part keeps the whole as its root instead.
    """
    is_settled = any(root.default is not ABSENT or root.fault for root in owner.roots)
    found = Unknown.of([owner]) if is_settled or owner.tested else Unknown(node)
    return replace(
        found,
        holds=objects(holds),
        is_harmless=owner.is_harmless,
        readers=owner.readers,
        files=owner.files,
    )


def member(cls: Class | None, name: str, after: Class | None = None) -> Any:
    """Looks up a class attribute as Python does. A base that cannot be read may have any."""
    order = cls.order if cls else []
    for base in order[order.index(after) + 1 :] if after in order else order:
        if isinstance(base, Unknown):
            if not base.is_harmless:
                return Unknown(base.node, is_effect=True)
        elif name in base.attributes:
            return base.attributes[name]
        elif MORE in base.attributes and not name.startswith("__"):
            later = member(cls, name, base)
            return later if isinstance(later, Function | Descriptor) else base.attributes[MORE]
    return ABSENT


class AttributeAccess(Operations):
    def from_module(self, module: Module, name: str, node: Any) -> Any:
        raise NotImplementedError

    def attribute(self, owner: Any, name: str, node: Any, missing: Any = ABSENT) -> Any:
        """`missing` is the result if there is surely no such attribute."""
        if isinstance(owner, Unknown | Symbol) and 0 < len(owner.path) < 200:
            return imported(f"{owner.path}.{name}", text_of(node), node)
        if isinstance(owner, Module):
            return self.from_module(owner, name, node)
        if isinstance(owner, Instance | Class | Super):
            found = self._own_attribute(owner, name, node)
            if found is not ABSENT:
                return found
            if missing is not ABSENT and isinstance(owner, Instance | Class) and is_closed(owner):
                return missing
        if isinstance(owner, Unknown) and (name in SIGNATURES or name in PARSERS):
            return imported(f"tf.io.{name}", text_of(node), node)
        if isinstance(owner, Unknown):
            return inside(owner, node, [owner, *self.methods_of(owner, name, node)])
        if isinstance(owner, Model) and (found := owner.attribute(name)) is not ABSENT:
            return found
        if isinstance(owner, FeatureSpec) and name in owner.arguments and name != "dtype":
            return owner.arguments[name]
        if isinstance(owner, FeatureSpec) and isinstance(owner.get(name), Symbol):
            return owner.get(name)
        if isinstance(owner, str | bytes | list | tuple | dict | set | Descriptor | Model):
            return Method(owner, name)
        return self.risk(Unknown(node, holds=objects([owner])))

    def methods_of(self, owner: Unknown, name: str, node: Any) -> list[Any]:
        """The methods of that name of every object that the unknown value may be."""
        found = []
        for option in options_of(owner):
            cls = option.cls if isinstance(option, Instance) else option
            code = member(cls, name) if isinstance(cls, Class) else None
            is_method = isinstance(code, Function) or getattr(code, "kind", "").endswith("method")
            if is_method or isinstance(option, Module) and name in option.attributes:
                found.append(self.attribute(option, name, node))
        return found

    def _own_attribute(self, owner: Instance | Class | Super, name: str, node: Any) -> Any:
        after, holder = (owner.after, owner.owner) if isinstance(owner, Super) else (None, owner)
        cls = holder if isinstance(holder, Class) else holder.cls
        if name == "__dict__":
            return holder.attributes
        if name == "__class__" and cls:
            return cls
        if name == "__name__" and isinstance(owner, Class):
            return owner.name
        found = member(cls, name, after)
        is_property = isinstance(found, Descriptor) and found.kind == "property"
        is_code = isinstance(found, Function | Descriptor)
        if cls and cls.is_opaque and not is_code:
            return Unknown(node, holds=objects([holder.attributes.get(name)]))
        if isinstance(owner, Instance) and not is_property:
            if name in owner.attributes:
                return owner.attributes[name]
            if MORE in owner.attributes and not is_code:
                return Unknown.of([owner.attributes[MORE]], [] if found is ABSENT else [found])
        if isinstance(found, Instance) and isinstance(member(found.cls, "__get__"), Function):
            return Unknown(node)
        if isinstance(found, Function) and isinstance(holder, Instance):
            return Partial(found, (holder,))
        if not isinstance(found, Descriptor):
            return found
        if found.kind in ("staticmethod", "classmethod"):
            return Partial(found.function, (cls,) if found.kind == "classmethod" else ())
        if isinstance(holder, Class) or found.kind == "field":
            return Unknown(node)
        result = self.call(found.function, Arguments(node, [holder]))
        if found.kind == "cached_property":
            self.put(holder.attributes, name, result, node)
        return result

    def set_attribute(self, owner: Any, name: str, value: Any, node: Any) -> None:
        """A value of ABSENT deletes the attribute."""
        found = member(owner.cls, name) if isinstance(owner, Instance) else None
        if isinstance(found, Descriptor) and found.kind == "property":
            self.hand_over(Arguments(node, [owner, value]), is_harmless=False)
        elif isinstance(owner, Instance | Class | Module) and name != "__dict__":
            if isinstance(owner, Module):
                self.from_module(owner, name, node)
            if value is ABSENT:
                self.remove(owner.attributes, name, node)
            else:
                self.put(owner.attributes, name, value, node)
        elif isinstance(owner, Model):
            owner.call(self, "__setattr__", Arguments(node, [name, value]))
        else:
            self._change(owner, value, node)

    def item(self, owner: Any, index: Any, node: Any) -> Any:
        owner = self.items_of(owner) if isinstance(owner, Instance) else owner
        if isinstance(owner, dict):
            found = self.lookup(owner, index, node)
            return self.failed(node, KeyError(index)) if found is ABSENT else found
        if isinstance(owner, Unknown):
            return inside(owner, node, [owner])
        if isinstance(owner, Class) and owner.members:
            return self.item(owner.attributes, index, node)
        if isinstance(owner, Instance | Class):
            if isinstance(get := member(getattr(owner, "cls", None), "__getitem__"), Function):
                return self.call(get, Arguments(node, [owner, index]))
            return Unknown(node, holds=(owner,), is_harmless=isinstance(owner, Class))
        if isinstance(index, slice):
            return self.apply(node, lambda *_: owner[index], owner, trust=arranging)
        # In a tuple, since an item is not new.
        found = self.apply(node, lambda *_: (owner[index],), owner, index, trust=arranging)
        return found if isinstance(found, Unknown) else found[0]

    def set_item(self, owner: Any, index: Any, value: Any, node: Any) -> None:
        """A value of ABSENT deletes the item."""
        name, args = (
            ("__delitem__", [index]) if value is ABSENT else ("__setitem__", [index, value])
        )
        if isinstance(owner, Table) and value is ABSENT:
            self.remove(owner, index, node)
        elif isinstance(owner, Table):
            self.put(owner, index, value, node)
        elif isinstance(owner, list):
            self.changing(owner)
            checked = args if isinstance(index, slice) else [index]
            edit = getattr(owner, name)
            done = self.apply(node, lambda *_: edit(*args), owner, *checked, trust=arranging)
            if unknowns_in([done]):
                self.blur(owner, Unknown.of([done], args))
        else:
            self._change(owner, value, node)

    def _change(self, owner: Any, value: Any, node: Any) -> None:
        if isinstance(owner, Unknown):
            self.change_through(owner, node, [] if value is ABSENT else [value])
        else:
            self.spoil([owner], Unknown(node, is_effect=True))


def is_closed(owner: Instance | Class) -> bool:
    """Whether every attribute that it has can be seen."""
    cls = owner if isinstance(owner, Class) else owner.cls
    if cls is None:
        return not (isinstance(owner, Instance) and owner.has_flags)
    return (
        all(isinstance(base, Class) for base in cls.order) and member(cls, "__getattr__") is ABSENT
    )

"""Classes: inheritance, dataclasses, named tuples and enumerations."""

import ast
from collections.abc import Collection
from typing import Any

from tfrbrowse.codec.spec import Symbol
from tfrbrowse.specs.reading.evaluating.attributes import member
from tfrbrowse.specs.reading.evaluating.mentions import mentions, written_outside
from tfrbrowse.specs.reading.evaluating.objects import (
    Attributes,
    Class,
    Descriptor,
    Function,
    Instance,
    Scope,
    Setup,
    Variables,
)
from tfrbrowse.specs.reading.following.functions import Functions, named
from tfrbrowse.specs.reading.values import ABSENT, Arguments, Unknown, file_of

#: With any of these, what is read from an attribute need not be what was put there.
_HOOKS = {"__setattr__", "__getattribute__", "__new__", "__init_subclass__"}
_FOLLOWED_METHODS = ("__init__", "__post_init__", "__call__", "__enter__", "__exit__")
_EMPTY_BASES = ("object", "abc.ABC", "typing.NamedTuple")
_MOST_BASES = 32


class Classes(Functions):
    def __init__(self, setup: Setup) -> None:
        super().__init__(setup)
        #: The last instance that the script made of each class, for reading its uncalled methods.
        self.made_by_script: dict[Class, Instance] = {}

    def define_class(self, node: ast.ClassDef, scope: Scope) -> Any:
        bases = self.spread(node.bases, scope)
        paths = [base.path if isinstance(base, Symbol | Unknown) else "" for base in bases]
        cls = Class(node.name, self.born(Attributes()), node=node)
        outside = scope.parent if scope.class_name else scope
        cell = Scope(self.born(Variables(__class__=cls)), outside)
        self.block(node.body, Scope(cls.attributes, cell, class_name=node.name))
        parents = [
            base if isinstance(base, Class | Unknown) else Unknown(node, is_harmless=True)
            for base, path in zip(bases, paths, strict=True)
            if path not in _EMPTY_BASES
        ]
        cls.order = [cls, *_linearised(parents)][:_MOST_BASES]
        known = [base for base in cls.order if isinstance(base, Class)]
        metaclasses = [self.value(keyword.value, scope) for keyword in node.keywords]
        cls.is_opaque = any(base.is_opaque or _HOOKS & set(base.attributes) for base in known)
        cls.is_opaque |= not all(
            getattr(metaclass, "is_harmless", False) for metaclass in metaclasses
        )
        # Defining a class calls the `__init_subclass__` of its bases, and its metaclass.
        self._doubt_special_methods(cls.order[1:], only="__init_subclass__")
        for metaclass in (found for found in metaclasses if isinstance(found, Class)):
            self._doubt_special_methods(metaclass.order, followed=())
        cls.is_tuple = "typing.NamedTuple" in paths or any(base.is_tuple for base in known)
        is_dataclass = any("dataclass" in mentions(decorator) for decorator in node.decorator_list)
        if "typing.NamedTuple" in paths or is_dataclass and "__init__" not in cls.attributes:
            inherited = [name for base in known[::-1] for name in base.fields or ()]
            cls.fields = list(dict.fromkeys([*inherited, *_annotated(node)]))
        elif cls.is_tuple:
            cls.fields = next(base.fields for base in known if base.fields is not None)
        if any(path.startswith("enum.") for path in paths):
            self._enumerate(cls)
        if not file_of(node):
            self.defined.append(cls)
        return self.decorated(cls, node.decorator_list, scope)

    def _doubt_special_methods(
        self, classes: list[Any], only: str = "__", followed: Collection[str] = _FOLLOWED_METHODS
    ) -> None:
        """Python calls them by itself, and we do not. If one may change anything, nothing is sure.

        A destructor runs at no place in the code, so even a change through `self` would be missed.
        """
        for cls in (cls for cls in classes if isinstance(cls, Class)):
            for name, method in cls.attributes.items():
                is_special = name.startswith(only) and name.endswith("__") and name not in followed
                if is_special and isinstance(method, Function):
                    fault = "Python calls it by itself, and what it changes is not followed"
                    if name == "__del__" or written_outside(method.node):
                        self.doubt = self.doubt or Unknown(method.node, fault=fault)

    def _enumerate(self, cls: Class) -> None:
        cls.members = []
        for name, value in cls.attributes.items():
            if not name.startswith("_") and not isinstance(value, Function | Descriptor):
                twins = (known for known in cls.members if known.attributes["value"] == value)
                found = next(twins, None) or Instance(
                    cls, self.born(Attributes(name=name, value=value))
                )
                if found not in cls.members:
                    cls.members.append(found)
                cls.attributes[name] = found

    def instantiate(self, cls: Class, given: Arguments, unprompted: bool) -> Any:
        if cls.members is not None:
            by_value = {id(option): option.attributes["value"] for option in cls.members}
            value = given.get(0, "value")
            found = [
                option for option in cls.members if option is value or by_value[id(option)] == value
            ]
            why = value if isinstance(value, Unknown) else Unknown(given.node)
            return found[0] if found else Unknown.of([why])
        self._doubt_special_methods(cls.order)
        instance = Instance(cls, self.born(Attributes()))
        if not unprompted:
            self.made_by_script[cls] = instance
        with_self = Arguments(given.node, [instance, *given.args], given.kwargs)
        maker = next(
            (
                base
                for base in cls.order
                if isinstance(base, Class)
                and (base.fields is not None or "__init__" in base.attributes)
            ),
            None,
        )
        if maker and maker.fields is not None:
            self._fill(instance, maker, given, unprompted)
            start, with_self = member(cls, "__post_init__"), Arguments(given.node, [instance])
        else:
            start = member(cls, "__init__")
        if start is not ABSENT:
            self.call(start, with_self, unprompted)
        elif given.all and not maker:
            # A decorator or a library's class takes them.
            self.blur(instance.attributes, self.hand_over(given, is_harmless=True))
        return instance

    def _fill(self, instance: Instance, maker: Class, given: Arguments, unprompted: bool) -> None:
        for position, name in enumerate(maker.fields or ()):
            if (found := given.get(position, name)) is ABSENT:
                found = member(maker, name)
                if isinstance(found, Descriptor) and found.kind == "field":
                    found = self.call(found.function, Arguments(given.node))
                elif found is ABSENT or unprompted:
                    found = self.assumed(f"self.{name}", found, given.node)
            instance.attributes[name] = named(found, name)


def _annotated(node: ast.ClassDef) -> list[str]:
    annotated = (statement for statement in node.body if isinstance(statement, ast.AnnAssign))
    fields = (
        statement.target
        for statement in annotated
        if "ClassVar" not in mentions(statement.annotation)
    )
    return [target.id for target in fields if isinstance(target, ast.Name)]


def _linearised(parents: list[Any]) -> list[Any]:
    """Python's order of lookup: no class comes before one that inherits from it."""
    chains = [
        *(list(parent.order) if isinstance(parent, Class) else [parent] for parent in parents),
        parents,
    ]
    order: list[Any] = []
    while chains := [chain for chain in chains if chain]:
        heads = [chain[0] for chain in chains]
        free = (head for head in heads if not any(head in chain[1:] for chain in chains))
        order.append(next(free, heads[0]))
        chains = [[base for base in chain if base is not order[-1]] for chain in chains]
    return order

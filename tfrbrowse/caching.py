"""A cached property that threads can work out side by side."""

from functools import cached_property
from typing import TYPE_CHECKING, Any, TypeVar

_Value = TypeVar("_Value")


class unlocked_cached_property(cached_property[_Value]):
    """Before Python 3.12, `cached_property` computes under one lock for all instances."""

    if not TYPE_CHECKING:  # The inherited signatures are the true ones.

        def __get__(self, instance: Any, owner: type | None = None) -> Any:
            if instance is None:
                return self
            return vars(instance).setdefault(self.attrname, self.func(instance))

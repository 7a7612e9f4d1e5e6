"""A request's class as a Python function, with a keyword for each option."""

import inspect
import re
import warnings
from collections.abc import Callable
from typing import TypeVar

from tfrbrowse.display.report import Report
from tfrbrowse.operations.request import Request, Watcher
from tfrbrowse.options import Options

_Request = TypeVar("_Request", bound=Options)
_Result = TypeVar("_Result")
_Report = TypeVar("_Report", bound=Report)

WARNING = Watcher(lambda message: warnings.warn(message, stacklevel=2))


def perform(request: Request[_Report]) -> _Report:
    return request.perform(WARNING)


def function(
    request: type[_Request], result: Callable[[_Request], _Result], returns: str = ""
) -> Callable[..., _Result]:
    signature = _flat_signature(request)
    name = re.sub(r"\B([A-Z])", r"_\1", request.__name__).lower()

    def call(*arguments: object, **options: object) -> _Result:
        try:
            signature.bind(*arguments, **options)
        except TypeError as error:
            raise TypeError(f"{name}() {error}") from None
        return result(request.build(*arguments, **options))

    call.__name__ = call.__qualname__ = name
    call.__module__ = "tfrbrowse"
    call.__doc__ = f"{inspect.getdoc(request)}\n\n{returns}".strip()
    call.__signature__ = signature  # type: ignore[attr-defined]
    return call


def _flat_signature(request: type[Options]) -> inspect.Signature:
    """The class's own signature, with each group of options spelt out."""
    parameters: dict[str, inspect.Parameter] = {}
    grouped: list[inspect.Parameter] = []
    for name, parameter in inspect.signature(request).parameters.items():
        kind = request.__dataclass_fields__[name].metadata.get("group")
        if kind:
            grouped += _flat_signature(kind).parameters.values()
        else:
            parameters[name] = parameter
    for parameter in grouped:
        if parameter.name in request.options():
            parameters.setdefault(parameter.name, parameter)
    return inspect.Signature(list(parameters.values()))

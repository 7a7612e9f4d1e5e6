"""A request's class as a Python function, with a keyword for each option."""

import inspect
import os
import re
import sys
import traceback
import warnings
from collections.abc import Callable
from functools import cached_property
from typing import Any, TypeVar

from tfrbrowse.display.report import Report
from tfrbrowse.operations.request import Reading, Request, Watcher
from tfrbrowse.options import Options
from tfrbrowse.pipeline.job import Job
from tfrbrowse.pipeline.selection import Selection

_Request = TypeVar("_Request", bound=Options)
_Result = TypeVar("_Result")
_Report = TypeVar("_Report", bound=Report)

_PACKAGE_FOLDER = os.path.dirname(os.path.dirname(__file__)) + os.sep


def _warn(message: str) -> None:
    """Python shows a warning once for each line that raises it, so that must be the caller's."""
    files = [frame.f_code.co_filename for frame, _ in traceback.walk_stack(sys._getframe())]
    own_depths = [depth for depth, file in enumerate(files, 1) if file.startswith(_PACKAGE_FOLDER)]
    warnings.warn(message, stacklevel=own_depths[-1] + 1)


WARNING = Watcher(_warn)


class Opened:
    """What `tfrbrowse.open` returned, which every function takes wherever it takes a path."""

    def __init__(self, request: Reading[Any], job: Job) -> None:
        self._request = request
        self._job = job

    def _spelt_out(self, request: type[Options], given: dict[str, Any]) -> dict[str, Any]:
        """As the paths and the options of a request that has been `given` others.

        One selection cannot say "those records, then these of them", so that takes a copy.
        """
        own, offered = self._request.changed(), request.options()
        usable = {name for name in own if offered.get(name) == self._request.options()[name]}
        selects_twice = self._job.selection.changed() and given.keys() & Selection.options().keys()
        if self._can_be_opened_again and usable == own.keys() and not selects_twice:
            return own
        meanings = usable & self._request.meaning.changed().keys()
        return {"paths": self._copy} | {name: own[name] for name in meanings}

    def _as_path(self) -> str:
        paths = self._request.path_list
        has_options = self._request.selection.changed() or self._request.read.changed()
        is_plain = self._can_be_opened_again and len(paths) == 1 and not has_options
        return paths[0] if is_plain else self._copy

    @property
    def _can_be_opened_again(self) -> bool:
        has_list_from_pipe = self._job.selection != self._request.selection
        return all(file.portable for file in self._job.files) and not has_list_from_pipe

    @cached_property
    def _copy(self) -> str:
        """A temporary file of the records, which lasts as long as this object."""
        from tempfile import TemporaryDirectory

        from tfrbrowse.pipeline.output.export import Export

        folder = self._job.spill_area.local_folder
        self._folder = TemporaryDirectory(prefix=".tfrbrowse-", dir=folder)
        path = os.path.join(self._folder.name, "selected.tfrecord")
        Export(path).run(self._job)
        return path


def perform(request: Request[_Report]) -> _Report:
    return request.perform(WARNING)


def function(
    request: type[_Request], result: Callable[[_Request], _Result], returns: str = ""
) -> Callable[..., _Result]:
    signature = _flat_signature(request)
    name = re.sub(r"\B([A-Z])", r"_\1", request.__name__).lower()

    def call(*arguments: object, **options: object) -> _Result:
        try:
            given = signature.bind(*arguments, **options).arguments
        except TypeError as error:
            raise TypeError(f"{name}() {error}") from None
        made = result(request.build(**_with_paths(request, dict(given))))
        if hasattr(made, "__iter__") and hasattr(made, "__dict__"):
            # Records and tf.data pipelines read later, perhaps from the copy that an argument owns.
            made.__dict__["_tfrbrowse_arguments"] = given
        return made

    call.__name__ = call.__qualname__ = name
    call.__module__ = "tfrbrowse"
    call.__doc__ = f"{inspect.getdoc(request)}\n\n{returns}".strip()
    call.__signature__ = signature  # type: ignore[attr-defined]
    return call


def _with_paths(request: type[Options], given: dict[str, Any]) -> dict[str, Any]:
    """The arguments, with paths in place of whatever was opened."""

    def as_path(value: object) -> object:
        if isinstance(value, list | tuple):
            return [as_path(item) for item in value]
        if isinstance(value, dict) and any(isinstance(item, Opened) for item in value.values()):
            return {name: as_path(item) for name, item in value.items()}
        return value._as_path() if isinstance(value, Opened) else value

    if isinstance(opened := given.get("paths"), Opened):
        del given["paths"]
        given = opened._spelt_out(request, given) | given
    options = request.options()
    return {name: as_path(value) if name in options else value for name, value in given.items()}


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

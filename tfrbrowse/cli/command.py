"""Gives a command the shared options in place of the objects that it asks for.

A parameter named `job`, `open_job`, `read`, `view` or `write` stands for a group of options.
A command's own parameter of the same name replaces a shared one.
"""

import inspect
import sys
from collections.abc import Callable, Sequence
from functools import wraps
from typing import TYPE_CHECKING, Any

from tfrbrowse.cli import options
from tfrbrowse.cli.terminal import PipeClosed, ProgressBar
from tfrbrowse.content.options import ViewOptions
from tfrbrowse.formats.options import ReadOptions, WriteOptions

if TYPE_CHECKING:
    from tfrbrowse.jobs.job import Job

#: For a command whose paths are not the usual PATH...
OpenJob = Callable[[Sequence[str]], "Job"]

_JOB = {**options.SELECTION, **options.WORKERS, **options.ENGINE, **options.READ}
_GROUPS: dict[str, options.Group] = {
    "job": {"paths": (options.Paths, inspect.Parameter.empty), **_JOB},
    "open_job": _JOB,
    "read": options.READ,
    "view": options.VIEW,
    "write": {**options.WRITE, **options.VIEW},
}


def command(function: Callable[..., None]) -> Callable[..., None]:
    declared = inspect.signature(function).parameters
    keyword = inspect.Parameter.KEYWORD_ONLY
    own = {name: p.replace(kind=keyword) for name, p in declared.items() if name not in _GROUPS}
    shared = {
        name: inspect.Parameter(name, keyword, default=default, annotation=annotation)
        for group in _GROUPS
        if group in declared
        for name, (annotation, default) in _GROUPS[group].items()
        if name not in own
    }

    @wraps(function)
    def invoke(**given: Any) -> None:
        values = _Values({name: given.pop(name) for name in shared})
        try:
            function(
                **given, **{name: getattr(values, name) for name in declared if name not in own}
            )
            sys.stdout.flush()
        except BrokenPipeError:
            raise PipeClosed from None
        finally:
            values.bar.close()

    parameters = {**own, **shared}
    invoke.__signature__ = inspect.Signature(list(parameters.values()))  # type: ignore[attr-defined]
    invoke.__annotations__ = {name: parameter.annotation for name, parameter in parameters.items()}
    return invoke


class _Values:
    def __init__(self, given: dict[str, Any]) -> None:
        self._given = given
        self.bar = ProgressBar()

    def _of(self, group: options.Group) -> dict[str, Any]:
        return {
            name: tuple(value) if isinstance(value, list) else value
            for name in group
            if (value := self._given.get(name)) is not None
        }

    @property
    def read(self) -> ReadOptions:
        return ReadOptions(**self._of(options.READ))

    @property
    def view(self) -> ViewOptions:
        return ViewOptions(**self._of(options.VIEW))

    @property
    def write(self) -> WriteOptions:
        return WriteOptions(**self._of(options.WRITE), view=self.view)

    @property
    def job(self) -> "Job":
        return self.open_job(self._given["paths"])

    def open_job(self, paths: Sequence[str]) -> "Job":
        from tfrbrowse.dataset.dataset import Dataset
        from tfrbrowse.jobs.job import Job
        from tfrbrowse.jobs.workers import Workers
        from tfrbrowse.query.selection import Selection

        return Job(
            Dataset(paths, self.read, self.bar.say),
            Selection(**self._of(options.SELECTION)),
            Workers(**self._of(options.WORKERS)),
            **self._of(options.ENGINE),
            notify=self.bar.say,
            on_progress=self.bar.update,
        )

"""What a type checker sees of the functions. It is never imported.

A request holds its groups of options as fields, and a function takes them flat. Inheriting from the
groups says just that, so a new option needs no line here.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import ParamSpec, TypeVar

from tfrbrowse.api import commands, frames, loading, reading
from tfrbrowse.content.options import ViewOptions
from tfrbrowse.formats.options import ReadOptions, WriteOptions
from tfrbrowse.pipeline.executors.workers import WorkOptions
from tfrbrowse.pipeline.selection import Selection

_Keywords = ParamSpec("_Keywords")
_Result = TypeVar("_Result")


def _typed(
    function: Callable[..., _Result], keywords: Callable[_Keywords, object]
) -> Callable[_Keywords, _Result]:
    return function


@dataclass(frozen=True, kw_only=True)
class _Shared(Selection, ViewOptions, WorkOptions, ReadOptions): ...


@dataclass(frozen=True)
class _Audit(commands.Audit, _Shared): ...


@dataclass(frozen=True)
class _Check(commands.Check, _Shared): ...


@dataclass(frozen=True)
class _Convert(commands.Convert, _Shared, WriteOptions): ...


@dataclass(frozen=True)
class _Count(commands.Count, _Shared): ...


@dataclass(frozen=True)
class _Diff(commands.Diff, _Shared): ...


@dataclass(frozen=True)
class _Schema(commands.Schema, _Shared): ...


@dataclass(frozen=True)
class _Spec(commands.Spec, _Shared): ...


@dataclass(frozen=True)
class _Sql(commands.Sql, _Shared, WriteOptions): ...


@dataclass(frozen=True)
class _Stats(commands.Stats, _Shared): ...


@dataclass(frozen=True)
class _Text(commands.Text, _Shared): ...


@dataclass(frozen=True)
class _Verify(commands.Verify, _Shared): ...


@dataclass(frozen=True)
class _LoadDataset(loading.LoadDataset, _Shared): ...


@dataclass(frozen=True)
class _Open(reading.Open, _Shared): ...


@dataclass(frozen=True)
class _Write(frames.Write, WriteOptions): ...


audit = _typed(commands.audit, _Audit)
check = _typed(commands.check, _Check)
convert = _typed(commands.convert, _Convert)
count = _typed(commands.count, _Count)
diff = _typed(commands.diff, _Diff)
schema = _typed(commands.schema, _Schema)
spec = _typed(commands.spec, _Spec)
sql = _typed(commands.sql, _Sql)
stats = _typed(commands.stats, _Stats)
text = _typed(commands.text, _Text)
verify = _typed(commands.verify, _Verify)
load_dataset = _typed(loading.load_dataset, _LoadDataset)
open = _typed(reading.open, _Open)
write = _typed(frames.write, _Write)

"""The text that holds a spec, with the file that it came from and the values of --set."""

import os
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any

from tfrbrowse.records.schema import Schema
from tfrbrowse.specs.reading import choosing
from tfrbrowse.specs.reading.script_spec import ScriptSpec
from tfrbrowse.specs.reading.settings import parse_settings
from tfrbrowse.specs.reading.source_file import read_source
from tfrbrowse.specs.reading.specs import read_specs


@dataclass(frozen=True)
class Script:
    source: str
    #: None for text that is in no file.
    path: str | None = None
    settings: Mapping[str, Any] = field(default_factory=dict)

    @classmethod
    def read(cls, path: str, settings: Iterable[str]) -> "Script":
        return cls(read_source(path), None if path == "-" else path, parse_settings(settings))

    def specs(self) -> list[ScriptSpec]:
        return read_specs(self.source, self.settings, self.path)

    def suggestions(self, found: ScriptSpec, sample: Schema) -> dict[str, Any]:
        return choosing.suggestions(self.source, self.settings, found, sample, self.path)

    def is_at(self, path: str) -> bool:
        return path == os.path.abspath(self.path or "spec")

    def place(self, path: str, line: int) -> str:
        return f"line {line}" + ("" if self.is_at(path) else f" of {os.path.relpath(path)}")

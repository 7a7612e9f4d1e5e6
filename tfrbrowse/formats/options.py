"""How to read and how to write, as plain data. Each field is the option of the same name."""

from dataclasses import dataclass, field, fields
from typing import Any

from tfrbrowse.content.options import ViewOptions


@dataclass(frozen=True)
class ReadOptions:
    from_format: str | None = None
    no_header: bool = False
    columns: str | None = None
    types: str | None = None
    defaults: str | None = None
    pack: tuple[str, ...] = ()
    encoding: str | None = None
    delimiter: str | None = None
    missing: str | None = None
    no_quotes: bool = False
    layout: str | None = None
    record_bytes: int | None = None
    header_bytes: int = 0
    footer_bytes: int = 0
    byte_order: str = "little"


@dataclass(frozen=True)
class WriteOptions:
    to: str | None = None
    scalars: bool = False
    compression: str | None = None
    shards: int | None = None
    keep_formulas: bool = False
    style: str = "lines"
    view: ViewOptions = field(default_factory=ViewOptions)


def changed(options: Any) -> dict[str, Any]:
    """The fields of a dataclass of options that differ from their defaults."""
    defaults = type(options)()
    values = ((one.name, getattr(options, one.name)) for one in fields(options))
    return {name: value for name, value in values if value != getattr(defaults, name)}


def flag(name: str) -> str:
    """The command line's spelling of a field."""
    return "--" + {"from_format": "from", "view_as": "as"}.get(name, name).replace("_", "-")

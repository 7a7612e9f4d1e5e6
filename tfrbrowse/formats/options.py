"""How to read and how to write, as plain data. Each field is the option of the same name."""

from dataclasses import dataclass, field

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

"""What the user says about the meaning of values. Each field is the option of the same name."""

from dataclasses import dataclass


@dataclass(frozen=True)
class ViewOptions:
    #: KEY=MEANING, from --as.
    view_as: tuple[str, ...] = ()
    vocab: str | None = None
    descriptor_set: str | None = None
    message: str | None = None
    hide_padding: bool = False

"""What the user says about the meaning of values."""

from collections.abc import Collection
from dataclasses import dataclass

from tfrbrowse.options import Options, flag, many, path, text


@dataclass(frozen=True, kw_only=True)
class VocabularyOption(Options):
    """Views and expressions both use it."""

    heading = "Meaning"

    vocab: str | None = path(
        "FILE",
        "The vocabulary of token ids.",
        instead_of_two="Give each key its own: --as 'KEY=tokens:FILE'.",
    )


@dataclass(frozen=True, kw_only=True)
class ViewOptions(VocabularyOption):
    view_as: Collection[str] = many(
        "KEY=MEANING", "Overrule what a key holds: 'x=raw:float32[3,4]'.", "--as"
    )
    label: Collection[str] = many("KEY", "The label, if its name does not tell.")
    schema: str | None = path("FILE", "What the keys are: from `schema --save`, or a TFX schema.")
    hide_padding: bool = flag("Leave padding out of decoded tokens.")
    descriptor_set: str | None = path("FILE", "From protoc, for --message.")
    message: str | None = text("NAME", "The protobuf type of the payloads.")

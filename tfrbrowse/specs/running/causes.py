"""The likely cause of an error in a parse function, from the op that failed and the record's bytes.

This only chooses words, and never the verdict. A message is searched only for the sizes that a
reshape or decode_raw was given, which TensorFlow gives in no other form.
"""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from tfrbrowse.content.kinds import images
from tfrbrowse.content.kinds.tensors import tensor_meaning
from tfrbrowse.display.safe import safe
from tfrbrowse.records.record import Record
from tfrbrowse.specs.judging.causes import quoted
from tfrbrowse.specs.reading.choosing import set_option

_OF_WIDTH = {
    1: "uint8",
    2: "uint16, int16 or float16",
    4: "float32 or int32",
    8: "float64 or int64",
}
_DROP = "Look at that record, or drop those that fail with ignore_errors()."
Values = list[tuple[str, bytes]]


class RunFault(NamedTuple):
    """An error of the function: in Python as it was traced, or in an op for some record."""

    kind: str
    message: str
    #: Files and lines, outermost first.
    places: Sequence[tuple[str, int]]
    #: A name that was used and had no value. If `kind` is set, that error is why it had none.
    unset: str = ""
    #: Whether something is lacking here that the user's own run may have: a value or a package.
    is_absence: bool = False
    #: The type of the op that failed, and the dtype of its result.
    op: str = ""
    dtype: str = ""
    row: int | None = None
    payload: bytes = b""


def explain(fault: RunFault) -> tuple[str, str]:
    """The cause and the fix."""
    said = safe(fault.message.rstrip("."), 300)
    if fault.unset and not fault.kind:
        name = safe(fault.unset, 80)
        return f"The script does not say what {name} is.", f"Give it with {set_option(name)}."
    if fault.row is None:
        if not fault.kind:
            return f"{said}.", "Give a file in which the steps follow each other in plain sight."
        return f"{fault.kind}: {said}.", _python_fix(fault)
    if fault.op.startswith(("ParseExample", "ParseSequenceExample")):
        return f"Parsing fails: {said}.", "Mend the spec first."
    step = re.sub(r"(?<=[a-z])(?=[A-Z])", "_", fault.op).lower() or "The function"
    guess = _GUESSES.get(fault.op)
    cause, fix = guess and guess(fault, list(_values(Record(fault.payload)))) or ("", _DROP)
    return f"{safe(step)} fails: {said}. {cause}".rstrip(), fix


def _python_fix(fault: RunFault) -> str:
    if fault.kind in ("ModuleNotFoundError", "ImportError"):
        return "Run it in the environment that you train in, with --python PATH."
    if fault.unset:
        return f"Mend that line, or give the value with {set_option(safe(fault.unset, 80))}."
    if fault.kind == "KeyError":
        return "The parsed dict has only the keys of the spec. Add it there, or mend the name."
    return (
        "Mend it: it fails before it sees any record. If a flag with no default is the cause, "
        f"give that with {set_option('NAME')}."
    )


def _values(record: Record) -> Iterator[tuple[str, bytes]]:
    """Longest first, since those are what gets decoded."""
    found = [
        (quoted(key.name), value)
        for key in record.keys()  # noqa: SIM118
        for feature in (record.features(key) or [])[:100]
        for value in (feature.values[:100] if feature.dtype == "bytes" else ())
    ]
    yield from sorted(found, key=lambda pair: -len(pair[1]))


def _not_raw(name: str, value: bytes) -> tuple[str, str] | None:
    if format := images.image_format(value):
        return f"{name} holds a {format} image, not raw values.", "Use tf.io.decode_image."
    if tensor := tensor_meaning(value):
        fix = f"Use tf.io.parse_tensor(..., tf.{tensor.dtype})."
        return f"{name} was written by serialize_tensor, which adds a header.", fix
    return None


def _reshape(fault: RunFault, values: Values) -> tuple[str, str] | None:
    message = fault.message
    counts = re.search(r"with (\d+) values.*?(has|multiple of) (\d+)", message)
    if counts:
        given, wanted, is_exact = int(counts[1]), int(counts[3]), counts[2] == "has"
    elif counts := re.search(r"expected \[(\d+)\] but got \[(\d+)\]", message):
        given, wanted, is_exact = int(counts[2]), int(counts[1]), True
    else:
        return None
    for name, value in values:
        used = len(value) / given if given else 0
        if used not in _OF_WIDTH:
            continue
        if other := _not_raw(name, value):
            return other
        if is_exact and wanted and (width := len(value) / wanted) in _OF_WIDTH:
            fitting = _OF_WIDTH[int(width)]
            return (
                f"The {len(value):,} bytes of {name} fit {wanted:,} values of {fitting}, "
                f"not of {_OF_WIDTH[int(used)]}.",
                f"Give decode_raw the dtype that the array was written with: {fitting}.",
            )
    if wanted and given and max(given / wanted, wanted / given) in (3, 4):
        return "The sizes differ by the channels of a colour image.", "Check the last dimension."
    return "Its size is not the one expected.", "Take the shape from the record, or resize."


def _decode_raw(fault: RunFault, values: Values) -> tuple[str, str] | None:
    for name, value in values:
        if f"has length {len(value)} " in fault.message:
            fitting = [names for width, names in _OF_WIDTH.items() if not len(value) % width]
            cause = f"The {len(value):,} bytes of {name} fit only {', '.join(fitting)}."
            return _not_raw(name, value) or (cause, "Use the dtype that it was written with.")
    return None


def _parse_tensor(fault: RunFault, values: Values) -> tuple[str, str] | None:
    for _, value in values:
        if (tensor := tensor_meaning(value)) and tensor.dtype != fault.dtype:
            return "parse_tensor never casts.", f"Pass tf.{tensor.dtype} as out_type, then tf.cast."
    fix = "If it was written with tobytes(), use tf.io.decode_raw."
    return "These bytes did not come from serialize_tensor.", fix


def _decode_image(fault: RunFault, values: Values) -> tuple[str, str] | None:
    """The longest value is taken to be the image, unless it is no image and another is empty."""
    if not values:
        return "The key is absent, so its default is used.", _DROP
    (name, value), (shortest_name, shortest) = values[0], values[-1]
    meaning = images.image_meaning(value)
    if meaning and meaning.base64:
        fix = "Pass it through tf.io.decode_base64, which needs - and _ in place of + and /."
        return f"{name} holds base64 text of a {meaning.format} image.", fix
    if meaning:
        return f"The {meaning.format} in {name} may be cut short or corrupt.", _DROP
    if not shortest:
        return f"{shortest_name} is empty.", _DROP
    fix = "If it holds raw pixels, use tf.io.decode_raw and tf.reshape."
    return _not_raw(name, value) or (f"{name} is not an encoded image.", fix)


_GUESSES = {
    "Reshape": _reshape,
    "DecodeRaw": _decode_raw,
    "ParseTensor": _parse_tensor,
    **{f"Decode{kind}": _decode_image for kind in ("Jpeg", "Png", "Image", "Gif", "Bmp")},
}

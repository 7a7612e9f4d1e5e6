"""The likely cause of an error in a parse function, from its message and the record's bytes."""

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
_TF_DTYPES = {"float": "float32", "double": "float64", "half": "float16"}
Values = list[tuple[str, bytes]]


class Fault(NamedTuple):
    """An error of the function: in Python as it was traced, or in an op for some record."""

    kind: str
    message: str
    #: Files and lines, outermost first.
    places: Sequence[tuple[str, int]]
    #: A name that was used and had no value. If `kind` is set, that error is why it had none.
    unset: str = ""
    op: str = ""
    row: int | None = None
    payload: bytes = b""


def explain(fault: Fault) -> tuple[str, str]:
    """The cause and the fix."""
    said = safe(fault.message.rstrip("."), 300)
    if fault.unset and not fault.kind:
        name = safe(fault.unset, 80)
        return f"The script does not say what {name} is.", f"Give it with {set_option(name)}."
    if fault.row is None:
        return f"{fault.kind}: {said}.", _python_fix(fault)
    op = re.sub(r"_\d+$", "", fault.op.rpartition("/")[2])
    step = re.sub(r"(?<=[a-z])(?=[A-Z])", "_", op).lower() or "The function"
    if op.startswith(("ParseExample", "ParseSequenceExample")):
        return f"Parsing fails: {said}.", "Mend the spec first."
    values = list(_values(Record(fault.payload)))
    guess = None
    if op == "Reshape":
        guess = _reshape(fault.message, values)
    elif op == "DecodeRaw":
        guess = _decode_raw(fault.message, values)
    elif op == "ParseTensor":
        guess = _parse_tensor(fault.message, values)
    elif op in ("DecodeJpeg", "DecodePng", "DecodeImage", "DecodeGif", "DecodeBmp"):
        guess = _decode_image(fault.message, values)
    cause, fix = guess or ("", "Look at that record, or drop those that fail with ignore_errors().")
    return f"{safe(step)} fails: {said}. {cause}".rstrip(), fix


def _python_fix(fault: Fault) -> str:
    if fault.kind in ("ModuleNotFoundError", "ImportError"):
        return "Run it in the environment that you train in, with --python PATH."
    if fault.unset:
        return f"Mend that line, or skip it with {set_option(safe(fault.unset, 80))}."
    if missing := re.search(r"name '(\w+)' is not defined", fault.message):
        name = f"{missing[1]}.NAME" if missing[1] in ("args", "FLAGS") else missing[1]
        return f"Define it, or give it with {set_option(name)}."
    flag = re.fullmatch(r"(\w+)|'Namespace' object has no attribute '(\w+)'", fault.message)
    if flag and fault.kind == "AttributeError":
        name = f"FLAGS.{flag[1]}" if flag[1] else f"args.{flag[2]}"
        return f"The script defines no such flag. Give it with {set_option(name)}."
    if re.search(r"\bNone(Type)?\b", fault.message):
        return f"If it comes from a flag with no default, give that with {set_option('NAME')}."
    if fault.kind == "KeyError":
        return "The parsed dict has only the keys of the spec. Add it there, or mend the name."
    if "SparseTensor" in fault.message:
        return "VarLenFeature gives a SparseTensor. Pass it through tf.sparse.to_dense first."
    return "Mend the function: it fails before it sees any record."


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


def _reshape(message: str, values: Values) -> tuple[str, str] | None:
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


def _decode_raw(message: str, values: Values) -> tuple[str, str] | None:
    length = re.search(r"has length (\d+)", message)
    for name, value in values:
        if length and len(value) == int(length[1]):
            fitting = [names for width, names in _OF_WIDTH.items() if not len(value) % width]
            cause = f"The {len(value):,} bytes of {name} fit only {', '.join(fitting)}."
            return _not_raw(name, value) or (cause, "Use the dtype that it was written with.")
    return None


def _parse_tensor(message: str, values: Values) -> tuple[str, str] | None:
    if types := re.search(r"parsed tensor \((\w+)\)", message):
        stored = _TF_DTYPES.get(types[1], types[1])
        return "parse_tensor never casts.", f"Pass tf.{stored} as out_type, then tf.cast."
    if values:
        fix = "If it was written with tobytes(), use tf.io.decode_raw."
        return "These bytes did not come from serialize_tensor.", fix
    return None


def _decode_image(message: str, values: Values) -> tuple[str, str] | None:
    drop = "Rewrite that record, or drop it with ignore_errors()."
    if "is empty" in message:
        names = [name for name, value in values if not value]
        return (
            f"{names[0]} is empty." if names else "The key is absent, so its default is used.",
            drop,
        )
    for name, value in values:
        meaning = images.image_meaning(value)
        if meaning and meaning.base64:
            fix = "Pass it through tf.io.decode_base64, which needs - and _ in place of + and /."
            return f"{name} holds base64 text of a {meaning.format} image.", fix
        if meaning and "Unknown image file format" not in message:
            return f"The {meaning.format} in {name} may be cut short or corrupt.", drop
        if not meaning:
            fix = "If it holds raw pixels, use tf.io.decode_raw and tf.reshape."
            return _not_raw(name, value) or (f"{name} is not an encoded image.", fix)
    return None

"""The words of `--as KEY=MEANING`, which the saved file and the browser also use."""

import re
from collections.abc import Iterable
from dataclasses import replace
from typing import Any

from tfrbrowse.content.meaning import RAW_DTYPES, Dimension, Meaning
from tfrbrowse.description.groups import LAYOUTS
from tfrbrowse.description.key import ROLES
from tfrbrowse.description.model import Declaration
from tfrbrowse.description.sidecars.label_map import class_statements
from tfrbrowse.errors import UsageError
from tfrbrowse.records.keys import nearest_key

#: The commonest forms, and what each is for. Every other role is also a form, as ROLE or ROLE:KEY.
FORMS = {
    "image": "JPEG, PNG, GIF, WebP or BMP, or base64 text of one",
    "mask": "an image whose pixels are class numbers",
    "raw:DTYPE[SHAPE]": "bytes for decode_raw, such as raw:uint8[28,28]",
    "array[SHAPE]": "a list of numbers with a shape, such as array[-1,3]",
    "tensor": "from tf.io.serialize_tensor",
    "tokens": "token ids",
    "tokens:FILE": "token ids with a vocabulary of their own",
    "classes:FILE": "class numbers, named by a label file or a label map",
    "audio": "WAV",
    "json": "JSON text",
    "text": "UTF-8 text",
    "example": "an Example or SequenceExample inside bytes",
    "message:NAME": "a protobuf message; the name may be left out",
    "plain": "numbers or bytes, and nothing more",
    "label": "what a model is to predict",
    "id": "it tells records apart, and is no feature",
    "weight": "how much the record counts",
    "time": "a time or a date",
    "feature": "it has no special role",
    "box:LAYOUT": f"boxes in one key: {', '.join(LAYOUTS)}; or one side, such as box:xmin",
    "group:NAME": "it runs in parallel with the group's other keys; or group:none",
}

_CONTENTS = {
    **{kind: Meaning(kind) for kind in ("image", "tensor", "tokens", "audio", "json")},
    **{kind: Meaning(kind) for kind in ("text", "example", "message", "plain")},
    **dict.fromkeys(["hex", "bytes", "numbers"], Meaning("plain")),
    **dict.fromkeys(["jpeg", "jpg", "png"], Meaning("image")),
    "mask": Meaning("image", mask=True),
    "wav": Meaning("audio"),
}
_SHAPED = re.compile(r"(raw|array)\s*:?\s*(\w*)\s*(?:[\[(](.*)[\])])?", re.IGNORECASE)
_DTYPE_SPELLINGS = {"float": "float32", "double": "float64", "half": "float16", "": "uint8"}
#: A key that states a size. It has no brackets or spaces, and is not a number gone wrong.
_SIZE_KEY = re.compile(r"(?![-+.\d]+$)[^\[\]()\s]+")


def parse_declaration(text: str) -> Declaration:
    """One --as. Its key may be a glob."""
    # A key may have "=" in it, and so may the path of a file.
    match = re.fullmatch(r"(.*?)=(\s*(?:tokens|classes)\s*:.*|[^=]*)", text, re.DOTALL)
    if not match:
        raise UsageError(f"--as {text} names no meaning. Write it as KEY=MEANING: 'x=image'.")
    return Declaration(match[1].strip(), parse_meaning(match[2].strip()), "--as", is_glob=True)


def with_meaning(view_as: Iterable[str], name: str, meaning: str | None) -> tuple[str, ...]:
    """The --as options with one more for a key, less those that it overrules. None removes all."""
    new = parse_meaning(meaning).keys() if meaning else None
    kept = []
    for text in view_as:
        old = parse_declaration(text)
        is_overruled = old.name == name and (new is None or old.statements.keys() <= new)
        if not is_overruled:
            kept.append(text)
    return (*kept, f"{name}={meaning}") if meaning else tuple(kept)


def parse_meaning(text: str) -> dict[str, Any]:
    """Values for the fields of a KeyDescription."""
    word, _, argument = (part.strip() for part in text.partition(":"))
    word = word.lower()
    if word == "classes" and argument:
        return {**class_statements(argument), "classes_file": argument}
    if word == "tokens" and argument:
        return {"content": Meaning("tokens"), "vocabulary": argument}
    if word == "group" and argument:
        return {"group": None if argument == "none" else argument}
    if word == "box":
        return {"role": "box", **parse_box(argument)}
    if word == "mask":
        referent = {"of": argument} if argument else {}
        return {"content": _CONTENTS["mask"], "role": "mask", **referent}
    if word in ROLES:
        return {"role": word, "of": argument} if argument else {"role": word}
    content = parse_content(text)
    if content.kind == "array" and content.shape is not None:
        return {"content": content, "shape": content.shape}
    return {"content": content}


def parse_box(text: str) -> dict[str, Any]:
    """A layout or one coordinate, a unit, or both: "xywh,pixel"."""
    statements: dict[str, Any] = {}
    coordinates = {name for layout in LAYOUTS.values() for name in layout}
    for word in text.lower().replace(",", " ").split():
        if word.removesuffix("s") in ("pixel", "fraction"):
            statements["unit"] = word.removesuffix("s")
        elif word in LAYOUTS or word in coordinates:
            statements["coordinates"] = LAYOUTS.get(word, (word,))
        else:
            known = ", ".join([*LAYOUTS, *sorted(coordinates), "pixel", "fraction"])
            raise UsageError(f"{word} says nothing about a box. Use one of {known}.")
    return statements


def parse_content(text: str) -> Meaning:
    word, _, argument = (part.strip() for part in text.partition(":"))
    if shaped := _SHAPED.fullmatch(text):
        return _shaped(shaped[1].lower(), shaped[2].lower(), shaped[3])
    if word.lower() == "message":
        return Meaning("message", argument)
    if text.lower() in _CONTENTS:
        return _CONTENTS[text.lower()]
    near = nearest_key(text, [*FORMS, *ROLES])
    advice = f"Did you mean {near}?" if near else f"Use one of {', '.join(FORMS)}."
    raise UsageError(f"{text or 'Nothing'} is not a meaning. {advice}")


def _shaped(word: str, dtype: str, sizes: str | None) -> Meaning:
    dtype = _DTYPE_SPELLINGS.get(dtype, dtype)
    if dtype not in RAW_DTYPES:
        raise UsageError(f"{dtype} is not a raw dtype. Use one of {', '.join(RAW_DTYPES)}.")
    meaning = Meaning("raw", dtype=dtype) if word == "raw" else Meaning("array")
    if sizes is None:
        return meaning
    dimensions = parse_shape(sizes)
    numbers = tuple(size for size in dimensions if isinstance(size, int))
    if len(numbers) < len(dimensions):
        return replace(meaning, shape_from=dimensions)
    return replace(meaning, shape=numbers)


def parse_shape(text: str) -> tuple[Dimension, ...]:
    """What stands between the brackets: "28,28", "28x28", "-1,3" or "height,width,3"."""
    refusal = UsageError(f"[{text}] is not a shape. Give sizes or keys, and at most one -1.")
    parts = [part.strip() for part in re.split(r",|(?<=\d)x(?=\d)", text)]
    if not parts[-1]:
        # Python writes a shape of one size as (3,).
        parts.pop()
    dimensions: list[Dimension] = []
    for part in parts:
        if part in ("?", "None", "-1"):
            dimensions.append(-1)
        elif re.fullmatch(r"[0-9]{1,18}", part):
            dimensions.append(int(part))
        elif _SIZE_KEY.fullmatch(part):
            dimensions.append(part)
        else:
            raise refusal
    if dimensions.count(-1) > 1:
        raise refusal
    return tuple(dimensions)


def content_words(content: Meaning) -> str:
    """What `parse_content` reads as this kind of content."""
    if content.kind in ("raw", "array"):
        sizes = content.shape_from or content.shape
        is_shape = sizes is not None and sizes.count(-1) < 2
        shape = f"[{','.join(map(str, sizes or ()))}]" if is_shape else ""
        return f"raw:{content.dtype}{shape}" if content.kind == "raw" else f"array{shape}"
    if content.kind == "message" and content.format:
        return f"message:{content.format}"
    return "mask" if content.kind == "image" and content.mask else content.kind

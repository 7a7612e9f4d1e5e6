"""A spec as tidy Python source."""

import math
import re
from collections.abc import Iterator, Sequence
from itertools import groupby
from typing import Any

from tfrbrowse.codec.spec import NOT_A_FEATURE, SIGNATURES, Call, Entry, FeatureSpec, Spec, Symbol

_SHORTEST_RUN = 4
_WIDTH = 100


def code(value: Any) -> str:
    """An expression for the value. Text from a file can only ever be a string literal in it."""
    if isinstance(value, FeatureSpec):
        return _feature(value)
    if isinstance(value, Symbol):
        return _symbol(value.path)
    if isinstance(value, Call):
        keywords = [f"{name}={code(item)}" for name, item in value.kwargs.items()]
        return f"{value.function.path}({', '.join([*map(code, value.args), *keywords])})"
    if isinstance(value, list | tuple):
        items = list(map(code, value))
        if isinstance(value, tuple):
            return f"({items[0]},)" if len(items) == 1 else f"({', '.join(items)})"
        is_filled = len(items) > 3 and len(set(items)) == 1
        return f"[{items[0]}] * {len(items)}" if is_filled else f"[{', '.join(items)}]"
    if isinstance(value, dict):
        return "{" + ", ".join(f"{code(key)}: {code(item)}" for key, item in value.items()) + "}"
    if isinstance(value, float) and not math.isfinite(value):
        return f'float("{value}")'
    text = repr(value)
    is_plain = isinstance(value, str | bytes) and '"' not in text and text.count("'") == 2
    return text.replace("'", '"') if is_plain else text


def spec_source(spec: Spec, upper: bool = False) -> str:
    names = {"context": "context_features", "sequence": "sequence_features"}
    if spec.ranking:
        names = {"context": "context_feature_spec", "sequence": "example_feature_spec"}
    blocks = [
        f"{name.upper() if upper else name} = "
        + _dict([entry for entry in spec.entries if entry.section == section])
        for section, name in (names if spec.is_sequence else {"context": "features"}).items()
    ]
    return "\n".join(blocks) + "\n"


def list_source(names: Sequence[str]) -> str:
    runs = list(numbered_runs(names))
    items = [f"[{text} {loop}]" if loop else text for text, loop in runs]
    if len(runs) == 1 and runs[0][1]:
        return items[0]
    items = [f"*{item}" if loop else item for item, (_, loop) in zip(items, runs, strict=True)]
    if len(flat := f"[{', '.join(items)}]") < _WIDTH - 12:
        return flat
    return "[\n" + "".join(f"    {item},\n" for item in items) + "]"


def numbered_runs(names: Sequence[str]) -> Iterator[tuple[str, str]]:
    """Each name as a literal, or a run of them as an f-string and its `for` clause."""
    start = 0
    while start < len(names):
        count, text, loop = 1, code(names[start]), ""
        for match in re.finditer(r"[0-9]{1,9}", names[start][:200]):
            head, tail = names[start][: match.start()], names[start][match.end() :]
            first, width = int(match[0]), len(match[0])
            layout = f"0{width}d" if match[0].startswith("0") and width > 1 else ""
            length = 0
            while start + length < len(names):
                if names[start + length] != f"{head}{first + length:{layout}}{tail}":
                    break
                length += 1
            if length >= max(_SHORTEST_RUN, count) and not {"{", "}"} & set(head + tail):
                number = f"{{i:{layout}}}" if layout else "{i}"
                bounds = f"{first}, {first + length}" if first else str(length)
                count, text = length, "f" + code(head + number + tail)
                loop = f"for i in range({bounds})"
        yield text, loop
        start += count


def _dict(entries: list[Entry]) -> str:
    lines = []
    for feature, group in groupby(entries, key=lambda entry: code(entry.feature)):
        for key, loop in numbered_runs([entry.key for entry in group]):
            item = f"{key}: {feature}"
            lines.append(f"    **{{{item} {loop}}},\n" if loop else f"    {item},\n")
    return "{\n" + "".join(lines) + "}" if lines else "{}"


def _feature(feature: FeatureSpec) -> str:
    if feature.kind == NOT_A_FEATURE:
        return code(feature.get("value"))
    names, required = SIGNATURES[feature.kind]
    given = feature.arguments
    positional = [name for name in names[:required] if name in given]
    positional = positional if tuple(positional) == names[: len(positional)] else []
    keywords = [name for name in dict.fromkeys([*names, *given]) if name in given]
    arguments = [code(given[name]) for name in positional]
    arguments += [f"{name}={code(given[name])}" for name in keywords if name not in positional]
    return f"tf.io.{feature.kind}({', '.join(arguments)})"


def _symbol(path: str) -> str:
    return f"tf.{path.rpartition('.')[2]}" if path.startswith("tf.") else path

"""Writes a Description as the YAML that `sidecars.saved` reads, or as a TFX schema."""

import math
import os
from collections.abc import Iterator
from dataclasses import asdict
from typing import Any

import yaml

from tfrbrowse.description.groups import LAYOUTS, SEQUENCE
from tfrbrowse.description.key import TIME_UNITS, Distribution, KeyDescription
from tfrbrowse.description.language import content_words
from tfrbrowse.description.model import Description
from tfrbrowse.description.sidecars import tfx
from tfrbrowse.description.sidecars.saved import SECTION_FIELDS, VERSION
from tfrbrowse.errors import UsageError
from tfrbrowse.storage.locations import paths
from tfrbrowse.storage.output import Destination

_SECONDS_IN_A_YEAR = 365.25 * 86_400
_LONGEST_PLAIN_KEY = 1000
_HEADER = """\
# What the keys of this dataset are. Edit it, and keep it with your code or beside the data.
# Every line is a declaration, which `tfrbrowse audit --schema FILE` holds data to. Delete a line
# to have it inferred again. You may add `min:`, `max:` or `values: [a, b]` to a key.
"""
_ABOUT_SEEN = """\
# `seen` sums up the records that were saved, with quantiles at 1, 5, 25, 50, 75, 95 and 99%.
# `dimensions` has those at 5, 50 and 95% for each place in a vector.
# The audit warns of data that is far from it. Delete it where a key is free to change.
"""


def check_destination(destination: Destination) -> None:
    """Refuses, before the records are read, what `save` would refuse."""
    if not destination.path.lower().endswith((".yaml", ".yml", ".pbtxt")):
        raise UsageError(
            f"{destination.path} names no format. End it in .yaml, or in .pbtxt for a TFX schema."
        )
    destination.check()


def is_tfx(path: str) -> bool:
    return path.lower().endswith(".pbtxt")


def save(description: Description, destination: Destination) -> None:
    path = destination.path
    text = tfx.text_of(description) if is_tfx(path) else yaml_text(description, path)
    with destination.open() as stream:
        stream.write(text.encode())


def yaml_text(description: Description, path: str) -> str:
    """`path` is where the file will be."""
    seen = [known.distribution for known in description.keys.values() if known.distribution]
    lines = [_HEADER + (_ABOUT_SEEN if seen else "") + f"version: {VERSION}"]
    if seen:
        lines.append(f"records: {seen[0].records}")
    if description.closed_by:
        lines.append("complete: true  # The audit warns of a key that is not listed.")
    if description.accepted:
        lines.append(
            "accepted:  # The saved data had these warnings, so the audit only notes them."
        )
        lines += [f"  - {_flow(label)}" for label in description.accepted]
    for section, title in SECTION_FIELDS.items():
        entries = [
            line
            for key, known in description.keys.items()
            if key.section == section
            for line in _entry(key.name, known, path)
        ]
        if entries:
            lines += ["", f"{title}:", *entries]
    return "\n".join(lines) + "\n"


def _entry(name: str, known: KeyDescription, path: str) -> list[str]:
    lines = []
    for field, value in _fields(known, path):
        is_guess = field == "content" and known.content and known.content.guess
        if is_guess and known.kind != "tokens":
            doubt = "Or uint16" if known.content and known.content.undecided else "A guess"
            lines.append(
                f"    # {field}: {_flow(value)}  # {doubt}. Remove the first # to confirm it."
            )
        elif field in ("min", "max") and known.unit in TIME_UNITS:
            year = 1970 + value / TIME_UNITS[known.unit] / _SECONDS_IN_A_YEAR
            lines.append(f"    {field}: {_flow(value)}  # About the year {year:.0f}.")
        else:
            lines.append(f"    {field}: {_flow(value)}")
    if seen := list(_distribution_lines(known.distribution)) if known.distribution else []:
        lines += ["    seen:", *seen]
    spelt = _flow(name)
    # YAML looks only so far ahead for the colon, unless a question mark announces a key.
    return [f"  {spelt}:" if len(spelt) < _LONGEST_PLAIN_KEY else f"  ? {spelt}\n  :", *lines]


def _fields(known: KeyDescription, path: str) -> Iterator[tuple[str, Any]]:
    """For each line: the field of the file, and its value."""
    content, rules = known.content, known.rules
    if known.dtype:
        yield "dtype", known.dtype
    if known.shape is not None:
        yield "shape", list(known.shape)
    if rules.min_presence:
        yield "required", True if rules.min_presence == 1 else rules.min_presence
    # The sample cannot promise that every value is text, and an array is told by its shape.
    says_more = content and (content.kind not in ("text", "json", "array") or content.shape_from)
    if content and (says_more or (known.is_declared("content") and content.kind != "array")):
        yield "content", content_words(content)
        if content.packing:
            yield "packing", content.packing
    if known.role:
        yield "role", known.role
    if known.of:
        yield "of", known.of
    if known.group and known.group != SEQUENCE:
        yield "group", known.group
    if known.coordinates:
        layouts = [name for name, order in LAYOUTS.items() if order == known.coordinates]
        yield "box", (layouts or known.coordinates)[0]
    if known.unit:
        yield "unit", known.unit
    if known.classes:
        by_number = {number: name for number, name in enumerate(known.classes) if name}
        yield "classes", list(known.classes) if all(known.classes) else by_number
    if known.vocabulary:
        yield "vocabulary", _relative(known.vocabulary, path)
    yield from _limits(known)


def _limits(known: KeyDescription) -> Iterator[tuple[str, Any]]:
    rules = known.rules
    limits: dict[str, Any] = {"min": rules.minimum, "max": rules.maximum}
    if known.values_per_item is None or (known.group and known.section == "context"):
        limits |= {"min_length": rules.min_length, "max_length": rules.max_length}
    if rules.values is not None and rules.min_share_in_values == 1:
        limits["values"] = [
            value.decode(errors="replace") if isinstance(value, bytes) else value
            for value in rules.values
        ]
    yield from ((field, limit) for field, limit in limits.items() if limit is not None)


def _distribution_lines(distribution: Distribution) -> Iterator[str]:
    usual = asdict(Distribution(distribution.records))
    for field, value in asdict(distribution).items():
        if value != usual[field]:
            yield f"      {field}: {_flow(value)}"


def _relative(path: str, saved_path: str) -> str:
    if paths.is_url(path) or paths.is_url(saved_path):
        return path
    return os.path.relpath(os.path.expanduser(path), os.path.dirname(saved_path) or ".")


def _flow(value: Any) -> str:
    """On one line, and quoted where YAML needs it."""
    if isinstance(value, dict):
        return (
            "{" + ", ".join(f"{_flow(name)}: {_flow(item)}" for name, item in value.items()) + "}"
        )
    if isinstance(value, tuple):
        return f"[{', '.join(map(_flow, value))}]"
    style = '"' if isinstance(value, str) and not value.isprintable() else None
    listed = yaml.safe_dump(
        [value], default_flow_style=True, default_style=style, width=math.inf, allow_unicode=True
    )
    return listed.strip()[1:-1]

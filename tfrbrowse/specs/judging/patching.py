"""Makes a fix in the user's own source, so that the code around the spec stays as it is."""

import re
from collections.abc import Mapping
from dataclasses import replace

from tfrbrowse.codec.spec import Entry, Span, Spec
from tfrbrowse.specs.reading.values import SpecError
from tfrbrowse.specs.script import Script
from tfrbrowse.specs.writing.source_text import code


def patched(
    script: Script,
    spec: Spec,
    changes: Mapping[int, Entry | None],
    fixed: Spec,
) -> str | None:
    """None unless the edited source reads as exactly the fixed spec."""
    source = script.source
    data = source.encode(errors="replace")
    starts = [0, *(match.end() for match in re.finditer(b"\n", data))]

    def bounds(span: Span) -> tuple[int, int]:
        last = len(starts) - 1
        first_line, last_line = min(span.line - 1, last), min(span.end_line - 1, last)
        return starts[first_line] + span.column, starts[last_line] + span.end_column

    edits: dict[tuple[int, int], str] = {}
    for position, new in changes.items():
        old = spec.entries[position]
        if not old.key_span or not old.feature.span or old.key_span.file or old.feature.span.file:
            return None
        key, feature = bounds(old.key_span), bounds(old.feature.span)
        if new is None:
            before = re.search(rb"\n?[ \t]*\Z", data[max(0, key[0] - 200) : key[0]])
            comma = re.match(rb",?", data[feature[1] : feature[1] + 1])
            assert before and comma
            edits[key[0] - len(before[0]), feature[1] + len(comma[0])] = ""
            continue
        if new.key != old.key:
            edits[key] = code(new.key)
        if new.feature != old.feature:
            edits[feature] = code(new.feature)
    for (start, end), text in sorted(edits.items(), reverse=True):
        data = data[:start] + text.encode() + data[end:]
    edited = data.decode(errors="replace")
    if not re.search(r"\btf\b", source) and re.search(r"\btf\b", edited):
        edited = f"import tensorflow as tf\n{edited}"
    try:
        return (
            edited
            if any(found.spec == fixed for found in replace(script, source=edited).specs())
            else None
        )
    except SpecError:
        return None

"""Chooses among the specs of a source, and asks for the values that the chosen one needs."""

import math
import re
import shlex
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from tfrbrowse.codec.spec import FIXED, STEPS, Entry
from tfrbrowse.display.safe import safe
from tfrbrowse.errors import UsageError
from tfrbrowse.records.schema import Schema
from tfrbrowse.specs.reading.readers import elsewhere
from tfrbrowse.specs.reading.script_spec import ScriptSpec
from tfrbrowse.specs.reading.specs import read_specs
from tfrbrowse.specs.reading.values import MORE, SpecError

#: Each trial of a value reads the script again, so their number is bounded in three ways.
_MOST_NAMES = 8
_MOST_TRIALS = 48
_TRIAL_STEPS = 200_000


def choose(
    specs: list[ScriptSpec], name: str | None, schema: Schema, paths: Sequence[str] = ()
) -> ScriptSpec:
    """The spec that `name` names, or else the one that best fits these files and keys."""
    if name is not None:
        named = [spec for spec in specs if name in (*spec.names, str(spec.line))]
        if not named:
            labels = ", ".join(spec.label for spec in specs)
            raise UsageError(f"There is no spec called '{name}'. Choose from: {labels}.")
        specs = named

    others = elsewhere((reader for spec in specs for reader in spec.readers), paths)

    def rank(spec: ScriptSpec) -> tuple[int, ...]:
        shared_keys = sum(key.name in getattr(schema, key.section) for key in spec.keys)
        if not spec.is_whole and (not spec.keys or any(key.name == MORE for key in spec.keys)):
            # It has keys that we cannot see, and one of those may be in the data.
            shared_keys += 1
        reads_these_files = not spec.readers or not others.issuperset(spec.readers)
        is_in_use = shared_keys > 0 and not spec.is_idle
        # Among equals, one that is not known in full comes first, so that it is asked about.
        is_partial = not spec.is_whole
        return (
            reads_these_files,
            spec.is_reached,
            is_in_use,
            shared_keys,
            is_partial,
            -len(spec.keys),
        )

    best = max(specs, key=rank)
    has_rival = sum(spec.undecided is not None for spec in specs) > 1
    best = best.undecided if has_rival and best.undecided else best
    return replace(best, readers=[reader for reader in best.readers if reader not in others])


def alongside(specs: list[ScriptSpec], chosen: ScriptSpec) -> list[ScriptSpec]:
    """The other specs that the same records must pass."""
    records = {reader.records for reader in chosen.readers}
    return [
        spec.undecided or spec
        for spec in specs
        if spec.spec != chosen.spec and spec.is_reached >= chosen.is_reached and not spec.is_idle
        if any(reader.records in records for reader in spec.readers)
    ]


def suggestions(
    source: str,
    settings: Mapping[str, Any],
    found: ScriptSpec,
    schema: Schema,
    path: str | None = None,
) -> dict[str, Any]:
    """For each free name, the value with which most entries fit the data, or None."""
    suggested: dict[str, Any] = dict.fromkeys(found.needs)
    switches = [name for name in found.needs if name in found.switches][:_MOST_NAMES]
    names = [name for name in found.needs if name not in found.switches][:_MOST_NAMES]
    trials = max(4, min(_MOST_TRIALS, _TRIAL_STEPS // (found.steps * len(names) + 1)))

    def score(extra: Mapping[str, Any]) -> int:
        try:
            specs = read_specs(source, {**settings, **extra}, path)
        except SpecError:
            return -1
        entries = (e for spec in specs if spec.line == found.line for e in spec.spec.entries)
        return sum(1 if _fits(entry, schema) else -1 for entry in entries)

    known: dict[str, Any] = dict.fromkeys(switches, False)
    best = score(known)
    candidates = _candidates(found, schema)[:trials]
    # Last, all that are left together, as for a height and a width.
    for group in [*([name] for name in names), names]:
        group = [name for name in group if name not in known]
        for value in candidates if group else ():
            if (points := score(known | dict.fromkeys(group, value))) > best:
                best = points
                known |= dict.fromkeys(group, value)
    for switch in switches:
        if (points := score(known | {switch: True})) > best:
            best, known[switch] = points, True
    return suggested | known


def set_option(name: str, value: Any = None) -> str:
    """As it is typed in a shell."""
    name = name if '"' in name else name.replace("'", '"')
    return "--set " + shlex.quote(f"{name}={'VALUE' if value is None else value}")


def question(found: ScriptSpec, suggested: Mapping[str, Any]) -> str:
    names = [safe(name, 60) for name in suggested]
    options = " ".join(
        set_option(name, value) for name, value in zip(names, suggested.values(), strict=True)
    )
    listing = " and ".join(filter(None, [", ".join(names[:-1]), names[-1]]))
    has_hint = any(value is not None for value in suggested.values())
    return (
        f"line {min(found.needs.values())}: The spec needs {listing}, which only "
        f"running the code would give. {'The data suggests' if has_hint else 'Pass'} {options}"
    )


def _candidates(found: ScriptSpec, schema: Schema) -> list[Any]:
    """Numbers worth trying: the lengths and counts of keys that the spec does not read yet."""
    read = {entry.stored for entry in found.spec.entries}
    unread = {key: facts for key, facts in schema.items() if key not in read}
    fixed = (f.lengths for f in unread.values() if f.lengths and f.lengths.low == f.lengths.high)
    lengths = [length for length, _ in Counter(extent.high for extent in fixed).most_common(6)]
    families = Counter(re.sub(r"\d+", "#", key.name) for key in unread)
    counts = [count for _, count in families.most_common(3) if count > 1]
    # A length is often a setting plus or minus one, a multiple of one, or the area of a square.
    derived = [n + step for n in lengths + counts for step in (-1, 1)]
    derived += [n // by for n in lengths for by in (2, 3, 4) if n % by == 0]
    derived += [math.isqrt(n // by) for n in lengths for by in (1, 3)]
    return [n for n in dict.fromkeys(lengths + counts + derived) if n > 0]


def _fits(entry: Entry, schema: Schema) -> bool:
    facts = getattr(schema, entry.section).get(entry.stored.name)
    if facts is None or facts.lengths is None:
        return facts is not None
    is_exact = entry.feature.kind == FIXED or (entry.feature.kind == STEPS and facts.steps)
    return not is_exact or facts.lengths.low <= entry.feature.size <= facts.lengths.high

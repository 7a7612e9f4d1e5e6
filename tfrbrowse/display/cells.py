"""A feature in a few columns, by what it means."""

from collections.abc import Callable, Sequence

from tfrbrowse.content.meaning import Meaning
from tfrbrowse.description.model import Description
from tfrbrowse.description.values import meaning_of_feature, meaning_of_payload
from tfrbrowse.display.meaning_text import meaning_text, sparkline
from tfrbrowse.display.safe import safe
from tfrbrowse.display.values import binary_text, counted, feature_text, steps_text, value_text
from tfrbrowse.records.record import Feature, FeatureKey, Record

#: Lists of floats get a sparkline from this length on.
_SHORTEST_SERIES = 8
#: A sparkline is longer in a cell that is roomy.
_SPARK_WIDTH, _LONG_SPARK_WIDTH, _ROOMY_WIDTH = 12, 20, 60
#: In less room than this, nothing follows a sparkline.
_LEAST_LISTING_WIDTH = 12
_MOST_NAMED_CLASSES = 16
#: The sparkline of a longer feature list is made from this many of its steps.
_PROBED_STEPS = 200


def cell_text(
    record: Record,
    key: FeatureKey | None,
    width: int,
    description: Description | None = None,
    brief: bool = False,
) -> str:
    """About `width` characters. With no key, of the payload of a record that is no Example.

    `brief` rounds floats, and leaves a series to its sparkline.
    """
    description = description or Description()
    if key is None:
        return value_summary(record.payload, meaning_of_payload(record), width)
    steps = record.features(key)
    if steps is None:
        return "-"
    if key.section == "context":
        feature = fetched(steps[0])
        meaning = meaning_of_feature(description, record, key, feature)
        return feature_summary(feature, meaning, width, brief)
    meaning = meaning_of_feature(description, record, key, steps[0]) if steps else None
    return steps_summary(steps, meaning, width, brief)


def fetched(feature: Feature) -> Feature:
    """Protobuf copies a value at every look, and a lone one may be 100 MB."""
    return Feature(feature.dtype, feature.values[:]) if len(feature.values) == 1 else feature


def value_summary(value: bytes, meaning: Meaning | None, width: int, quoted: bool = False) -> str:
    if meaning and meaning.kind == "plain":
        return binary_text(value) + _warning(meaning)
    if meaning is None or not _is_opaque(meaning):
        return value_text(value, width, quoted)
    return meaning_text(meaning) + _warning(meaning)


def feature_summary(
    feature: Feature, meaning: Meaning | None, width: int, brief: bool = False
) -> str:
    values = feature.values
    if meaning and feature.dtype == "bytes" and _is_opaque(meaning):
        times = f"{len(values):,} × " if len(values) > 1 else ""
        return times + value_summary(values[0], meaning, width)
    if meaning and meaning.kind == "classes":
        names = ((number, meaning.class_name(number)) for number in values[:_MOST_NAMED_CLASSES])
        named = [f"{number} {safe(name or '(unnamed)', 60)}" for number, name in names]
        if len(values) > len(named):
            named.append("…")
        return named[0] if len(values) == 1 else f"[{', '.join(named)}]"
    if meaning and meaning.kind == "array":
        return meaning_text(meaning) + _warning(meaning)
    if feature.dtype == "float" and len(values) >= _SHORTEST_SERIES and meaning is None:
        if brief:
            return _with_sparkline(values, width, lambda room: counted(len(values), "value"))
        return _with_sparkline(values, width, lambda room: feature_text(feature, room))
    return feature_text(feature, width, brief)


def steps_summary(
    steps: Sequence[Feature], first: Meaning | None, width: int, brief: bool = False
) -> str:
    if first and _is_opaque(first) and first.kind != "plain":
        return f"{len(steps):,} × {meaning_text(first)}{_warning(first)}"
    if len(steps) >= _SHORTEST_SERIES and first is None:
        probed = steps[:: len(steps) // _PROBED_STEPS + 1]
        if all(step.dtype == "float" and len(step.values) == 1 for step in probed):
            series = [step.values[0] for step in probed]
            if brief:
                return _with_sparkline(series, width, lambda room: counted(len(steps), "step"))
            return _with_sparkline(series, width, lambda room: steps_text(steps, room))
    return steps_text(steps, width, brief)


def _with_sparkline(series: Sequence[float], width: int, listing: Callable[[int], str]) -> str:
    bars = sparkline(
        series, min(_SPARK_WIDTH if width < _ROOMY_WIDTH else _LONG_SPARK_WIDTH, max(width, 1))
    )
    room = width - len(bars) - 1
    return f"{bars} {listing(room)}" if room >= _LEAST_LISTING_WIDTH else bars


def _is_opaque(meaning: Meaning) -> bool:
    """Whether the value's own characters would say less than its meaning does."""
    return meaning.kind not in ("text", "json", "tokens", "classes")


def _warning(meaning: Meaning) -> str:
    return f" ! {safe(meaning.problem, 120)}" if meaning.problem else ""

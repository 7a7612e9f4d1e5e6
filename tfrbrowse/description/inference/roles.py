"""What a key is for in training: the label, an id, a time, a weight, an instruction."""

import re
from itertools import pairwise
from statistics import median_low

from tfrbrowse.description.conventions import is_named
from tfrbrowse.description.inference.statements import Statements, holds_numbers
from tfrbrowse.description.key import TIME_UNITS, KeyDescription, Role, time_unit_of
from tfrbrowse.description.model import Description
from tfrbrowse.description.sample import KeySample, SampledKeys, mostly
from tfrbrowse.records.record import FeatureKey

#: Random 31-bit ids spread over decades, and few logs do.
_LONGEST_LOG_SECONDS = 10 * 365 * 86400
_DATE = re.compile(rb"\d{4}-\d\d-\d\d([T ]\d\d:\d\d|$)")
#: Without a name, it takes this many records to call a key an id or a label.
_FEWEST_RECORDS = 8
_FEWEST_SOUND_SAMPLES = 1000
_MOST_UNNAMED_CLASSES = 1000


def flags(description: Description, sample: SampledKeys) -> Statements:
    """The marks that RLDS puts on the first and the last step of an episode."""
    for key in description.where(lambda known: known.dtype == "int64" and known.group):
        named: list[Role] = ["is_first", "is_last", "is_terminal"]
        role = next((role for role in named if is_named(role, key.name)), None)
        lists = [list(numbers) for numbers in sample[key].lists.values() if len(numbers) > 2]
        if not role and mostly(numbers[0] == 1 and not any(numbers[1:]) for numbers in lists):
            role = "is_first"
        if not role and mostly(numbers[-1] == 1 and not any(numbers[:-1]) for numbers in lists):
            role = "is_last"
        if role:
            yield key, {"role": role, "of": description[key].group}


def labels(description: Description, sample: SampledKeys) -> Statements:
    """Where the user has named a label, there is no other."""
    if description.labels:
        return
    free = description.where(lambda known: not known.role and known.kind not in ("tokens", "image"))
    found = [key for key in free if description[key].classes or is_named("label", key.name)]
    for key in found or [key for key in free if is_named("perhaps_label", key.name)]:
        yield key, {"role": "label"}


def others(description: Description, sample: SampledKeys) -> Statements:
    for key in description.where(lambda known: known.role in (None, "time")):
        known, values = description[key], sample[key]
        unit = _time_unit(values) if holds_numbers(known) else None
        if known.role == "time" or _is_time(key, known, values, unit):
            yield key, {"role": "time", "unit": unit}
        elif holds_numbers(known) and is_named("sample_rate", key.name):
            yield key, {"role": "sample_rate", "of": _sound(description, sample)}
        elif role := _other_role(key, known, values):
            yield key, {"role": role}


def _sound(description: Description, sample: SampledKeys) -> str | None:
    """The longest list of numbers, if that is long enough to be heard."""
    lengths = {key: max(sample[key].lengths, default=0) for key in description.where(holds_numbers)}
    longest = max(lengths, key=lengths.__getitem__)
    return longest.name if lengths[longest] >= _FEWEST_SOUND_SAMPLES else None


def _other_role(key: FeatureKey, known: KeyDescription, values: KeySample) -> Role | None:
    is_words = known.kind in ("text", "json", "tokens") or (
        known.dtype == "bytes" and not known.kind
    )
    if is_named("answer", key.name):
        return "answer"
    if is_named("checksum", key.name) and known.dtype == "bytes":
        return "checksum"
    if _is_id(key, known, values):
        return "id"
    if is_words and is_named("question", key.name):
        return "question"
    if is_words and (is_named("instruction", key.name) or _repeats_at_each_step(known)):
        return "instruction"
    if known.dtype == "float" and is_named("weight", key.name) and known.shape == ():
        return "weight"
    return None


def _repeats_at_each_step(known: KeyDescription) -> bool:
    return known.is_prose and known.group is not None and known.observed.repeats_in_record


def _is_time(key: FeatureKey, known: KeyDescription, values: KeySample, unit: str | None) -> bool:
    if known.dtype == "bytes":
        starts = values.firsts.values()
        return mostly(isinstance(start, bytes) and _DATE.match(start) for start in starts)
    if unit is None or is_named("id", key.name):
        return False
    # Some times may be in another unit, which is a fault for the audit to find.
    times = [number for number in _numbers(values) if time_unit_of(number) == unit]
    seconds = (max(times) - min(times)) / TIME_UNITS[unit]
    return is_named("time", key.name) or 0 < seconds < _LONGEST_LOG_SECONDS


def _numbers(values: KeySample) -> list[float]:
    return [value for value in values.firsts.values() if not isinstance(value, bytes)]


def _time_unit(values: KeySample) -> str | None:
    """The unit in which most of the values are dates of this century."""
    numbers = _numbers(values)
    unit = time_unit_of(median_low(numbers or [0]))
    return unit if unit and mostly((time_unit_of(n) == unit for n in numbers), 0.6) else None


def _is_id(key: FeatureKey, known: KeyDescription, values: KeySample) -> bool:
    distinct = known.observed.distinct_share
    is_one_name = known.observed.is_single and not (known.group or known.is_picture)
    if not is_one_name or distinct < 0.5:
        return False
    if is_named("id", key.name):
        return True
    if len(values.firsts) < _FEWEST_RECORDS or distinct <= 0.9:
        return False
    if known.dtype != "int64":
        return known.kind == "text" and not known.is_prose
    numbers = _numbers(values)
    span = max(numbers) - min(numbers)
    is_numbering = distinct == 1 and span < 2 * len(numbers)
    is_hash = span > 2**30
    return is_numbering or is_hash or mostly(a < b for a, b in pairwise(numbers))


def unnamed_label(description: Description, sample: SampledKeys) -> Statements:
    """Where no name tells, the one key of class numbers is the label. Of several, none is."""
    if description.with_role("label", "answer"):
        return
    singles = description.where(lambda known: known.observed.is_single and not known.role)
    other_names = ("id", "count", "time")
    singles = [key for key in singles if not any(is_named(n, key.name) for n in other_names)]
    integers = [key for key in singles if description[key].dtype == "int64"]
    candidates = [key for key in integers if _holds_class_numbers(sample[key])]
    if not candidates and description.inputs:
        words = [key for key in singles if description[key].kind == "text"]
        candidates = [key for key in words if _holds_few_values(sample[key])]
    if len(candidates) == 1 and len(description.keys) > 1:
        yield candidates[0], {"role": "label"}


def _holds_few_values(values: KeySample) -> bool:
    distinct = len(set(values.firsts.values()))
    return len(values.firsts) >= _FEWEST_RECORDS and 2 <= distinct <= len(values.firsts) / 2


def _holds_class_numbers(values: KeySample) -> bool:
    """Classes are numbered from 0 or 1, with few gaps."""
    ordered = sorted(_numbers(values))
    # A few stray numbers at either end are faults, and do not make it any less of a label.
    numbers = set(ordered[len(ordered) // 50 : len(ordered) - len(ordered) // 50])
    if not _holds_few_values(values) or min(numbers) not in (-1, 0, 1):
        return False
    return max(numbers) <= min(1.5 * len(numbers), _MOST_UNNAMED_CLASSES)

"""What each key of a dataset means: as the user says, as its folder says, or as it looks."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import replace
from fnmatch import fnmatchcase
from typing import Any

from tfrbrowse.content import detection, sidecars
from tfrbrowse.content.kinds import images, messages, raw
from tfrbrowse.content.meaning import Meaning
from tfrbrowse.content.options import ViewOptions
from tfrbrowse.content.overrides import parse_override
from tfrbrowse.description import conventions, values
from tfrbrowse.errors import DataError, UsageError
from tfrbrowse.records.keys import KeyFilter
from tfrbrowse.records.record import Feature, FeatureKey, Record
from tfrbrowse.storage.locations.files import InputFile

#: A key that looks like nothing in this many values is not looked at again.
_PATIENCE = 40
_NUMERIC = ("array", "tokens", "classes")
_EXPECTED = {"tensor": "a serialized tensor", "audio": "WAV", "example": "an Example"}


class Meanings:
    """Pickles, and may be read while another thread learns. It works before it has learnt."""

    def __init__(self, view: ViewOptions | None = None, files: Sequence[InputFile] = ()) -> None:
        self.view = view or ViewOptions()
        self._beside = files[0].name if files else None
        self._given = dict(map(parse_override, self.view.view_as))
        self._declared: dict[str, Meaning] | None = None
        self._learnt: dict[FeatureKey, Meaning | None] = {}
        #: Once learnt: what most payloads that are no Example hold.
        self.payloads: Meaning | None = None
        path = self.view.descriptor_set
        self._descriptor_set = sidecars.read_bytes(path) if path else None
        names = [self.view.message, *(m.format for m in self._given.values())]
        if path and not any(names):
            raise UsageError("--descriptor-set needs the type to read. Give --message NAME.")
        for name in filter(None, names):
            self.message_type(name)

    def read_sidecars(self) -> None:
        if self._declared is None:
            self._declared = sidecars.declared_beside(self._beside) if self._beside else {}

    def learn(self, records: Iterable[Record]) -> None:
        self.read_sidecars()
        seen: dict[FeatureKey | None, Counter[Meaning | None]] = defaultdict(Counter)
        dull: set[FeatureKey] = set()
        for record in records:
            if record.kind == "other":
                seen[None][self.of_payload(record)] += 1
            for key in record.keys():  # noqa: SIM118
                first = None if key in dull else _first_filled(record, key)
                if first is None:
                    continue
                tally = seen[key]
                tally[_detect(record, key, first)] += 1
                if tally[None] + tally[detection.TEXT] == _PATIENCE == tally.total():
                    dull.add(key)
        self.payloads = _agreed(seen.pop(None, Counter()))
        learnt = {key: _agreed(tally) for key, tally in seen.items() if key}
        self._learnt = {**self._learnt, **learnt}

    def of(self, key: FeatureKey) -> Meaning | None:
        """What the key's values have in common; None where that is nothing special."""
        told, learnt = self._told(key.name), self._learnt.get(key)
        if told and learnt and _confirms(told, learnt):
            return replace(learnt, mask=told.mask)
        return told or learnt

    def of_value(self, record: Record, key: FeatureKey, value: bytes) -> Meaning | None:
        """What one of the key's bytes values is, with the sizes that it has here."""
        told, usual = self._told(key.name), self._learnt.get(key)
        if told and told.kind == "raw":
            return raw.fitted_bytes(told, record, value)
        if told and told.kind in ("plain", "text", "json", "message"):
            return told
        found = values.detect_bytes(record, key.name, value)
        expected = told if told and told.kind not in _NUMERIC else usual
        if told and found and _confirms(told, found):
            found, expected = replace(found, mask=told.mask), None
        if found and found.kind == "image" and not found.problem:
            return replace(found, problem=_disagreement(record, key.name, found))
        if expected is None or not value:
            return None if found and found.guess and not told and key in self._learnt else found
        if expected.kind == "raw" and not (found and found.kind == "tensor"):
            loose = expected if expected.shape_from else replace(expected, shape=None)
            return raw.fitted(loose, record, len(value))
        if found and found.kind == expected.kind:
            return found
        if expected.kind == "image":
            return Meaning("image", problem=images.not_an_image(value))
        if expected.kind in _EXPECTED:
            return Meaning("plain", problem=f"not {_EXPECTED[expected.kind]}")
        return None if found and found.guess else found

    def of_numbers(self, record: Record, key: FeatureKey, feature: Feature) -> Meaning | None:
        """What a list of numbers is, with the shape that it has here."""
        meaning = self.of(key)
        if meaning is None and key not in self._learnt:
            return _numbers(feature, record, key.name)
        if meaning and meaning.kind in ("array", "raw"):
            shaped = replace(meaning, kind="array", dtype=raw.list_dtype(feature))
            return raw.fitted(shaped, record, len(feature.values))
        fits = meaning and meaning.kind in _NUMERIC and feature.dtype == "int64"
        return meaning if fits or (meaning and meaning.kind == "plain") else None

    def of_payload(self, record: Record) -> Meaning | None:
        """What a whole record is, if it is no Example or the user has named its type."""
        if self.view.message:
            return Meaning("message", self.message_type(self.view.message).DESCRIPTOR.full_name)
        return detection.detect_bytes(record.payload) if record.kind == "other" else None

    def overrule(self, name: str, text: str | None) -> None:
        """As --as NAME=TEXT. None goes back to what was detected."""
        given = {key: meaning for key, meaning in self._given.items() if key != name}
        view_as = [one for one in self.view.view_as if one.rpartition("=")[0].strip() != name]
        if text is not None:
            view_as.append(f"{name}={text}")
            given[name] = meaning = parse_override(view_as[-1])[1]
            if meaning.format:
                self.message_type(meaning.format)
        self._given, self.view = given, replace(self.view, view_as=tuple(view_as))

    def unmatched(self, names: Iterable[str]) -> list[str]:
        """The keys of --as that match none of `names`."""
        return KeyFilter(tuple(self._given)).unmatched(names)

    def message_type(self, name: str) -> Any:
        return messages.find_type(name, self._descriptor_set, self.view.descriptor_set)

    def message(self, payload: bytes) -> Any:
        """The payload parsed as --message or a well-known type; None where it has no known type."""
        name = self.view.message or messages.recognised_type(payload)
        parsed = messages.parse(self.message_type(name), payload) if name else None
        if name and parsed is None:
            raise DataError(f"The payload is no {name}. Check --message.")
        return parsed

    def message_json(self, payload: bytes) -> dict[str, Any] | None:
        """None where the type is not known. Raises DataError if it is not that of --message."""
        message = self.message(payload)
        return None if message is None else messages.to_json(message, payload)

    def vocabulary_beside(self) -> str | None:
        return sidecars.vocabulary_beside(self._beside) if self._beside else None

    def _told(self, name: str) -> Meaning | None:
        given = (m for key, m in reversed(self._given.items()) if _matches(name, key))
        return next(given, None) or (self._declared or {}).get(name)


def _matches(name: str, pattern: str) -> bool:
    return name == pattern or fnmatchcase(name, pattern)


def _confirms(told: Meaning, found: Meaning) -> bool:
    """Whether what was found is what the user said, in more detail."""
    if told.kind == "image":
        return found.is_picture
    return told.kind == found.kind and told.kind in ("tensor", "audio", "example")


def _first_filled(record: Record, key: FeatureKey) -> Feature | None:
    for feature in (record.features(key) or [])[:4]:
        if feature.values and (feature.dtype != "bytes" or feature.values[0]):
            return feature
    return None


def _detect(record: Record, key: FeatureKey, feature: Feature) -> Meaning | None:
    if feature.dtype == "bytes":
        return values.detect_bytes(record, key.name, feature.values[0])
    return _numbers(feature, record, key.name)


def _numbers(feature: Feature, record: Record, name: str) -> Meaning | None:
    ids = set(feature.values[:64]) if feature.dtype == "int64" else set()
    is_like = len(ids) >= 4 and min(ids) >= -100 and 16 <= max(ids) < 2**21
    tokens = Meaning("tokens", guess=True) if is_like and conventions.names_tokens(name) else None
    return values.detect_numbers(record, name, feature) or tokens


def _agreed(tally: Counter[Meaning | None]) -> Meaning | None:
    """The kind that most values have, with only the details that all of those share."""
    kinds: Counter[str | None] = Counter()
    for meaning, count in tally.items():
        kinds[meaning.kind if meaning else None] += count
    kind, votes = next(iter(kinds.most_common(1)), (None, 0))
    alike = [meaning for meaning, _ in tally.most_common() if meaning and meaning.kind == kind]
    alike = [meaning for meaning in alike if not meaning.problem] or alike
    if not alike or 2 * votes < tally.total():
        return None
    first = alike[0]
    if first.guess and not first.shape_from and kind != "tokens" and votes < 0.8 * tally.total():
        return None
    if kind == "raw":
        # A record with no negative value looks unsigned.
        signed = sum(count for one, count in tally.items() if one and one.dtype == "int16")
        if first.dtype == "uint16" and 10 * signed >= votes:
            alike = [replace(m, dtype="int16") if m.dtype == "uint16" else m for m in alike]
            first = alike[0]
        alike = [m for m in alike if (m.dtype, m.shape_from) == (first.dtype, first.shape_from)]
    shapes = [meaning.shape or () for meaning in alike]
    same_rank = first.shape is not None and len(set(map(len, shapes))) == 1
    shared = (sizes[0] if len(set(sizes)) == 1 else -1 for sizes in zip(*shapes, strict=False))
    details = list(dict.fromkeys(meaning.detail for meaning in alike))
    return replace(
        first,
        format="/".join(dict.fromkeys(meaning.format for meaning in alike if meaning.format)),
        dtype=first.dtype if all(meaning.dtype == first.dtype for meaning in alike) else None,
        shape=tuple(shared) if same_rank else None,
        detail="/".join(details) if kind == "image" or len(details) == 1 else "",
        problem="",
    )


def _disagreement(record: Record, name: str, image: Meaning) -> str:
    stated = None if "thumb" in name.lower() else values.stated_shape(record, name)
    sizes = (stated and raw.sizes(record, stated)) or ()
    if len(sizes) not in (2, 3) or sizes[:2] == (image.shape or ())[:2]:
        return ""
    return f"stored size {sizes[1]}x{sizes[0]} disagrees"

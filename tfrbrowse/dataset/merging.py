"""Inputs whose label maps differ are read as one dataset, with their classes matched by name.

The numbers change as the records are read. So the browser, filters, statistics, the audit and
every output all see the same ones.
"""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple

from tfrbrowse.codec.chunk import Chunk
from tfrbrowse.content.meaning import Meaning
from tfrbrowse.dataset.sources import first_payloads
from tfrbrowse.description.class_lists import ClassList, MergedClasses, merge_classes
from tfrbrowse.description.conventions import CLASS_MASK_KEY, LABEL_MAP_KEYS, is_named
from tfrbrowse.description.declaring import declare_each
from tfrbrowse.description.key import Rules
from tfrbrowse.description.model import DIFFERING_INPUTS, Declaration, Description
from tfrbrowse.formats.contract import Notify
from tfrbrowse.formats.pieces import Piece
from tfrbrowse.formats.source import Source, Stored
from tfrbrowse.records.record import Record
from tfrbrowse.storage.tfrecord.scanning import Damage

if TYPE_CHECKING:
    from tfrbrowse.codec.renumbering import Renumber

#: Masks are looked for among so many records at the start of each of so many files.
_SAMPLED_RECORDS = 25
_SAMPLED_FILES = 8


class Merged(NamedTuple):
    sources: list[Source]
    #: The joined classes of each key whose lists differed.
    classes: dict[str, ClassList]
    #: The sidecars that were read.
    files: tuple[str, ...]
    #: What holds in all the inputs, of each key whose shape or content they declare differently.
    shared: Sequence[Declaration]


def merged_by_name(
    sources: Sequence[Source], described_as: Sequence[str | None], notify: Notify
) -> Merged:
    """`described_as` has, for each source, a file that has the same sidecars, if it has any.

    It may start with the files of other data, whose numbers these sources then take.
    """
    by_path = declare_each(dict.fromkeys(filter(None, described_as)))
    nothing = Description()
    declared = [by_path[path] if path else nothing for path in described_as]
    merged = merge_classes(declared)
    alike: defaultdict[int, list[int]] = defaultdict(list)
    others = len(declared) - len(sources)
    for position, description in enumerate(declared[others:]):
        alike[id(description)].append(position)

    result = list(sources)
    for positions in alike.values():
        first = others + positions[0]
        tables = _tables(merged, first)
        if not tables:
            continue
        renumbering = _Renumbering(tables, declared[first], [sources[p] for p in positions])
        moved = _moved_classes(tables, declared[first])
        for position in positions:
            result[position] = RenumberedSource(sources[position], renumbering, moved)
        if moved:
            notify(f"The inputs' classes are matched by name, since their numbers differ. {moved}")
    files = dict.fromkeys(path for description in by_path.values() for path in description.files)
    classes = {name: both.classes for name, both in merged.items()}
    own = [declared[others + positions[0]] for positions in alike.values()]
    return Merged(result, classes, tuple(files), list(_shared_declarations(own, notify)))


def _shared_declarations(declared: Sequence[Description], notify: Notify) -> Iterator[Declaration]:
    """One robot's actions must not be cut into rows of another's length."""
    for name in dict.fromkeys(said.name for said in declared[0].declarations if not said.is_glob):
        keys = [inputs[name] for inputs in declared if inputs[name].is_declared("shape")]
        shapes = {key.shape for key in keys}
        contents = {key.content for key in keys if key.kind in ("image", "raw") and key.content}
        if len(shapes) < 2 and len(contents) < 2:
            continue
        notify(f"The inputs declare {name} differently, so only what they share is applied.")
        shape = shapes.pop() if len(shapes) == 1 else (-1,)
        statements: dict[str, object] = {"shape": shape, "rules": Rules()}
        if len(contents) > 1:
            are_files = all(content.kind == "image" for content in contents)
            statements["content"] = Meaning("image", mask=None) if are_files else Meaning("plain")
        yield Declaration(name, statements, DIFFERING_INPUTS)


def _tables(merged: Mapping[str, MergedClasses], position: int) -> dict[str, dict[int, int]]:
    """For each key, the numbers of one source that change, and what they become."""
    tables = {}
    for name, both in merged.items():
        own = both.of_sources[position]
        if own and (table := own.changes_to(both.classes)):
            tables[name] = table
    return tables


def _moved_classes(tables: Mapping[str, Mapping[int, int]], declared: Description) -> str | None:
    for name, table in tables.items():
        known = declared[name]
        for old, new in table.items():
            if old < len(known.classes) and known.classes[old]:
                where = known.declared["classes"]
                return f"'{known.classes[old]}' is {old} in {where}, and is read as {new}."
    return None


class _Renumbering:
    """What the sources that share one set of sidecars have in common."""

    def __init__(
        self, tables: dict[str, dict[int, int]], declared: Description, sources: Sequence[Source]
    ) -> None:
        self._tables = tables
        self._declared = declared
        self._sampled = sources[:: len(sources) // _SAMPLED_FILES + 1]

    @cached_property
    def change(self) -> "Renumber":
        from tfrbrowse.codec.renumbering import Renumber
        from tfrbrowse.description.inference import infer

        records = [record for source in self._sampled for record in _first_records(source)]
        description = infer(self._declared, records)
        tables = self._tables
        if of_label_map := tables.get(LABEL_MAP_KEYS[0]):
            numbered = _class_masks(description) + _sole_label(description)
            tables = dict.fromkeys(numbered, of_label_map) | tables
        contents = {name: description[name].content for name in tables}
        raw_dtypes = {
            name: content.dtype
            for name, content in contents.items()
            if content and content.kind == "raw" and content.dtype and not content.packing
        }
        return Renumber(tables, raw_dtypes)


def _class_masks(description: Description) -> list[str]:
    """The masks whose pixels are the label map's numbers. An object's own mask is 0 or 1."""
    objects = {boxes.group for boxes in description.boxes} - {None}
    return [CLASS_MASK_KEY] + [
        key.name
        for key in description.masks
        if not is_named("instance_mask", key.name)
        and description[key].group not in objects
        and not description[key].classes
    ]


def _sole_label(description: Description) -> list[str]:
    """Where there are no objects or masks, a label map can only number the record's own class."""
    labels = [key.name for key in description.labels if description[key].dtype == "int64"]
    is_alone = len(labels) == 1 and not (description.boxes or description.masks)
    return labels if is_alone and not description[labels[0]].classes else []


def _first_records(source: Source) -> list[Record]:
    return list(map(Record, next(first_payloads([source]), [])[:_SAMPLED_RECORDS]))


class RenumberedSource:
    """A source that gives the records of another, with other numbers for their classes."""

    declared: int | None = None

    def __init__(self, stored: Source, renumbering: _Renumbering, moved: str | None) -> None:
        #: A sentence on the first class that gets another number.
        self.moved = moved
        self.file = stored.file
        self.format = stored.format
        self._stored = stored
        self._renumbering = renumbering

    @property
    def known(self) -> int:
        return self._stored.known

    @property
    def complete(self) -> bool:
        return self._stored.complete

    @property
    def progress(self) -> int:
        return self._stored.progress

    @property
    def damage(self) -> Mapping[int, Damage]:
        return self._stored.damage

    @property
    def compression(self) -> str:
        return self._stored.compression

    def advance(self) -> None:
        self._stored.advance()

    def page(self, index: int) -> tuple[int, list[Stored | Damage]]:
        first, page = self._stored.page(index)
        payloads = iter(self._changed([item.payload for item in page if isinstance(item, Stored)]))
        return first, [
            item._replace(payload=next(payloads)) if isinstance(item, Stored) else item
            for item in page
        ]

    def payload(self, index: int) -> bytes | None:
        payload = self._stored.payload(index)
        return None if payload is None else self._changed([payload])[0]

    def pieces(self, *, whole: bool, head: bool, last_pass: bool) -> Iterator[Piece]:
        for piece in self._stored.pieces(whole=whole, head=head, last_pass=last_pass):
            yield replace(piece, change=self._renumbering.change)

    def probe(self, fraction: float, count: int) -> list[bytes] | None:
        payloads = self._stored.probe(fraction, count)
        return None if payloads is None else self._changed(payloads)

    def _changed(self, payloads: list[bytes]) -> list[bytes]:
        return self._renumbering.change(Chunk(payloads)).payloads if payloads else []

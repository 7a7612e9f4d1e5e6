"""The Description: one immutable value that says what a dataset's keys are."""

from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass, field, fields, replace
from fnmatch import fnmatchcase
from functools import cached_property
from typing import Any

from tfrbrowse.content.meaning import Meaning
from tfrbrowse.description.conventions import is_named
from tfrbrowse.description.groups import LAYOUTS, SEQUENCE, Boxes, Group
from tfrbrowse.description.key import KeyDescription, Role
from tfrbrowse.records.record import SECTIONS, FeatureKey, Section

#: Raw bytes, a tensor or a sound of this size is a model's input, and not one feature of many.
_LARGE_BYTES = 256
#: A text shorter than this, beside at least so many other columns, is a title or an address.
_TITLE_BYTES = 50
_TABLE_COLUMNS = 3
_UNKNOWN = {section: KeyDescription(section) for section in SECTIONS}


#: The source of what is left where the sidecars of several inputs disagree.
DIFFERING_INPUTS = "the inputs, which differ"


@dataclass(frozen=True)
class Declaration:
    """What an option or a sidecar says about the keys of one name."""

    name: str
    #: Values for the fields of a KeyDescription.
    statements: Mapping[str, Any] = field(hash=False)
    #: A path, or the name of an option.
    source: str
    is_glob: bool = False
    #: A schema lists its keys by section. None covers both.
    section: Section | None = None

    def covers(self, key: FeatureKey) -> bool:
        if self.section not in (None, key.section):
            return False
        return key.name == self.name or (self.is_glob and fnmatchcase(key.name, self.name))


@dataclass(frozen=True)
class Description:
    """A key may be given as a FeatureKey or by its name. Every change makes a new value."""

    #: The keys in the sample and those that a declaration requires, in natural order.
    keys: Mapping[FeatureKey, KeyDescription] = field(default_factory=dict, hash=False)
    #: Later ones overrule earlier ones. They also describe keys that the sample missed.
    declarations: tuple[Declaration, ...] = ()
    #: How many records the inferences rest on.
    sampled: int = 0
    #: What the payloads are, where most are no Example.
    payloads: Meaning | None = None
    #: The path of the vocabulary for token ids that have none of their own.
    vocabulary: str | None = None
    #: The text of the TFDS features.json that lies beside the data.
    tfds_features: str | None = None
    #: The path of a schema that lists every key, so that any other key breaks it.
    closed_by: str | None = None
    #: The suspected findings, as CHECK or CHECK:KEY, that a saved description makes mere notes.
    accepted: tuple[str, ...] = ()
    #: The limits that a schema sets on the number of records.
    min_records: int = 0
    max_records: int | None = None
    #: The height and width of the patches of an Earth Engine export, and the file that says so.
    patch: tuple[tuple[int, int], str] | None = None
    #: The protobuf type of the payloads, and the descriptor set that has it, with its path.
    message: str | None = None
    descriptor_set: tuple[bytes, str] | None = field(default=None, repr=False)
    #: Every file that a declaration was read from or refers to.
    files: tuple[str, ...] = ()
    #: Those of them that were found beside the data, and not named by the user.
    sidecars: tuple[str, ...] = ()
    #: For each sidecar that could not be read, the cause.
    unreadable: tuple[str, ...] = ()

    def key(self, name: FeatureKey | str) -> FeatureKey:
        """A name stands for the context feature, unless only a feature list has it."""
        if not isinstance(name, str):
            return name
        context, sequence = FeatureKey("context", name), FeatureKey("sequence", name)
        return sequence if sequence in self.keys and context not in self.keys else context

    def __contains__(self, key: FeatureKey | str) -> bool:
        return self.key(key) in self.keys

    def __getitem__(self, key: FeatureKey | str) -> KeyDescription:
        """Of a key that the sample missed, only what is declared is known."""
        key = self.key(key)
        return self.keys.get(key) or self._declared(key, _UNKNOWN[key.section])

    def _declared(self, key: FeatureKey, known: KeyDescription) -> KeyDescription:
        places = self._places_of_declarations
        for place in sorted(places.get(key.name, []) + places.get(None, [])):
            declaration = self.declarations[place]
            if declaration.covers(key):
                known = known.declaring(declaration.source, **declaration.statements)
        return known

    @cached_property
    def _places_of_declarations(self) -> dict[str | None, list[int]]:
        """By the name that they cover, with globs under None. A schema may list thousands."""
        places: dict[str | None, list[int]] = {}
        for place, declaration in enumerate(self.declarations):
            places.setdefault(None if declaration.is_glob else declaration.name, []).append(place)
        return places

    def __iter__(self) -> Iterator[FeatureKey]:
        return iter(self.keys)

    def meaning(self, key: FeatureKey | str) -> Meaning | None:
        """What the key's values have in common; None where that is nothing special."""
        return self[key].meaning

    def vocabulary_of(self, key: FeatureKey | str) -> str | None:
        return self[key].vocabulary or self.vocabulary

    def unused_options(self, keys: Collection[FeatureKey]) -> list[Declaration]:
        """The declarations of --as and --label that cover none of these keys."""
        given = [known for known in self.declarations if known.source.startswith("--")]
        return [declaration for declaration in given if not any(map(declaration.covers, keys))]

    def declarations_of(
        self, keys: Iterable[FeatureKey], but: Collection[str] = ()
    ) -> list[Declaration]:
        """What is declared of these keys, for other records that hold them unchanged."""
        return [
            Declaration(key.name, {fact: getattr(self[key], fact)}, source, section=key.section)
            for key in keys
            for fact, source in self[key].declared.items()
            if hasattr(self[key], fact) and fact not in but
        ]

    # Finding keys

    @property
    def declared_keys(self) -> list[FeatureKey]:
        """The keys of which anything is declared, whether or not the sample met them."""
        listed = (said for said in self.declarations if not said.is_glob)
        named = (FeatureKey(said.section, said.name) for said in listed if said.section)
        return list(dict.fromkeys([*self.where(lambda known: known.declared), *named]))

    def where(self, test: Callable[[KeyDescription], object]) -> list[FeatureKey]:
        return [key for key, known in self.keys.items() if test(known)]

    def with_role(self, *roles: Role, of: FeatureKey | str | None = None) -> list[FeatureKey]:
        """Such as `with_role("height", of=picture)` or `with_role("count", of="steps")`."""
        name = of.name if isinstance(of, FeatureKey) else of
        candidates = self._keys_by_referent.get(name, ())
        return [key for key in candidates if self.keys[key].role in roles]

    @cached_property
    def _keys_by_referent(self) -> dict[str | None, list[FeatureKey]]:
        """The keys that have a role; under None, all of them. Checks ask once for every key."""
        found: dict[str | None, list[FeatureKey]] = {}
        for key in self.where(lambda known: known.role):
            for name in {None, self.keys[key].of}:
                found.setdefault(name, []).append(key)
        return found

    def referent(self, key: FeatureKey | str) -> FeatureKey | None:
        """The key that this key's role refers to; None where that is a group, or nothing."""
        name = self[key].of
        return self.key(name) if name and name in self else None

    def padding_mask_of(self, key: FeatureKey) -> tuple[FeatureKey, int] | None:
        """The key that marks this key's padding, and the value that it has there."""
        for mask in self._padding_masks:
            if self.referent(mask) == key:
                return mask, 0 if self[mask].role == "padding_mask" else 1
        return None

    @cached_property
    def _padding_masks(self) -> list[FeatureKey]:
        return self.with_role("padding_mask", "paddings")

    @cached_property
    def pictures(self) -> list[FeatureKey]:
        """The keys of encoded images, without the masks."""
        return self.where(lambda known: known.kind == "image" and known.role != "mask")

    @cached_property
    def masks(self) -> list[FeatureKey]:
        """Encoded or not."""
        return self.with_role("mask")

    @cached_property
    def tokens(self) -> list[FeatureKey]:
        return self.where(lambda known: known.kind == "tokens")

    @cached_property
    def texts(self) -> list[FeatureKey]:
        return self.where(lambda known: known.kind in ("text", "json"))

    @cached_property
    def labels(self) -> list[FeatureKey]:
        return self.with_role("label")

    @cached_property
    def ids(self) -> list[FeatureKey]:
        return self.with_role("id")

    @cached_property
    def answers(self) -> list[FeatureKey]:
        """All that a model is to learn: labels, masks, targets, and the objects in a picture."""
        objects = {boxes.group for boxes in self.boxes} - {None, SEQUENCE, "steps"}
        roles = ("label", "answer", "names", "mask", "box", "loss_mask")
        return self.where(lambda known: known.role in roles or known.group in objects)

    @cached_property
    def prose(self) -> list[FeatureKey]:
        """The keys of running text that differs from record to record, without the answers."""
        varied = self.where(lambda known: known.is_prose and known.observed.distinct_share > 0.5)
        return [key for key in varied if key not in self.answers]

    @cached_property
    def inputs(self) -> list[FeatureKey]:
        """The pictures, sounds, tokens or texts that a model is shown. A table has none."""
        rest = self._without(self.answers, self.ids)
        large = [
            key
            for key in rest
            if self[key].kind in ("raw", "tensor", "audio") or self[key].is_opaque
            if self[key].observed.typical_bytes >= _LARGE_BYTES
        ]
        is_table = len(rest) - len(self.prose) >= _TABLE_COLUMNS
        passages = [
            key
            for key in self.prose
            if not is_table
            or self[key].observed.typical_bytes >= _TITLE_BYTES
            or self[key].role in ("instruction", "question")
            or is_named("prose", key.name)
        ]
        return self.pictures or large or [key for key in rest if key in self.tokens + passages]

    @cached_property
    def identity(self) -> list[FeatureKey]:
        """The keys that make two records the same example."""
        return self.inputs or self._without(self.answers, self.ids)

    def _without(self, *lists: list[FeatureKey]) -> list[FeatureKey]:
        excluded = set().union(*lists)
        return [key for key in self.keys if key not in excluded]

    # Groups and boxes

    @cached_property
    def groups(self) -> dict[str, Group]:
        members: dict[str, dict[FeatureKey, int | None]] = {}
        for key, known in self.keys.items():
            if known.group:
                members.setdefault(known.group, {})[key] = known.values_per_item
        return {
            name: Group(name, widths, all(self[key].is_declared("group") for key in widths))
            for name, widths in members.items()
        }

    def group(self, name: str) -> Group | None:
        """The items of a ranking list are feature lists, so either name finds them."""
        other_name = {"examples": SEQUENCE, SEQUENCE: "examples"}.get(name, name)
        return self.groups.get(name) or self.groups.get(other_name)

    def group_of(self, key: FeatureKey | str) -> Group | None:
        return self.groups.get(self[key].group or "")

    def parallel_to(self, key: FeatureKey | str) -> list[FeatureKey]:
        """The other keys with one value for each of this key's: in its group, or as long."""
        key, known = self.key(key), self[key]
        if not known.group and (known.values_per_item or 0) < 2:
            return []
        alike = self.where(lambda other: (other.group, other.shape) == (known.group, known.shape))
        return [other for other in alike if other != key]

    @cached_property
    def boxes(self) -> list[Boxes]:
        found = []
        places: dict[str, tuple[FeatureKey, int]] = {}
        # In natural order, the keys of one set of boxes follow each other.
        for key in self.with_role("box"):
            coordinates = self[key].coordinates
            if not places.keys().isdisjoint(coordinates):
                places = {}
            places |= {name: (key, place) for place, name in enumerate(coordinates)}
            for layout in LAYOUTS.values():
                if set(places) == set(layout):
                    found.append(self._boxes_at({name: places[name] for name in layout}))
                    places = {}
        return found

    def _boxes_at(self, places: dict[str, tuple[FeatureKey, int]]) -> Boxes:
        key = next(iter(places.values()))[0]
        side = self[key]

        def first_in_group(role: Role, dtype: str) -> FeatureKey | None:
            keys = self.with_role(role) + [k for k in self.keys if is_named(role, k.name)]
            fitting = (k for k in keys if (self[k].group, self[k].dtype) == (side.group, dtype))
            return next(fitting, None)

        return Boxes(
            places,
            side.unit or "fraction",
            side.is_declared("unit"),
            side.group,
            self.referent(key),
            label=first_in_group("label", "int64"),
            names=first_in_group("names", "bytes") or first_in_group("label", "bytes"),
            expects_fractions=is_named("fractions", key.name),
        )

    # Changes

    def overruled_by(self, later: "Description") -> "Description":
        """With the declarations of another description, which win where the two disagree."""
        joined: dict[str, Any] = {}
        for name in (member.name for member in fields(self)):
            value = getattr(later, name)
            if name in ("declarations", "files", "sidecars", "unreadable"):
                joined[name] = getattr(self, name) + value
            elif value:
                joined[name] = value
        keys = {key: later._declared(key, known) for key, known in self.keys.items()}
        return replace(self, **{**joined, "keys": keys})

    def with_options_unused_by(self, stored: "Description") -> "Description":
        """An --as or a --label that names no stored key is about a key that an edit makes."""
        unused = tuple(stored.unused_options(stored.keys))
        return self.overruled_by(Description(declarations=unused)) if unused else self

    def with_key(self, key: FeatureKey | str, known: KeyDescription) -> "Description":
        """With a new key, or with all that is known of one replaced."""
        key = self.key(key)
        return replace(self, keys={**self.keys, key: replace(known, section=key.section)})

    def renamed(self, names: Mapping[str, str]) -> "Description":
        """`names` gives the new name for an old one. Roles and groups follow their keys."""
        groups = self._renamed_groups(names)
        referents = {**groups, **names}
        moved = {
            key._replace(name=names.get(key.name, key.name)): replace(
                known,
                of=referents.get(known.of or "", known.of),
                group=groups.get(known.group or "", known.group),
                content=known.content and known.content.with_renamed_keys(names),
            )
            for key, known in self.keys.items()
        }
        declarations = tuple(
            replace(declaration, name=names.get(declaration.name, declaration.name))
            for declaration in self.declarations
        )
        return replace(self, keys=moved, declarations=declarations)

    def _renamed_groups(self, names: Mapping[str, str]) -> dict[str, str]:
        """A group that is named by its keys' prefix takes their new prefix."""
        renamed = {}
        for group in self.groups.values():
            old = [key.name for key in group.keys]
            new_prefix = common_prefix([names.get(name, name) for name in old])
            if new_prefix and new_prefix != common_prefix(old) and old[0].startswith(group.name):
                renamed[group.name] = new_prefix
        return renamed

    def only(self, wanted: Callable[[str], bool]) -> "Description":
        """With the keys whose names are wanted. References to the others are forgotten."""
        gone = {key.name for key in self.keys if not wanted(key.name)}
        kept = {
            key: replace(known, of=None) if known.of in gone else known
            for key, known in self.keys.items()
            if key.name not in gone
        }
        declarations = tuple(d for d in self.declarations if d.is_glob or wanted(d.name))
        return replace(self, keys=kept, declarations=declarations)


def common_prefix(names: list[str]) -> str:
    """The whole words that all the names start with: "image/object", "edge"; or else ""."""
    first = names[0]
    cuts = [place for place, letter in enumerate(first) if letter in "/_."]
    shared = [cut for cut in cuts if all(name.startswith(first[: cut + 1]) for name in names)]
    at_slash = [cut for cut in shared if first[cut] == "/"]
    return first[: max(at_slash or shared, default=0)]

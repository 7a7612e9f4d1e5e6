"""The files that describe an output's records, written from the job's Description.

A reader takes whatever sidecar it finds beside the records as true of them. So each kind is
written, shared with the neighbours, removed or refused, but never left to lie.
"""

import json
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from types import ModuleType

from tfrbrowse.content.small_files import read_bytes, read_text
from tfrbrowse.dataset.dataset import ANNOTATIONS, MERGED_LABEL_MAP
from tfrbrowse.dataset.sampling import Sample
from tfrbrowse.description.class_lists import ClassList
from tfrbrowse.description.conventions import LABEL_MAP_KEYS
from tfrbrowse.description.key import KeyDescription
from tfrbrowse.description.model import Description
from tfrbrowse.description.sidecars import Finder, label_map, mixer, saved, tf_agents, tfds, tfx
from tfrbrowse.errors import UsageError
from tfrbrowse.formats import registry
from tfrbrowse.formats.registry import Format
from tfrbrowse.pipeline.job import Job
from tfrbrowse.storage.identity import identity
from tfrbrowse.storage.locations.sidecar_names import folder_of, stem_of
from tfrbrowse.storage.output import Destination, files_starting_with

#: A file that starts so may be removed with its records. One that a person wrote is left alone.
_MARK = "# Written by tfrbrowse for the records beside it.\n"
_ESCAPES = str.maketrans({"\\": "\\\\", '"': '\\"', "\n": "\\n"})


@dataclass(frozen=True)
class Sidecars:
    job: Job
    format: Format
    #: One for each split, under the names that the user gave.
    outputs: Sequence[Destination]
    finder: Finder = field(default_factory=Finder)

    def write_before_records(self) -> None:
        """These may be refused, which is better known before the work."""
        for place in self._places():
            self._write_label_map(place)
            if self.format.holds_payloads:
                self._write_description(place)

    def write_after_records(self, files: Sequence[str], count: int) -> None:
        """`files` are the paths of all the shards, and `count` the number of their records."""
        if self.format.name == "tfrecord":
            self._write_mixer(count)
            self._copy_agents_spec(files)
        is_from_tfds = self._of_input(tfds) and self.job.declared.tfds_features
        is_elsewhere = not all(place.has_that_of_input(tfds) for place in self._places())
        if self.format.holds_payloads and is_from_tfds and is_elsewhere:
            self.job.notify("features.json is not copied. --to tfds writes a folder that has it.")

    def _places(self) -> Iterator["_Place"]:
        by_folder: dict[str, list[str]] = {}
        for output in self.outputs:
            folder = folder_of(output.path)
            by_folder.setdefault(folder, []).append(output.path.removeprefix(folder))
        for folder, names in by_folder.items():
            yield _Place(self.outputs[0], folder, names, self.finder)

    def _of_input(self, kind: ModuleType) -> str | None:
        """The path of the first input's sidecar of this kind."""
        return self.finder.path_of(kind, self.job.files[0].name)

    # The label map

    def _write_label_map(self, place: "_Place") -> None:
        source, old = self._of_input(label_map), place.found(label_map)
        labels = self._labels() if source or self.job.dataset.has_classes_of_its_own else None
        classes = ClassList.of(labels) if labels else None
        if not classes:
            if labels and old and place.beside(old).is_input:
                # The input's map no longer holds, and an empty one of their own overrules it.
                text = _MARK + "# An edit has changed their classes, so they have no names.\n"
                place.write_own(label_map.OWN_ENDING, text)
            elif old:
                place.retire_if_ours(old)
            return
        old_classes, is_copy = _classes_in(old), classes == _classes_in(source)
        if old_classes and old_classes.includes(classes):
            return
        if is_copy and not self.format.holds_payloads:
            return
        text = read_text(source).removeprefix(_MARK) if source and is_copy else _label_map(classes)
        if shared := self._shared_label_map(place, old, classes):
            place.beside(shared).check_replaceable(
                f"{shared} already exists, with other classes. For VOC and YOLO, --classes "
                f"{shared} numbers these alike."
            )
            _write(place.beside(shared), _MARK + text)
        paths = [shared] if shared else place.write_own(label_map.OWN_ENDING, _MARK + text)
        if not (is_copy and shared):
            self.job.notify(f"The label map is {paths[0]}.")

    def _shared_label_map(self, place: "_Place", old: str | None, classes: ClassList) -> str | None:
        """The path of the folder's one label map, if it is free to hold these classes."""
        if old and (place.owns(old) or place.beside(old).is_input):
            return None
        neighbour = place.neighbour()
        if not self.job.dataset.classes:
            is_free = not neighbour and (not old or place.may_replace_shared(old))
            return (old or place.folder + label_map.NAME) if is_free else None
        # The splits of an annotated set are converted one by one, and must be numbered alike.
        old_classes = _classes_in(old)
        if old and neighbour and not (old_classes and classes.includes(old_classes)):
            raise UsageError(
                f"{old} has other classes, and {neighbour} depends on it. Write to another "
                f"folder, or for VOC and YOLO, number these alike with --classes {old}."
            )
        return old or place.folder + label_map.NAME

    def _labels(self) -> KeyDescription | None:
        """The key that a label map would describe, under whatever name it now has."""
        description, merged = self.job.description, self.job.dataset.merged_classes
        for key, known in description.keys.items():
            source = known.declared.get("classes", "")
            is_from_map = source.endswith(".pbtxt") or source == ANNOTATIONS
            is_from_map |= source == MERGED_LABEL_MAP and LABEL_MAP_KEYS[0] in merged
            if key.name in LABEL_MAP_KEYS or (known.classes and is_from_map):
                return known
        # A merge has renumbered a record's own label too, unless an edit has changed it since.
        is_edited = self.job.selection.put or self.job.selection.map
        has_label = description.labels and LABEL_MAP_KEYS[0] in merged and not is_edited
        return description[LABEL_MAP_KEYS[0]] if description.masks or has_label else None

    # tfrbrowse.yaml

    def _write_description(self, place: "_Place") -> None:
        job, selection = self.job, self.job.selection
        source, old = self._of_input(saved), place.found(saved)
        # A label map could not hold the merged classes of other keys.
        is_merged = bool(job.dataset.keys_with_own_classes - set(LABEL_MAP_KEYS))
        keeps_keys = not (selection.changes_records or selection.keys or is_merged)
        # Such as the features.json of the input, if the edited records go into its folder.
        is_misdescribed = not keeps_keys and any(map(place.has_that_of_input, (tfds, tfx)))
        if not (source or is_merged or is_misdescribed):
            if old:
                place.retire_if_ours(old)
            return
        if keeps_keys and place.has_that_of_input(saved):
            return
        is_whole = keeps_keys and selection.takes_every_record and len(self.outputs) == 1
        text = _description_text(job.description, place.folder, with_summaries=is_whole)
        if old and read_text(old) == text:
            return
        if is_misdescribed or place.neighbour() or (old and not place.may_replace_shared(old)):
            place.write_own(saved.NAME, text)
        else:
            _write(place.beside(place.folder + saved.NAME), text)

    # Earth Engine's mixer, which places patches by their order

    def _write_mixer(self, count: int) -> None:
        source, job = self._of_input(mixer), self.job
        names = [file.name for file in job.files]
        is_true = (
            source is not None
            and len(self.outputs) == 1
            and job.selection.takes_every_record
            and not job.selection.is_arranged
            and names == sorted(names)
            and _total_patches(source) == count
            and job.description.patch == job.declared.patch
            and _keeps_lengths(job)
        )
        for output in self.outputs:
            start = folder_of(output.path) + stem_of(output.path)
            own = f"{start}-mixer.json"
            old = self.finder.path_of(mixer, f"{start}.tfrecord")
            if source and is_true:
                if not (old and identity(old) == identity(source)):
                    _write(output.beside(own), read_bytes(source))
            elif old and source and identity(old) == identity(source):
                raise UsageError(
                    f"{old} would place these patches wrongly, since they are not all there in "
                    "their order. Write them to another folder."
                )
            elif old == own:
                output.beside(own).retire()
        if source and not is_true:
            job.notify(
                f"{source} is not copied: Earth Engine needs every patch, in its order and size."
            )

    # The .spec of TF-Agents

    def _copy_agents_spec(self, files: Sequence[str]) -> None:
        source = self._of_input(tf_agents)
        if source and (self.job.selection.changes_records or self.job.selection.keys):
            self.job.notify(f"{source} is not copied, since the keys are no longer as it says.")
        elif source:
            spec = read_bytes(source)
            for path in files:
                _write(self.outputs[0].beside(f"{path}.spec"), spec)


@dataclass(frozen=True)
class _Place:
    """A folder, and the outputs that go into it."""

    destination: Destination
    #: Empty, or with a slash at its end.
    folder: str
    names: list[str]
    finder: Finder

    def beside(self, path: str) -> Destination:
        return self.destination.beside(path)

    @property
    def replaces_something(self) -> bool:
        return bool(self.destination.staging and self.destination.staging.replaces_something)

    def found(self, kind: ModuleType) -> str | None:
        """The sidecar of this kind that a reader of the outputs would find now."""
        return self.finder.path_of(kind, self.folder + self.names[0])

    def owns(self, sidecar: str) -> bool:
        """Whether it is named after one of the outputs, and so describes nothing else."""
        name = sidecar.removeprefix(self.folder)
        return any(name.startswith(f"{stem_of(own)}.") for own in self.names)

    def has_that_of_input(self, kind: ModuleType) -> bool:
        """Whether a reader would take one of the input's sidecars to describe the outputs too."""
        sidecar = self.found(kind)
        return sidecar is not None and self.beside(sidecar).is_input

    def may_replace_shared(self, sidecar: str) -> bool:
        """Whether we wrote it for the whole folder, with the records that are now replaced."""
        is_free = self.replaces_something and not self.beside(sidecar).is_input
        return is_free and not self.owns(sidecar) and _is_ours(sidecar)

    def neighbour(self) -> str | None:
        """Some other file of records in the folder, which a shared sidecar describes too."""
        stems = set(map(stem_of, self.names))
        for path in files_starting_with(self.folder):
            format = registry.by_extension(path, writing=False)
            if format and format.holds_payloads and stem_of(path) not in stems:
                return path
        return None

    def write_own(self, ending: str, text: str) -> list[str]:
        """Under the name of each output, which a reader prefers to the folder's shared one."""
        paths = [f"{self.folder}{stem_of(name)}.{ending}" for name in self.names]
        for path in paths:
            _write(self.beside(path), text)
        return paths

    def retire_if_ours(self, sidecar: str) -> None:
        is_orphan = self.owns(sidecar) or not self.neighbour()
        is_free = self.replaces_something and not self.beside(sidecar).is_input
        if is_orphan and is_free and _is_ours(sidecar):
            self.beside(sidecar).retire()


def _write(destination: Destination, content: str | bytes) -> None:
    with destination.open() as stream:
        stream.write(
            content.encode(errors="backslashreplace") if isinstance(content, str) else content
        )


def _description_text(description: Description, folder: str, *, with_summaries: bool) -> str:
    """A reader takes every line of the file as declared, so no guess goes into it.

    The summaries of the values are the input's, and hold only if all of it is there.
    """
    from tfrbrowse.description.saving import yaml_text

    keys = {}
    for key, known in description.keys.items():
        said = {name: getattr(known, name) for name in known.declared if hasattr(known, name)}
        if known.content and "content" in said and not known.is_declared("content_shape"):
            said["content"] = replace(known.content, shape=None, shape_from=None)
        if not with_summaries:
            said.pop("distribution", None)
        keys[key] = KeyDescription(key.section, **said, declared=known.declared)
    return _MARK + yaml_text(replace(description, keys=keys), folder + saved.NAME)


def _keeps_lengths(job: Job) -> bool:
    """Whether the edits leave as many values in each key, going by the sample."""
    if not job.selection.changes_records:
        return True
    before, after = Sample(job.dataset).schema().context, job.sample_schema().context
    return all(before[name].lengths == after[name].lengths for name in before.keys() & after.keys())


def _is_ours(path: str) -> bool:
    return read_bytes(path).startswith(_MARK.encode())


def _classes_in(path: str | None) -> ClassList | None:
    """None too for a label map that cannot be read."""
    try:
        statements = label_map.class_statements(path) if path else None
    except UsageError:
        return None
    return ClassList(statements["classes"], statements["other_class_names"]) if statements else None


def _label_map(classes: ClassList) -> str:
    items = []
    for number, name in enumerate(classes.names):
        fields = {"name": (classes.other_names or classes.names)[number]}
        if fields["name"] != name:
            fields["display_name"] = name
        lines = "".join(f'  {key}: "{text.translate(_ESCAPES)}"\n' for key, text in fields.items())
        if name:
            items.append(f"item {{\n  id: {number}\n{lines}}}\n")
    return "".join(items)


def _total_patches(path: str) -> object:
    try:
        return json.loads(read_text(path)).get("totalPatches")
    except (ValueError, AttributeError):
        return None

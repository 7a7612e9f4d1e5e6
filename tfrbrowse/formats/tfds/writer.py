"""TFDS out: shards for each split, with dataset_info.json, features.json and the label files."""

import json
import math
import os
import re
from collections.abc import Collection, Mapping
from dataclasses import replace
from typing import Any, NamedTuple

from tfrbrowse.codec.chunk import Chunk
from tfrbrowse.codec.payloads import Payloads
from tfrbrowse.description.model import DIFFERING_INPUTS, Description
from tfrbrowse.errors import DataError, UsageError
from tfrbrowse.formats.contract import Records
from tfrbrowse.formats.options import WriteOptions
from tfrbrowse.formats.shard_sets import INDEX_ENDING, shard_names
from tfrbrowse.formats.tfds import layout
from tfrbrowse.formats.tfds.features import FeatureBuilder, Features
from tfrbrowse.formats.tfds.folder import FEATURES, INFO, LICENSE, METADATA, Folder
from tfrbrowse.formats.tfds.survey import RecordFacts, Surveyor
from tfrbrowse.formats.tfrecord.writer import TFRecordWriter
from tfrbrowse.storage.locations.paths import is_url
from tfrbrowse.storage.output import Destination

#: Within the 64 MiB to 1 GiB that TFDS itself aims for.
_SHARD_BYTES = 256 << 20
_TEMPLATE = "{DATASET}-{SPLIT}.{FILEFORMAT}-{SHARD_X_OF_Y}"
#: Where `tfds.load` looks for a dataset, below its data_dir.
_NAME_AND_VERSION = re.compile(r"(?:.*/)?(?P<name>[^/]+)/(?P<version>\d+\.\d+\.\d+)/")
#: Fields of the input's dataset_info.json that describe its files or its records.
_STALE_FIELDS = ("splits", "features", "schema", "alternativeFileFormats", "supervisedKeys")


class _Split(NamedTuple):
    records: Records
    survey: RecordFacts


class _ExampleWriter(TFRecordWriter):
    """TFDS reads nothing but Examples, so another message is written as one of its keys."""

    def render(self, chunk: Chunk) -> Payloads:
        return chunk.as_examples().chosen


class TfdsWriter:
    """Replaces the dataset in a folder, or with `name`, only some splits of the one so named."""

    def __init__(self, options: WriteOptions, name: str | None = None) -> None:
        self._options = options
        self._name = name
        #: Once they are written, the number of records in each shard of each split.
        self.shard_lengths: dict[str, list[int]] = {}

    def check(self, destination: Destination, splits: list[str]) -> None:
        """Refuses now what `write_splits` would refuse, before any work is spent."""
        if destination.is_stream or os.path.isfile(destination.path):
            raise UsageError("That format writes a folder. Name one with -o DIR.")
        for split in splits:
            if split == "all" or not re.fullmatch(r"[\w-]+", split):
                raise UsageError(
                    f"TFDS cannot load a split named '{split}'. Use letters, digits, _ and -, and "
                    "any name but 'all'."
                )
        old = Folder.at(destination.path)
        if not self._name and (stranger := old.other_records()):
            raise UsageError(
                f"The new features.json would be taken to describe {stranger} too. "
                "Give the dataset a folder of its own."
            )
        held = ", ".join(old.splits)
        obstacle = f"{destination.path} already holds a TFDS dataset, with the splits {held}."
        for path in [old.prefix + INFO] if self._name else old.files_of(old.name):
            destination.beside(path).check_replaceable(
                obstacle if held and not self._name else None
            )

    def write_splits(
        self, parts: Mapping[str, Records], destination: Destination, loose_keys: Collection[str]
    ) -> dict[str, int]:
        """Gives the number of records in each split. Call it inside `destination.together`."""
        first = next(iter(parts.values()))
        paths = (file.name for part in parts.values() for file in part.files)
        sources = list(dict.fromkeys(map(Folder.holding, paths)))
        _refuse_disagreements(first.description)
        builder = FeatureBuilder(first.description, sources[0].leaves)
        splits, whole = _surveyed(parts, builder.surveyor(loose_keys))
        features = builder.build(whole)

        old = Folder.at(destination.path)
        kept = {name: old.splits[name] for name in old.splits if self._name and name not in splits}
        if kept:
            _refuse_other_features(features, old)
        info = _info(old if kept else sources[0], old, features, self._name)
        new_paths: set[str] = set()
        for name, split in splits.items():
            path = f"{old.prefix}{info['name']}-{name}.tfrecord"
            lengths = self._write_shards(split, destination.beside(path))
            self.shard_lengths[name] = lengths
            for shard in shard_names(path, len(lengths)):
                new_paths.update([shard, shard + INDEX_ENDING])
            kept[name] = _split_info(name, lengths, split.survey)

        texts = {INFO: _json(info | {"splits": list(kept.values())})}
        if kept.keys() == splits.keys():
            texts |= _texts_of(features) | _copied_texts(sources[0], old, first)
            for path in old.files_of(old.name, info["name"]):
                if path not in new_paths and path.removeprefix(old.prefix) not in texts:
                    destination.beside(path).retire()
        for name, text in texts.items():
            with destination.beside(old.prefix + name).open() as stream:
                stream.write(text.encode(errors="backslashreplace"))
        return {name: split.survey.records for name, split in splits.items()}

    def _write_shards(self, split: _Split, destination: Destination) -> list[int]:
        options = self._options
        if not options.shard_size:
            shards = options.shards or math.ceil(split.survey.payload_bytes / _SHARD_BYTES)
            # TFDS's slices, such as train[:10%], do not expect an empty shard.
            options = replace(options, shards=max(1, min(shards, split.survey.records)))
        writer = _ExampleWriter(options)
        writer.write(split.records, destination)
        return writer.shard_lengths


def _surveyed(
    parts: Mapping[str, Records], surveyor: Surveyor
) -> tuple[dict[str, _Split], RecordFacts]:
    """The splits that have records, and the survey of them all."""
    splits, whole = {}, RecordFacts()
    for name, part in parts.items():
        records, survey = part.held(), RecordFacts()
        for _, found in records.map(surveyor):
            survey.add(found)
        whole.add(survey)
        if survey.records:
            splits[name] = _Split(records, survey)
        elif len(parts) > 1:
            part.notify(f"The split {name} is left out: it has no records, and TFDS needs one.")
    if not splits:
        raise DataError("No record is left, and TFDS cannot load an empty dataset.")
    return splits, whole


def _info(source: Folder, target: Folder, features: Features, name: str | None) -> dict[str, Any]:
    """dataset_info.json without its splits. It keeps the source's citation and the like."""
    info = {field: value for field, value in source.info.items() if field not in _STALE_FIELDS}
    info["fileFormat"] = "tfrecord"
    info.setdefault("version", "1.0.0")
    folder = target.prefix if is_url(target.prefix) else os.path.abspath(target.prefix) + "/"
    if place := _NAME_AND_VERSION.fullmatch(folder):
        info["version"] = place["version"]
        if place["name"] != info.get("configName"):
            info["name"] = _dataset_name(place["name"])
            info.pop("configName", None)
            info.pop("configDescription", None)
    info["name"] = name or info.get("name") or _dataset_name(folder.split("/")[-2])
    supervised = source.info.get("supervisedKeys")
    tops = {leaf.path[0] for leaf in features.leaves}
    if supervised and all(leaf.path[0] in tops for leaf in source.leaves.values()):
        info["supervisedKeys"] = supervised
    return info


def _dataset_name(text: str) -> str:
    name = re.sub(r"[^a-z0-9]+", "_", text.lower()).strip("_")
    return name if name[:1].isalpha() else f"dataset_{name}".rstrip("_")


def _split_info(name: str, lengths: list[int], survey: RecordFacts) -> dict[str, Any]:
    return {
        "filepathTemplate": _TEMPLATE,
        "name": name,
        "numBytes": str(survey.payload_bytes),
        "shardLengths": list(map(str, lengths)),
    }


def _texts_of(features: Features) -> dict[str, str]:
    texts = {FEATURES: _json(layout.tree_of(features.leaves))}
    for leaf in features.leaves:
        if names := features.class_names.get(leaf.name):
            texts[leaf.labels_file] = "".join(f"{name}\n" for name in names)
    return texts


def _copied_texts(source: Folder, target: Folder, records: Records) -> dict[str, str]:
    if not source.info:
        return {}
    if source.text(METADATA):
        records.notify(
            f"{source.prefix}{METADATA} is not copied, since it may describe the records as they "
            "were. Copy it if it still holds."
        )
    terms = source.text(LICENSE)
    return {LICENSE: terms} if terms and not target.text(LICENSE) else {}


def _json(content: dict[str, Any]) -> str:
    return json.dumps(content, indent=2, sort_keys=True) + "\n"


def _refuse_disagreements(description: Description) -> None:
    """Neither raw bytes nor a flat list shows its shape, so the survey cannot find this."""
    for key, known in description.keys.items():
        is_unknown = known.kind == "plain" or (known.group and known.shape == (-1,))
        if is_unknown and known.declared.get("shape") == DIFFERING_INPUTS:
            raise DataError(
                f"The inputs give '{key.name}' different shapes or encodings, but a TFDS dataset "
                "has one. Convert them apart, or leave it out with --drop."
            )


def _refuse_other_features(features: Features, old: Folder) -> None:
    new = {leaf.name: leaf for leaf in features.leaves}
    labels = {name: text for name, text in _texts_of(features).items() if name != FEATURES}
    differing = [
        name for name in sorted({*new, *old.leaves}) if new.get(name) != old.leaves.get(name)
    ]
    differing += [
        name for name, text in labels.items() if (old.text(name) or "").split() != text.split()
    ]
    if differing:
        raise DataError(
            f"These records differ in '{differing[0]}' from the other splits in {old.prefix}, and "
            "TFDS has one features.json for all. Convert all the splits together, with --to tfds."
        )

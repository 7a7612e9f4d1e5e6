"""features.json is a tree of dicts and sequences. Here it is taken apart into leaves, and rebuilt.

A leaf's key in the Example is the names on its path, joined by slashes.
"""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

from tfrbrowse.errors import UsageError

#: One feature, as features.json spells it.
Node = dict[str, Any]

_PACKAGE = "tensorflow_datasets.core.features."
DICT = _PACKAGE + "features_dict.FeaturesDict"
SEQUENCE = _PACKAGE + "sequence_feature.Sequence"
DATASET = _PACKAGE + "dataset_feature.Dataset"
TENSOR = _PACKAGE + "tensor_feature.Tensor"
IMAGE = _PACKAGE + "image_feature.Image"
TEXT = _PACKAGE + "text_feature.Text"
CLASS_LABEL = _PACKAGE + "class_label_feature.ClassLabel"


class Repeat(NamedTuple):
    """A step on a path that enters a Sequence or a Dataset."""

    class_name: str = SEQUENCE
    #: -1 where it varies.
    length: int = -1
    description: str = ""


Path = tuple[str | Repeat, ...]


@dataclass(frozen=True)
class Leaf:
    path: Path
    node: Node

    @property
    def name(self) -> str:
        return name_of(self.path)

    @property
    def repeats(self) -> list[Repeat]:
        return [step for step in self.path if isinstance(step, Repeat)]

    @property
    def stored_keys(self) -> list[str]:
        """Most leaves are one key. One whose sizes vary in several dimensions needs more."""
        keys = [self.name]
        if dimensions(self.node.get("tensor", {})).count(-1) > 1:
            keys = [f"{self.name}/shape", f"{self.name}/value"]
        if len(self.repeats) > 1:
            lengths = [f"ragged_row_lengths_{level}" for level in range(len(self.repeats) - 1)]
            keys = [f"{key}/{part}" for key in keys for part in [*lengths, "ragged_flat_values"]]
        return keys

    @property
    def summary(self) -> str:
        """Such as `Image uint8[?, ?, 3]`."""
        kind = self.node["pythonClassName"].rpartition(".")[2]
        body = next(value for value in self.node.values() if isinstance(value, dict))
        sizes = [*(repeat.length for repeat in self.repeats), *dimensions(body)]
        shape = ", ".join("?" if size == -1 else str(size) for size in sizes)
        return f"{kind} {body.get('dtype', '')}[{shape}]"

    @property
    def labels_file(self) -> str:
        """The name of the file in which TFDS looks for its class names."""
        names = (step.replace("/", ".") for step in self.path if isinstance(step, str))
        return "-".join(names) + ".labels.txt"


def name_of(path: Path) -> str:
    return "/".join(step for step in path if isinstance(step, str))


def dimensions(body: Node) -> tuple[int, ...]:
    return tuple(map(int, body.get("shape", {}).get("dimensions", ())))


def encoding_of(body: Node) -> str:
    """It is "none", "bytes" or "zlib". Audio spells it in capitals."""
    return (body.get("encoding") or "none").lower()


def with_dimensions(body: Node, shape: Iterable[int]) -> Node:
    sizes = list(map(str, shape))
    return {**body, "shape": {"dimensions": sizes} if sizes else {}}


def leaves_of(node: Node, path: Path = ()) -> Iterator[Leaf]:
    """The form that TFDS wrote before version 4.5 has none, and is built anew from its keys."""
    if "featuresDict" in node:
        for name, member in node["featuresDict"].get("features", {}).items():
            yield from leaves_of(member, (*path, name))
    elif "sequence" in node:
        body = node["sequence"]
        class_name = node.get("pythonClassName", SEQUENCE)
        repeat = Repeat(class_name, int(body.get("length", 0)), node.get("description", ""))
        yield from leaves_of(body["feature"], (*path, repeat))
    elif "video" in node:
        length, *frame = dimensions(node["video"]) or (-1, -1, -1, 3)
        body = {name: value for name, value in node["video"].items() if name != "ffmpegExtraArgs"}
        image = {"pythonClassName": IMAGE, "image": with_dimensions(body, frame)}
        yield Leaf((*path, Repeat(length=length)), image)
    elif "translation" in node:
        text = {"pythonClassName": TEXT, "text": {}}
        if node["translation"].get("variableLanguagesPerExample"):
            yield from (Leaf((*path, Repeat(), name), text) for name in ("language", "translation"))
        else:
            yield from (Leaf((*path, name), text) for name in node["translation"]["languages"])
    elif "pythonClassName" in node:
        yield Leaf(path, node)


def placed(leaves: Iterable[Leaf]) -> list[Leaf]:
    """The leaves, on paths that make one tree. Earlier ones have the first choice.

    A leaf whose path is barred, as `steps/count` is if it is no part of the sequence `steps`, goes
    to the top under its whole name. TFDS allows slashes in a name.
    """
    #: For each start of a path, what follows it: a Repeat, a dict or a leaf.
    taken: dict[Path, object] = {}
    result = []
    for leaf in leaves:
        at_top: Path = (leaf.name, *leaf.repeats)
        for path in leaf.path, at_top:
            needs: dict[Path, object] = {
                path[:depth]: step if isinstance(step, Repeat) else DICT
                for depth, step in enumerate(path)
            }
            needs[path] = leaf.name
            if all(taken.get(start, need) == need for start, need in needs.items()):
                taken |= needs
                result.append(Leaf(path, leaf.node))
                break
        else:
            raise UsageError(
                f"In TFDS, '{leaf.name}' cannot be both a key and a group of keys. "
                "Give it another name with --rename."
            )
    return result


def tree_of(leaves: list[Leaf], depth: int = 0) -> Node:
    """The node that holds these placed leaves, whose paths agree up to `depth`."""
    if leaves and len(leaves[0].path) == depth:
        return leaves[0].node
    if leaves and isinstance(repeat := leaves[0].path[depth], Repeat):
        body = {"feature": tree_of(leaves, depth + 1), "length": str(repeat.length)}
        node: Node = {"pythonClassName": repeat.class_name, "sequence": body}
        return node | {"description": repeat.description} if repeat.description else node
    members: dict[str | Repeat, list[Leaf]] = {}
    for leaf in leaves:
        members.setdefault(leaf.path[depth], []).append(leaf)
    features = {name: tree_of(below, depth + 1) for name, below in members.items()}
    return {"pythonClassName": DICT, "featuresDict": {"features": features}}

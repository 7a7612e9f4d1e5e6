"""The open branches of a record's tree, as a list of lines."""

from typing import NamedTuple

from tfrbrowse.display.trees.node import Node, unfolded
from tfrbrowse.records.record import FeatureKey

Path = tuple[str, ...]


class OutlineLine(NamedTuple):
    node: Node
    #: The labels that lead to it, which stay the same from one record to the next.
    path: Path
    is_open: bool


class Outline:
    def __init__(self) -> None:
        self.lines: list[OutlineLine] = []
        self._roots: list[Node] = []
        self._chosen: dict[Path, bool] = {}
        self._children: dict[Path, list[Node]] = {}

    def show(self, roots: list[Node]) -> None:
        """Another record, opened at the same branches."""
        self._roots, self._children = roots, {}
        self._flatten()

    def set_open(self, paths: list[Path], is_open: bool) -> None:
        self._chosen.update(dict.fromkeys(paths, is_open))
        self._flatten()

    def open_to(self, key: FeatureKey) -> None:
        """Opens the branches that the user has closed over this key."""
        while closed := [
            line.path
            for line in self.lines
            if line.node.children and line.node.starts_open and not line.is_open
            if any(node.key == key for node in unfolded([line.node]))
        ]:
            self.set_open(closed, True)

    def siblings(self, path: Path) -> list[Path]:
        return [line.path for line in self.lines if line.path[:-1] == path[:-1]]

    def find(self, path: Path) -> int | None:
        """The line with this path, or with its nearest ancestor."""
        positions = {line.path: position for position, line in enumerate(self.lines)}
        ancestors = (path[:length] for length in range(len(path), 0, -1))
        return next((positions[path] for path in ancestors if path in positions), None)

    def _flatten(self) -> None:
        self.lines = []
        self._add(self._roots, ())

    def _add(self, nodes: list[Node], parent: Path) -> None:
        taken: dict[str, int] = {}
        for node in nodes:
            # Repeated protobuf fields share a label.
            repeat = taken[node.label] = taken.get(node.label, -1) + 1
            path = (*parent, f"{node.label}\0{repeat}")
            is_open = node.children is not None and self._chosen.get(path, node.starts_open)
            self.lines.append(OutlineLine(node, path, is_open))
            if is_open and node.children:
                if path not in self._children:
                    self._children[path] = node.children()
                self._add(self._children[path], path)

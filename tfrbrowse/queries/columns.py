"""What a query does with each column, as far as its syntax tells.

SQL ignores letter case, even in quoted names, so all names are held in lower case.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

#: A node of the tree that DuckDB's json_serialize_sql gives.
_Node = dict[str, Any]
#: Nodes that use columns without naming them. count(*) is none of these.
_UNNAMED_USES = {"STAR", "POSITIONAL_REFERENCE", "PIVOT", "SHOW_REF", "TABLE_FUNCTION", "NATURAL"}


@dataclass(frozen=True)
class ColumnUse:
    """In each set, None stands for every column. That is also what is assumed in doubt."""

    #: The columns that the result can depend on.
    read: frozenset[str] | None = None
    #: Those that are more than selected: compared, added or sorted, under whatever name.
    computed: frozenset[str] | None = None
    #: The names that the query gives to values of its own, as in `label + 1 as label`.
    assigned: frozenset[str] | None = None

    @classmethod
    def of(cls, syntax_tree: _Node) -> "ColumnUse":
        if syntax_tree["error"]:
            return cls()
        nodes = list(_nodes(syntax_tree))
        read = None if _uses_unnamed_columns(nodes) else _names_in(nodes)
        # columns('x.*') + 1 changes values, and keeps their names.
        if any(node.get("type") == "STAR" and node["columns"] for node in nodes):
            return cls(read)
        named = _names_in(nodes)
        only_selected = {
            id(item)
            for node in nodes
            for item in node.get("select_list", [])
            if item.get("alias", "").lower() not in named
        }
        computed = _names_in([node for node in nodes if id(node) not in only_selected])
        assigned = frozenset(name.lower() for node in nodes for name in _names_given_by(node))
        return cls(read, computed, assigned)

    def reads(self, key: str) -> bool:
        return _is_among(key, self.read)

    def computes_with(self, key: str) -> bool:
        return _is_among(key, self.computed)

    def passes_on(self, key: str) -> bool:
        """Whether a column of this name in the result can only be the key itself."""
        return not _is_among(key, self.assigned)


def _is_among(key: str, names: frozenset[str] | None) -> bool:
    # A feature list that shares its name with a context key is the column "sequence/NAME".
    return names is None or key.lower() in names or f"sequence/{key.lower()}" in names


def _names_in(nodes: list[_Node]) -> frozenset[str]:
    """In `t.x.y`, the column may be any of the three."""
    return frozenset(
        name.lower()
        for node in nodes
        for name in [*node.get("column_names", []), *node.get("using_columns", [])]
    )


def _names_given_by(node: _Node) -> Iterator[str]:
    # Only an expression has a class. A table's alias names no column.
    if "class" in node and node.get("alias"):
        yield node["alias"]
    yield from node.get("column_name_alias", [])
    yield from node.get("aliases", [])
    yield from (replaced["key"] for replaced in node.get("replace_list", []))
    yield from (renamed["value"] for renamed in node.get("rename_list", []))


def _uses_unnamed_columns(nodes: list[_Node]) -> bool:
    kinds = {str(node.get(member)) for node in nodes for member in ("type", "ref_type")}
    tables = [node for node in nodes if node.get("type") == "BASE_TABLE"]
    if kinds & _UNNAMED_USES or any(table.get("column_name_alias") for table in tables):
        return True
    # A table's name on its own stands for the whole row.
    table_names = {
        table.get(member, "").lower() for table in tables for member in ("table_name", "alias")
    }
    paths = (node["column_names"] for node in nodes if node.get("column_names"))
    return any(path[-1].lower() in table_names for path in paths)


def _nodes(tree: object) -> Iterator[_Node]:
    waiting = [tree]
    while waiting:
        node = waiting.pop()
        if isinstance(node, dict):
            yield node
            waiting += node.values()
        elif isinstance(node, list):
            waiting += node

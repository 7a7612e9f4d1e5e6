"""Which columns a query can depend on, so that no other key is decoded."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

#: Nodes of DuckDB's syntax tree that use columns without naming them. count(*) is none of these.
_UNNAMED_USES = {"STAR", "POSITIONAL_REFERENCE", "PIVOT", "SHOW_REF", "TABLE_FUNCTION", "NATURAL"}


@dataclass(frozen=True)
class NamedColumns:
    """Says whether a key is wanted. SQL ignores letter case, even in quoted names."""

    #: In lower case. None where the query may use any column.
    names: frozenset[str] | None

    @classmethod
    def of(cls, syntax_tree: dict[str, Any]) -> "NamedColumns":
        """From what DuckDB's json_serialize_sql gives. In doubt, every column is wanted."""
        if syntax_tree["error"]:
            return cls(None)
        names: set[str] = set()
        last_names: set[str] = set()
        tables: set[str] = set()
        for node in _nodes(syntax_tree):
            kinds = {kind for kind in (node.get("type"), node.get("ref_type")) if type(kind) is str}
            is_table = "BASE_TABLE" in kinds
            if kinds & _UNNAMED_USES or (is_table and node.get("column_name_alias")):
                return cls(None)
            if is_table:
                tables |= {node["table_name"].lower(), node.get("alias", "").lower()}
            names |= {name.lower() for name in node.get("using_columns", [])}
            # In `t.x.y`, the column may be any of the three.
            path = [name.lower() for name in node.get("column_names", [])]
            names.update(path)
            last_names.update(path[-1:])
        # A table's name on its own stands for the whole row.
        return cls(None if last_names & tables else frozenset(names))

    def __call__(self, key: str) -> bool:
        # A feature list that shares its name with a context key is the column "sequence/NAME".
        spellings = {key.lower(), f"sequence/{key.lower()}"}
        return self.names is None or not self.names.isdisjoint(spellings)


def _nodes(tree: object) -> Iterator[dict[str, Any]]:
    waiting = [tree]
    while waiting:
        node = waiting.pop()
        if isinstance(node, dict):
            yield node
            waiting += node.values()
        elif isinstance(node, list):
            waiting += node

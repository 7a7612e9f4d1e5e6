"""Reads the file that `schema --save` writes and a person edits. `description.saving` writes it.

The YAML is read as nodes and not as values. So each mistake has a line, and a key or a class that
is called `no`, `1e3` or `null` keeps its name.
"""

import math
import os
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from typing import TYPE_CHECKING, Any, NoReturn, TypeAlias, cast

from tfrbrowse.content.small_files import read_text
from tfrbrowse.description import language
from tfrbrowse.description.key import ROLES, TIME_UNITS, Distribution, Rules
from tfrbrowse.description.model import Declaration, Description
from tfrbrowse.description.sidecars.label_map import MAX_CLASSES, class_statements
from tfrbrowse.errors import UsageError
from tfrbrowse.records.keys import nearest_key
from tfrbrowse.records.record import Section
from tfrbrowse.storage.locations import paths
from tfrbrowse.storage.locations.sidecar_names import stem_of

if TYPE_CHECKING:
    from yaml import MappingNode, ScalarNode, SequenceNode

Node: TypeAlias = "ScalarNode | SequenceNode | MappingNode"

NAME = "tfrbrowse.yaml"
VERSION = 1
SECTION_FIELDS: dict[Section, str] = {"context": "keys", "sequence": "feature_lists"}

_TOP_FIELDS = ("version", "records", "complete", "accepted", *SECTION_FIELDS.values())
_RULE_FIELDS = ("required", "min_length", "max_length", "min", "max", "values")
_KEY_FIELDS = (
    *("dtype", "shape", "content", "packing", "role", "of", "group", "classes", "vocabulary"),
    *("box", "unit", "seen", *_RULE_FIELDS),
)
_DEEPEST = 20
_DTYPES = {"int64": "int64", "float": "float", "float32": "float", "bytes": "bytes"}


def names(data_name: str) -> list[str]:
    return [f"{stem_of(data_name)}.{NAME}", NAME]


def read(path: str) -> Description:
    return _Reader(path).description(read_text(path))


class _Reader:
    def __init__(self, path: str) -> None:
        self._path = path
        self._records = 0

    def description(self, text: str) -> Description:
        root = self._parsed(text)
        self._check_version(root)
        fields = self._fields(root, _TOP_FIELDS)
        self._records = self._integer(fields["records"]) if "records" in fields else 0
        declarations = [
            Declaration(
                name, self._statements(node, section == "context"), self._path, "*" in name, section
            )
            for section, field in SECTION_FIELDS.items()
            if field in fields
            for name, _, node in self._entries(fields[field])
        ]
        is_complete = "complete" in fields and self._boolean(fields["complete"])
        accepted = self._list(fields["accepted"]) if "accepted" in fields else []
        return Description(
            declarations=tuple(declarations),
            closed_by=self._path if is_complete else None,
            accepted=tuple(map(self._text, accepted)),
        )

    def _parsed(self, text: str) -> Node:
        import yaml

        # The compiled loader is ten times as fast, but deep nesting would overflow its stack.
        loader, depth = getattr(yaml, "CSafeLoader", yaml.SafeLoader), 0
        try:
            for event in yaml.parse(text, loader):
                depth += isinstance(event, yaml.CollectionStartEvent)
                depth -= isinstance(event, yaml.CollectionEndEvent)
                if depth > _DEEPEST:
                    raise yaml.YAMLError
            root = yaml.compose(text, loader)
        except yaml.MarkedYAMLError as error:
            # The parser notices an unclosed bracket or quote only on some later line.
            opened = error.context_mark if error.context and "block" not in error.context else None
            mark = opened or error.problem_mark
            place = f"{self._path}, line {mark.line + 1}" if mark else self._path
            advice = "In this line and the one above, indent with spaces and put one after a colon."
            raise UsageError(f"{place}: this is not YAML: {error.problem}. {advice}") from None
        except yaml.YAMLError:
            raise UsageError(f"{self._path} is not YAML text. Check the path.") from None
        if root is None:
            raise UsageError(f"{self._path} is empty. `tfrbrowse schema --save` writes one.")
        return cast(Node, root)

    def _check_version(self, root: Node) -> None:
        versions = [node for name, _, node in self._entries(root) if name == "version"]
        if not versions:
            self._fail(root, f"the file has no version. Add the line 'version: {VERSION}'")
        if self._text(versions[0]) != str(VERSION):
            cause = f"this tfrbrowse reads version {VERSION}, not {versions[0].value}"
            self._fail(versions[0], f"{cause}. Upgrade it, or save the file again")

    def _statements(self, node: Node, is_context: bool) -> dict[str, Any]:
        fields = self._fields(node, _KEY_FIELDS)
        statements: dict[str, Any] = {}
        for name in _KEY_FIELDS:
            if name in fields:
                try:
                    statements |= self._statement(name, fields[name], statements)
                except _Mistake:
                    raise
                except UsageError as error:
                    self._fail(fields[name], str(error).rstrip("."))
        rules, shape = statements.get("rules", Rules()), statements.get("shape", (-1,))
        if (
            rules.min_presence == 1
            and -1 not in shape
            and is_context
            and not statements.get("group")
        ):
            # An empty list is no value of a required shape.
            statements["rules"] = replace(rules, min_length=rules.min_length or math.prod(shape))
        return statements

    def _statement(self, name: str, node: Node, earlier: dict[str, Any]) -> dict[str, Any]:
        """What one field says. `earlier` has the fields that come before it in `_KEY_FIELDS`."""
        match name:
            case "dtype":
                return {"dtype": _DTYPES[self._choice(node, list(_DTYPES), "dtype")]}
            case "shape":
                return {"shape": self._shape(node)}
            case "content":
                content = language.parse_content(self._text(node))
                return (
                    {"content": content, "role": "mask"} if content.mask else {"content": content}
                )
            case "packing":
                if "content" not in earlier or earlier["content"].kind != "raw":
                    self._fail(node, "packing is only for raw content")
                packing = self._choice(node, ["zlib", "PNG"], "packing")
                return {"content": replace(earlier["content"], packing=packing)}
            case "role":
                return {"role": self._choice(node, list(ROLES), "role")}
            case "of":
                return {"of": self._text(node)}
            case "group":
                return language.parse_meaning(f"group:{self._text(node)}")
            case "classes":
                return self._classes(node)
            case "vocabulary":
                return language.parse_meaning(f"tokens:{self._beside(self._text(node))}")
            case "box":
                return language.parse_meaning(f"box:{self._text(node)}")
            case "unit":
                return {"unit": self._choice(node, [*TIME_UNITS, "fraction", "pixel"], "unit")}
            case "seen":
                return {"distribution": self._distribution(node)}
        rules = earlier.get("rules", Rules())
        return {"rules": self._rules(name, node, rules, earlier.get("dtype"))}

    def _rules(self, name: str, node: Node, rules: Rules, dtype: str | None) -> Rules:
        match name:
            case "required":
                return replace(rules, min_presence=self._share(node))
            case "min_length":
                return replace(rules, min_length=self._integer(node))
            case "max_length":
                if self._integer(node) < (rules.min_length or 0):
                    self._fail(node, "max_length is less than min_length")
                return replace(rules, max_length=self._integer(node))
            case "min" | "max" if dtype == "bytes":
                self._fail(node, f"{name} is for numbers, and the dtype is bytes")
            case "min":
                return replace(rules, minimum=self._number(node))
            case "max":
                if rules.minimum is not None and self._number(node) < rules.minimum:
                    self._fail(node, "max is less than min")
                return replace(rules, maximum=self._number(node))
        if dtype not in ("int64", "bytes"):
            self._fail(node, "values needs a dtype of int64 or bytes")
        items = self._list(node)
        if dtype == "int64":
            return replace(rules, values=tuple(self._integer(item, -(2**63)) for item in items))
        return replace(rules, values=tuple(self._text(item).encode() for item in items))

    def _shape(self, node: Node) -> tuple[int, ...]:
        sizes = [self._text(item) for item in self._list(node)]
        are_sizes = all(re.fullmatch(r"-1|[0-9]{1,18}", size) for size in sizes)
        if not are_sizes or sizes.count("-1") > 1:
            self._fail(node, "a shape has whole numbers, and at most one -1 for a size that varies")
        return tuple(map(int, sizes))

    def _classes(self, node: Node) -> dict[str, Any]:
        """A list of names, names by number, or the path of a file."""
        if node.id == "scalar":
            path = self._beside(node.value)
            return {**class_statements(path), "classes_file": path}
        if node.id == "sequence":
            return {"classes": tuple(map(self._text, node.value))}
        named = {}
        for _, number, name in self._entries(node):
            if self._integer(number) >= MAX_CLASSES:
                self._fail(number, f"class numbers must be below {MAX_CLASSES:,}")
            named[self._integer(number)] = self._text(name)
        return {"classes": tuple(named.get(n, "") for n in range(max(named, default=-1) + 1))}

    def _distribution(self, node: Node) -> Distribution:
        fields = self._fields(node, tuple(Distribution.__dataclass_fields__)[1:])
        seen: dict[str, Any] = {}
        for name, value in fields.items():
            if name == "shares":
                seen[name] = {word: self._share(share) for word, _, share in self._entries(value)}
            elif name in ("quantiles", "lengths", "sizes", "range"):
                count = 2 if name == "range" else len(Distribution.QUANTILES)
                seen[name] = self._rising(value, count, name)
            elif name == "dimensions":
                count = len(Distribution.DIMENSION_QUANTILES)
                seen[name] = tuple(
                    self._rising(item, count, "a dimension") if self._list(item) else ()
                    for item in self._list(value)
                )
            else:
                seen[name] = self._share(value)
        if seen and not self._records:
            cause = "seen needs the number of records that it sums up"
            self._fail(node, f"{cause}. Put the line 'records: N' back at the top")
        return Distribution(self._records, **seen)

    def _rising(self, node: Node, count: int, name: str) -> tuple[float, ...]:
        numbers = tuple(map(self._number, self._list(node)))
        if len(numbers) != count or list(numbers) != sorted(numbers):
            self._fail(node, f"{name} needs {count} numbers, from the least upwards")
        return numbers

    def _beside(self, path: str) -> str:
        """A path in the file is relative to the file."""
        if paths.is_url(path):
            return path
        return os.path.join(os.path.dirname(self._path), os.path.expanduser(path))

    # Nodes as values

    def _entries(self, node: Node) -> Iterator[tuple[str, Node, Node]]:
        """Each name in a mapping, with its node and the node of its value."""
        if node.id == "scalar" and not node.value:
            return
        if node.id != "mapping":
            self._fail(node, "lines of the form 'name: value' belong here. Check the indentation")
        seen = set()
        for name_node, value in node.value:
            name = self._text(name_node)
            if name in seen:
                self._fail(name_node, f"'{name}' is there twice. Remove one")
            seen.add(name)
            yield name, name_node, value

    def _fields(self, node: Node, allowed: tuple[str, ...]) -> dict[str, Node]:
        entries = self._entries(node)
        return {self._choice(name, list(allowed), "field"): value for _, name, value in entries}

    def _choice(self, node: Node, allowed: list[str], noun: str) -> str:
        word = self._text(node)
        if word not in allowed:
            near = nearest_key(word, allowed)
            advice = f"Did you mean {near}?" if near else f"Use one of {', '.join(allowed)}"
            self._fail(node, f"'{word}' is not a {noun} here. {advice}")
        return word

    def _list(self, node: Node) -> list[Node]:
        if node.id == "scalar" and not node.value:
            return []
        if node.id != "sequence":
            self._fail(node, "a list in brackets belongs here, such as [3, 4]")
        return node.value

    def _text(self, node: Node) -> str:
        if node.id != "scalar":
            self._fail(node, "a single value belongs here")
        return node.value

    def _number(self, node: Node) -> float:
        text = self._text(node)
        for parse in int, float:
            with suppress(ValueError, OverflowError):
                if math.isfinite(number := parse(text)):
                    return number
        return self._fail(node, f"'{text}' is not a number")

    def _integer(self, node: Node, least: int = 0) -> int:
        number = self._number(node)
        if not isinstance(number, int) or number < least:
            self._fail(node, f"{node.value} is not a whole number of at least {least}")
        return number

    def _boolean(self, node: Node) -> bool:
        spellings = {"true": True, "yes": True, "false": False, "no": False}
        if self._text(node).lower() not in spellings:
            self._fail(node, f"'{node.value}' is neither true nor false")
        return spellings[node.value.lower()]

    def _share(self, node: Node) -> float:
        text = self._text(node)
        if text.isalpha():
            return float(self._boolean(node))
        if text.endswith("%") or not 0 <= (share := self._number(node)) <= 1:
            self._fail(node, f"{node.value} is not a share from 0 to 1")
        return float(share)

    def _fail(self, node: Node, cause: str) -> NoReturn:
        ending = "" if cause.endswith("?") else "."
        raise _Mistake(f"{self._path}, line {node.start_mark.line + 1}: {cause}{ending}")


class _Mistake(UsageError):
    """It already says which line is at fault."""

"""How the browser's modules stand on each other."""

import ast
from graphlib import TopologicalSorter
from pathlib import Path

import tfrbrowse.tui

ROOT = Path(tfrbrowse.tui.__file__).parent
TREES = {
    ".".join(path.relative_to(ROOT.parents[1]).with_suffix("").parts): ast.parse(path.read_text())
    for path in ROOT.rglob("*.py")
}


def imports(tree):
    """Those inside functions and those for types alone count too."""
    for node in ast.walk(tree):
        if isinstance(node, ast.ImportFrom):
            yield node.module
            yield from (f"{node.module}.{alias.name}" for alias in node.names)
        elif isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)


def test_no_module_imports_itself_by_way_of_others():
    graph = {name: TREES.keys() & imports(tree) for name, tree in TREES.items()}
    order = list(TopologicalSorter(graph).static_order())
    assert order.index("tfrbrowse.tui.app") < order.index("tfrbrowse.tui.dialog")

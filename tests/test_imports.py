"""How the modules stand on each other. lint-imports holds the packages to their layers."""

from graphlib import TopologicalSorter

import grimp


def test_no_module_imports_itself_by_way_of_others():
    """Imports inside functions count too, and those that only a type checker makes."""
    graph = grimp.build_graph("tfrbrowse", cache_dir=None)
    imports = {module: graph.find_modules_directly_imported_by(module) for module in graph.modules}
    order = list(TopologicalSorter(imports).static_order())
    assert order.index("tfrbrowse.pipeline.runner") < order.index("tfrbrowse.pipeline.job")

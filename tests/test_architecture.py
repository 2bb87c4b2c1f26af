"""Imports run one way, in the order of the table in docs/architecture.md."""

import ast
import graphlib
import re
from pathlib import Path

ROOT = Path(__file__).parents[1]
SOURCES = {
    ".".join(path.relative_to(ROOT).with_suffix("").parts).removesuffix(".__init__"): path
    for package in ("beamcore", "nsbm")
    for path in (ROOT / package).rglob("*.py")
}


def read_layers():
    """Return the row of the documented table for each module prefix in its first column."""
    rows = re.findall(r"^\| (`.*?) \|", (ROOT / "docs/architecture.md").read_text("utf-8"), re.M)
    return {name: index for index, row in enumerate(rows) for name in re.findall("`(.*?)`", row)}


def find_layer(module, layers):
    prefixes = [name for name in layers if f"{module}.".startswith(f"{name}.")]
    return layers[max(prefixes, key=len)]


def list_imports(module):
    """Return the project's modules that `module` imports, inside functions too."""
    imported = set()
    for node in ast.walk(ast.parse(SOURCES[module].read_text("utf-8"))):
        if isinstance(node, ast.Import):
            imported |= {alias.name for alias in node.names}
        elif isinstance(node, ast.ImportFrom):
            names = [f"{node.module}.{alias.name}" for alias in node.names]
            imported |= {name if name in SOURCES else node.module for name in names}
    return imported & SOURCES.keys()


def test_every_documented_layer_exists():
    assert read_layers().keys() <= SOURCES.keys()


def test_no_module_imports_a_later_layer():
    layers = read_layers()
    violations = [
        (module, imported)
        for module in SOURCES
        for imported in list_imports(module)
        if find_layer(imported, layers) > find_layer(module, layers)
    ]
    assert violations == []


def test_imports_have_no_cycle():
    graph = {module: list_imports(module) - {module} for module in SOURCES}
    assert set(graphlib.TopologicalSorter(graph).static_order()) == SOURCES.keys()

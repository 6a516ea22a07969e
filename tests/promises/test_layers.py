"""The tree shows the layers: imports point one way, keep out of private names, and never circle."""

import ast
import graphlib

import pytest
from support import ROOT

PACKAGE = ROOT / "partsort"
#: Each subpackage may import those on the lines above its own.
LAYERS = [
    ["stored"],
    ["base"],
    ["sort", "look"],
    ["order", "emit"],
    ["draw"],
    ["formats"],
    ["scene"],
    ["jobs"],
    ["io", "viz", "blender", "testing"],
    ["cli"],
]
HEIGHTS = {name: height for height, names in enumerate(LAYERS) for name in names}
pytestmark = pytest.mark.skipif(not PACKAGE.exists(), reason="needs the source tree")


def module_of(path):
    """Its name within partsort, in parts."""
    return path.relative_to(PACKAGE).with_suffix("").parts


def nodes_that_run(node):
    if not (isinstance(node, ast.If) and ast.unparse(node.test).endswith("TYPE_CHECKING")):
        yield node
        for child in ast.iter_child_nodes(node):
            yield from nodes_that_run(child)


def imports():
    """Pairs of an importing module and what it imports, each in parts within partsort."""
    for path in sorted(PACKAGE.rglob("*.py")):
        importer = module_of(path)
        for node in nodes_that_run(ast.parse(path.read_text("utf-8"))):
            if isinstance(node, ast.Import):
                assert not any(alias.name.startswith("partsort") for alias in node.names), path
            elif isinstance(node, ast.ImportFrom) and node.level:
                module = (*importer[: -node.level], *filter(None, (node.module or "").split(".")))
                yield from ((importer, (*module, alias.name)) for alias in node.names)
            elif isinstance(node, ast.ImportFrom):
                assert not node.module.startswith("partsort"), path


def crossings():
    """The imports from one subpackage into another. The extension is below them all."""
    for importer, imported in imports():
        if len(importer) > 1 and imported[0] not in (importer[0], "_core"):
            yield importer, imported


def test_every_subpackage_has_a_layer_and_a_folder_of_tests():
    assert {path.parent.name for path in PACKAGE.glob("*/__init__.py")} == set(HEIGHTS) - {"stored"}
    assert all(
        (ROOT / "tests" / name).is_dir() for name in set(HEIGHTS) - {"blender", "io", "stored"}
    )


def test_imports_point_down():
    top_names = HEIGHTS["draw"]  # `partsort` itself offers the names of the layers up to there
    upward = [
        (importer, imported)
        for importer, imported in crossings()
        if HEIGHTS.get(imported[0], top_names) >= HEIGHTS[importer[0]]
    ]
    assert upward == []


def test_nothing_imports_a_private_name_from_another_subpackage():
    private = [
        (importer, imported)
        for importer, imported in crossings()
        if any(part.startswith("_") and not part.endswith("__") for part in imported)
    ]
    assert private == []


def test_no_modules_import_each_other_in_a_circle():
    modules = {module_of(path) for path in PACKAGE.rglob("*.py")}
    graph = graphlib.TopologicalSorter()
    for importer, imported in imports():
        candidates = [
            imported,
            (*imported, "__init__"),
            imported[:-1],
            (*imported[:-1], "__init__"),
        ]
        found = next((module for module in candidates if module in modules), None)
        # `Scene.override` and `Scene.player` import what takes scenes when they are called.
        is_late = importer == ("scene", "scene") and imported[-1] in ("overridden", "Player")
        if found and imported != ("_core",) and not is_late:
            graph.add(importer, found)
    assert len(list(graph.static_order())) > 50


def test_no_modules_name_says_whether_it_is_public():
    """An `__all__` alone says that."""
    names = {part for path in PACKAGE.rglob("*.py") for part in module_of(path)}
    assert {name for name in names if name.startswith("_")} == {"__init__", "__main__"}

"""Runs the examples in docstrings. Doctest's own finder skips what has a public `__module__`."""

import ast
import doctest
import importlib
from pathlib import Path

import pytest

import partsort

PACKAGE = Path(partsort.__file__).parent


def docstrings_with_examples():
    for path in sorted(PACKAGE.rglob("*.py")):
        source = path.read_text("utf-8")
        module = ".".join(path.relative_to(PACKAGE.parent).with_suffix("").parts)
        for node in ast.walk(ast.parse(source)) if ">>>" in source else ():
            if isinstance(node, ast.ClassDef | ast.FunctionDef):
                text = ast.get_docstring(node) or ""
                if ">>>" in text:
                    yield pytest.param(module, text, id=f"{module}.{node.name}")


@pytest.mark.parametrize(("module", "text"), list(docstrings_with_examples()))
def test_examples_run(module, text):
    names = dict(vars(importlib.import_module(module)))
    example = doctest.DocTestParser().get_doctest(text, names, module, None, 0)
    assert doctest.DocTestRunner(optionflags=doctest.ELLIPSIS).run(example).failed == 0

"""The last release, built from this repository's history, as a baseline in the same process."""

from __future__ import annotations

import functools
import importlib.util
import subprocess
import sys
import tempfile
from pathlib import Path
from types import ModuleType

COMMIT = "2d5e9b9"
ROOT = Path(__file__).parents[1]


@functools.cache
def released() -> ModuleType:
    """That release's package, which is built on first use."""
    target = ROOT / ".hosts" / f"released-{COMMIT}"
    if not target.exists():
        with tempfile.TemporaryDirectory() as folder:
            source = f"{folder}/source.tar"
            subprocess.run(["git", "archive", "-o", source, COMMIT], cwd=ROOT, check=True)
            install = ["pip", "install", "--quiet", "--no-deps", "--target", str(target), source]
            subprocess.run([sys.executable, "-m", *install], check=True)
    spec = importlib.util.spec_from_file_location("released", target / "partsort" / "__init__.py")
    assert spec
    assert spec.loader
    module = importlib.util.module_from_spec(spec)
    sys.modules[spec.name] = module
    spec.loader.exec_module(module)
    return module

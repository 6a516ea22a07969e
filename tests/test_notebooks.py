import os
import sys
from pathlib import Path

import pytest
from support import ROOT


@pytest.mark.no_sanitizer
@pytest.mark.filterwarnings("ignore:Proactor event loop")  # ZeroMQ, on Windows
@pytest.mark.parametrize(
    "path", sorted((ROOT / "notebooks").glob("*.ipynb")), ids=lambda path: path.stem
)
def test_a_notebook_runs_and_is_saved_with_small_outputs(path, folder, monkeypatch):
    nbformat, nbclient = pytest.importorskip("nbformat"), pytest.importorskip("nbclient")
    monkeypatch.setenv("PATH", f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}")
    notebook = nbformat.read(path, 4)
    assert any(cell.get("outputs") for cell in notebook.cells)
    assert path.stat().st_size < 400_000
    nbclient.execute(notebook, timeout=120)
    # A slider's function reports its errors in the widget, not by raising.
    assert '"output_type": "error"' not in nbformat.writes(notebook)

import os
import re
import sys
from pathlib import Path

import pytest
from support import ROOT


@pytest.mark.jupyter
@pytest.mark.filterwarnings("ignore:Proactor event loop")  # ZeroMQ, on Windows
@pytest.mark.parametrize(
    "path", sorted((ROOT / "notebooks").glob("*.ipynb")), ids=lambda path: path.stem
)
def test_a_notebook_runs_and_is_saved_with_small_outputs(path, folder, monkeypatch):
    nbformat, nbclient = pytest.importorskip("nbformat"), pytest.importorskip("nbclient")
    monkeypatch.setenv("PATH", f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}")
    notebook = nbformat.read(path, 4)
    # It opens with a picture, and none of its saved outputs needs a kernel.
    assert re.search("image/(png|gif|webp)", str(notebook.cells[1].outputs))
    assert "widget-view" not in nbformat.writes(notebook)
    assert path.stat().st_size < 400_000
    text = "".join(cell.source for cell in notebook.cells if cell.cell_type == "markdown")
    assert all((path.parent / target).is_file() for target in re.findall(r"\]\((.*?)\)", text))
    nbclient.execute(notebook, timeout=120)

import os
import shlex
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

import partsort
from partsort import _core
from partsort.base.runtime import SIMD_LEVELS
from partsort.cli import main

settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")

#: By a mark, the folders and files that have it. pyproject.toml says what each mark means.
MARKED = {
    "kernel": "base sort look order emit draw test_player test_ply test_sources test_embed "
    "test_concurrency test_references test_released_bits test_resources",
    "smoke": "base look test_keys test_layout test_camera test_sorter test_crossfade test_effect "
    "test_trajectory test_instance_columns test_pixel_audit test_csv test_formats test_ply "
    "test_pcache test_usd test_compressed_splats test_scene_keys test_player test_sources test_cli "
    "test_export test_render_frames test_concurrency test_docstrings test_embed test_public_api "
    "test_released_bits test_stored_data test_stored_pickles test_workers test_zoo",
}


@pytest.hookimpl(tryfirst=True)  # before -m selects
def pytest_collection_modifyitems(items):
    for item in items:
        for mark, places in MARKED.items():
            is_marked = {item.path.stem, item.path.parent.name} & set(places.split())
            if is_marked and not item.get_closest_marker("cluster"):
                item.add_marker(mark)


@pytest.fixture
def restore_settings():
    threads, simd = _core.settings()
    yield
    partsort.set_num_threads(threads)
    _core.set_simd(simd)


RUNTIMES = ["1-avx512", "2-avx512", "2-avx2", "3-portable", "8-avx2", "64-portable"]


@pytest.fixture(params=RUNTIMES)
def every_runtime(request, restore_settings):
    """Runs a test at several thread counts and SIMD levels, or the highest that the CPU has."""
    threads, simd = request.param.split("-")
    partsort.set_num_threads(int(threads))
    _core.set_simd(SIMD_LEVELS.index(simd))


@pytest.fixture
def folder(tmp_path, monkeypatch):
    """An empty working folder."""
    monkeypatch.chdir(tmp_path)
    return tmp_path


@pytest.fixture
def command(folder, capsys):
    """Runs the partsort command in this process: (exit code, standard output, standard error)."""

    def run(line):
        try:
            code = main(shlex.split(line))
        except SystemExit as stop:
            code = stop.code
        return code, *capsys.readouterr()

    return run


@pytest.fixture(scope="session")
def samples():
    folder = os.environ.get("PARTSORT_SAMPLE_DATA")
    if not folder:
        pytest.skip("PARTSORT_SAMPLE_DATA does not name the folder of real captures")
    return Path(folder)

import os
import shutil

import pytest
from support import run_python

import partsort
from partsort.base.cpus import cgroup_quota
from partsort.base.runtime import SIMD_LEVELS

INFO = "import partsort; info = partsort.build_info(); print(info['threads'], info['simd'])"


def test_the_thread_count_can_be_set(restore_settings):
    partsort.set_num_threads(5)
    assert partsort.get_num_threads() == partsort.build_info()["threads"] == 5
    with pytest.raises(ValueError, match="at least 1"):
        partsort.set_num_threads(0)


def test_the_environment_sets_threads_and_simd():
    assert (
        run_python(INFO, PARTSORT_NUM_THREADS="3", PARTSORT_SIMD="portable").stdout
        == "3 portable\n"
    )


@pytest.mark.parametrize("name", SIMD_LEVELS)
def test_each_simd_level_can_be_named_and_falls_to_what_the_cpu_has(name):
    highest = run_python(INFO, PARTSORT_SIMD="").stdout.split()[1]
    found = run_python(INFO, PARTSORT_SIMD=name.upper()).stdout.split()[1]
    assert found == min(name, highest, key=SIMD_LEVELS.index)


@pytest.mark.parametrize("name", ["PARTSORT_NUM_THREADS", "PARTSORT_SIMD"])
def test_a_bad_setting_is_named(name):
    assert f"ValueError: {name}" in run_python(INFO, check=False, **{name: "many"}).stderr


@pytest.mark.skipif(not hasattr(os, "sched_setaffinity"), reason="needs CPU affinity")
def test_the_default_is_the_cpus_that_the_process_may_use():
    pin = "import os; os.sched_setaffinity(0, [min(os.sched_getaffinity(0))]); "
    assert run_python(pin + INFO, PARTSORT_NUM_THREADS="").stdout.startswith("1 ")


def test_importing_brings_in_numpy_and_nothing_else():
    code = """
import sys, numpy
before = set(sys.modules)
import partsort
added = {name.split(".")[0] for name in set(sys.modules) - before}
print(*added - sys.stdlib_module_names - {"numpy"})
"""
    assert run_python(code).stdout == "partsort\n"


@pytest.mark.parametrize(
    ("membership", "files", "expected"),
    [
        ("0::/a/b", {"a/cpu.max": "150000 100000", "a/b/cpu.max": "max 100000"}, 2),
        ("0::/", {"cpu.max": "20000 100000"}, 1),
        ("0::/", {"cpu.max": "max 100000"}, None),
        # In a container, the top folder is the group that the host knows by a longer name.
        ("4:cpu,cpuacct:/docker/x", {"cpu/cpu.cfs_quota_us": "3", "cpu/cpu.cfs_period_us": "1"}, 3),
        ("4:cpu:/", {"cpu/cpu.cfs_quota_us": "-1", "cpu/cpu.cfs_period_us": "100000"}, None),
        ("", {}, None),
    ],
)
def test_a_cgroups_cpu_quota(tmp_path, membership, files, expected):
    tree = {f"sys/fs/cgroup/{name}": text for name, text in files.items()}
    for name, text in (tree | {"proc/self/cgroup": membership}).items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text + "\n")
    assert cgroup_quota(tmp_path) == expected


@pytest.mark.no_sanitizer
def test_an_unbuilt_clone_that_hides_an_installed_copy_is_named(folder):
    built_files = shutil.ignore_patterns("*.so", "*.pyd", "__pycache__")
    shutil.copytree(partsort.__path__[0], folder / "partsort", ignore=built_files)
    # An editable install would lend the clone its extension, through a finder of its own.
    code = "import sys; sys.meta_path[:] = [f for f in sys.meta_path if 'Editable' not in repr(f)]"
    error = run_python(f"{code}; import partsort", check=False).stderr.splitlines()[-1]
    assert error.startswith(f"ImportError: partsort was imported from {folder / 'partsort'},")
    assert "another folder" in error

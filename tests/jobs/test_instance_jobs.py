"""A scene with instances goes through every job and format."""

from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import partsort
from partsort import io, viz

CAMERA = partsort.Camera((0, 1, 9), (0, 0, -1))
EYE = "--eye 0 1 9 --target 0 1 0"
LAST = 2**21 - 1
TEXT = f"""fps = 24
frames = "10-12"
[[effect]]
name = "dust"
rate = 60
lifetime = 1
velocity_spread = 1
color = [1, 0, 0]
[[effect]]
bursts = [[0, 5]]
lifetime = 1
velocity_spread = 1
[[instance]]
position = [-3, 0, 0]
[[instance]]
id = {LAST}
start = 0.1
position = [3, 0, 0]
"""


@pytest.fixture(params=["", "spin_deg = 9\n"], ids=["a gap in the row", "no gap"])
def scene(folder, request):
    (folder / "a.toml").write_text(TEXT.replace("rate = 60\n", f"rate = 60\n{request.param}"))
    return io.read_scene("a.toml")


def assert_same_particles(table, live):
    assert set(live["instance"]) == {0, LAST}
    table, live = table[np.argsort(table["id"])], live[np.argsort(live["id"])]
    for name in live.dtype.names:
        assert table[name].astype(live[name].dtype).tolist() == live[name].tolist(), name


@pytest.mark.parametrize("name", ["a.##.ply", "a.##.npy", "a.##.csv", "a.usd"])
@pytest.mark.parametrize("order", ["", "--order steady", "--order crossfade --depth-step 1"])
def test_a_bake_is_sorted_and_audited_with_its_ids_exact(scene, command, name, order):
    if name.endswith("usd"):
        pytest.importorskip("pxr.Usd")
    assert command(f"bake a.toml -o {name}")[0] == 0
    assert_same_particles(io.read_points(name, frame=11), scene.at(11))
    assert command(f"sort {name} -o sorted/{name} {EYE} {order}")[0] == 0
    drawn = io.read_points(f"sorted/{name}", frame=11)
    assert_same_particles(drawn[np.unique(drawn["id"], return_index=True)[1]], scene.at(11))
    assert command(f"audit sorted/{name} {EYE} --max-inversion 2 --pixels")[0] == 0


@pytest.mark.parametrize("name", ["a.ply", "a.npy", "a.csv"])
def test_its_table_is_written_as_it_is(scene, name):
    live = scene.at(11)
    order = partsort.sort_particles(live, camera=CAMERA)
    assert (np.diff(live["z"][order]) >= 0).all()
    io.write_points(name, live)
    assert_same_particles(io.read_points(name), live)


def test_a_pcache_keeps_each_id_within_its_instance(scene):
    io.bake(scene, "a.##.pcache")
    cache, live = io.read_points("a.11.pcache"), scene.at(11)
    assert sorted(cache["id"]) == sorted(live["id"])
    io.write_points("a.pcache", live, encoding="ascii")
    rows = Path("a.pcache").read_text().partition("end_header\n")[2].splitlines()
    assert [float(row.split()[0]) for row in rows] == (live["id"] % 2**32).tolist()


def test_a_pcache_leaves_a_tables_own_ids_and_instances_apart(folder):
    io.write_points("a.pcache", {"x": 0, "y": 0, "z": 0, "id": [7, 8], "instance": [1, 2]})
    assert io.read_points("a.pcache")["id"].tolist() == [7, 8]


def test_workers_write_the_same_bytes(scene, folder, command):
    assert command("bake a.toml -o one.##.npy")[0] == 0
    assert command("bake a.toml -o two.##.npy --jobs 2")[0] == 0
    assert (folder / "one.12.npy").read_bytes() == (folder / "two.12.npy").read_bytes()


@pytest.mark.parametrize(
    "change", ["start=0.2", "stop=9", "id=5", "seed=5", "scale=2", "rotation=[0,1,0,0]"]
)
def test_resume_notices_a_changed_instance(scene, command, change):
    assert command("bake a.toml -o a.##.ply --frames 10")[0] == 0
    code, _, error = command(f"bake a.toml -o a.##.ply --resume --set instance.2.{change}")
    assert code == 2
    assert "baked from another scene" in error
    assert command("bake a.toml -o a.##.ply --resume")[1].startswith("wrote 2 files")


def test_pictures_show_each_instance(scene, folder, command):
    assert command(f"render a.toml -o a.png --frames 12 {EYE} --size 200 100")[0] == 0
    red, green, _ = np.asarray(Image.open("a.png").convert("RGB"), int).T
    thirds = [bool((part > 50).any()) for part in np.split(red - green, [85, 115])]
    assert thirds == [True, False, True]
    assert command(f"audit a.toml {EYE}")[0] == 0
    assert command("view a.toml -o a.html --no-open")[0] == 0
    assert (folder / "a.html").stat().st_size > 10_000
    assert len(viz.compare_orders(scene, camera=CAMERA)) == 4

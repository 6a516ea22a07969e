"""Pictures of a .pscene."""

from pathlib import Path

import numpy as np
import pytest
from one_picture import gallery_scene
from PIL import Image
from support import DATA

from partsort import io, viz


@pytest.mark.parametrize("name", ["campfire", "footsteps"])
def test_a_pscene_is_drawn_as_its_scene_is(folder, name):
    scene = gallery_scene(name).replace(start_frame=0)
    Path("a.pscene").write_bytes(scene.pack())
    options = {"frames": 60, "camera": scene.camera_at(60), "size": (160, 120), "fps": scene.fps}
    packed, own = (
        np.asarray(Image.open(viz.render_frames(source, "a.png", **options)[0]))
        for source in ("a.pscene", scene)
    )
    assert own.std() > 5
    assert np.array_equal(packed, own)


def test_the_commands_play_a_pscene_to_its_end_with_no_camera(command):
    Path("a.pscene").write_bytes(gallery_scene("explosion").pack())
    assert command("render a.pscene --size 32 24 -o a.####.png")[0] == 0
    assert len(list(Path().glob("a.*.png"))) == 24 * gallery_scene("explosion").duration_us / 1e6
    old = viz.view(DATA / "stored/v3/scene.pscene")
    assert old.save("a.html").stat().st_size > 10_000


def test_other_jobs_and_other_looks_are_refused(folder):
    Path("a.pscene").write_bytes(gallery_scene("smoke").pack())
    for job in (
        lambda: io.bake("a.pscene", "a.####.ply", frames=3),
        lambda: io.audit_files("a.pscene"),
    ):
        with pytest.raises(ValueError, match="only pictures take it"):
            job()
    with pytest.raises(ValueError, match="packed with its looks"):
        viz.render_frames("a.pscene", "a.png", frames=3, look="flame")

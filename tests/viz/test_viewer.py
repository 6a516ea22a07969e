"""The kernel's side of the viewer, and the saved page as text. The tests in hosts draw them."""

import copy
import gc
import html
import json
import pickle
import re
import weakref
import webbrowser
from importlib import resources
from pathlib import Path

import numpy as np
import pytest

import partsort
from partsort import Camera, io

viz = pytest.importorskip("partsort.viz")
script = pytest.importorskip("partsort.viz.scripts").script
pytest.importorskip("anywidget")
traitlets = pytest.importorskip("traitlets")

CAMERA = Camera.look_at((0, 1, 4), (0, 0.5, 0))
LENS = {"eye": [4, 0, 0], "forward": [-1, 0, 0], "up": [0, 1, 0], "fov_y_deg": 50}
LENS |= {"ortho_height": None, "shift": [0, 0]}
SMOKE = partsort.Effect(60, lifetime_us=(500_000, 10**6), velocity_spread=1, size=0.9)
CLOUD = np.random.default_rng(0).normal(size=(50, 3))


def joined(value, parts):
    if isinstance(value, dict):
        if "buffer" in value:
            return bytes(parts[value["buffer"]])
        return {key: joined(item, parts) for key, item in value.items()}
    return [joined(item, parts) for item in value] if isinstance(value, list) else value


def opening(viewer):
    """The setup and the first answer, as the page gets them."""
    state = viewer.get_state()["_opening"]
    setup, answer = joined(json.loads(json.dumps(state["header"])), state["parts"]).values()
    scene, at = setup["scene"], setup["texturesAt"]
    return setup | {"scene": scene[:at] + viewer.get_state()["_textures"] + scene[at:]}, answer


def ask(viewer, **request):
    sent = []
    viewer.send = lambda header, parts=(): sent.append(
        joined(json.loads(json.dumps(header)), parts)
    )
    setup, _ = opening(viewer)
    usual = {"view": "a", "number": 1, "serial": setup["serial"], "index": 0, "camera": LENS}
    viewer._handle_custom_msg(usual | {"needsCloud": True} | request, [])
    (reply,) = sent
    return reply["answer"]


def test_a_cloud_is_sent_once_and_then_only_the_orders_of_functions():
    def mine(table, camera):
        return partsort.sort_particles(table, camera=camera)[::-1].tolist()

    viewer = viz.view(CLOUD, orders=["exact", mine])
    setup, first = opening(viewer)
    assert [(pane["name"], bool(pane["order"])) for pane in setup["panes"]] == [
        ("exact", True),
        ("mine", False),
    ]
    places = partsort.positions(np.frombuffer(first["cloud"]["sprites"], partsort.SPRITE))
    np.testing.assert_allclose(places + first["cloud"]["origin"], CLOUD, atol=1e-6)
    answer = ask(viewer, needsCloud=False)
    assert answer["cloud"] is answer["orders"][0] is None
    rows = np.frombuffer(answer["orders"][1]["draws"], partsort.DRAW)["row"]
    assert rows.tolist() == np.argsort(-CLOUD[:, 0]).tolist()


def test_a_scene_travels_packed_with_its_times():
    setup, answer = opening(viz.view(SMOKE, frames="24-25"))
    assert setup["scene"][32:] in io.Scene(SMOKE, order="rows").pack()  # which adds the extent
    assert np.frombuffer(setup["times"], "i8").tolist() == [
        partsort.frame_time_us(frame, 24) for frame in (24, 25)
    ]
    assert answer["cloud"] is None


def test_it_opens_on_a_frame_that_shows_something():
    assert viz.view([CLOUD[:0], CLOUD[:2], CLOUD[:30], CLOUD]).frame == 2


def test_frame_and_camera_are_traits_that_the_page_and_python_both_set():
    viewer, other, seen = viz.view(SMOKE, frames="20-30"), viz.view(SMOKE, frames="20-30"), []
    own_camera = viewer.camera
    for name in ("frame", "camera"):
        traitlets.link((viewer, name), (other, name))
    other.observe(lambda change: seen.append(change.new), ["frame", "camera"])
    viewer.set_state({"frame": 27.0})
    viewer.set_state({"_lens": LENS})
    viewer.camera = None
    other.frame = 22
    assert seen == [27, Camera((4, 0, 0), (-1, 0, 0)), own_camera, 22]
    assert (viewer.get_state()["frame"], viewer.get_state()["_lens"]) == (22, None)
    with pytest.raises(ValueError, match="no frame 31; they go from 20 to 30"):
        viewer.frame = 31
    with pytest.raises(TypeError, match="camera must be"):
        viewer.camera = (0, 0, 1)


def test_the_camera_follows_the_sources_until_one_is_chosen():
    cameras = [Camera.look_at((x, 0, 5), (0, 0, 0)) for x in range(3)]
    viewer = viz.view(CLOUD, camera=cameras)
    viewer.frame = 1
    assert viewer.camera == cameras[1]
    viewer.camera = viewer.camera
    viewer.frame = 2
    assert viewer.camera == cameras[1]


def test_a_new_source_keeps_the_view_and_outdates_requests():
    viewer = viz.view(SMOKE, frames="20-30")
    viewer.frame = 27
    camera, (setup, _) = viewer.camera, opening(viewer)
    viewer.source = SMOKE.replace(velocity_spread=9)
    assert (viewer.frame, viewer.camera) == (27, camera)
    assert ask(viewer, serial=setup["serial"]) is None


def test_a_new_source_keeps_the_frames_number():
    viewer = viz.view(io.Scene(SMOKE, frames="20-30"))
    viewer.frame = 27
    viewer.source = io.Scene(SMOKE, frames="1-30")
    assert viewer.frame == 27


def test_textures_are_sent_only_when_they_change():
    smoke = SMOKE.replace(look=partsort.Look("smoke"))
    viewer, sizes = viz.view(smoke), []
    viewer._send = lambda _, buffers: sizes.append(sum(map(len, buffers)))
    for changes, is_sent in [
        ({"drag": 2}, False),
        ({"look": smoke.look.replace(additive=[(0, 1), (1, 0)])}, False),
        ({"look": partsort.Look("flame")}, True),
    ]:
        viewer.source = smoke.replace(**changes)
        assert (sizes[-1] > 10_000) == is_sent
        assert opening(viewer)[0]["scene"][32:] in io.Scene(viewer.source, order="rows").pack()


@pytest.mark.parametrize(
    ("up", "vector"), [("Z", (0, 0, 1)), ("-y", (0, -1, 0)), ("+x", (1, 0, 0))]
)
def test_up_is_chosen_with_a_camera_or_without(up, vector):
    assert (
        viz.view(CLOUD, up=up).camera.up
        == viz.view(CLOUD, camera=CAMERA, up=up).camera.up
        == vector
    )


def test_a_column_colours_the_particles_on_one_scale():
    frames = [{"x": [0, 1], "y": 0, "z": 0, "heat": heat} for heat in ([10, 20], [20, 30])]
    viewer = viz.view(frames, color="heat", display="raw")
    setup, _ = opening(viewer)
    assert (setup["legend"]["low"], setup["legend"]["high"]) == ("10", "30")
    sprites = np.frombuffer(ask(viewer, index=1)["cloud"]["sprites"], partsort.SPRITE)
    viridis = pytest.importorskip("matplotlib").colormaps["viridis"]([0.5, 1.0])
    np.testing.assert_allclose(
        sprites[["red", "green", "blue", "alpha"]].tolist(), viridis, atol=1e-3
    )


def test_errors_are_answers():
    viewer = viz.view(
        [CLOUD, *[{"x": [1]}] * 1, *[CLOUD] * 30], orders=["exact", lambda t, c: [99]]
    )
    assert re.search("order.*99", ask(viewer)["orders"][1]["error"])
    assert "frame 1" in ask(viewer, index=1)["error"]


def test_a_closed_viewer_holds_nothing():
    viewer = viz.view(CLOUD)
    table = weakref.ref(viewer._feed.preview.source.particles(None).records)
    viewer.close()
    gc.collect()
    assert table() is None
    with pytest.raises(ValueError, match="closed"):
        viewer.save("a.html")


def test_a_reader_with_no_kernel_gets_a_picture():
    data, _ = viz.view(CLOUD, orders=["rows", "exact"])._repr_mimebundle_()
    assert data["image/png"].startswith(b"\x89PNG")
    assert data["text/plain"] == "<Viewer of the table at frame 0: rows, exact>"


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"orders": []}, "1 to 6 panes"),
        ({"orders": "best"}, "order must be"),
        ({"step": 1}, "'step'"),
        ({"up": "north"}, "up must be"),
        ({"color": "heat"}, "column 'heat' to colour by"),
    ],
)
def test_bad_arguments_are_refused_at_once(options, message):
    with pytest.raises((ValueError, TypeError), match=message):
        viz.view(CLOUD, **options)


def saved_headers(path):
    found = re.findall('data-header="(.*?)"', Path(path).read_text("utf-8"))
    return [json.loads(html.unescape(header)) for header in found]


def test_the_command_writes_a_page_and_opens_it(command, monkeypatch):
    opened = []
    monkeypatch.setattr(webbrowser, "open", lambda url: not opened.append(url))
    io.bake(io.Scene(SMOKE), "a&b.#.ply", frames="1-3")
    assert command("view 'a&b.#.ply' --orders rows exact --up -z --color x -o a.html")[0] == 0
    assert opened == [Path("a.html").resolve().as_uri()]
    first, *answers = saved_headers("a.html")
    assert first["setup"]["cameras"][0]["up"] == [0, 0, -1]
    assert first["setup"]["legend"]["column"] == "x"
    assert [answer["index"] for answer in answers] == [0, 1, 2]
    page = Path("a.html").read_text("utf-8")
    assert "<title>a&amp;b.#.ply" in page
    assert not re.search(r'https?:|\bsrc=| from "(?!data:)', page)
    for module in (resources.files("partsort.viz") / "web").iterdir():
        if module.name.endswith(".js"):
            foreign = r'https?:| from "(?!\./|three")|\.(toS|s)ort(ed)?\('
            assert not re.search(foreign, module.read_text("utf-8"))


def test_a_scene_with_every_built_in_texture_is_a_page_of_under_a_megabyte(folder):
    looks = map(partsort.Look, ("smoke", "flame", "spark", "ring"))
    effects = [SMOKE.replace(look=look, emitter_id=i) for i, look in enumerate(looks)]
    assert viz.view(io.Scene(effects), frames="1-1000").save("a.html").stat().st_size < 10**6


def test_a_scene_is_exported_for_the_web(command):
    command("new sparks")
    assert command("export sparks.toml --web site")[0] == 0
    assert Path("site/scene.pscene").read_bytes() == io.read_scene("sparks.toml").pack()
    assert not re.search("^import", Path("site/partsort.js").read_text("utf-8"), re.MULTILINE)


def test_a_page_past_the_limit_is_refused_with_a_range_that_fits(folder, monkeypatch):
    def cloud_at(frame):
        return CLOUD + frame

    with pytest.raises(ValueError, match=r"the most is 250; show fewer.*--frames 1-\d+"):
        viz.view(cloud_at, frames="1-900000").save("a.html")
    assert not list(folder.iterdir())
    monkeypatch.setattr("partsort.viz.page.MAX_PAGE_BYTES", 100_000)
    with pytest.raises(ValueError, match="show fewer") as caught:
        viz.view(cloud_at, frames="30-200").save("a.html")
    fitting = re.search(r"--frames (\S+)", str(caught.value))[1]
    size = viz.view(cloud_at, frames=fitting).save("a.html").stat().st_size
    assert 50_000 < size - len(script("page.js")) < 105_000


@pytest.mark.parametrize(
    "clone", [copy.copy, copy.deepcopy, lambda v: pickle.loads(pickle.dumps(v))]
)
def test_a_copy_is_at_the_same_place(clone):
    viewer = viz.view(SMOKE, frames="20-30", orders="buckets", depth_step=9)
    viewer.frame, viewer.camera = 27, CAMERA
    assert not re.search(rb"partsort[.\w]*\._", pickle.dumps(viewer))
    other = clone(viewer)
    assert (other.frame, other.camera) == (27, CAMERA)
    (setup, _), (own_setup, _) = opening(other), opening(viewer)
    assert setup | {"serial": 0} == own_setup | {"serial": 0}

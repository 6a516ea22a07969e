"""The kernel's side of the viewer, and the saved page as text. hosts/browser.py draws them."""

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
from support import assert_same

import partsort
from partsort import Camera, io

viz = pytest.importorskip("partsort.viz")
script = pytest.importorskip("partsort.viz._web").script
pytest.importorskip("anywidget")

CAMERA = Camera.look_at((0, 1, 4), (0, 0.5, 0))
LENS = {"eye": [4, 0, 0], "forward": [-1, 0, 0], "up": [0, 1, 0], "fov_y_deg": 50}
LENS |= {"ortho_height": None, "shift": [0, 0]}
SMOKE = partsort.Effect(60, lifetime_us=(500_000, 10**6), velocity_spread=1, size=0.9)
CLOUD = np.random.default_rng(0).normal(size=(50, 3))


def ask(viewer, **request):
    sent = []
    viewer.send = lambda header, parts=(): sent.append((json.loads(json.dumps(header)), parts))
    usual = {"view": "a", "epoch": viewer._epoch, "index": 0, "camera": None, "tremble": False}
    viewer._handle_custom_msg(usual | request, [])
    ((header, parts),) = sent
    return header, dict(zip(header["buffers"], map(bytes, parts), strict=True))


def test_a_still_cloud_without_ids_is_sent_once_and_then_only_its_orders():
    def mine(table, camera):
        return partsort.sort_particles(table, camera=camera)[::-1].tolist()

    viewer = viz.view(CLOUD, orders=["exact", mine])
    first, buffers = ask(viewer, epoch=-1)
    assert first["setup"]["panes"] == ["exact", "mine"]
    places = np.frombuffer(buffers["places"], "f4").reshape(-1, 4)[:, :3]
    np.testing.assert_allclose(places + first["origin"], CLOUD, atol=1e-6)
    _, buffers = ask(viewer, camera=LENS, has=first["cloud"])
    far_first = np.argsort(CLOUD[:, 0]).astype("u4")
    assert buffers == {"order 0": far_first.tobytes(), "order 1": far_first[::-1].tobytes()}
    assert viewer.camera == Camera((4, 0, 0), (-1, 0, 0))


def test_each_frame_says_where_the_rows_of_the_last_one_went():
    viewer = viz.view(SMOKE, camera=CAMERA, frames="20-30", orders="crossfade", depth_step=0.5)
    header, buffers = ask(viewer, index=5, has=ask(viewer)[0]["cloud"])
    before, now = (SMOKE.at(partsort.frame_time_us(f, 24))["id"].tolist() for f in (20, 25))
    rows = [now.index(own) if own in now else -1 for own in before]
    assert -1 in rows
    assert np.frombuffer(buffers["rows"], "i4").tolist() == rows
    assert (viewer.frame, header["frame"], header["panes"][0]["words"]) == (25, "25", 3)


def test_what_python_sets_outlasts_a_request_that_was_on_its_way():
    viewer = viz.view(SMOKE, frames="20-30")
    viewer.frame, viewer.camera = 27, CAMERA
    header, _ = ask(viewer, epoch=0, index=1, camera=LENS)
    assert (viewer.frame, viewer.camera, header["setup"]["index"]) == (27, CAMERA, 7)
    viewer.camera = None
    chosen = viewer.camera
    viewer.source = SMOKE.replace(velocity_spread=9)
    assert (viewer.frame, viewer.camera) == (27, chosen)
    with pytest.raises(ValueError, match="no frame 31; they go from 20 to 30"):
        viewer.frame = 31


def test_a_tremble_moves_the_picture_and_not_the_camera():
    viewer = viz.view(CLOUD, camera=CAMERA)
    eyes = np.array([ask(viewer, tremble=True)[0]["camera"]["eye"] for _ in range(2)])
    assert 0 < np.abs(eyes[0] - eyes[1]).max() < 0.02
    assert viewer.camera == CAMERA


def test_errors_are_answers():
    viewer = viz.view(
        [CLOUD, *[{"x": [1]}] * 1, *[CLOUD] * 30], orders=["exact", lambda t, c: [99]]
    )
    header, buffers = ask(viewer)
    assert re.search("order.*99", header["panes"][1]["error"])
    assert "order 0" in buffers
    assert "frame 1" in ask(viewer, index=1)[0]["error"]


def test_a_closed_viewer_holds_nothing():
    viewer = viz.view(CLOUD)
    ask(viewer)
    table = weakref.ref(viewer._feed._last.particles.records)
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
    assert command("view 'a&b.#.ply' --orders rows exact -o a.html")[0] == 0
    assert opened == [Path("a.html").resolve().as_uri()]
    assert_same([header["count"] for header in saved_headers("a.html")], [2, 5, 7])
    page = Path("a.html").read_text("utf-8")
    assert "<title>a&amp;b.#.ply" in page
    assert not re.search(r'https?:|\bsrc=| from "(?!data:)', page)
    for module in (resources.files("partsort.viz") / "web").iterdir():
        assert not re.search(r'https?:| from "(?!\./)|\.sort\(', module.read_text("utf-8"))


def test_a_page_past_the_limit_is_refused_with_a_range_that_fits(folder, monkeypatch):
    with pytest.raises(ValueError, match=r"the most is 250; show fewer.*--frames 1-\d+"):
        viz.view(SMOKE, frames="1-900000").save("a.html")
    assert not list(folder.iterdir())
    monkeypatch.setattr("partsort.viz.page.MAX_PAGE_BYTES", 100_000)
    with pytest.raises(ValueError, match="show fewer") as caught:
        viz.view(SMOKE, frames="30-200").save("a.html")
    fitting = re.search(r"--frames (\S+)", str(caught.value))[1]
    size = viz.view(SMOKE, frames=fitting).save("a.html").stat().st_size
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
    assert ask(other, epoch=-1)[1] == ask(viewer, epoch=-1)[1]

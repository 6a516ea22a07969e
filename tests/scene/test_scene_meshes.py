"""Meshes that a scene reads from files."""

import numpy as np
import pytest

from partsort import io, positions
from partsort.formats.triangles import triangles_of

L_SHAPE = [(2, 1), (1, 1), (1, 2), (0, 2), (0, 0), (2, 0)]


def effect_of(folder, lines):
    scene = f"fps = 24\n[[effect]]\nbursts = [[1, 4000]]\nlifetime = 9\n{lines}"
    (folder / "a.toml").write_text(scene)
    return io.read_scene("a.toml").effects[0]


def effect_on_face(folder, outline):
    count = len(outline)
    (folder / "a.ply").write_text(
        f"ply\nformat ascii 1.0\nelement vertex {count}\n"
        "property float x\nproperty float y\nproperty float z\n"
        "element face 1\nproperty list int int vertex_indices\nend_header\n"
        + "".join(f"{x} {y} 0\n" for x, y in outline)
        + " ".join(map(str, [count, *range(count)]))
        + "\n"
    )
    return effect_of(folder, 'shape.mesh = "a.ply"\nspeed = 1')


@pytest.mark.parametrize("turn", [1, -1])
@pytest.mark.parametrize("first", range(6))
def test_a_concave_face_emits_evenly_within_itself(folder, first, turn):
    live = effect_on_face(folder, np.roll(L_SHAPE, first, axis=0)[::turn]).at(10**6)
    squares = np.histogram2d(live["x"], live["y"], 2, [(0, 2)] * 2)[0]
    assert squares[1, 1] == 0
    np.testing.assert_allclose(squares.flat[:3], 4000 / 3, 0.08)
    assert set(live["vz"]) == {turn}


def test_a_convex_face_is_a_fan_from_its_first_corner(folder):
    with_corners_in_line = [(0, 0), (0.1, 0.03), (0.7, 0.21), (1, 1), (0, 1)]
    triangles = effect_on_face(folder, with_corners_in_line).shape.triangles
    assert triangles.tolist() == [[0, 1, 2], [0, 2, 3], [0, 3, 4]]


def outlines():
    """Stars, combs on a grid, spirals and a square with a hole, each from any corner."""
    rng = np.random.default_rng(0)
    for count in rng.integers(4, 40, 60):
        angles = (np.arange(count) + rng.uniform(0, 0.9, count)) * 2 * np.pi / count
        yield rng.uniform(0.1, 1, (count, 1)) * np.c_[np.cos(angles), np.sin(angles)]
        teeth = [(x + side, top) for x, top in enumerate(rng.integers(1, 4, 9)) for side in (0, 1)]
        yield np.array([(0, 0), (9, 0), *teeth[::-1]], float)
    angles = np.linspace(1, 20, 90)
    arm = np.c_[np.cos(angles), np.sin(angles)]
    yield np.r_[arm * (angles[:, None] + 2), (arm * angles[:, None])[::-1]]
    hole = [(1, 1), (1, 2), (2, 2), (2, 1), (1, 1)]
    for first in range(10):
        yield np.roll(np.array([(0, 0), (3, 0), (3, 3), (0, 3), (0, 0), *hole], float), first, 0)


def test_triangles_cover_what_earcuts_do(caplog):
    earcut = pytest.importorskip("mapbox_earcut")
    rng = np.random.default_rng(1)

    def times_covered(triangles, points):
        starts, edges = triangles[:, :, None], (np.roll(triangles, -1, 1) - triangles)[:, :, None]
        offsets = points - starts
        sides = edges[..., 0] * offsets[..., 1] - edges[..., 1] * offsets[..., 0]
        return ((sides > 0).all(axis=1) | (sides < 0).all(axis=1)).sum(axis=0)

    flat = list(outlines())
    tilts = [np.linalg.qr(rng.normal(size=(3, 3)))[0][:2] for _ in flat]
    vertices = np.concatenate([outline @ tilt for outline, tilt in zip(flat, tilts, strict=True)])
    sizes = np.array(list(map(len, flat)))
    triangles = np.concatenate(flat)[triangles_of(vertices, sizes, np.arange(len(vertices)))]
    for outline, ours in zip(flat, np.split(triangles, np.cumsum(sizes - 2)[:-1]), strict=True):
        theirs = earcut.triangulate_float64(outline, np.array([len(outline)], np.uint32))
        points = rng.uniform(outline.min(axis=0), outline.max(axis=0), (300, 2))
        expected = times_covered(outline[theirs.reshape(-1, 3)], points)
        assert times_covered(ours, points).tolist() == expected.tolist()
    assert not caplog.text


def test_a_face_that_crosses_itself_is_reported(folder, caplog):
    effect_on_face(folder, [(0, 0), (3, 0), (0, 1), (1, 1)])
    assert "crosses itself" in caplog.text


def test_a_concave_face_past_the_limit_is_refused(folder):
    saw = [(0, -1), (10_000, -1), *[(x, x % 2) for x in range(10_000, 0, -1)]]
    with pytest.raises(ValueError, match="10,002 corners, and the most is 10,000"):
        effect_on_face(folder, saw)


PROP = """#usda 1.0
def Xform "other" {}
def Xform "prop" {
    double3 xformOp:translate.timeSamples = { 0: (10, 0, 0), 48: (10, 8, 0) }
    float xformOp:rotateZ.timeSamples = { 0: 30, 48: 130 }
    float3 xformOp:scale = (-2, 3, 1)
    uniform token[] xformOpOrder = ["xformOp:translate", "xformOp:rotateZ", "xformOp:scale"]
    def Mesh "body" {
        point3f[] points = [(0, 0, 0), (1, 0, 0), (0, 1, 0)]
        int[] faceVertexCounts = [3]
        int[] faceVertexIndices = [0, 1, 2]
        double3 xformOp:translate = (1, 0, 2)
        uniform token[] xformOpOrder = ["xformOp:translate"]
    }
}"""


@pytest.mark.parametrize("space", ["world", "local"])
@pytest.mark.parametrize("prim", [', prim = "/prop"', ', prim = "body"', ""])
def test_a_mesh_under_its_origin_is_placed_once(folder, caplog, prim, space):
    usd, geom = pytest.importorskip("pxr.Usd"), pytest.importorskip("pxr.UsdGeom")
    (folder / "a.usda").write_text(PROP)
    lines = f'shape.mesh = "a.usda"\norigin = {{ usd = "./a.usda"{prim} }}\nspace = "{space}"'
    live = effect_of(folder, f"{lines}\nspeed = 1").at(10**6)
    stage = usd.Stage.Open("a.usda")
    matrix = geom.Xformable(stage.GetPrimAtPath("/prop/body")).ComputeLocalToWorldTransform(24)
    x, y, z, _ = (np.c_[positions(live), np.ones(len(live))] @ np.array(matrix.GetInverse())).T
    np.testing.assert_allclose([x.min(), y.min(), (x + y).max(), z.max()], [0, 0, 1, 0], atol=5e-3)
    assert (live["vz"] > 0.99).all()
    assert not caplog.text


@pytest.mark.parametrize("origin", ["", 'origin = { usd = "a.usda", prim = "/other" }'])
def test_a_mesh_that_moves_without_its_origin_is_followed(folder, origin):
    pytest.importorskip("pxr.Usd")
    (folder / "a.usda").write_text(PROP)
    live = effect_of(folder, f'shape.mesh = "a.usda"\n{origin}').at(10**6)
    turn = np.radians(80)  # half way; the triangle's centre is at (-8/3, 1) before it is turned
    centre = 10 - 8 / 3 * np.cos(turn) - np.sin(turn), 4 - 8 / 3 * np.sin(turn) + np.cos(turn), 2
    np.testing.assert_allclose(positions(live).mean(axis=0), centre, atol=0.05)

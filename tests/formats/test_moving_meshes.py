"""Meshes in USD that move or deform, against where USD itself puts their points."""

import numpy as np
import pytest

from partsort import io, positions

Usd = pytest.importorskip("pxr.Usd")
from pxr import UsdGeom, UsdSkel  # noqa: E402

FACE = "int[] faceVertexCounts = [3]\nint[] faceVertexIndices = [0, 1, 2]"
TRIANGLE = "[(0, 0, 0), (1, 0, 0), (0, 1, 0)]"
STILL = f"point3f[] points = {TRIANGLE}"
DEFORMING = f"point3f[] points.timeSamples = {{ 0: {TRIANGLE}, 30: [(0,0,1), (2,0,0), (0,1,3)] }}"


def moved(operation, samples):
    kind = "float" if operation.startswith("rotate") else "float3"
    return (
        f"{kind} xformOp:{operation}.timeSamples = {{ {samples} }}\n"
        f'uniform token[] xformOpOrder = ["xformOp:{operation}"]'
    )


def prop(outer, points, face=FACE, header=""):
    mesh = f'def Mesh "body" {{\n{face}\n{points}\n}}'
    return f'#usda 1.0\n({header})\ndef Xform "prop" {{\n{outer}\n{mesh}\n}}'


def effect_on(folder, text, lines="", top="fps = 24"):
    (folder / "a.usda").write_text(text)
    effect = f'[[effect]]\nrate = 100\nlifetime = 9\nshape.mesh = "a.usda"\n{lines}'
    (folder / "a.toml").write_text(f"{top}\n{effect}")
    return io.read_scene("a.toml").effects[0]


def check_births(effect, stage, code_at, tolerance=3e-3):
    """Each particle, which stays where it was born, is on the triangle of that time."""
    mesh, live = UsdGeom.Mesh(stage.GetPrimAtPath("/prop/body")), effect.at(2_500_000)
    assert len(live) == 250
    for place, age_us in zip(positions(live), live["age_us"], strict=True):
        code = code_at(2.5 - age_us / 1e6)
        matrix = mesh.ComputeLocalToWorldTransform(code)
        a, b, c = (np.array(matrix.Transform(point)) for point in mesh.GetPointsAttr().Get(code))
        normal = np.cross(b - a, c - a)
        axes = np.stack([b - a, c - a, normal / np.linalg.norm(normal)], axis=1)
        u, v, height = np.linalg.solve(axes, place - a)
        assert max(-u, -v, u + v - 1, abs(height)) < tolerance


MOTIONS = {
    "deforms": ("", DEFORMING),
    "slides": (moved("translate", "0: (0, 0, 0), 48: (0, 0, 9)"), STILL),
    "turns twice between two keys": (moved("rotateY", "0: 0, 48: 720"), STILL),
    "turns twice in a frame": (moved("rotateY", "10: 0, 11: 720"), STILL),
    "turns and deforms": (moved("rotateX", "6: 0, 48: 200"), DEFORMING),
    "grows and deforms": (moved("scale", "0: (1, 1, 1), 48: (3, 1, 2)"), DEFORMING),
}


@pytest.mark.parametrize("motion", MOTIONS)
def test_a_mesh_is_followed(folder, caplog, motion):
    effect = effect_on(folder, prop(*MOTIONS[motion]))
    check_births(effect, Usd.Stage.Open("a.usda"), lambda seconds: 24 * seconds)
    assert len(effect.shape.times_us) <= (2 if motion in ("deforms", "slides") else 300)
    assert not caplog.text


@pytest.mark.parametrize("motion", ["slides", "turns and deforms", "grows and deforms"])
def test_a_mesh_under_its_origin_is_moved_once(folder, motion):
    origin = 'origin = { usd = "a.usda", prim = "/prop" }'
    effect = effect_on(folder, prop(*MOTIONS[motion]), origin)
    check_births(effect, Usd.Stage.Open("a.usda"), lambda seconds: 24 * seconds)
    assert (effect.shape.times_us is None) == (motion == "slides")


@pytest.mark.parametrize(("header", "rate"), [("", 30), ("timeCodesPerSecond = 12", 12)])
def test_it_plays_at_the_scenes_rate_from_its_start_frame(folder, header, rate):
    text = prop(*MOTIONS["turns and deforms"], header=header)
    effect = effect_on(folder, text, top="fps = 30\nstart_frame = 15")
    check_births(effect, Usd.Stage.Open("a.usda"), lambda seconds: rate * (seconds + 0.5))


def test_samples_that_are_all_alike_are_a_still_mesh(folder):
    alike = f"point3f[] points.timeSamples = {{ 0: {TRIANGLE}, 9: {TRIANGLE} }}"
    assert effect_on(folder, prop("", alike)).shape == effect_on(folder, prop("", STILL)).shape


def test_topology_that_changes_is_refused(folder):
    grown = DEFORMING.replace("(0,1,3)", "(0,1,3), (1,1,1)")
    with pytest.raises(ValueError, match="its points go from 3 to 4 at time code 30"):
        effect_on(folder, prop("", grown))
    face = FACE.replace(" = [0, 1, 2]", ".timeSamples = { 0: [0, 1, 2], 5: [0, 2, 1] }")
    with pytest.raises(ValueError, match="its faceVertexIndices change at time code 5"):
        effect_on(folder, prop("", STILL, face))


def test_too_many_samples_are_refused(folder):
    points = f"point3f[] points = {[(i % 2, i % 3, 0) for i in range(100_000)]}"
    keys = ", ".join(f"{frame}: ({frame}, 0, 0)" for frame in range(201))
    with pytest.raises(ValueError, match=r"201 samples of 100,000 vertices.* 20,000,000"):
        effect_on(folder, prop(moved("translate", keys), points))
    with pytest.raises(ValueError, match="201 samples of 100,000 vertices"):
        effect_on(folder, prop(moved("rotateX", "0: 0, 100: 1e6"), points))


UNIT = "((1,0,0,0), (0,1,0,0), (0,0,1,0), (0,0,0,1))"
SKINNED = f"""#usda 1.0
def SkelRoot "prop" {{
    def Skeleton "bones" (prepend apiSchemas = ["SkelBindingAPI"]) {{
        {moved("translate", "0: (0, 0, 0), 48: (0, 4, 0)")}
        uniform token[] joints = ["hip", "hip/knee"]
        uniform matrix4d[] bindTransforms = [{UNIT}, {UNIT}]
        uniform matrix4d[] restTransforms = [{UNIT}, {UNIT}]
        rel skel:animationSource = </prop/walk>
    }}
    def SkelAnimation "walk" {{
        uniform token[] joints = ["hip/knee"]
        float3[] translations = [(0, 0, 0)]
        half3[] scales = [(1, 1, 1)]
        quatf[] rotations.timeSamples = {{ 0: [(1, 0, 0, 0)], 48: [(0.6, 0.8, 0, 0)] }}
        uniform token[] blendShapes = ["other", "bulge"]
        float[] blendShapeWeights.timeSamples = {{ 0: [1, 0], 20: [0, 1] }}
    }}
    def Mesh "body" (prepend apiSchemas = ["SkelBindingAPI"]) {{
        {FACE}
        {STILL}
        rel skel:skeleton = </prop/bones>
        int[] primvars:skel:jointIndices = [0, 0, 1] (interpolation = "vertex")
        float[] primvars:skel:jointWeights = [1, 1, 1] (interpolation = "vertex")
        uniform token[] skel:blendShapes = ["bulge"]
        rel skel:blendShapeTargets = </prop/body/bulge>
        def BlendShape "bulge" {{
            uniform vector3f[] offsets = [(0, 0, 0), (0, 0, 1), (0, 1, 0)]
        }}
    }}
}}"""


def test_a_skinned_mesh_is_followed(folder, caplog):
    effect = effect_on(folder, SKINNED)
    stage = Usd.Stage.CreateInMemory()
    stage.GetRootLayer().ImportFromString(SKINNED)
    stage.SetStartTimeCode(0), stage.SetEndTimeCode(48)
    assert UsdSkel.BakeSkinning(UsdSkel.Root(stage.GetPrimAtPath("/prop")))
    check_births(effect, stage, lambda seconds: 24 * seconds)
    np.testing.assert_allclose(effect.shape.vertices[-1, 2], (0, 4 - 0.56, 1.92), atol=1e-5)
    for frame, sample in ((None, 0), (48, -1)):
        posed = positions(io.read_points("a.usda", frame=frame))
        np.testing.assert_allclose(posed, effect.shape.vertices[sample], atol=1e-5)
    assert not caplog.text
    effect_on(folder, SKINNED.replace("= [1, 1, 1]", "= [0, 1, 1]"))
    assert "some points have no joint weights" in caplog.text
    with pytest.raises(ValueError, match="joint weights do not fit"):
        effect_on(folder, SKINNED.replace("[0, 0, 1]", "[0, 0, 5]"))

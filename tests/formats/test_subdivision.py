"""A USD mesh that states a smooth scheme emits from its surface, and not from its cage."""

from pathlib import Path

import numpy as np
import pytest

from partsort import io, positions

pytest.importorskip("pxr.Usd")

CORNERS = [(x, y, z) for x in (-1, 1) for y in (-1, 1) for z in (-1, 1)]
FACES = [(0, 1, 3, 2), (4, 6, 7, 5), (0, 4, 5, 1), (2, 3, 7, 6), (0, 2, 6, 4), (1, 5, 7, 3)]
SMOOTH = 'uniform token subdivisionScheme = "catmullClark"'
SCENE = """fps = 1
[[effect]]
bursts = [[0, 3000]]
lifetime = 9
speed = 1
shape = { mesh = "a.usda" }
"""


def effect_on(*lines, faces=FACES, points=f" = {CORNERS}"):
    corners = [corner for face in faces for corner in face]
    lines += (f"int[] faceVertexCounts = {list(map(len, faces))}", f"point3f[] points{points}")
    body = "\n".join([f"int[] faceVertexIndices = {corners}", *lines])
    Path("a.usda").write_text(f'#usda 1.0\ndef Mesh "cube" {{\n{body}\n}}\n')
    Path("a.toml").write_text(SCENE)
    return io.read_scene("a.toml").effects[0]


def births(*lines, **options):
    return positions(effect_on(*lines, **options).at(0))


def test_a_smooth_cube_is_nearly_a_ball_and_aims_outward(folder):
    live = effect_on(SMOOTH).at(0)
    radii = np.linalg.norm(positions(live), axis=1)
    assert 0.82 < radii.min() < radii.max() < 0.88
    aims = np.c_[live["vx"], live["vy"], live["vz"]]
    assert ((aims * positions(live)).sum(axis=1) / radii).min() > 0.95


@pytest.mark.parametrize("lines", [[], ['uniform token subdivisionScheme = "none"']])
def test_a_mesh_that_states_no_smooth_scheme_is_its_cage(folder, lines):
    np.testing.assert_allclose(np.abs(births(*lines)).max(axis=1), 1, 1e-6)


@pytest.mark.parametrize("sharpness", [[10] * 6, [10] * 24])
def test_creases_stay_sharp(folder, sharpness):
    chains = [corner for face in FACES for corner in (*face, face[0])]
    lines = [f"int[] creaseIndices = {chains}", f"int[] creaseLengths = {[5] * 6}"]
    points = births(SMOOTH, *lines, f"float[] creaseSharpnesses = {sharpness}")
    np.testing.assert_allclose(np.abs(points).max(axis=1), 1, 1e-6)


def test_an_open_face_keeps_its_border(folder):
    points = births(SMOOTH, faces=FACES[:1])
    assert (points[:, 0] == -1).all()
    assert np.abs(points[:, 1:]).sum(axis=1).max() > 1.9


@pytest.mark.parametrize("handedness", ["rightHanded", "leftHanded"])
def test_a_hole_shapes_the_surface_but_emits_nothing(folder, handedness):
    orientation = f'uniform token orientation = "{handedness}"'
    points = births(SMOOTH, "int[] holeIndices = [1]", orientation)
    assert np.linalg.norm(points, axis=1).max() < 0.9
    assert points[:, 0].min() < -0.8
    assert points[:, 0].max() < 0.65


def test_every_sample_of_a_moving_mesh_is_smooth(folder):
    doubled = [tuple(2 * part for part in corner) for corner in CORNERS]
    mesh = effect_on(SMOOTH, points=f".timeSamples = {{ 0: {CORNERS}, 1: {doubled} }}").shape
    np.testing.assert_allclose(
        mesh.vertices, np.multiply.outer([1, 2], effect_on(SMOOTH).shape.vertices)
    )

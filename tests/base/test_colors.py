"""Every name and scale of a colour, in pictures and through every format."""

import numpy as np
import pytest
from support import assert_same, assert_same_table

import partsort
from partsort import Camera, io

viz = pytest.importorskip("partsort.viz")

POINT = {"x": [0.0], "y": 0.0, "z": 0.0, "size": 900.0}  # so wide that its middle is flat
ORANGE, FAINT_ORANGE = (200, 100, 50, 255), (200, 100, 50, 51)
EXTENSIONS = [".ply", ".csv", ".xyz", ".npy", ".pcache", ".splat", ".pts", ".usda"]


def shown(table):
    camera = Camera((0, 0, 5), (0, 0, -1))
    picture = viz.render(table, camera, size=(3, 3), background=None, display="raw")
    return tuple(np.asarray(picture)[1, 1].tolist())


def unit(levels):
    return np.divide([levels], 255)


def channels(names, values):
    return dict(zip(names.split(), np.transpose(values), strict=True))


CASES = {
    **{
        name: ({name: unit(FAINT_ORANGE)}, FAINT_ORANGE)
        for name in ("color", "Col", "colors", "colour", "Colours", "rgba")
    },
    "rgb": ({"rgb": unit(ORANGE[:3])}, ORANGE),
    "bytes": ({"color": np.uint8([FAINT_ORANGE])}, FAINT_ORANGE),
    "dark bytes": ({"color": np.uint8([(20, 10, 5)])}, (20, 10, 5, 255)),
    "integers": ({"colors": [FAINT_ORANGE]}, FAINT_ORANGE),
    "uint16": ({"color": np.uint16([FAINT_ORANGE]) * 257}, FAINT_ORANGE),
    "dark uint16": ({"color": np.uint16([(250, 0, 0)])}, (1, 0, 0, 255)),
    "whole floats": ({"color": [(1.0, 0, 0, 1)]}, (255, 0, 0, 255)),
    "Rf": (channels("Rf Gf Bf", unit(ORANGE[:3])), ORANGE),
    "opacity": ({"rgb": unit(ORANGE[:3]), "opacity": 0.2}, FAINT_ORANGE),
    "byte opacity": ({"rgb": unit(ORANGE[:3]), "opacity": np.uint8([51])}, FAINT_ORANGE),
    "uint16 opacity": ({"rgb": unit(ORANGE[:3]), "opacity": np.uint16([51 * 257])}, FAINT_ORANGE),
    "whole red beside floats": ({"red": 1, "green": [0.6], "blue": 0}, (255, 153, 0, 255)),
    "only 0 and 1": ({"red": [1], "green": 0, "blue": 1, "alpha": 1}, (255, 0, 255, 255)),
    "a vector of 0 and 1": ({"Color": [(1, 0, 0)]}, (255, 0, 0, 255)),
    "bytes of 0 and 1": (channels("red green blue", np.uint8([(1, 0, 1)])), (1, 0, 1, 255)),
    "a 1 among bytes": ({"red": 1, "green": [200], "blue": 0}, (1, 200, 0, 255)),
    "Houdini's": ({"Cd": unit(ORANGE[:3]), "Alpha": 0.2}, FAINT_ORANGE),
    **{
        names: (channels(names, unit(ORANGE[:3])), ORANGE)
        for names in ("Cd[r] Cd[g] Cd[b]", "Cdr Cdg Cdb", "Cdx Cdy Cdz", "color_r color_g color_b")
    },
    "a collision": (channels("col_x col_y col_z", unit(ORANGE[:3])), (255, 255, 255, 255)),
    "opacity 0": ({"opacity": 0}, (0, 0, 0, 0)),
    "opacity 1": ({"opacity": 1}, (255, 255, 255, 255)),
    "alpha before opacity": ({"rgba": unit(FAINT_ORANGE), "opacity": 0.9}, FAINT_ORANGE),
    "bytes in floats": (channels("red green blue", np.float32([ORANGE[:3]])), ORANGE),
    "and alpha": (channels("red green blue alpha", np.float32([FAINT_ORANGE])), FAINT_ORANGE),
    "harmonics": (channels("f_dc_0 f_dc_1 f_dc_2", (unit(ORANGE[:3]) - 0.5) / 0.282095), ORANGE),
    "five numbers": ({"color": np.zeros((1, 5))}, (255, 255, 255, 255)),
}


@pytest.mark.parametrize("case", CASES)
def test_a_colour_is_drawn_as_meant(case):
    columns, expected = CASES[case]
    assert shown(POINT | columns) == expected


@pytest.mark.parametrize("extension", EXTENSIONS)
@pytest.mark.parametrize("case", CASES)
def test_a_colour_is_the_same_through_every_format(folder, case, extension):
    if extension == ".usda":
        pytest.importorskip("pxr.Usd")
    columns, expected = CASES[case]
    io.write_points(f"a{extension}", POINT | columns)
    back = io.read_points(f"a{extension}")
    if extension == ".pts":  # it has no alpha and no size
        expected = (*expected[:3], 255) if expected[3] else (255, 255, 255, 255)
    assert shown({name: back[name] for name in back.dtype.names} | POINT) == expected


@pytest.mark.parametrize("case", [name for name in CASES if name != "five numbers"])
def test_usd_hosts_are_given_the_colour(folder, case):
    usd, geom = pytest.importorskip("pxr.Usd"), pytest.importorskip("pxr.UsdGeom")
    columns, expected = CASES[case]
    io.write_points("a.usda", POINT | columns)
    stage = usd.Stage.Open("a.usda")
    points = geom.Points(stage.GetPrimAtPath("/particles"))
    color, opacity = points.GetDisplayColorAttr().Get(), points.GetDisplayOpacityAttr().Get()
    assert round(255 * (opacity[0] if opacity else 1)) == expected[3]
    if expected[3]:
        assert_same(np.rint(255 * np.array(color[0] if color else (1, 1, 1))), expected[:3])


@pytest.mark.parametrize("extension", [".npy", ".ply", ".csv", ".usda"])
def test_houdinis_radius_and_velocity_are_used(folder, extension):
    if extension == ".usda":
        pytest.importorskip("pxr.Usd")
    place = {"x": [0.0], "y": 0.0, "z": 0.0}
    io.write_points(f"a{extension}", place | {"pscale": 0.25, "v": [(8.0, 2, 0)]})
    ours = place | {"size": 0.5, "vx": 8.0, "vy": 2.0, "vz": 0.0}
    camera, streaks = partsort.Camera((0, 0, 5), (0, 0, -1)), partsort.Look(stretch_us=100_000)
    pictures = [
        np.asarray(viz.render(table, camera, size=(64, 64), look=streaks))
        for table in (io.read_points(f"a{extension}"), ours)
    ]
    assert pictures[1].std() > 5
    assert_same(*pictures)


@pytest.mark.parametrize(
    "color", [(6.0, 3, 1), (200.5, 100, 50), (300.0, 100, 50), (200.0, 100, 50, 1)]
)
def test_light_that_is_brighter_than_white_is_not_taken_for_bytes(color):
    assert shown(POINT | {"color": [color]}) == (255, 255, 255, 255)


def test_a_column_of_text_called_opacity_is_not_an_opacity():
    assert shown(POINT | {"opacity": ["low"]}) == (255, 255, 255, 255)


@pytest.mark.parametrize("row", ["1.5 2 3 200 20 30", "1.5 2 3 -9 200 20 30 0.5 0.25 0.75"])
def test_the_unnamed_columns_of_pts_are_written_back(folder, row):
    (folder / "a.pts").write_text(f"1\n{row}\n")
    io.write_points("b.pts", io.read_points("a.pts"))
    assert_same(np.loadtxt("b.pts", skiprows=1), np.array(row.split(), float))
    assert_same_table(io.read_points("b.pts"), io.read_points("a.pts"))


@pytest.mark.parametrize(
    "names", ["v[x] v[y] v[z]", "v_x v_y v_z", "velocity.0 velocity.1 velocity.2"]
)
def test_a_split_velocity_makes_the_same_streak(names):
    def streak(names):
        table = (
            POINT
            | {"size": 0.5, "age_us": 5e5, "lifetime_us": 1e6}
            | channels(names, [(4.0, 1, 0)])
        )
        camera, look = Camera((0, 0, 5), (0, 0, -1)), partsort.Look("spark", stretch_us=500_000)
        return np.asarray(viz.render(table, camera, size=(32, 32), look=look))

    assert_same(streak(names), streak("vx vy vz"))
    assert (streak(names) != streak("vy vx vz")).any()

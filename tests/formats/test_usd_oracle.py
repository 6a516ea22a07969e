"""USD against pxr's own answers: what we read of generated stages, and what it reads of ours."""

import itertools
import pickle
from pathlib import Path

import numpy as np
import pytest
from support import DATA, assert_same, assert_same_table

import partsort
from partsort import io
from partsort.formats.points import write_frames
from partsort.formats.record import Header

Usd, UsdGeom, Sdf, Gf, Vt = (
    pytest.importorskip(f"pxr.{n}") for n in ("Usd", "UsdGeom", "Sdf", "Gf", "Vt")
)
VIEW = "--eye 0 0 9 --target 0 0 0"
ONE = "point3f[] points = [(0, 0, 0)]"
TWO = "point3f[] points = [(0, 0, 0), (0, 0, 1)]"


def save(body, name="a.usda", top=""):
    Path(name).write_text(f"#usda 1.0\n(\n{top}\n)\n{body}\n")
    return name


def points(*lines, kind="Points", name="p", meta=""):
    return f'def {kind} "{name}" (\n{meta}\n) {{\n' + "\n".join(lines) + "\n}\n"


def moved(value):
    return f'double3 xformOp:translate{value}\nuniform token[] xformOpOrder = ["xformOp:translate"]'


def generate(rng, name, kind):
    stage = Usd.Stage.CreateNew(name)
    stage.SetTimeCodesPerSecond(float(rng.choice([24, 30, 48])))
    parent = UsdGeom.Xform.Define(stage, "/a")
    for op in (parent.AddTranslateOp(), parent.AddRotateXYZOp(), parent.AddScaleOp()):
        for code in rng.choice(6, rng.integers(1, 3), replace=False):
            op.Set(tuple(rng.uniform(0.5, 9, 3)), float(code))
    heat = UsdGeom.PrimvarsAPI(parent).CreatePrimvar(
        "heat", Sdf.ValueTypeNames.FloatArray, "constant"
    )
    heat.Set([rng.random()])
    prim = getattr(UsdGeom, kind).Define(stage, "/a/b").GetPrim()
    if kind == "PointInstancer":
        for i in range(2):
            prototype = UsdGeom.Points.Define(stage, f"/a/b/prototype{i}")
            prototype.GetPointsAttr().Set([(9, 9, 9)])
            prototype.AddTranslateOp().Set(tuple(rng.random(3)))
            prim.GetRelationship("prototypes").AddTarget(prototype.GetPath())
        prim.GetAttribute("invisibleIds").Set([int(rng.integers(0, 8))])
    rates = ["velocities", "accelerations"][: rng.integers(0, 3)]
    count = rng.integers(2, 6)
    for code in (1, 2, 4):
        count = rng.integers(2, 6) if rates else count
        vectors = ["positions", "scales"] if kind == "PointInstancer" else ["points"]
        for attribute in vectors + rates:
            values = Vt.Vec3fArray.FromNumpy(rng.normal(size=(count, 3)).astype("f4"))
            prim.GetAttribute(attribute).Set(values, code)
        if kind == "PointInstancer":
            prim.GetAttribute("protoIndices").Set(rng.integers(0, 2, count).tolist(), code)
        own = UsdGeom.PrimvarsAPI(prim).CreatePrimvar("own", Sdf.ValueTypeNames.IntArray, "vertex")
        own.Set(rng.integers(0, 99, 3).tolist(), code)
        own.SetIndices(rng.integers(0, 3, count).tolist(), code)
    stage.Save()
    return stage, prim


@pytest.mark.parametrize("kind", ["Points", "PointInstancer", "Mesh"])
def test_generated_stages_read_as_pxr_computes_them(folder, kind):
    for seed in range(20):
        stage, prim = generate(np.random.default_rng(seed), f"{seed}.usda", kind)
        for code in (1, 1.25, 2, 3.5, 4):
            shown = slice(None)
            if kind == "PointInstancer":
                instancer = UsdGeom.PointInstancer(prim)
                local = [
                    m.ExtractTranslation()
                    for m in instancer.ComputeInstanceTransformsAtTime(code, code)
                ]
                shown = list(instancer.ComputeMaskAtTime(code)) or shown
            else:
                local = UsdGeom.PointBased(prim).ComputePointsAtTime(code, code)
            matrix = UsdGeom.Xformable(prim).ComputeLocalToWorldTransform(code)
            table = io.read_points(f"{seed}.usda", frame=code)
            expected = [matrix.Transform(Gf.Vec3d(point)) for point in local]
            np.testing.assert_allclose(partsort.positions(table), expected, 1e-6, 1e-6)
            find = UsdGeom.PrimvarsAPI(prim).FindPrimvarWithInheritance
            assert set(table["heat"].tolist()) == set(find("heat").Get(code))
            assert_same(table["own"], np.array(find("own").ComputeFlattened(code))[shown])
        del stage


def test_a_subframe_follows_velocities_where_the_count_changes(folder):
    save(
        points(
            "point3f[] points.timeSamples = { 1: [(0, 0, 0)], 2: [(0.5, 0, 0), (7, 0, 0)] }",
            "vector3f[] velocities.timeSamples = { 1: [(12, 0, 0)], 2: [(12, 0, 0), (0, 0, 0)] }",
        )
    )
    assert io.read_points("a.usda", frame=1.5)["x"].tolist() == [0.25]


def test_points_far_away_keep_their_order_and_their_places(command):
    save(points("point3f[] points = [(0, 0, 0.1), (0, 0, 0)]", moved(" = (0, 0, 6378137)")))
    command("sort a.usda -o b.usda --add-ids --eye 0 0 6378140 --target 0 0 0")
    table = io.read_points("b.usda")
    assert table["id"].tolist() == [1, 0]
    assert (table["z"] - 6378137).tolist() == pytest.approx([0, 0.1], abs=1e-8)


@pytest.mark.parametrize("ids", [{"id": [1, 2]}, {}], ids=["ids", "no ids"])
def test_particles_that_change_places_stay_on_their_paths(command, ids):
    for frame, z in ((1, [0, 1.0]), (2, [1.0, 0])):
        io.write_points(f"a.{frame}.npy", {"x": [-9, 9], "y": 0, "z": z, "heat": [5.0, 7.0]} | ids)
    command(f"sort a.#.npy -o b.usda {VIEW}")
    stage = Usd.Stage.Open("b.usda")
    prim = UsdGeom.Points(stage.GetDefaultPrim())
    for code in (1.25, 1.5, 1.99):
        expected = [(-9, 0, code - 1), (9, 0, 2 - code)] if ids else [(-9, 0, 0), (9, 0, 1)]
        ours = io.read_points("b.usda", frame=code)
        for found in (
            prim.ComputePointsAtTime(code, code),
            prim.GetPointsAttr().Get(code),
            partsort.positions(ours),
        ):
            np.testing.assert_allclose(found, expected, atol=1e-6)
        assert ours["heat"].tolist() == [5, 7]
    assert command(f"sort b.usda -o c.#.npy {VIEW}")[1].startswith("wrote 2 files")


def test_a_constant_is_never_spread_over_the_points(folder, caplog):
    constant = '(interpolation = "constant")'
    save(
        points(
            TWO,
            "float[] primvars:three = [1, 2, 3]",
            f"float[] primvars:two = [1, 2] {constant}",
            f"int[] primvars:many = {list(range(99))} {constant}",
        )
    )
    table = io.read_points("a.usda")
    assert (table["three"].tolist(), table["two"].tolist()) == ([[1, 2, 3]] * 2, [[1, 2]] * 2)
    assert "primvars:many, of 99 values, is not read" in caplog.text


def test_a_parents_colour_is_inherited(folder):
    save(points("color3f[] primvars:displayColor = [(1, 0, 0.5)]", points(TWO), kind="Xform"))
    assert io.read_points("a.usda")[["red", "green", "blue"]].tolist() == [(1, 0, 0.5)] * 2


def clips(asset):
    return f"""clips = {{ dictionary default = {{
        double2[] active = [(0, 0)]
        asset[] assetPaths = [@{asset}@]
        string primPath = "/p"
    }} }}"""


@pytest.mark.parametrize(
    ("body", "top", "cause"),
    [
        (points(ONE, meta="references = @./gone.usda@"), "", "gone.usda"),
        (points(ONE, meta="payload = @./gone.usda@"), "", "gone.usda"),
        (points(ONE, meta="references = </gone>"), "", "/gone"),
        (
            points(points(ONE), kind="Xform", name="q", meta="references = @./gone.usda@"),
            "",
            "gone.usda",
        ),
        (points(ONE), "subLayers = [@./gone.usda@]", "gone.usda"),
        (points(ONE, meta="references = @./b.usda@</p>"), "", "lost.usda"),
        (points(ONE, meta=clips("./gone.usda")), "", "gone.usda"),
        (points(ONE, "int[] primvars:a = [1]", "int[] primvars:a:indices = [5]"), "", "index 5"),
    ],
    ids=["reference", "payload", "prim", "parent", "sublayer", "deeper", "clip", "index"],
)
def test_what_leads_nowhere_is_refused_in_one_line(folder, capfd, body, top, cause):
    save(points(ONE), "b.usda", "subLayers = [@./lost.usda@]")
    for prim in (None, "p"):
        with pytest.raises(ValueError, match=f"^a.usda: [^\n]*{cause}") as caught:
            io.read_points(save(body, top=top), prim=prim)
        assert "FORMAT_ARGS" not in str(caught.value)
    assert capfd.readouterr().err == ""


def test_a_fault_elsewhere_is_only_noted_if_the_prim_is_named(folder, caplog):
    save(points(ONE) + points(kind="Xform", name="set", meta="references = @./gone.usda@"))
    with pytest.raises(ValueError, match="name a prim"):
        io.read_points("a.usda")
    assert len(io.read_points("a.usda", prim="p")) == 1
    assert "gone.usda" in caplog.text


@pytest.mark.parametrize("arc", ["sublayer", "reference", "clip"])
def test_other_layers_are_read_afresh_and_never_overwritten(command, arc):
    meta = {"reference": "references = @./b.usda@</p>", "clip": clips("./b.usda")}.get(arc, "")
    save(points(meta=meta), top="subLayers = [@./b.usda@]" * (arc == "sublayer"))
    hosts = []
    for x in (1, 2):
        save(points(f"point3f[] points.timeSamples = {{ 0: [({x}, 0, 0)] }}"), "b.usda")
        hosts.append(Usd.Stage.Open("a.usda"))
        assert hosts[0].GetPrimAtPath("/p").GetAttribute("points").Get(0)[0][0] == 1
        assert io.read_points("a.usda")["x"].tolist() == [x]
    assert "never overwritten" in command(f"sort a.usda -o b.usda {VIEW}")[2]


SPLINE = """double xformOp:translateX.spline = { 1: 0; post linear, 4: 3; post held, }
uniform token[] xformOpOrder = ["xformOp:translateX"]"""


@pytest.mark.parametrize(
    ("body", "column"),
    [
        (points(ONE, "float[] primvars:displayOpacity.timeSamples = { 1: [0], 4: [3] }"), "alpha"),
        (
            points(
                moved(".timeSamples = { 1: (0, 0, 0), 4: (3, 0, 0) }"),
                points("point3f[] points.timeSamples = { 1: [(0, 0, 0)] }"),
                kind="Xform",
            ),
            "x",
        ),
        pytest.param(
            points(ONE, SPLINE),
            "x",
            marks=pytest.mark.skipif(Usd.GetVersion() < (0, 25, 5), reason="has no splines"),
        ),
    ],
    ids=["opacity", "parent", "spline"],
)
def test_whatever_is_animated_gives_every_frame(command, body, column):
    assert command(f"sort {save(body)} -o b.#.npy {VIEW}")[1].startswith("wrote 4 files")
    assert [io.read_points("b.#.npy", frame=f)[column][0] for f in (1, 2, 3, 4)] == [0, 1, 2, 3]


def test_points_come_before_an_instancer_and_that_before_a_mesh(folder):
    instancer = points(
        "point3f[] positions = [(1, 0, 0), (2, 0, 0), (3, 0, 0)]",
        "int[] protoIndices = [0, 0, 0]",
        "rel prototypes = </prototype>",
        kind="PointInstancer",
        name="i",
    ) + points(ONE, name="prototype")
    parts = [points(name="empty"), points(TWO, kind="Mesh", name="m"), instancer, points(ONE)]
    counts = [len(io.read_points(save(body))) for body in itertools.accumulate(parts)]
    assert counts == [0, 2, 3, 1]


def test_names_that_usd_would_merge_are_all_written(folder):
    io.write_points("a.usda", {"x": [0], "y": 0, "z": 0, "U:0": 5, "U:1": 6, "U:2": 7})
    assert io.read_points("a.usda").tolist() == [(0, 0, 0, 5, 6, 7)]


def test_hosts_get_unique_ids_and_we_get_our_own(folder):
    table = np.concatenate(
        [partsort.Effect(9, lifetime_us=10**6, emitter_id=i).at(10**6) for i in (0, 1)]
    )
    io.write_points("a.usda", table)
    stage = Usd.Stage.Open("a.usda")
    assert len(set(stage.GetDefaultPrim().GetAttribute("ids").Get())) == len(table) == 18
    back = io.read_points("a.usda")
    assert len(back.dtype.names) == len(table.dtype.names)
    assert_same_table(back[list(table.dtype.names)], table)


def test_a_camera_at_another_rate_keeps_time_with_the_cache(command):
    frames = "{ 0: [(0, 0, 0), (9, 0, 0)], 24: [(0, 0, 0), (9, 0, 0)] }"
    save(points(f"point3f[] points.timeSamples = {frames}"), top="timeCodesPerSecond = 24")
    path = moved(".timeSamples = { 0: (-3, 0, 0), 48: (9, 0, 0) }")
    save(points(path, kind="Camera"), "eye.usda", "timeCodesPerSecond = 48")
    command("sort a.usda -o b.usda --camera eye.usda --metric radial")
    assert io.read_points("b.usda", frame=24)["x"].tolist() == [0, 9]


def test_a_sheared_camera_looks_along_its_own_minus_z(folder):
    shear = "((1, 0, 0, 0), (0, 1, 0, 0), (3, 0, 4, 0), (0, 0, 0, 1))"
    order = 'uniform token[] xformOpOrder = ["xformOp:transform"]'
    save(points(f"matrix4d xformOp:transform = {shear}", order, kind="Camera"))
    assert io.read_camera("a.usda").forward == pytest.approx((-0.6, 0, -0.8))


def test_usd_to_usd_keeps_roles_types_and_rates(command):
    vertex = '(interpolation = "vertex")'
    kept = {
        "texCoord2f[] primvars:st": f"[(0, 1), (2, 3)] {vertex}",
        "color3f[] primvars:tint": "[(1, 0, 0)]",
        "token[] primvars:kind": f'["a", "b"] {vertex}',
        "quath[] primvars:turn": f"[(1, 0, 0, 0), (0, 1, 0, 0)] {vertex}",
        "float[] primvars:pair": '[1, 2, 3, 4] (interpolation = "varying"\nelementSize = 2)',
    }
    lines = [f"{name} = {value}" for name, value in kept.items()]
    save(
        points(TWO, *lines, "float primvars:lone = 3", "int age = 1"),
        top="timeCodesPerSecond = 48\nframesPerSecond = 24",
    )
    notes = command(f"sort a.usda -o b.usda {VIEW}")[2]
    assert "lone was constant float" in notes
    assert "not read: age" in notes
    stages = [Usd.Stage.Open(name) for name in ("a.usda", "b.usda")]
    for name in (line.split()[1] for line in kept):
        was, now = (UsdGeom.PrimvarsAPI(next(iter(s.Traverse()))).GetPrimvar(name) for s in stages)
        assert (was.GetDeclarationInfo(), was.Get()) == (now.GetDeclarationInfo(), now.Get())
    assert (stages[1].GetTimeCodesPerSecond(), stages[1].GetFramesPerSecond()) == (48, 24)


@pytest.mark.parametrize("projection", ["perspective", "orthographic"])
def test_a_picture_puts_a_point_where_usds_projection_does(folder, projection):
    viz = pytest.importorskip("partsort.viz")
    lens = {
        "horizontalAperture": 60,
        "verticalAperture": 30,
        "horizontalApertureOffset": 6,
        "verticalApertureOffset": -3,
    }
    lines = [f"float {name} = {value}" for name, value in lens.items()]
    save(points(*lines, f'token projection = "{projection}"', moved(" = (1, 0, 9)"), kind="Camera"))
    stage = Usd.Stage.Open("a.usda")
    frustum = UsdGeom.Camera(stage.GetPrimAtPath("/p")).GetCamera(0).frustum
    x, y, _ = (frustum.ComputeViewMatrix() * frustum.ComputeProjectionMatrix()).Transform(
        (2, 0.5, 0)
    )
    camera = io.read_camera("a.usda")
    assert pickle.loads(pickle.dumps(camera)) == eval(repr(camera), vars(partsort)) == camera
    picture = viz.render({"x": [2], "y": 0.5, "z": 0, "size": 0.1}, camera, size=(400, 200))
    row, column = np.unravel_index(np.asarray(picture)[..., 0].argmax(), (200, 400))
    assert (column + 0.5, row + 0.5) == pytest.approx((200 * (1 + x), 100 * (1 - y)), abs=0.51)


def test_an_attribute_of_the_wrong_type_is_named(folder):
    with pytest.raises(ValueError, match="widths must be float"):
        io.read_points(save(points(ONE, "float widths = 1")))


# ---- Caches that are retimed, and velocities from ids ----

EYE = partsort.Camera((0, 0, 9), (0, 0, -1))
RELEASED = (DATA / "stored" / "v2" / "animated.usdc").as_posix()


def sort_swapping_pair(frames):
    for index, frame in enumerate(frames, 1):
        z = (-1) ** index
        table = {"x": [frame, -frame], "y": [0, 1], "z": [z, -z], "id": [7, 9]}
        io.write_points(f"in.{frame}.ply", table)
    io.sort_files("in.#.ply", "cache.usda", camera=EYE)
    return "cache.usda"


@pytest.mark.parametrize("is_released", [False, True])
@pytest.mark.parametrize("is_flattened", [False, True])
@pytest.mark.parametrize(
    ("offset", "scale", "rate"), [(1000, 1, 24), (1, 1, 24), (-0.3, 0.7, 24), (5, 2, 30)]
)
@pytest.mark.parametrize("arc", ["references", "payload", "subLayers"])
def test_a_retimed_cache_keeps_its_frames(
    folder, arc, offset, scale, rate, is_flattened, is_released
):
    cache = RELEASED if is_released else sort_swapping_pair([1, 2, 3, 4])
    link = f"{arc} = [@{cache}@ (offset = {offset}; scale = {scale})]"
    top = f"timeCodesPerSecond = {rate}"
    if arc == "subLayers":
        save("", top=f"{top}\n{link}")
    else:
        save(points(meta=link, name="particles"), top=top)
    stage = Usd.Stage.Open("a.usda")
    path = "flat.usda" if is_flattened else "a.usda"
    stage.Export("flat.usda")
    prim = UsdGeom.Points(stage.GetPrimAtPath("/particles"))
    frames = io.audit_files(path, camera=EYE)["frame"]
    np.testing.assert_allclose(frames, offset + np.arange(1, 5) * scale * rate / 24)
    for frame in frames.tolist():
        table = io.read_points(path, frame=frame)
        assert table.dtype.names == ("x", "y", "z", "id")
        assert_same(partsort.positions(table), np.array(prim.GetPointsAttr().Get(frame)))


def test_a_frame_that_stands_where_an_in_between_sample_would(folder):
    for frame, ids in ((0, [1, 2]), (1023, [1, 2]), (1024, [1, 2]), (1025, [2, 1])):
        io.write_points(f"in.{frame}.ply", {"x": 0, "y": 0, "z": [0, 1], "id": ids})
    io.sort_files("in.#.ply", "cache.usda", camera=EYE)
    save(points(meta="references = @cache.usda@ (offset = 10; scale = 2)"))
    assert io.audit_files("a.usda", camera=EYE)["frame"].tolist() == [10, 2056, 2058, 2060]


@pytest.mark.parametrize(
    "options", [{}, {"order": "crossfade", "depth_step": 0.7}], ids=["exact", "crossfade"]
)
def test_velocities_are_worked_out_from_the_ids(folder, options):
    rng = np.random.default_rng(0)
    start, velocity = rng.normal(size=(2, 30, 3)) * [[[1]], [[5]]]
    lives = {1: range(20), 2: range(25), 4: range(5, 26), 5: range(10, 25)}
    for frame, ids in lives.items():
        ids = rng.permutation(ids)
        table = {"position": (start + velocity * frame / 30)[ids], "id": ids}
        io.write_points(f"in.{frame}.ply", table)
    io.sort_files("in.#.ply", "out.usda", camera=EYE, fps=30, **options)
    velocity[25] = 0  # it is seen only once
    stage = Usd.Stage.Open("out.usda")
    prim = UsdGeom.Points(stage.GetDefaultPrim())
    for frame in lives:
        table = io.read_points("out.usda", frame=frame)
        assert "vx" not in table.dtype.names
        expected = velocity[table["id"]]
        np.testing.assert_allclose(prim.GetVelocitiesAttr().Get(frame), expected, atol=1e-4)
        for step in (-0.5, 0.5):
            found = prim.ComputePointsAtTime(frame + step, frame)
            moved_on = partsort.positions(table) + expected * step / 30
            np.testing.assert_allclose(found, moved_on, atol=1e-5)


@pytest.mark.parametrize("ids", [[1, 2], [5, 5]], ids=["rows that stay", "ids that tell nothing"])
def test_no_velocities_are_made_up(folder, ids):
    tables = {}
    for frame, count in ((1, 2), (2, 2 if ids == [1, 2] else 1)):
        tables[frame] = {"x": frame, "y": 0, "z": [0, 1][:count], "id": ids[:count]}
    write_frames(Path("out.usda"), tables, Header())
    assert "velocities" not in Path("out.usda").read_text()


GROWING = (
    "float3 xformOp:scale.timeSamples = { 1: (2, 2, 2), 2: (3, 3, 3) }",
    'uniform token[] xformOpOrder = ["xformOp:scale"]',
)


@pytest.mark.parametrize("frame", [1, 2])
def test_the_radii_and_velocities_of_hosts_are_in_world_space(folder, caplog, frame):
    lines = ["point3f[] points = [(0, 1, 0)]", "float[] primvars:pscale = [0.5]"]
    save(points(*lines, "float3[] primvars:v = [(1, 0, 0)]", *GROWING))
    (point,) = io.read_points("a.usda", frame=frame)
    assert point["pscale"] == 0.5 * (frame + 1)
    np.testing.assert_allclose(point["v"], (frame + 1, 24, 0), 1e-6)  # y grows by 1 a frame
    assert "local" not in caplog.text


def test_a_primvar_that_partsort_does_not_know_stays_local_and_is_reported(folder, caplog):
    save(points(ONE, "point3f[] primvars:rest = [(1, 0, 0)]", *GROWING))
    assert io.read_points("a.usda", frame=1)["rest"].tolist() == [[1, 0, 0]]
    assert "stay local: primvars:rest" in caplog.text


def test_blenders_copies_keep_their_places_far_away(folder):
    name = 'custom string userProperties:blender:object_name = "Cube"'
    copies = [
        points(name, moved(f" = (0, 0, {z})"), kind="Xform", name=f"Cube_0_{i}")
        for i, z in enumerate((0.125, 0))
    ]
    save(points(moved(" = (0, 0, 6378137)"), *copies, kind="Xform"))
    assert io.read_points("a.usda")["z"].tolist() == [6378137.125, 6378137]


def test_a_sublayers_offset_retimes_a_camera(folder):
    save(
        points(moved(".timeSamples = { 0: (0, 0, 0), 10: (10, 0, 0) }"), kind="Camera"), "eye.usda"
    )
    save("", top="subLayers = [@eye.usda@ (offset = 100; scale = 2)]")
    assert io.read_camera("a.usda", frame=110).eye == (5, 0, 0)

"""What `partsort export --web` writes: under node, and as its own page."""

import base64
import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from playwright.sync_api import expect
from support import ROOT

import partsort
from partsort import Camera, Order, Player, Trajectory, io

GALLERY = sorted(path.stem for path in (ROOT / "partsort" / "scenes").glob("*.toml"))
GUIDE = (ROOT / "docs" / "web.md").read_text("utf-8")
ORDERS = [
    Order("exact", metric="radial"),
    Order("buckets", depth_step=0.1),
    Order("steady", tolerance=0.2),
    Order("crossfade", depth_step=0.1, pivot=(0, 1, 0)),
]
PLAY = """
import { readFileSync } from "node:fs";
import { loadScene } from "./partsort.js";
const files = process.argv.slice(2).map((name) => readFileSync(name));
const scene = await loadScene(files.length ? files : readFileSync("scene.pscene"));
const revive = (_, given) => (given?.typed ? globalThis[given.typed].from(given.numbers) : given);
for (const [time, camera, instances, ...others] of JSON.parse(readFileSync(0), revive)) {
  try {
    const { sprites, draws } = scene.frame(time, camera, instances);
    const results = [sprites, draws, ...others.map((other, i) => scene.reorder(other, i + 1))];
    console.log(results.map((bytes) => Buffer.from(bytes).toString("base64")).join());
  } catch (error) {
    console.log(error.message);
  }
}"""


@pytest.fixture
def export(command):
    def export(name, flags=""):
        assert command(f"new {name}")[0] == command(f"export {name}.toml --web . {flags}")[0] == 0
        return io.read_scene(f"{name}.toml")

    return export


def node(code, calls=(), files=()):
    Path("main.js").write_text(code)
    given = json.dumps(calls)
    return subprocess.run(["node", "main.js", *files], input=given, capture_output=True, text=True)


def as_printed(frame):
    return ",".join(base64.b64encode(rows.tobytes()).decode() for rows in frame)


# ---- Under node ----


@pytest.mark.parametrize("name", GALLERY)
def test_the_module_gives_pythons_bytes(export, name):
    scene, rng = export(name), np.random.default_rng(0)
    for order in ORDERS:
        Path("scene.pscene").write_bytes(scene.replace(order=order).pack())
        player, calls, expected = scene.player(order), [], []
        for frame in scene.frames[:: len(scene.frames) // 5]:
            eye, forward = rng.normal(size=(2, 3)).tolist()
            calls.append([scene.time_us(frame), {"eye": eye, "forward": forward}, None])
            expected.append(as_printed(player.frame(scene.time_us(frame), Camera(eye, forward))))
        assert max(map(len, expected)) > 1000
        assert node(PLAY, calls).stdout.splitlines() == expected


def test_instances_give_pythons_bytes(export):
    player, camera = export("explosion").player(), {"eye": [0, 1, 9], "forward": [0, 0, -2]}
    instances = {
        "id": [7, 2],
        "start_us": [0, 300_000],
        "stop_us": [50_000, 10**7],
        "position": [[1, 2, 3], [0, 0, 0]],
        "rotation": [[1, 2, 3, 4], [0, 0, 0, 1]],
        "scale": [0.5, 2],
        "seed": [0, 99],
    }
    rows = [{key: column[row] for key, column in instances.items()} for row in (0, 1)]
    pairs = [(rows, instances), ([{"id": 3}], {"id": [3]}), ([], {"id": np.empty(0, int)})]
    printed = node(PLAY, [[500_000, camera, listed] for listed, _ in pairs]).stdout
    frames = [player.frame(500_000, Camera(**camera), instances=table) for _, table in pairs]
    assert printed.splitlines() == list(map(as_printed, frames))


def packed_files(order):
    names = ["campfire", "explosion", "sparks"]
    for name in names:
        scene = io.read_scene(ROOT / "partsort" / "scenes" / f"{name}.toml")
        Path(f"{name}.pscene").write_bytes(scene.replace(order=order).pack())
    return [f"{name}.pscene" for name in names]


def steered(rng, number):
    """A random instance, as Python takes it and as JavaScript does."""
    times = np.cumsum(rng.integers(1, 200_000, 9)).tolist()
    positions = rng.normal(size=(9, 3)).astype("f4")
    rotations = rng.normal(size=(9, 4)) * 10.0 ** rng.choice([0, 0, 120, -200])
    forms = [
        np.ndarray.tolist,
        lambda rows: rows.ravel().tolist(),
        lambda rows: {"typed": f"Float{8 * rows.itemsize}Array", "numbers": rows.ravel().tolist()},
    ]
    more = {"rotations": rotations, "teleports": [3, 8]} if number % 2 else {}
    path = {"times_us": times, "positions": positions} | more
    listed = {key: forms[number % 3](rows) for key, rows in path.items() if key[0] != "t"}
    common = {
        "id": 2**21 - 1 - number // 3,
        "scene": number % 3,
        "start_us": int(rng.integers(500_000)),
        "rotation": (rng.normal(size=4) * 10.0 ** rng.choice([0, -200])).tolist(),
        "density": [[200_000, 0], [600_000, 0.7]] if number % 4 else 0.6,
    }
    tint = rng.random(3).tolist() + [0.5] * (number % 2)
    in_python = {"tint": [*tint, 1][:4], "path": Trajectory(**path) if number % 5 else None}
    return common | in_python, common | {
        "tint": tint,
        "path": path | listed if number % 5 else None,
    }


@pytest.mark.parametrize("order", ORDERS, ids=lambda order: order.kind)
def test_many_files_steered_instances_and_other_views_give_pythons_bytes(export, order):
    export("sparks")
    files, rng = packed_files(order), np.random.default_rng(0)
    player, pairs = Player(files), [steered(rng, number) for number in range(12)]
    calls, expected = [], []
    for time_us, count in enumerate([None, 2, 12, 12, 0, 7], 3):
        time_us *= 150_000
        rows = [pairs[i] for i in rng.permutation(12)[: count or 0]]
        table = rows and {key: [row[key] for row, _ in rows] for key in rows[0][0]}
        lenses = [
            dict(zip(("eye", "forward"), each, strict=True))
            for each in rng.normal(size=(3, 2, 3)).tolist()
        ]
        listed = None if count is None else [row for _, row in rows]
        calls.append([time_us, lenses[0], listed, *lenses[1:]])
        frame = player.frame(
            time_us, Camera(**lenses[0]), instances=None if count is None else table
        )
        others = [player.reorder(frame[0], Camera(**lenses[i]), view=i) for i in (1, 2)]
        expected.append(as_printed([*frame, *others]))
        assert (len(frame[0]) > 0) == (count != 0)
    assert node(PLAY, calls, files).stdout.splitlines() == expected


def test_each_file_tells_its_duration_bounds_and_names(export):
    export("sparks")
    files = packed_files(ORDERS[0])
    printed = node(PLAY + "console.log(JSON.stringify(scene.files))", [], files).stdout
    for name, info in zip(files, json.loads(printed), strict=True):
        scene = io.read_scene(ROOT / "partsort" / "scenes" / name.replace(".pscene", ".toml"))
        assert info["duration_us"] == scene.duration_us  # JSON has null for Infinity
        assert info["bounds"] == np.asarray(scene.bounds).tolist()
        assert info["effect_names"] == [effect.name for effect in scene.effects]


STILL = {"times_us": [0, 1], "positions": [0] * 6}
UNSOUND = {
    ".scene must be from 0 to 0, not 1": {"scene": 1},
    " needs an id, a whole number from 0 and below 2^21": {"id": 2**21},
    ": an earlier instance of its scene has the same id": {"id": 9},
    ".tint must be 3 or 4 finite numbers, not [1,1]": {"tint": [1, 1]},
    ": an instance's tint must be finite and at least 0": {"tint": [1, 1, -1]},
    ": an instance's density must be from 0 to 1": {"density": 2},
    ".density must be a share, or a list": {"density": [0, 1]},
    ": the steps of an instance's density must be": {"density": [[5, 1], [5, 0]]},
    ".path.times_us must be a list of one or more": {"path": {"times_us": []}},
    '.path has a key "jumps"': {"path": STILL | {"jumps": []}},
    ".path.positions must be a list with 3 numbers": {"path": STILL | {"positions": [0] * 5}},
    ".path.positions[1] must be 3 finite": {"path": STILL | {"positions": [[0] * 3, [0]]}},
    ".path.teleports[0] must be from 1 to 1": {"path": STILL | {"teleports": [2]}},
    ": a trajectory needs one or more finite samples": {"path": STILL | {"times_us": [1, 1]}},
    ": a trajectory's rotations must be": {"path": STILL | {"rotations": [0] * 8}},
}


def test_a_refusal_names_the_instance_as_it_was_listed(export):
    export("sparks")
    camera = {"eye": [0, 0, 5], "forward": [0, 0, -1]}
    calls = [[0, camera, [{"id": 9}, {"id": 5}, {"id": 1} | bad]] for bad in UNSOUND.values()]
    for words, line in zip(UNSOUND, node(PLAY, calls).stdout.splitlines(), strict=True):
        assert line.startswith(f"instances[2]{words}")
    early = node(PLAY + f"scene.reorder({json.dumps(camera)})")
    assert "no frame to order again" in early.stderr
    Path("cut.pscene").write_bytes(Path("scene.pscene").read_bytes()[:-9])
    assert "files[1]: the scene is cut" in node(PLAY, [], ["scene.pscene", "cut.pscene"]).stderr


def test_bad_input_gets_a_sentence(export):
    export("sparks")
    camera = {"eye": [0, 0, 5], "forward": [0, 0, -1]}
    cases = {
        "timeUs must be microseconds": ["1", camera, None],
        "eye must be 3 finite numbers": [0, {"eye": [0, 0]}, None],
        "must have a direction": [0, camera | {"forward": [0, 0, 0]}, None],
        'has a key "start"': [0, camera, [{"id": 0, "start": 1}]],
        "needs an id": [0, camera, [{}]],
        "instances[0].position must be 3": [0, camera, [{"id": 0, "position": [1, 2, 3, 4]}]],
        "must be an array": [0, camera, {"id": 0}],
        "the same id": [0, camera, [{"id": 1}, {"id": 1}]],
    }
    for words, line in zip(
        cases, node(PLAY, list(cases.values())).stdout.splitlines(), strict=True
    ):
        assert words in line
    Path("scene.pscene").write_bytes(Path("scene.pscene").read_bytes()[:-9])
    assert re.search("Error: .*(cut|short)", node(PLAY).stderr)


def test_the_guides_module_runs(export):
    scene = export("campfire")
    code = re.findall(r"```js\n(.*?)```", GUIDE, re.DOTALL)[-1]
    sprites, _ = scene.player().frame(2_000_000, Camera((0, 1, 5), (0, 0, -1)))
    ran = node(code)
    assert (ran.stdout.split()[0], ran.stderr) == (str(len(sprites)), "")


def test_a_typed_program_is_checked_bundled_and_run(command):
    assert command("new campfire")[0] == command("export campfire.toml --web site")[0] == 0
    shutil.copytree(Path(__file__).with_name("typed"), ".", dirs_exist_ok=True)
    # TypeScript finds a module's declarations beside it, but Deno has to be told.
    imports = {"three": "./three.d.ts"} | {
        f"./site/{name}.js": f"./site/{name}.d.ts" for name in ("partsort", "partsort-three")
    }
    Path("deno.json").write_text(json.dumps({"imports": imports}))
    deno = Path(sys.executable).with_name("deno")
    subprocess.run(
        [deno, "check", "--no-remote", "game.ts"],
        check=True,
        env=os.environ | {"DENO_NO_UPDATE_CHECK": "1"},
    )
    three = f"--alias:three={os.environ['PARTSORT_THREE_OLDEST']}"
    flags = ["--bundle", "--minify", "--format=esm", "--outfile=game.mjs"]
    subprocess.run(["esbuild", "game.ts", three, *flags], check=True)
    Path("package.json").write_text('{"type": "module"}')
    code = """import { readFileSync } from "node:fs";
        import { count } from "./game.mjs";
        console.log(JSON.stringify(await count(readFileSync("site/scene.pscene"))))"""
    instance = {"id": [7], "density": [[(0, 0.5), (500_000, 1)]]}
    frame = Player("site/scene.pscene").frame(
        10**6, Camera((0, 1, 5), (0, 0, -1)), instances=instance
    )
    sprite_count, draw_count, is_done = json.loads(node(code).stdout)
    assert draw_count >= sprite_count == len(frame[0])
    assert is_done


# ---- In Chromium ----


def test_the_exported_page_plays(page, export):
    export("campfire")
    page.goto(Path("index.html").resolve().as_uri())
    first = partsort.io.read_scene("campfire.toml").frames[0]
    expect(page.locator(".label")).to_have_text(re.compile(rf"frame (?!{first}$)"), timeout=60_000)

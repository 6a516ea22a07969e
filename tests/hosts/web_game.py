"""Particles.play and its handles, under node with three.js, against Python's player."""

import base64
import json
import os
import re
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pytest
from support import ROOT, burst

from partsort import Camera, Effect, Player, Scene, Trajectory
from partsort.draw.quads import SPRITE
from partsort.viz.scripts import script

TRAIL = Effect(997, lifetime_us=100_000, velocity=(0, 1, 0), inherit_velocity=0.5)
HALO = burst(1, origin=(1, 0, 0), space="local").replace(lifetime_us=10**12)
SCENES = [Scene(TRAIL), Scene(burst(5).replace(lifetime_us=50_000)), Scene(HALO)]
START = """
import { readFileSync } from "node:fs";
import * as THREE from "three";
import { loadScene } from "./partsort.js";
import { Particles } from "./partsort-three.js";
const files = [0, 1, 2].map((index) => readFileSync(`${index}.pscene`));
const scene = await loadScene(files), playFrame = scene._play;
const camera = new THREE.PerspectiveCamera().translateZ(9), particles = new Particles(scene);
let listed;
scene._play = (time, lens, instances) => playFrame(time, lens, (listed = instances));
const update = (time) => particles.update(time, camera);
const spritesAt = (time) => {
  update(time);
  const { sprites } = scene.frame(time, { eye: [0, 0, 9], forward: [0, 0, -1] }, listed);
  return Buffer.from(sprites).toString("base64");
};
"""


@pytest.fixture
def game(folder):
    for name in ("partsort.js", "partsort-three.js"):
        Path(name).write_text(script(name), "utf-8")
    for index, scene in enumerate(SCENES):
        Path(f"{index}.pscene").write_bytes(scene.pack())
    Path("node_modules/three").mkdir(parents=True)
    shutil.copy(os.environ["PARTSORT_THREE_OLDEST"], "node_modules/three/index.js")
    for place in (".", "node_modules/three"):
        Path(place, "package.json").write_text('{"type": "module", "main": "index.js"}')

    def run(code):
        Path("main.js").write_text(
            f"{START} console.log(JSON.stringify(await (async () => {{ {code} }})()))"
        )
        return json.loads(subprocess.check_output(["node", "--expose-gc", "main.js"]))

    return run


def places(sprites):
    rows = np.frombuffer(base64.b64decode(sprites), SPRITE) if isinstance(sprites, str) else sprites
    return np.stack([rows[axis] for axis in "xyz"], axis=1)


def expected_places(time_us, **columns):
    table = {"id": [0]} | {name: [cell] for name, cell in columns.items()}
    return places(Player(SCENES).frame(time_us, Camera((0, 0, 9), (0, 0, -1)), instances=table)[0])


def test_a_trail_is_that_of_the_whole_path_through_waits_teleports_and_pauses(game):
    rng = np.random.default_rng(0)
    times = (10**6 + np.cumsum(rng.integers(5_000, 30_000, 60))).tolist()
    poses, teleports, waits = rng.normal(size=(60, 7)), [9, 10, 40], [20, 21, 22, 39]
    poses[:5, 3:] = (0, 0, 0, 1)
    for index in waits:
        poses[index] = poses[index - 1]
    code = f"""const trail = particles.play(0), poses = {poses.tolist()};
        return {times}.map((time, i) => {{
          const [place, rotation] = [poses[i].slice(0, 3), poses[i].slice(3)];
          if (i === 50) trail.stop();
          if (!{waits}.includes(i))
            trail.moveTo(place, {{ rotation, teleport: {teleports}.includes(i) }});
          update(time);
          if (i % 2 && !{waits}.includes(i)) trail.moveTo(place);
          return [spritesAt(time), trail.isDone];
        }})"""
    path = Trajectory(times, poses[:, :3], rotations=poses[:, 3:], teleports=teleports)
    for time_us, (sprites, is_done) in zip(times, game(code), strict=True):
        expected = expected_places(time_us, start_us=times[0], stop_us=times[50], path=path)
        np.testing.assert_allclose(places(sprites), expected, atol=1e-5)
        assert is_done == (time_us >= times[50] + 100_000)
    assert is_done


def test_a_move_is_in_the_objects_frame_however_the_instance_was_placed(game):
    code = """const position = new THREE.Vector3(5, 6, 7);
        const options = { position, rotation: [1, 2, 3, 4], scale: 2 };
        const halo = particles.play(2, options);
        options.position.x = 99;
        update(0);
        halo.moveTo(new THREE.Vector3(1, 2, 3), { rotation: [0, 0, 1, 1] });
        return spritesAt(1000)"""
    np.testing.assert_allclose(places(game(code)), [(1, 4, 3)], atol=1e-6)


def test_what_plays_before_the_first_play_and_after_the_last(game):
    code = """const single = new Particles(await loadScene(files[0]));
        const counts = (time) => [particles, single].map((each) => {
          each.update(time, camera);
          return each.geometry.instanceCount;
        });
        const before = counts(1e6), shot = particles.play(1);
        single.play(0, { stop_us: 0 });
        return [before, counts(2e6), shot.isDone, counts(2.05e6), shot.isDone]"""
    assert game(code) == [[0, len(expected_places(10**6))], [5, 0], False, [0, 0], True]


def test_a_long_game_does_not_grow_and_uses_ids_again(game):
    code = """const movers = [particles.play(0, { density: 0.05 }), particles.play(2)], sizes = [];
        const { has } = Set.prototype;
        for (let frame = 0; frame < 12_000; frame++) {
          // Most ids seem taken for a moment, so that they go round without two million plays.
          if (frame === 9) Set.prototype.has = (id) => id < 2 ** 21 - 5;
          particles.play(1).moveTo([0, 0, 0]);
          Set.prototype.has = has;
          for (const mover of movers)
            mover.moveTo([Math.sin(frame), 0, 0], { teleport: frame % 9 === 0 });
          update(frame * 20_000);
          if (frame % 4000 === 3999) {
            gc();
            const { heapUsed, external } = process.memoryUsage();
            sizes.push(heapUsed + external);
          }
        }
        return [sizes[2] - sizes[1], listed.map(({ id, path }) => [id, path.times_us.length])]"""
    growth, listed = game(code)
    assert growth < 100_000
    # Frame 14 has the id 2, since the two movers still have 0 and 1.
    assert listed == [[0, 7], [1, 2], *([frame - 12, 1] for frame in range(11_997, 12_000))]


@pytest.mark.parametrize(
    ("call", "words"),
    [
        ("particles.play(3)", "from 0 to 2, not 3"),
        ("particles.play(0, { id: 1 })", 'options has a key "id"'),
        ("particles.play(0, { density: 2 })", "options: an instance's density must be"),
        ("particles.play(0, { position: [1] })", "options.position must be 3"),
        ("trail.moveTo(1, 2, 3)", "position must be 3 finite"),
        ("trail.moveTo([0, NaN, 0])", "position must be 3 finite"),
        ("trail.moveTo([1, 0, 0], { rotation: [0, 0, 0, 0] })", "rotation must be 4 finite"),
        ("trail.moveTo([1, 0, 0], new THREE.Quaternion())", "it takes rotation, teleport"),
        ("update(NaN)", "timeUs must be microseconds"),
        ("particles.update(0, camera, [])", "takes no instances while"),
    ],
)
def test_a_bad_call_is_refused_and_the_game_goes_on(game, call, words):
    code = f"""const trail = particles.play(0);
        try {{ {call} }}
        catch ({{ message }}) {{ update(0); return [message, spritesAt(50_000)] }}"""
    message, sprites = game(code)
    assert words in message
    np.testing.assert_array_equal(places(sprites), expected_places(50_000))


def test_the_guides_game_runs(game):
    guide = (ROOT / "docs" / "web.md").read_text("utf-8")
    Path("trail.pscene").write_bytes(SCENES[0].pack())
    Path("boom.pscene").write_bytes(SCENES[1].pack())
    code = f"""const world = new THREE.Scene(), counts = [];
        const fetch = async (name) => new Response(readFileSync(name));
        const renderer = {{
          render: () => counts.push(world.children[0].geometry.instanceCount),
          setAnimationLoop: (step) => [0, 1990, 2010, 2030, 2200].forEach(step),
        }};
        {re.search(r"```js(.*?)```", guide, re.DOTALL)[1]}
        return counts"""
    counts = game(code)
    assert (counts[1] > 90, counts[2] > counts[3] > 5, counts[4]) == (True, True, 0)

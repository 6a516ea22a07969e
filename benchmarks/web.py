"""The player as WebAssembly under node, beside the same frames on one native thread."""

from __future__ import annotations

import hashlib
import itertools
import json
import subprocess
import tempfile
from pathlib import Path

from partsort import Camera, Order, io
from partsort.base.arrays import Array
from partsort.viz.scripts import script

from .player import EYE, FIRST_FRAME, ORDERS, TARGET, effect_of
from .timing import ROOT, Row, Rows, on_one_thread, print_table, race, ratio

# It plays a frame for each line that it reads, and hashes only the first.
_PLAY = """
import { createHash } from "node:crypto";
import { readFileSync } from "node:fs";
import { createInterface } from "node:readline";
import { loadScene } from "./partsort.mjs";
const warmUp = await loadScene(readFileSync("scene.pscene")); // node optimises code as it runs
for (let i = 0; i < 30; i++) warmUp.frame(4e6 + i * 4e4, { eye: [0, 1, 5], forward: [0, 0, -1] });
const scene = await loadScene(readFileSync("scene.pscene"));
for await (const line of createInterface({ input: process.stdin })) {
  const [time, camera, isHashed] = JSON.parse(line);
  const { sprites, draws } = scene.frame(time, camera);
  console.log(isHashed ? createHash("sha256").update(sprites).update(draws).digest("hex") : "");
}"""

# Each pair takes turns, and a contestant's figure is its least CPU time.
_GAME = """
import { readFileSync } from "node:fs";
import { loadScene } from "./partsort.mjs";
const files = process.argv.slice(2).map((name) => readFileSync(name));
const camera = { eye: [0, 1, 5], forward: [0, 0, -1] }, time = 4e6;
const list = (count, make) => Array.from({ length: count }, (_, index) => make(index));
function race(name, ...calls) {
  const least = calls.map(() => Infinity);
  for (let round = 0; round < 40; round++)
    calls.forEach((call, i) => {
      const before = process.cpuUsage();
      for (let repeat = 0; repeat < 3; repeat++) call();
      const { user, system } = process.cpuUsage(before);
      least[i] = Math.min(least[i], (user + system) / 3000);
    });
  console.log(JSON.stringify([name, ...least]));
}
const eight = list(8, (i) => files[i % files.length]);
const joined = await loadScene(eight), apart = await Promise.all(eight.map(loadScene));
const plain = list(200, (id) => ({ id, start_us: 3e6 - 9e3 * id, position: [id / 9, 0, 0] }));
const spread = plain.map((instance) => ({ ...instance, scene: instance.id % 8 }));
const own = list(8, (i) => plain.filter(({ id }) => id % 8 === i));
race("8 scenes in one player, and in 8", () => joined.frame(time, camera, spread),
     () => apart.forEach((scene, i) => scene.frame(time, camera, own[i])));
const times_us = list(120, (i) => time - 16_667 * (119 - i));
const flat = (rows) => rows.flat(), typed = (rows) => Float64Array.from(flat(rows));
const forms = { typed, flat, nested: (rows) => rows };
for (const [i, name] of process.argv.slice(2).entries())
  for (const [form, make] of Object.entries(forms)) {
    const moving = plain.map((instance) => {
      const positions = make(list(120, (k) => [Math.sin(k / 20 + instance.id), 0, k / 60]));
      return { ...instance, path: { times_us, positions } };
    });
    race(`200 of ${name} with ${form} paths of 120 samples, and without`,
         () => apart[i].frame(time, camera, moving), () => apart[i].frame(time, camera, plain));
  }"""


def _game_rows(folder: Path) -> Rows:
    names = ["campfire", "smoke", "sparks"]
    for name in names:
        scene = io.read_scene(ROOT / "partsort" / "scenes" / f"{name}.toml")
        (folder / name).write_bytes(scene.replace(order="exact").pack())
    (folder / "game.mjs").write_text(_GAME, "utf-8")
    for line in subprocess.check_output(["node", "game.mjs", *names], cwd=folder).splitlines():
        name, first, second = json.loads(line)
        yield name, first, second, f"{first / second:.2f}x"


def _row(folder: Path, name: str, order: Order) -> Row:
    scene = io.Scene(effect_of(name, 200_000), order=order)
    (folder / "scene.pscene").write_bytes(scene.pack())
    player, camera = scene.player(), Camera.look_at(EYE, TARGET)
    lens = {"eye": EYE, "forward": [to - at for at, to in zip(EYE, TARGET, strict=True)]}
    native_frames, node_frames = itertools.count(FIRST_FRAME), itertools.count(FIRST_FRAME)
    pipe = subprocess.PIPE
    with subprocess.Popen(
        ["node", "play.mjs"], cwd=folder, stdin=pipe, stdout=pipe, text=True
    ) as node:

        def in_node() -> str:
            assert node.stdin
            assert node.stdout
            frame = next(node_frames)
            request = [scene.time_us(frame), lens, frame == FIRST_FRAME]
            print(json.dumps(request), file=node.stdin, flush=True)
            return node.stdout.readline().strip()

        calls = {
            "native": on_one_thread(
                lambda: player.frame(scene.time_us(next(native_frames)), camera)
            ),
            "node": in_node,
        }
        times = race(calls, _agree)
    return (
        f"{name}, {order.kind}",
        times["node"] * 1e3,
        times["native"] * 1e3,
        ratio(times["node"] / times["native"]),
    )


def _agree(native: tuple[Array, Array], other: object) -> bool:
    return (
        other is native
        or other == hashlib.sha256(b"".join(rows.tobytes() for rows in native)).hexdigest()
    )


def web() -> None:
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "partsort.mjs").write_text(script("partsort.js"), "utf-8")
        Path(folder, "play.mjs").write_text(_PLAY, "utf-8")
        cases = itertools.product(("smoke", "a cone with drag"), ORDERS)
        rows = (_row(Path(folder), name, order) for name, order in cases)
        print_table(
            "A frame of 200k under node, ms", ["frame", "node", "1 native thread", "ratio"], rows
        )
        header = ["frames", "first", "second", "ratio"]
        print_table("A game's frame under node, ms", header, _game_rows(Path(folder)))

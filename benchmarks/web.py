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
from .timing import Row, on_one_thread, print_table, race, ratio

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

"""Generated effects, and the record of what the release 2d5e9b9 made of them and of its scenes.

With that release installed, `python tests/released_effects.py` writes the record. A later one
moves a hash only for a correction. Only Python's own generator is used, since its numbers never
change.
"""

import hashlib
import json
import random
import tempfile
import warnings
from pathlib import Path

import numpy as np

from partsort import Box, Disc, Effect, Mesh, Schedule, Sphere, Trajectory, Turbulence, io

DATA = Path(__file__).parent / "data"
RECORD = DATA / "released" / "effects.json"
SCENES = [
    *sorted((DATA / "stored" / "v2" / "scenes").glob("*.toml")),
    DATA / "stored" / "v1" / "scene.toml",
    DATA / "stored" / "v2" / "scene.toml",
]
EFFECT_COUNT = 500
MOTION = ["x", "y", "z", "vx", "vy", "vz"]
SECOND = 10**6


class Dice:
    def __init__(self, seed):
        self.share = random.Random(seed).random

    def chance(self, share):
        return self.share() < share

    def real(self, least, most):
        return least + (most - least) * self.share()

    def whole(self, least, most):
        return least + int((most - least + 1) * self.share())

    def pick(self, *options):
        return options[self.whole(0, len(options) - 1)]

    def vector(self, reach, length=3):
        return [self.real(-reach, reach) for _ in range(length)]

    def rising(self, count, most):
        return sorted({self.whole(0, most) for _ in range(count)})

    def number_or_range(self, least, most):
        ends = sorted([self.real(least, most), self.real(least, most)])
        return self.pick(ends[0], tuple(ends))

    def number_or_curve(self, make_value):
        if self.chance(0.4):
            return make_value()
        return [(key / 1000, make_value()) for key in self.rising(self.pick(1, 2, 3, 12), 1000)]


def make_schedule(dice, most_rate, must_end):
    bursts = [(time, dice.whole(0, most_rate // 4 + 2)) for time in dice.rising(3, SECOND - 1)]
    keys = [(time, dice.real(0, most_rate)) for time in dice.rising(3, SECOND - 1)]
    interpolation = dice.pick("step", "linear")
    if must_end:
        ending = Schedule([*keys, (SECOND, 0)], interpolation=interpolation, bursts=bursts[:1])
        return dice.pick(Schedule(bursts=[(0, 3)]), Schedule(bursts=bursts), ending)
    return dice.pick(
        dice.whole(1, most_rate),
        dice.real(1, most_rate),
        Schedule(keys, interpolation=interpolation, bursts=bursts),
        Schedule(keys, interpolation=interpolation, bursts=bursts, loop_us=SECOND),
    )


def make_origin(dice):
    if dice.chance(0.4):
        return dice.vector(3)
    times = dice.rising(dice.pick(1, 2, 5, 40), 4 * SECOND)
    return Trajectory(
        times,
        [dice.vector(3) for _ in times],
        rotations=[dice.vector(1, 4) for _ in times] if dice.chance(0.5) else None,
        teleports=[index for index in range(1, len(times)) if dice.chance(0.15)],
    )


def make_shape(dice):
    corners = [(0, 1, 2), (0, 0, 1), (1, 2, 3), (4, 0, 3)]
    return dice.pick(
        Box([dice.real(0, 2) for _ in range(3)]),
        Disc(dice.real(0, 2)),
        Sphere(dice.real(0, 2)),
        Mesh([dice.vector(1) for _ in range(5)], corners),
    )


def make_effect(dice, generations, most_rate):
    is_child = generations > 1
    trigger = dice.pick("life", "death") if is_child else "life"
    least_lifetime_us = dice.whole(100_000, SECOND)
    first_options = {
        "origin_radius": dice.real(0, 1),
        "velocity": dice.vector(3),
        "velocity_spread": dice.real(0, 2),
        "inherit_velocity": dice.real(-1, 1),
        "acceleration": dice.vector(9),
        "size": dice.number_or_curve(lambda: dice.real(0, 2)),
        "color": dice.number_or_curve(lambda: [dice.real(0, 1) for _ in range(4)]),
        "seed": dice.whole(0, 2**50),
        "emitter_id": dice.whole(0, 2**32 - 1),
    }
    later_options = {
        "shape": make_shape(dice),
        "direction": dice.pick(dice.vector(1), (0, 0, -1), (2, 0, 0)),
        "speed": dice.number_or_range(-2, 5),
        "cone_deg": dice.real(0, 180),
        "drag": dice.pick(dice.real(0, 0.1), dice.real(0, 9)),
        "wind": dice.vector(3),
        "turbulence": Turbulence(
            dice.real(0, 1),
            dice.real(0.5, 4),
            period_us=dice.pick(None, dice.whole(1, 5 * SECOND)),
            ramp_us=dice.pick(0, dice.whole(1, SECOND)),
        ),
        "kill_plane": ((0, dice.real(-4, -1), 0), (dice.real(-1, 1), 2, dice.real(-1, 1))),
        "size_scale": dice.number_or_range(0, 3),
        "rotation_deg": dice.number_or_range(-360, 360),
        "spin_deg": dice.number_or_range(-900, 900),
    }
    offered = first_options | (later_options if dice.chance(0.75) else {})
    options = {name: value for name, value in offered.items() if dice.chance(0.55)}
    if is_child:
        options["parent"] = make_effect(dice, generations - 1, 12)
        options.setdefault("emitter_id", 0)
    else:
        options["origin"] = make_origin(dice)
        if dice.chance(0.15):
            options |= {"space": "local", "inherit_velocity": 0}
    return Effect(
        make_schedule(dice, most_rate, must_end=trigger == "death"),
        lifetime_us=(least_lifetime_us, least_lifetime_us + dice.pick(0, dice.whole(0, SECOND))),
        trigger=trigger,
        **options,
    )


def generated(number):
    """An effect, and the times at which it is recorded."""
    dice = Dice(number)
    generations = dice.pick(1, 1, 1, 2, 2, 3, 4)
    most_rate = {1: dice.pick(300, 300, 20_000), 2: 200}.get(generations, 9)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # some of the settings have no effect
        effect = make_effect(dice, generations, most_rate)
    times_us = [dice.whole(0, SECOND), dice.whole(SECOND, 4 * SECOND), dice.whole(2**36, 2**37)]
    return effect, times_us


def turned_through_libm(effect):
    """Whether the release did, which it did only where no setting from `shape` on was used."""
    plain = Effect(1, lifetime_us=1)
    later_settings = ["shape", "direction", "speed", "cone_deg", "drag", "wind", "turbulence"]
    later_settings += ["kill_plane", "space", "size_scale", "rotation_deg", "spin_deg", "parent"]
    is_plain = all(getattr(effect, name) == getattr(plain, name) for name in later_settings)
    return is_plain and getattr(effect.origin, "rotations", None) is not None


def digest(tables, without=()):
    hashed = hashlib.sha256()
    for table in tables:
        for name in table.dtype.names:
            if name not in without:
                hashed.update(name.encode() + np.ascontiguousarray(table[name]).tobytes())
    return hashed.hexdigest()[:16]


def record_of_effect(number):
    effect, times_us = generated(number)
    frames = [effect.at(time_us) for time_us in times_us]
    record = {"count": sum(map(len, frames))}
    if not turned_through_libm(effect):
        return record | {"sha256": digest(frames)}
    rows = np.concatenate(frames)[MOTION]
    some_rows = rows[:: len(rows) // 8 + 1].tolist()
    motion = [[float(f"{value:.9g}") for value in row] for row in some_rows]
    return record | {"sha256": digest(frames, without=MOTION), "motion": motion}


def record_of_scene(path):
    scene, frames = io.read_scene(path), [3, 12, 47, 60, 95]
    with tempfile.TemporaryDirectory() as folder:
        paths = io.bake(scene, f"{folder}/frame.#.npy", frames=frames, order=scene.order)
        baked = map(io.read_points, paths)
        return {"at": digest(map(scene.at, frames)), "baked": digest(baked)}


def name_of_scene(path):
    return path.relative_to(DATA / "stored").as_posix()


if __name__ == "__main__":
    records = {name_of_scene(path): record_of_scene(path) for path in SCENES}
    records |= {str(number): record_of_effect(number) for number in range(EFFECT_COUNT)}
    lines = [f"{json.dumps(name)}: {json.dumps(record)}" for name, record in records.items()]
    RECORD.write_text("{\n" + ",\n".join(lines) + "\n}\n")

"""Instances that share a run of slots, the padding of a run, and the kill plane's short search."""

import numpy as np
import pytest
from support import SECOND, assert_same, burst

from partsort import Bounce, Camera, Effect, Look, Player, Scene, Trajectory, Turbulence
from partsort.testing import reference

FLOOR = ((0, 0, 0), (0, 1, 0))
DROPS = Effect(
    9, lifetime_us=(SECOND // 2, SECOND), origin=(0, 1, 0), acceleration=(0, -9, 0), seed=3
)


@pytest.mark.parametrize(
    ("motion", "trigger"),
    [
        ({"kill_plane": FLOOR, "turbulence": Turbulence(0.2, 1)}, "death"),
        ({"bounce": Bounce(*FLOOR), "drag": 0.5}, "bounce"),
    ],
)
def test_many_instances_equal_each_alone(every_runtime, motion, trigger):
    drops = DROPS.replace(velocity_spread=2, **motion)
    spray = burst(2, parent=drops, trigger=trigger, lifetime_us=SECOND, origin_radius=1)
    player, camera = Player(Scene([drops, spray]), "rows"), Camera((0, 0, 9), (0, 0, -1))
    rng, count = np.random.default_rng(0), 90
    path = Trajectory([0, 2 * SECOND], [(0, 0, 0), (3, 0, 1)])
    columns = {
        "id": list(range(count)),
        "start_us": rng.integers(0, 2 * SECOND, count).tolist(),
        "x": rng.normal(size=count).tolist(),
        "scale": rng.uniform(0.5, 2, count).tolist(),
        "density": [0.5 if row in (3, 4, 85) else 1 for row in range(count)],
        "path": [path if row in (4, 7, 88) else None for row in range(count)],
    }

    def sprites(rows):
        instances = {name: column[rows] for name, column in columns.items()}
        return [row.tobytes() for row in player.frame(2 * SECOND, camera, instances=instances)[0]]

    alone = [sprite for row in range(count) for sprite in sprites(slice(row, row + 1))]
    assert len(alone) > 500
    assert sorted(sprites(slice(None))) == sorted(alone)


def test_an_instance_with_nothing_alive_cannot_overflow(every_runtime):
    effect = burst(3, lifetime_us=(1, SECOND), origin=(1000, 0, 0))
    instances = {"start_us": [990_000, 1], "scale": [1, 1e37]}
    live = Scene(effect, fps=10, start_frame=0, instances=instances).at(10)
    assert_same(live["id"], [1, 2, 3])


def test_a_ribbon_that_a_kill_plane_has_stopped_cannot_overflow(every_runtime):
    ribbon = Effect(
        10,
        lifetime_us=9 * SECOND,
        speed=(0, 3e38),
        direction=(0, -1, 0),
        kill_plane=((0, -3e38, 0), (0, 1, 0)),
        look=Look(ribbon=True),
        seed=4,
    )
    assert len(Scene(ribbon, fps=10, start_frame=0, instances={"stop_us": [200_000]}).at(30)) == 2


@pytest.mark.parametrize(("height", "speed"), [(1, -2), (1, 0), (1, 2), (1e-3, -2)])
def test_deaths_on_a_kill_plane_equal_the_twins(every_runtime, height, speed):
    drops = DROPS.replace(origin=(0, height, 0), velocity=(1, speed, 0), kill_plane=FLOOR)
    splash = burst(1, parent=drops, trigger="death", lifetime_us=SECOND)
    live, twin = splash.at(2_210_017), reference.effect_at(splash, 2_210_017)
    assert len(live) > 5
    for name in ("id", "age_us", "x", "y"):
        np.testing.assert_allclose(live[name], [row[name] for row in twin], 1e-6, 1e-5)

"""What a scene, an orbit, bounces and instances cost, each beside the same particles without."""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial

import numpy as np

from partsort import Bounce, Effect, Orbit, Schedule, io

from .effects import NOW, SECOND, basic_effects
from .timing import Call, Rows, print_table, race

_NOW_FRAME = NOW * 24 // SECOND
#: What it is, its call, what it is set beside, and that one's call.
Pair = tuple[str, Call, str, Call]


def _each_at(effects: list[Effect]) -> list[np.ndarray]:
    return [effect.at(NOW) for effect in effects]


def _scenes() -> Iterator[Pair]:
    for count in (1, 3):
        cone = basic_effects(10**6 // count)["a cone with drag"]
        effects = [cone.replace(emitter_id=number) for number in range(count)]
        scene = io.Scene(effects)
        assert len(scene.at(_NOW_FRAME)) == sum(map(len, _each_at(effects)))
        name = f"`scene.at` of {count} effect{'s' if count > 1 else ''}, 1M"
        yield name, partial(scene.at, _NOW_FRAME), "each one's `at`", partial(_each_at, effects)


def _mean_impacts(effect: Effect, bounce: Bounce) -> float:
    """A particle that stops at impact k has had k or more, so the mean is a sum of such shares."""
    mean = 0.0
    for most in range(1, bounce.most + 1):
        stopping = Bounce(bounce.point, bounce.normal, restitution=bounce.restitution, most=most)
        mean += float((effect.replace(bounce=stopping).at(NOW)["vx"] == 0).mean())
    return mean


def _motions() -> Iterator[Pair]:
    cone = basic_effects(10**6)["a cone with drag"]
    funnel = cone.replace(orbit=Orbit((90, 180), radius=[(0, 0.2), (1, 2)]))
    yield "an orbit, 1M", partial(funnel.at, NOW), "no orbit", partial(cone.at, NOW)
    for drag, restitution, rise in ((0, 0.8, 2.4), (1.5, 0.9, 3.3)):
        sparks = cone.replace(
            drag=drag, origin=(0, 0.05, 0), speed=(0.2, 0.6), velocity=(0, rise, 0)
        )
        floor = Bounce((0, 0, 0), (0, 1, 0), restitution=restitution)
        impacts = _mean_impacts(sparks, floor)
        name = f"{impacts:.1f} bounces a particle, {'with' if drag else 'no'} drag, 1M"
        bouncing = sparks.replace(bounce=floor)
        yield name, partial(bouncing.at, NOW), "no bounce", partial(sparks.at, NOW)


def _instances() -> Iterator[Pair]:
    def puff(count: int) -> Effect:
        cone = basic_effects(count)["a cone with drag"]
        return cone.replace(rate=Schedule(bursts=[(0, count)]), lifetime_us=SECOND)

    places = np.random.default_rng(0).uniform(-50, 50, (100_000, 3))
    thousand, one = io.Scene(puff(200), instances=places[:1000]), puff(200_000)
    assert len(thousand.at(12)) == len(one.at(SECOND // 2))
    name = "1,000 instances of 200"
    yield name, partial(thousand.at, 12), "one effect of 200k", partial(one.at, SECOND // 2)

    steps = {"id": np.arange(100_000), "start_us": np.arange(100_000) * 10_000, "position": places}
    living = {name: column[49_901:50_001] for name, column in steps.items()}
    among, alone = (
        partial(io.Scene(puff(200), instances=table).at, 500 * 24) for table in (steps, living)
    )
    assert len(alone()) == 20_000
    assert among().tobytes() == alone().tobytes()
    yield "100 living instances among 100,000", among, "those 100 alone", alone


def _rows() -> Rows:
    for pairs in (_scenes, _motions, _instances):
        for name, call, plain_name, plain_call in pairs():
            times = race({"with": call, "without": plain_call}, agree=None)
            cost = f"{times['with'] / times['without']:.2f}x"
            yield name, times["with"] * 1e3, plain_name, times["without"] * 1e3, cost


def stages() -> None:
    header = ["work", "ms", "beside", "ms", "cost"]
    print_table("Scenes, orbits, bounces and instances", header, _rows())

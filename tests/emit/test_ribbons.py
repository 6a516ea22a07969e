"""A ribbon's rows: its ends, its breaks, and its strands."""

import numpy as np
import pytest
from support import SECOND, assert_same, assert_same_table

import partsort
from partsort import Bounce, Camera, Effect, Look, Player, Scene, Schedule, Trajectory, _core
from partsort.base.table import Table
from partsort.draw.raster import Sprites
from partsort.draw.style import Style
from partsort.testing import reference

CAMERA = Camera((0, 1, 9), (0, 0, -1))
#: At each moment, x is the time in seconds.
LINE = Trajectory([0, 10 * SECOND], [(0, 0, 0), (10, 0, 0)])
#: The same, but that y jumps to 5 at 1.25 s.
JUMP = Trajectory(
    [0, 1_249_999, 1_250_000, 10 * SECOND],
    [(0, 0, 0), (1.249999, 0, 0), (1.25, 5, 0), (10, 5, 0)],
    teleports=[2],
)
TRAIL = Effect(10, lifetime_us=SECOND, origin=LINE, look=Look(ribbon=True))
SHELL = Effect(Schedule(bursts=[(0, 1)]), lifetime_us=2 * SECOND, velocity=(1, 0, 0))
WAKE = TRAIL.replace(origin=(0, 0, 0), parent=SHELL)


def strands(live):
    return np.split(live, np.flatnonzero(np.diff(live["strand"])) + 1) if len(live) else []


def assert_spans(live, expected):
    """The x of each strand's first row and of its last."""
    found = [(strand["x"][0], strand["x"][-1]) for strand in strands(live)]
    assert len(found) == len(expected)
    np.testing.assert_allclose(found, expected, atol=1e-5)


def assert_sprite_spans(sprites, expected):
    """A ribbon's sprite has its links to the newer and the older one in place of a streak."""
    firsts, lasts = (sprites["x"][sprites[link] == 0] for link in ("streak_y", "streak_x"))
    np.testing.assert_allclose(np.c_[firsts, lasts], expected, atol=1e-5)


def steered(effect, time_us, **columns):
    return Player(Scene(effect)).frame(time_us, CAMERA, instances={"id": [0]} | columns)[0]


def assert_equals_twin(effect, time_us):
    live, twin = effect.at(time_us), reference.effect_at(effect, time_us)
    for name in ("id", "strand"):
        assert live[name].tolist() == [row[name] for row in twin]
    for name in ("x", "y", "age_us"):
        np.testing.assert_allclose(live[name], [row[name] for row in twin], 1e-6, 1e-5)


# ---- Ends ----


@pytest.mark.parametrize("effect", [TRAIL, WAKE], ids=["eldest", "child"])
def test_the_head_is_at_the_emitter_and_the_tail_is_a_lifetime_old(effect):
    live = effect.at(1_530_000)
    assert live["id"].tolist() == [*range(10, 31, 2), 31]
    np.testing.assert_allclose(live["x"], [0.53, *np.arange(6, 16) / 10, 1.53], 1e-6)
    assert live["age_us"][[0, -1]].tolist() == [SECOND, 0]
    assert set(live["strand"]) == {10}


def test_the_head_stays_where_emission_stopped_until_the_tail_reaches_it():
    ending = TRAIL.replace(rate=Schedule([(0, 10), (1_250_000, 0)]))
    stopped = Scene(TRAIL, fps=100, start_frame=0, instances={"stop_us": [1_250_000]})
    orphaned = WAKE.replace(parent=SHELL.replace(lifetime_us=1_250_000))
    for frame in (126, 180, 221, 224, 225, 300):
        expected = [(frame / 100 - 1, 1.25)] if frame < 225 else []
        for live in (ending.at(frame * 10_000), stopped.at(frame), orphaned.at(frame * 10_000)):
            assert_spans(live, expected)


@pytest.mark.parametrize("chance", [1, 0.5])
def test_neither_end_jumps_as_it_passes_a_birth(chance):
    ragged = TRAIL.replace(origin_radius=1, velocity_spread=1, size_scale=(1, 9), chance=chance)
    for time_us in range(2 * SECOND, 4 * SECOND, 100_000):
        before, after = ragged.at(time_us - 1)[[0, -1]], ragged.at(time_us + 1)[[0, -1]]
        for name in ("x", "y", "z", "size"):
            np.testing.assert_allclose(after[name], before[name], atol=1e-3)


# ---- Breaks ----

AROUND_THE_JUMP = [(0.53, 1.25), (1.3, 1.53)]


def test_a_teleport_of_the_origin_breaks_it():
    live = TRAIL.replace(origin=JUMP).at(1_530_000)
    assert_spans(live, AROUND_THE_JUMP)
    assert [set(strand["y"]) for strand in strands(live)] == [{0}, {5}]


def test_a_teleport_of_an_instances_path_breaks_it():
    path = JUMP.replace(times_us=JUMP.times_us + 70_000)
    sprites = steered(TRAIL.replace(origin=(0, 0, 0)), 1_600_000, path=[path], start_us=70_000)
    assert_sprite_spans(sprites, AROUND_THE_JUMP)


def test_a_teleport_of_local_space_carries_its_own_ribbon_but_breaks_a_childs():
    carried = TRAIL.replace(origin=JUMP, space="local", velocity=(-1, 0, 0))
    assert_spans(carried.at(1_530_000), [(0.53, 1.53)])
    rider = SHELL.replace(origin=JUMP, space="local", velocity=(0, 0, 0))
    assert_spans(WAKE.replace(parent=rider).at(1_530_000), AROUND_THE_JUMP)
    on_path = WAKE.replace(parent=rider.replace(origin=(0, 0, 0)))
    assert_sprite_spans(steered(on_path, 1_530_000, path=[JUMP]), AROUND_THE_JUMP)


@pytest.mark.parametrize(
    ("schedule", "expected"),
    [
        (Schedule([(0, 10), (850_000, 0), (1_150_000, 10)]), [(0.53, 0.85), (1.2, 1.53)]),
        (Schedule([(0, 10), (350_000, 0)], loop_us=600_000), [(0.65, 0.95), (1.3, 1.53)]),
        (Schedule([(200_000, 10)], loop_us=SECOND), [(0.53, 1), (1.3, 1.53)]),
        (Schedule(10, loop_us=350_000), [(0.53, 1.53)]),
        (
            Schedule([(0, 20), (SECOND, 0), (2 * SECOND, 20)], interpolation="linear"),
            [(0.53, 1.53)],
        ),
        (Schedule(bursts=[(600_000, 3), (900_000, 1)]), [(0.6, 0.6), (0.9, 0.9)]),
    ],
)
def test_a_pause_breaks_it_but_a_seam_or_a_dip_does_not(schedule, expected):
    for effect in (TRAIL.replace(rate=schedule), WAKE.replace(rate=schedule)):
        assert_spans(effect.at(1_530_000), expected)
        assert_equals_twin(effect, 1_530_000)


def test_a_density_of_0_breaks_it():
    sprites = steered(TRAIL, 1_530_000, density=[[(850_000, 0), (1_150_000, 1)]])
    assert_sprite_spans(sprites, [(0.53, 0.85), (1.2, 1.53)])
    assert not len(steered(TRAIL, 1_530_000, density=0.0))


def test_births_that_are_dropped_do_not_break_it():
    dense = TRAIL.replace(rate=1000)
    live = dense.replace(chance=0.05).at(1_530_500)
    assert_spans(live, [(0.5305, 1.5305)])
    assert 25 < len(live) < 80
    assert_sprite_spans(steered(dense, 1_530_500, density=0.05), [(0.5305, 1.5305)])


def test_it_ends_on_a_kill_plane():
    falling = TRAIL.replace(velocity=(0, -2, 0), kill_plane=((0, -1, 0), (0, 1, 0)))
    live = falling.at(1_530_000)
    assert_spans(live, [(1, 1.53)])
    np.testing.assert_allclose(live["y"][:2], [-1, -0.86], 1e-6)


def test_an_emitter_behind_a_kill_plane_shows_nothing():
    walled = TRAIL.replace(kill_plane=((0.45, 0, 0), (-1, 0, 0)))
    assert not len(walled.at(1_530_000))
    assert not len(walled.at(1_600_000))


def test_a_row_on_a_kill_plane_is_still_carried_by_local_space():
    floor = (0, -1, 0), (0, 1, 0)
    carried = TRAIL.replace(space="local", velocity=(0, -2, 0), kill_plane=floor)
    assert_spans(carried.at(1_530_000), [(1.53, 1.53)])
    assert_equals_twin(carried, 1_530_000)


# ---- Long ribbons, and old ones ----


@pytest.mark.parametrize("chance", [1, 0.3])
def test_a_strand_is_whole_however_long(chance):
    long = TRAIL.replace(rate=700, chance=chance)
    assert_spans(long.at(1_530_500), [(0.5305, 1.5305)])
    assert_sprite_spans(steered(long, 1_530_500, seed=0), [(0.5305, 1.5305)])
    assert_equals_twin(long, 1_030_500)


def test_sparse_strands_stay_apart_wherever_the_cores_runs_of_slots_end():
    dashes = Schedule([(0, 20_000), (2000, 0)], loop_us=3000)
    for seed in range(40):
        live = TRAIL.replace(rate=dashes, chance=0.06, seed=seed).at(999_500)
        assert len(live) > 800
        dash = (999_500 - live["age_us"] - 1) // 3000
        assert_same(np.diff(live["strand"]) != 0, np.diff(dash) != 0)


@pytest.mark.parametrize("repeats", [1, 1000, 10**5, 10**9])
def test_a_loop_closes_on_an_old_clock(repeats):
    dashes = Schedule([(0, 20), (750_000, 0)], loop_us=SECOND)
    looped = TRAIL.replace(rate=dashes, origin=(0, 0, 0), velocity_spread=1, repeat_us=SECOND)
    first, later = looped.at(2_530_000), looped.at(2_530_000 + repeats * SECOND)
    assert_same(later["id"], first["id"] + 30 * repeats)
    assert list(map(len, strands(later))) == list(map(len, strands(first))) == [6, 11]
    for name in ("x", "y", "z"):
        np.testing.assert_allclose(later[name], first[name], atol=1e-5)


def test_a_teleport_breaks_it_on_an_old_clock():
    late_us = 10**6 * SECOND
    late = TRAIL.replace(origin=JUMP.replace(times_us=JUMP.times_us + late_us))
    assert_spans(late.at(late_us + 1_530_000), AROUND_THE_JUMP)


def test_a_clock_too_old_for_float64_takes_no_births_from_beyond_the_limit():
    burst_us = 2**62
    schedule = Schedule([(0, 1)], bursts=[(burst_us, 10**15)])
    live = TRAIL.replace(rate=schedule, max_particles=100).at(burst_us - 1)
    assert 1 <= len(live) <= 4


# ---- Many ribbons ----


def fireworks():
    shells = Effect(
        900,
        lifetime_us=(SECOND // 2, SECOND),
        origin=(0, 0.3, 0),
        velocity_spread=4,
        acceleration=(0, -9, 0),
        bounce=Bounce((0, 0, 0), (0, 1, 0), most=3),
    )
    wakes = WAKE.replace(parent=shells, rate=30, chance=0.7, velocity_spread=0.3)
    splashes = wakes.replace(rate=Schedule([(0, 40), (110_000, 0)]), trigger="bounce", emitter_id=2)
    floor = (0, -0.3, 0), (0, 1, 0)
    long = TRAIL.replace(
        rate=20_000, origin=JUMP, velocity_spread=1, kill_plane=floor, emitter_id=3
    )
    instances = {"start_us": [0, 100_001], "x": [0, 3]}
    return Scene([shells, wakes, splashes, long], instances=instances)


def test_ids_are_unique_and_rise_within_each_effect():
    live = fireworks().at(38)
    assert len(np.unique(live["id"])) == len(live)
    for emitter_id in range(4):
        ids = live["id"][live["emitter_id"] == emitter_id]
        assert len(ids) > 1000
        assert (np.diff(ids) > 0).all()


def test_the_bits_are_the_same_on_any_threads_and_cpu(every_runtime):
    live = fireworks().at(38)
    partsort.set_num_threads(1)
    _core.set_simd(0)
    assert_same_table(live, fireworks().at(38))


def test_a_players_sprites_are_those_of_the_table(every_runtime):
    scene = fireworks()
    sprites, _ = scene.player().frame(scene.time_us(38), CAMERA)
    looks = {effect.emitter_id: effect.look or Look() for effect in scene.effects}
    style = Style(looks, scene.display)
    expected = Sprites.of(Table("", scene.at(38)), CAMERA, style=style).quads.rows
    sprites["look"] = expected["look"] = 0  # the two number their looks differently
    assert sprites.tobytes() == expected.tobytes()


def test_a_ribbons_children_come_from_its_births_alone():
    sparks = Effect(Schedule(bursts=[(0, 2)]), lifetime_us=SECOND, parent=TRAIL)
    plain = sparks.replace(parent=TRAIL.replace(look=None))
    assert_same_table(sparks.at(1_530_000), plain.at(1_530_000))


def test_the_limit_on_births_covers_the_search_for_an_ends_neighbour():
    shells = SHELL.replace(rate=Schedule(bursts=[(0, 1000)]))
    wakes = WAKE.replace(parent=shells, rate=10_000, lifetime_us=1000, max_particles=50_000)
    assert len(wakes.replace(chance=0.1).at(SECOND)) > 2000
    with pytest.raises(ValueError, match="max_particles"):
        wakes.replace(chance=1e-9).at(SECOND)


def test_refusals():
    with pytest.raises(ValueError, match="a ribbon needs one lifetime"):
        TRAIL.replace(lifetime_us=(1, SECOND))
    for name, value in {"normal": (0, 1, 0), "axis": (0, 1, 0), "stretch_us": 9}.items():
        with pytest.raises(ValueError, match=f"{name}.*not both"):
            Look(ribbon=True, **{name: value})

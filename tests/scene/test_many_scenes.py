"""Many scenes in one order, instances that a game steers, and a scene's extent."""

import pickle
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from one_picture import FRAMES, gallery_scene
from support import assert_same, assert_same_table

import partsort
from partsort import Camera, Effect, Look, Orbit, Order, Player, Scene, Schedule, Trajectory, io
from partsort.testing import strategies

SECOND = 10**6
CAMERA, SIDE = Camera((0, 1, 9), (0, 0, -1)), Camera((9, 1, 0), (-1, 0, 0))
STILL = Effect(100, lifetime_us=SECOND)
PUFFS = STILL.replace(speed=(1, 2), cone_deg=40, origin_radius=0.2, inherit_velocity=0.5)
NAMES = ("campfire", "explosion", "sparks")


def places(sprites):
    return np.stack([sprites[axis] for axis in "xyz"], axis=1)


def sprites_of(effects, time_us, **columns):
    return Player(Scene(effects)).frame(time_us, CAMERA, instances={"id": [0]} | columns)[0]


def wandering(count=40, step_us=33_333, **more):
    times_us = np.arange(count) * step_us
    return Trajectory(times_us, np.random.default_rng(0).normal(size=(count, 3)), **more)


# ---- Many scenes ----


def test_sprites_go_by_scene_and_are_sorted_together(every_runtime):
    scenes = list(map(gallery_scene, NAMES))
    table = {"id": [5, 1, 2, 5], "scene": [2, 1, 0, 0], "x": [0, 1, 2, 3]}
    sprites, draws = Player(scenes, "exact").frame(SECOND, CAMERA, instances=table)
    apart = []
    for index, scene in enumerate(scenes):
        own = {
            name: np.compress(np.equal(table["scene"], index), table[name]) for name in ("id", "x")
        }
        apart.append(scene.player().frame(SECOND, CAMERA, instances=own)[0])
    but_look = [name for name in sprites.dtype.names if name != "look"]
    assert_same_table(sprites[but_look], np.concatenate(apart)[but_look])
    assert sorted(draws["row"]) == list(range(len(sprites)))
    assert (np.diff(sprites["z"][draws["row"]]) >= -1e-6).all()


def test_ties_go_by_scene_before_emitter_id():
    scenes = [Scene(STILL.replace(emitter_id=number)) for number in (7, 3)]
    sprites, draws = Player(scenes).frame(30_000, CAMERA)
    assert draws["row"].tolist() == list(range(len(sprites))) == [0, 1, 2, 3, 4, 5]


def test_each_scene_plays_its_own_instances_unless_some_are_given(folder):
    twice = Scene(STILL, instances={"x": [1, 2]}, order="steady")
    Path("twice.pscene").write_bytes(twice.pack())
    player = Player(["twice.pscene", Scene(STILL), twice.pack()])
    assert repr(player) == "<Player of 3 scenes, by Order('steady')>"
    for played in (player, pickle.loads(pickle.dumps(player))):
        assert played.frame(10_000, CAMERA)[0]["x"].tolist() == [1, 2, 0, 1, 2]
    for nothing in ([], {"id": []}):
        assert len(player.frame(10_000, CAMERA, instances=nothing)[0]) == 0


def test_each_scene_keeps_its_own_textures_and_a_shared_one_is_held_once():
    tracemalloc = pytest.importorskip("tracemalloc")
    pixels = np.random.default_rng(0).integers(0, 256, (512, 512, 4), "u1")
    packed = [Scene(STILL.replace(look=Look(each))).pack() for each in (pixels, pixels[::-1])]

    def memory_of(files):
        tracemalloc.start()
        kept = partsort._core.load_scene(*files)
        size = tracemalloc.get_traced_memory()[0]
        tracemalloc.stop()
        return kept and size

    one = memory_of(packed[:1])
    assert memory_of([packed[0]] * 8) < 1.05 * one < 0.6 * memory_of(packed)


@pytest.mark.parametrize(
    ("scenes", "error", "message"),
    [
        ([Scene(STILL), Scene(STILL, display="raw")], ValueError, "differ in display"),
        ([], ValueError, "from 1 to 1024 scenes"),
        (
            [Scene(STILL), Scene(STILL).pack()[:-3]],
            ValueError,
            r"scenes\[1\]: the scene is cut short",
        ),
        (STILL, TypeError, "must be a Scene, .* not Effect"),
    ],
)
def test_what_cannot_be_played_is_refused(scenes, error, message):
    with pytest.raises(error, match=message):
        Player(scenes)


@pytest.mark.parametrize(
    ("columns", "message"),
    [
        ({"scene": [0, 2]}, "column 'scene', row 1"),
        ({"id": [4, 4]}, "'id' has 4 more than once"),
        ({"density": [1, 1.5]}, "column 'density', row 1"),
        ({"density": [1, [(0, 2)]]}, "the id 9: an instance's density must be from 0 to 1"),
        ({"density": [[(5, 1), (5, 0)], 1]}, "the id 4: .* at times that rise"),
        (
            {"density": [1, [1, 2, 3]]},
            r"row 1: it must be a share, or a list of \(time_us, share\)",
        ),
        ({"tint": [(1, 1, 1), (1, -1, 1)]}, "column 'tint', row 1"),
        ({"path": [None, "north"]}, "column 'path', row 1"),
    ],
)
def test_a_refusal_names_the_instance_and_the_cause(columns, message):
    with pytest.raises((ValueError, TypeError), match=message):
        Player([Scene(STILL)] * 2).frame(0, CAMERA, instances={"id": [4, 9]} | columns)


@pytest.mark.parametrize("columns", [{"scene": [0]}, {"path": [wandering()]}])
def test_a_scene_refuses_what_is_only_for_a_player(columns):
    with pytest.raises(ValueError, match="only a Player's frame"):
        Scene(STILL, instances={"id": [0]} | columns)


@pytest.mark.parametrize(
    "order", ["exact", "steady", Order("crossfade", depth_step=0.3), partsort.sort_particles]
)
def test_a_second_view_is_what_a_second_player_gives(order, every_runtime):
    scenes = [gallery_scene("campfire"), Scene([PUFFS.replace(emitter_id=4), PUFFS])]
    both, front, side = (Player(scenes, order) for _ in range(3))
    for time_us in range(500_000, 800_000, 50_000):
        sprites, draws = both.frame(time_us, CAMERA)
        assert_same(draws, front.frame(time_us, CAMERA)[1])
        assert_same(both.reorder(sprites, SIDE), side.frame(time_us, SIDE)[1])
        both = pickle.loads(pickle.dumps(both)) if time_us == 600_000 else both
    with pytest.raises(ValueError, match="SPRITE rows of the last frame"):
        both.reorder(sprites[1:], SIDE)
    with pytest.raises(ValueError, match="call frame first"):
        Player(scenes).reorder(sprites, SIDE)


# ---- Paths ----


@pytest.mark.parametrize("space", ["world", "local"])
@pytest.mark.parametrize("more", [{}, {"orbit": Orbit(200)}, {"look": Look(normal=(0, 1, 0))}])
def test_a_path_is_an_origin_on_the_players_clock(space, more, every_runtime):
    path = wandering(rotations=np.random.default_rng(1).normal(size=(40, 4)), teleports=[20])
    effect = PUFFS.replace(space=space, inherit_velocity=0.5 * (space == "world"), **more)
    placed = {"start_us": 200_000, "x": 3, "scale": 2, "rotation": [(1, 2, 3, 4)]}

    def family(parent):
        return [parent, Effect(Schedule(bursts=[(100_000, 2)]), lifetime_us=SECOND, parent=parent)]

    on_path = sprites_of(family(effect), SECOND + 7, path=[path], **placed)
    as_origin = effect.replace(origin=path.replace(times_us=path.times_us - 200_000))
    expected = sprites_of(family(as_origin), SECOND + 7, **placed)
    for name in ("x", "y", "z", "streak_x", "streak_y", "streak_z"):
        np.testing.assert_allclose(on_path[name], expected[name], atol=1e-5)


def test_a_path_keeps_the_artists_offsets_and_swings_them_as_it_turns():
    quarter_turn = Trajectory(
        [0, SECOND], [(0, 0, 0), (4, 0, 0)], rotations=[(0, 0, 0, 1), (0, 0, 1, 1)]
    )
    effect = STILL.replace(origin=(0, 2, 0), inherit_velocity=1)
    born = np.arange(1, 91) / 100
    angles = born * np.pi / 2
    start = np.c_[4 * born - 2 * np.sin(angles), 2 * np.cos(angles), 0 * born]
    velocity = np.c_[4 - np.pi * np.cos(angles), -np.pi * np.sin(angles), 0 * born]
    expected = start + velocity * (0.9 - born)[:, None]
    np.testing.assert_allclose(
        places(sprites_of(effect, 900_000, path=quarter_turn)), expected, atol=1e-5
    )


def test_a_game_may_drop_the_samples_that_nothing_needs():
    path = wandering(100)
    recent = Trajectory(path.times_us[60:], path.positions[60:])
    time_us = int(path.times_us[60]) + SECOND
    assert_same(*(sprites_of(PUFFS, time_us, path=[each]) for each in (path, recent)))


# ---- Tints, chance and density ----


def test_a_tint_multiplies_colours(folder):
    effect = STILL.replace(color=(1, 0.5, 1, 0.5))
    for tint, expected in [((0.5, 2, 0), (0.5, 1, 0, 0.5)), ((1, 1, 1, 0.5), (1, 0.5, 1, 0.25))]:
        scene = Scene(effect, instances={"tint": [tint], "density": 0.5})
        assert (
            scene.player().frame(SECOND, CAMERA)[0][["red", "green", "blue", "alpha"]][0].tolist()
            == expected
        )
        io.write_scene("a.toml", scene)
        assert io.read_scene("a.toml") == scene


def test_raising_a_chance_only_adds_particles_and_a_dropped_birth_has_no_children():
    many = STILL.replace(rate=10_000)
    kept = [set(many.replace(chance=chance).at(SECOND)["id"]) for chance in (0, 0.2, 0.7, 1)]
    assert kept[0] < kept[1] < kept[2] < kept[3]
    assert list(map(len, kept)) == pytest.approx([0, 2000, 7000, 10_000], abs=150)
    child = Effect(Schedule(bursts=[(0, 1)]), lifetime_us=SECOND, parent=many.replace(chance=0.2))
    assert set(child.at(SECOND)["id"]) == kept[1]


def test_a_density_multiplies_the_chance_with_the_same_random_number():
    thinned = sprites_of(PUFFS.replace(chance=0.5), SECOND, density=0.5)
    assert_same(thinned, sprites_of(PUFFS.replace(chance=0.25), SECOND))


def test_steps_of_density_are_read_at_each_birth():
    moving = STILL.replace(velocity=(1, 0, 0))
    steps = [(SECOND + 300_000, 0), (SECOND + 600_000, 0.5), (SECOND + 800_000, 1)]

    def births(density):
        sprites = sprites_of(moving, 2 * SECOND, start_us=SECOND, density=density)
        return set(np.rint(100 - 100 * sprites["x"]).astype(int).tolist())

    half = births(0.5) & set(range(60, 80))
    assert births([steps]) == births(steps) == {*range(1, 30), *half, *range(80, 101)}


# ---- Extent ----


def test_a_duration_is_when_the_last_particle_has_gone():
    burst = Effect(Schedule(bursts=[(SECOND, 5)]), lifetime_us=SECOND)
    echo = Effect(Schedule(bursts=[(0, 1)]), lifetime_us=SECOND, parent=burst, trigger="death")
    assert Scene(STILL).duration_us is None
    assert Scene([burst, echo]).duration_us == 3 * SECOND
    assert Scene(burst, instances={"start_us": [0, SECOND]}).duration_us == 3 * SECOND
    assert Scene(STILL, instances={"stop_us": [SECOND]}).duration_us == 2 * SECOND
    assert Scene(STILL, instances=[]).duration_us == 0


def filled(scene, times_us, instances=None):
    """The box of the sprites' centres, each with half of its size."""
    player = scene.player("rows")
    sprites = np.concatenate(
        [player.frame(int(t), CAMERA, instances=instances)[0] for t in times_us]
    )
    is_flat = np.array(
        [
            bool(look and look.normal)
            for look in dict.fromkeys(e.look or Look() for e in scene.effects)
        ]
    )
    radii = (sprites["size"] / 2 * ~is_flat[sprites["look"]])[:, None]
    return (places(sprites) - radii).min(axis=0, initial=np.inf), (places(sprites) + radii).max(
        axis=0, initial=-np.inf
    )


@pytest.mark.parametrize("name", FRAMES)
def test_the_gallerys_bounds_hold_200_seeds_and_are_not_loose(name):
    scene = gallery_scene(name)
    times_us = np.geomspace(10**5, scene.duration_us or 8 * SECOND, 12)
    seeds = np.tile(
        Scene(STILL, instances={"id": [0]}).instances
        if scene.instances is None
        else scene.instances,
        200,
    )
    seeds["id"] = np.arange(len(seeds))
    seeds["seed"] = seeds["id"] * 7919 + 13
    (least, most), (low, high) = np.array(scene.bounds), filled(scene, times_us, seeds)
    assert (least <= low).all()
    assert (high <= most).all()
    assert (most - least <= 3 * (high - low)).all(), (most - least) / (high - low)


@settings(max_examples=150)
@given(strategies.scenes(max_rate=30))
def test_any_scene_keeps_within_its_bounds_and_duration(scene):
    low, high = filled(scene, np.linspace(0, 5 * SECOND, 24))
    assert (scene.bounds[0] <= low).all()
    assert (high <= scene.bounds[1]).all()
    if scene.duration_us is not None:
        assert len(scene.player().frame(scene.duration_us, CAMERA)[0]) == 0

"""Running out of memory and of threads, and giving memory back."""

import contextlib
import gc
import os
import sys
import tracemalloc

import numpy as np
import pytest
from support import posix_only, run_python

import partsort

needs_a_cap = pytest.mark.skipif(sys.platform != "linux", reason="caps the address space")

CAPPED = """
import contextlib, gc, os, pickle, resource
import numpy as np, partsort

@contextlib.contextmanager
def only(spare_bytes):
    with open("/proc/self/statm") as file:
        used = int(file.read().split()[0]) * resource.getpagesize()
    before = resource.getrlimit(resource.RLIMIT_AS)
    resource.setrlimit(resource.RLIMIT_AS, (used + spare_bytes, before[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_AS, before)
"""

NO_THREADS = """
keys = np.random.default_rng(0).permutation(300_000)
partsort.set_num_threads(1)
order = partsort.radix_argsort(keys, out=np.empty(300_000, np.uint32))  # fills the pool
partsort.set_num_threads(4)
for cap in (only(1 << 19), contextlib.nullcontext()):
    order[:] = 0
    threads = len(os.listdir("/proc/self/task"))
    with cap:
        partsort.radix_argsort(keys, out=order)
    started = len(os.listdir("/proc/self/task")) - threads
    print(started, np.array_equal(keys[order], np.arange(300_000)))
"""


@needs_a_cap
@pytest.mark.no_sanitizer
def test_a_sort_finishes_when_no_thread_can_start_and_uses_them_once_they_can():
    assert run_python(CAPPED + NO_THREADS).stdout == "0 True\n3 True\n"


NO_MEMORY = """
partsort.set_num_threads(1)
rng = np.random.default_rng(0)
large = {"id": rng.permutation(10**6), "view_depth": rng.random(10**6)}
out = np.zeros(10**6, np.uint32)
emitter = partsort.Emitter(10**6, max_births=None)
effect = partsort.Effect(10**6, lifetime_us=10**6)
calls = [
    (out, lambda: partsort.radix_argsort(large["id"], out=out)),
    (emitter, lambda: emitter.step(10**6)),
    (effect, lambda: effect.at(10**6)),
]
for sorter in (partsort.TransparentParticleSorter(0.01), partsort.SteadySorter(0.01)):
    sorter.sort({"id": [1, 2], "view_depth": [1, 2]})
    calls.append((sorter, lambda sorter=sorter: sorter.sort(large)))

# The cap rises until the call fits, so that each allocation in it fails in turn.
for state, call in calls:
    before = pickle.dumps(state)
    gc.collect()
    for megabytes in range(1, 200, 2):
        try:
            with only(megabytes << 20):
                call()
            break
        except MemoryError:
            assert pickle.dumps(state) == before
    print(3 < megabytes < 199, end=" ")
twin = pickle.loads(before)
print(np.array_equal(sorter.order, twin.sort(large)))
"""


@needs_a_cap
@pytest.mark.no_sanitizer
def test_memory_errors_leave_the_state_intact():
    # Large blocks go straight back to the system, so that the cap counts what is in use.
    # A second arena, which malloc tries for when it fails, would be 64 MiB that it does not count.
    glibc = {"MALLOC_MMAP_THRESHOLD_": "65536", "MALLOC_ARENA_MAX": "1"}
    words = run_python(CAPPED + NO_MEMORY, **glibc).stdout.split()
    assert words == ["True"] * 6


@contextlib.contextmanager
def traced():
    tracemalloc.start()
    try:
        yield tracemalloc.get_traced_memory
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize("dtype", ["u4", "f8"])
def test_scratch_is_about_17_bytes_a_key(dtype):
    keys = np.random.default_rng(0).permutation(3_000_000).astype(dtype)
    with traced() as memory:
        partsort.radix_argsort(keys)
        # The pool reserves a sixteenth more, which the newest NumPy counts.
        # The words take 16 bytes a key, and the benches of the most threads 1.4 at this size.
        assert memory()[1] < (4 + 17.5) * len(keys) * 17 / 16


def test_memory_is_used_again_only_when_nobody_holds_it():
    effect, sorter = partsort.Effect(20_000, lifetime_us=10**6, speed=1), partsort.SteadySorter(0)
    camera, held = partsort.Camera((0, 9, 0), (0, -1, 0)), []
    for frame in range(6):
        live = effect.at(10**6 + frame)
        sorter.sort(live, camera=camera)
        views = (live["age_us"][5:], sorter.active["y"], sorter.order[::2])
        held += [(view, view.copy()) for view in views[frame % 3 :]]
    assert all(np.array_equal(*pair) for pair in held)
    live = effect.at(10**6)
    address = live.ctypes.data
    del live
    live = effect.at(10**6)
    assert (live.ctypes.data, live.flags.owndata) == (address, True)
    live.resize(90_000, refcheck=False)
    assert live[:20_000].tobytes() == effect.at(10**6).tobytes()


@pytest.mark.parametrize("give_back", [gc.collect, partsort.SteadySorter(0).clear])
def test_kept_memory_is_bounded_and_can_be_given_back(give_back):
    def fill():
        blocks = [partsort._core.empty(megabytes << 20, "u1") for megabytes in (600, *[60] * 10)]
        blocks.clear()

    fill()
    assert 400 << 20 < partsort._core.give_back() <= 512 << 20
    fill()
    give_back()
    assert partsort._core.give_back() == 0


@pytest.mark.parametrize("make", [partsort.TransparentParticleSorter, partsort.SteadySorter])
def test_a_frame_loop_allocates_only_its_results(make):
    particles, sorter = np.zeros(200_000, partsort.PARTICLE), make(0.01)
    particles["emission_order"] = np.random.default_rng(0).permutation(200_000)
    for _ in range(2):
        sorter.sort(particles)
    with traced() as memory:
        sorter.sort(particles)
        assert memory()[1] < (4 + 12) * len(particles) + 10_000


def resident_bytes():
    if sys.platform != "linux":
        return pytest.importorskip("psutil").Process().memory_info().rss
    with open("/proc/self/statm") as file:
        return int(file.read().split()[1]) * os.sysconf("SC_PAGE_SIZE")


@pytest.mark.no_sanitizer
@pytest.mark.soak
def test_a_million_calls_and_failures_leak_no_memory_and_no_references():
    keys, out, items = (
        np.arange(20, dtype="u4")[::-1].copy(),
        np.empty(20, "u4"),
        partsort.make_items(3, 0),
    )
    good, repeated = (
        np.array([(1, 1, 1), (2, 2, 2)], partsort.PARTICLE),
        np.zeros(2, partsort.PARTICLE),
    )
    bad_items = items.copy()
    bad_items["mode"] = 3
    camera, points = partsort.Camera((0, 0, 0), (0, 0, 1)), np.ones((2, 3))
    schedule, path = partsort.Schedule(5.5, bursts=[(0, 1)]), partsort.Trajectory([0, 9], points)
    emitter, effect = (
        partsort.Emitter(schedule, max_births=3),
        partsort.Effect(
            schedule, lifetime_us=10**9, origin=path, velocity=(1e38, 0, 0), max_particles=99
        ),
    )
    plain, steady = partsort.TransparentParticleSorter(1), partsort.SteadySorter(1)
    quick = [
        lambda: partsort.radix_argsort(keys),
        lambda: partsort.radix_argsort(keys, out=out),
        lambda: partsort.radix_argsort(points),
        lambda: partsort.is_sorted(keys, out),
        lambda: emitter.step(10**5),
        lambda: emitter.step(-1),
        lambda: emitter.reset(),
        lambda: schedule.count_at(5),
        lambda: effect.at(10**5),
        lambda: effect.at(10**7),
        lambda: effect.at(10**9),
    ]
    slow = [
        lambda: partsort.pack_key(items),
        lambda: partsort.pack_key(bad_items),
        lambda: partsort.particle_keys(good, 1),
        lambda: (partsort.crossfade(good, 0.3), partsort.crossfade(repeated, 1)),
        lambda: partsort.Effect(schedule, lifetime_us=1, origin=path),
        lambda: partsort.audit_order([good, repeated]),
        lambda: partsort.Emitter(3).step(10**10),
        lambda: (emitter.set_rate(2), emitter.skip_to(10**5), emitter.reset()),
        lambda: (camera.depth(points), path.position_at(keys), schedule.births(None, 10**6)),
        lambda: (partsort.id_random(keys), partsort.hash_unit(keys, 1), partsort.make_items(1, 1)),
        *(lambda s=s, p=p: s.sort(p) for s in (plain, steady) for p in (good, repeated)),
    ]
    watched = [
        keys,
        out,
        items,
        good,
        repeated,
        points,
        schedule._compiled,
        partsort.BIRTH,
        good.dtype,
        effect.at(0).dtype,
        type(emitter._clock),
    ]

    def measure(rounds):
        for call in (quick * 22 + slow) * rounds:
            try:  # noqa: SIM105 (a context manager would double the time)
                call()
            except (ValueError, OverflowError, RuntimeError):
                pass
        gc.collect()
        return (
            [sys.getrefcount(each) for each in watched],
            sys.getrefcount(None),
            sys.getallocatedblocks(),
            resident_bytes(),
        )

    before, after = measure(100), measure(4000)
    assert 4000 * (22 * len(quick) + len(slow)) > 10**6
    assert after[0] == before[0]
    assert sys.version_info >= (3, 12) or abs(after[1] - before[1]) < 500  # then None is immortal
    assert after[2] - before[2] < 500
    # A leak grows every time, and one huge page that is faulted in does not.
    assert after[3] - before[3] < 2**21 or measure(4000)[3] - after[3] < 2**21


@pytest.mark.no_sanitizer
def test_looks_players_and_their_failures_leak_no_memory_and_no_references():
    core, look = partsort._core, partsort.Look(np.zeros((4, 6, 4), "u1"), sheet=(2, 1))
    effect = partsort.Effect(10, lifetime_us=10**6, look=look, max_particles=5)
    scene = partsort.io.Scene(effect, order="steady", instances={"x": [1]})
    packed, no_looks = scene.pack(), effect._loaded
    path, steps = (bytes(8), bytes(24), b"", bytes(1)), (bytes(8), np.ones(1).tobytes())
    atlas, instances = core.load_scene(packed, packed), (scene.instances, (path,), (steps,))
    player, types = core.make_player(atlas), (partsort.SPRITE, partsort.DRAW)

    other_view, row_type = core.make_player(atlas), effect.at(0).dtype

    def play(player, time_us, instances=instances):
        return core.play_frame(player, time_us, (0, 0, 5), (0, 0, -1), instances, *types)

    def reorder(view, rows=slice(None)):
        sprites = play(player, 300_000)[1][rows]
        return core.order_frame(player, view, (0, 0, -5), (0, 0, 1), sprites, partsort.DRAW)

    column, sprites = np.ones(2), np.zeros(2, partsort.SPRITE)
    rows = np.arange(2, dtype="u4")
    planes, coverage = np.zeros((3, 4, 4), "f4"), np.zeros((4, 4), "f4")
    fades = np.array([(0, 1), (0, 1)], "f4")
    view = ((1, 1, 5), (0, 0, -1), (1, 0, 0), (0, 1, 0), 9, 0, (0, 0), (4, 4), False)
    sound = [
        lambda: play(core.make_player(core.load_scene(packed)), 300_000),
        lambda: [play(player, time_us) for time_us in (300_000, 900_000)],
        lambda: core.set_player_history(player, *core.player_history(player)),
        lambda: (reorder(other_view), reorder(core.make_player(atlas, atlas))),
        lambda: (core.order_of(atlas), core.traits_of_scene(atlas)),
        lambda: core.particles_at(atlas, 300_000, instances, row_type),
        lambda: core.make_sprites(atlas, (column,) * 20, sprites),
        lambda: core.render_sprites(sprites, rows, fades, atlas, view, planes, coverage),
    ]
    refused = [
        lambda: core.load_scene(packed[:-1]),
        lambda: core.make_player(packed),
        lambda: core.load_scene(packed, packed[:-1]),
        lambda: core.load_scene(packed, column),
        lambda: core.make_player(atlas, packed),
        lambda: play(atlas, 0),
        lambda: play(player, 0, (scene.instances, (path[:3],), None)),
        lambda: play(player, 0, (scene.instances, (path,), ())),
        lambda: play(player, 0, (scene.instances, None, ((bytes(8), np.full(1, 2.0).tobytes()),))),
        lambda: reorder(player),
        lambda: reorder(other_view, slice(1)),
        lambda: core.particles_at(atlas, 900_000, instances, row_type),
        lambda: core.particles_at(atlas, 0, instances, column.dtype),
        lambda: core.set_player_history(player, bytes(8), b"", bytes(8)),
        lambda: core.make_sprites(atlas, (column,) * 15, sprites),
        lambda: core.make_sprites(atlas, (column[:1],) * 16, sprites),
        lambda: core.render_sprites(sprites, rows + 1, fades, atlas, view, planes, coverage),
        lambda: core.render_sprites(sprites, rows, fades, no_looks, view, planes, coverage),
        lambda: core.render_sprites(sprites, rows, fades, atlas, view, coverage, None),
    ]
    watched = [packed, atlas, player, instances, *types, column, sprites, planes, fades]
    watched += [other_view, row_type, scene.instances, path, steps, path[1], steps[1]]

    def measure(rounds):
        for _ in range(rounds):
            for call in sound:
                call()
            for call in refused:
                with pytest.raises((ValueError, TypeError, IndexError)):
                    call()
        gc.collect()
        return [sys.getrefcount(each) for each in watched], sys.getrefcount(None), memory()[0]

    with traced() as memory:
        before, after = measure(10), measure(300)
    assert after[0] == before[0]
    assert sys.version_info >= (3, 12) or abs(after[1] - before[1]) < 100  # then None is immortal
    assert after[2] - before[2] < 2000


def test_a_finaliser_may_run_while_an_array_is_made():
    code = """
import gc, numpy as np, partsort
class Cycle:
    def __init__(self):
        self.own = self
    def __del__(self):
        with np.errstate(all="ignore"):
            pass
keys, kept = np.arange(40_000, dtype="u4"), []
for turn in range(5000):
    gc.set_threshold(1 + turn % 17)
    kept.append([[] for _ in range(turn % 5)])
    Cycle()
    partsort.radix_argsort(keys)
print(gc.isenabled())
"""
    assert run_python(code, PYTHONMALLOC="debug").stdout.strip() == "True"


def test_a_cross_fade_reuses_its_memory_whatever_its_band():
    table = {"id": np.arange(100_000), "view_depth": np.random.default_rng(0).random(100_000)}
    kept = []
    for frames in (1, 12):
        partsort._core.give_back()
        for _ in range(frames):
            partsort.crossfade(table, 0.01, band=0.1)
        kept.append(partsort._core.give_back())
    assert kept[0] == kept[1] > 0


@posix_only
def test_a_signal_during_a_collection_is_not_lost():
    code = """
import gc, signal, partsort
heap = [[] for _ in range(2_000_000)]
signal.signal(signal.SIGALRM, signal.default_int_handler)
try:
    signal.setitimer(signal.ITIMER_REAL, 0.005)
    for _ in range(20):
        gc.collect()
except KeyboardInterrupt:
    print("heard")
"""
    assert run_python(code).stdout == "heard\n"

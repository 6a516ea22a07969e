"""A thread that rewrites an input may spoil that call's result, never memory or a later call."""

import collections
import contextlib
import itertools
import re
import threading
import time

import numpy as np
import pytest
from support import assert_same

import partsort

COUNT = 100_000


@contextlib.contextmanager
def rewriting(array, versions):
    stop = threading.Event()
    pauses = itertools.cycle([0] * 6 + [0.005])  # so that some calls meet no write, and most do

    def write():
        for version in itertools.cycle(versions):
            if stop.is_set():
                return
            np.copyto(array, version)
            time.sleep(next(pauses))

    thread = threading.Thread(target=write)
    thread.start()
    try:
        yield
    finally:
        stop.set()
        thread.join()


@pytest.fixture(autouse=True)
def _three_threads(restore_settings):
    partsort.set_num_threads(3)


@pytest.mark.parametrize("dtype", ["u4", "f4", "u8"])
def test_the_order_is_still_a_permutation(dtype):
    noise = np.frombuffer(np.random.default_rng(0).bytes(COUNT * int(dtype[1])), dtype)
    keys = noise.copy()
    with rewriting(
        keys, [noise, np.zeros_like(keys), np.arange(COUNT).astype(dtype), noise[::-1].copy()]
    ):
        for _ in range(40):
            assert_same(np.bincount(partsort.radix_argsort(keys)), np.ones(COUNT))


def test_runs_that_come_and_go_still_give_a_permutation():
    runs = np.tile(np.arange(COUNT // 2, dtype="u4"), 2)
    keys = runs.copy()
    with rewriting(keys, [runs, runs[::-1].copy()]):
        for _ in range(30):
            for order in (partsort.radix_argsort(keys), partsort.radix_lexsort([keys] * 5)):
                assert_same(np.bincount(order), np.ones(COUNT))


def test_strays_that_come_and_go_still_give_a_permutation():
    rising = np.arange(COUNT, dtype="u4")
    keys, few, many = rising.copy(), rising.copy(), rising.copy()
    few[500::1000], many[200::300] = 0, COUNT
    with rewriting(keys, [few, rising, many]):
        for _ in range(60):
            assert_same(np.bincount(partsort.radix_argsort(keys)), np.ones(COUNT))


@pytest.mark.parametrize("make", [partsort.TransparentParticleSorter, partsort.SteadySorter])
def test_sorters_and_audits_give_a_permutation_or_refuse(make):
    rng = np.random.default_rng(1)
    rising, sorter = np.arange(COUNT), make(0.01)
    table = {"id": rising.copy(), "view_depth": rng.random(COUNT)}
    valid = [rising, rising + COUNT, rising << 40, -rising]
    # While one of these is copied over another, ids may repeat or not.
    outcomes = collections.Counter()
    with rewriting(table["id"], [*valid, rng.permutation(rising), rising % 9]):
        while min(outcomes["sorted"], outcomes["audited"], outcomes["refused"]) < 5:
            assert outcomes.total() < 20_000, outcomes
            try:
                assert_same(np.bincount(sorter.sort(table)), np.ones(COUNT))
                outcomes["sorted"] += 1
                assert partsort.audit_order([table] * 2)["swaps"].max() <= COUNT**2 // 2
                outcomes["audited"] += 1
            except ValueError as error:
                assert re.search("repeats an identity|changed during", str(error))  # noqa: PT017
                outcomes["refused"] += 1
    table["id"][:] = rising
    worst = partsort.audit_order([table, {n: c[sorter.sort(table)] for n, c in table.items()}])
    assert worst["worst_inversion"][1] <= 0.0101


def test_a_raced_frame_does_not_spoil_the_steady_history():
    good, sorter = np.arange(2 * COUNT), partsort.SteadySorter(0.01)
    depths, repeating = np.random.default_rng(2).random(2 * COUNT), good % COUNT

    def spoil(ids, delay):
        time.sleep(delay)
        np.copyto(ids, repeating)

    for delay in np.linspace(0, 0.002, 150):
        ids = good.copy()
        thread = threading.Thread(target=spoil, args=(ids, delay))
        thread.start()
        with contextlib.suppress(ValueError):
            sorter.sort({"id": ids, "view_depth": depths})
        thread.join()
        assert sorter.try_sort({"id": good, "view_depth": depths})


def test_a_thread_that_writes_to_the_out_array():
    keys, out = np.random.default_rng(0).random(COUNT, "f4"), np.zeros(COUNT, "u4")
    with rewriting(out, [np.uint32(0), np.uint32(2**32 - 1)]):
        for _ in range(100):
            partsort.radix_argsort(keys, out=out)
    assert_same(partsort.radix_argsort(keys, out=out), np.argsort(keys, kind="stable"))

"""Each planted fault breaks the rules that it should and no other, however it is observed."""

import json
import math
import pickle
from functools import partial
from types import SimpleNamespace

import numpy as np
import pytest
import test_kit as kit

import partsort
from partsort import DepthField, KeyField, KeyLayout, Schedule, audit_births, testing
from partsort.testing import grade_emitter, grade_sorter, reference

QUICK = {"max_examples": 5, "max_rate": 60, "max_time_us": 3_000_000}
#: For the tests that show one fault in many ways. The way "all" is tried more widely than this.
BRIEF = {"max_examples": 1, "max_rate": 10, "max_time_us": 1_000_000}


class StartsAtZero(kit.Engine):
    def ids(self, end):
        return range(self.count + 1, end * self.rate // 10**6 + 2)

    def birth(self, k, end):
        return k, *super().birth(k - 1, end)[1:]


class StartsAtZeroInFloat32(kit.InFloat32):
    def ids(self, end):
        return range(self.count + 1, super().ids(end).stop + 1)

    def birth(self, k, end):
        return k, *super().birth(k - 1, end)[1:]


def edited(edit):
    """A right engine, whose births then go through `edit`."""

    class Edited(kit.Engine):
        def step(self, end):
            return [own for birth in super().step(end) for own in edit(*birth, end)]

    return Edited


class NumbersEachStepAfresh(kit.Engine):
    def step(self, end):
        return [(n, *birth[1:]) for n, birth in enumerate(super().step(end), 1)]


# What breaks when everything is shown. "partition" is about the total, or the ids if shown.
FAULTS = {
    "none": (kit.Engine, ""),
    "floor(rate * dt)": (kit.FloorsRateTimesDt, "count partition"),
    "a float accumulator": (kit.AccumulatesInAFloat, "count partition"),
    "a boundary claimed twice": (kit.ClaimsTheBoundaryTwice, "count ids partition"),
    "born at the frame's end": (kit.BornAtTheFramesEnd, "time age"),
    "aged by the whole frame": (kit.AgedByTheWholeFrame, "age"),
    "times in milliseconds": (edited(lambda k, t, a, end: [(k, t / 1000, a)]), "time"),
    "a birth lost": (edited(lambda k, t, a, end: [(k, t, a)] * (k != 3)), "count ids"),
    "ids from 0": (edited(lambda k, t, a, end: [(k - 1, t, a)]), "ids"),
    "even ids": (edited(lambda k, t, a, end: [(2 * k, t, a)]), "ids"),
    "ids far off, and a clump": (edited(lambda k, t, a, end: [(k + 9999, end, 0)]), "ids time age"),
    "ids afresh in each step": (NumbersEachStepAfresh, "ids partition-of-ids"),
}


def table_of(*names):
    def observe(engine):
        def step(end):
            births = np.array(engine.step(end), partsort.BIRTH)[::-1]
            return {name: births[name] for name in names}

        return SimpleNamespace(step=step)

    return observe


def living(method, unit):
    def observe(engine):
        times = []

        def show(end):
            times.extend(end - age for _, _, age in engine.step(end))
            return (end - np.array(times)) / unit

        return SimpleNamespace(**{method: show})

    return observe


WAYS = {
    "all": (lambda engine: engine, "ids time age"),
    "a count": (lambda engine: SimpleNamespace(step=lambda end: len(engine.step(end))), ""),
    "id": (table_of("id"), "ids"),
    "time_us": (table_of("time_us"), "time"),
    "age_us": (table_of("age_us"), "age"),
    "id, age_us": (table_of("id", "age_us"), "ids age"),
    "ages_us()": (living("ages_us", 1), "age"),
    "distances()": (living("distances", 1e6), "age"),
}


def verdicts(report):
    return {rule: report[rule].verdict for rule in report}


def expected(rules, seen, broken):
    return {r: "unchecked" if r not in seen else "broken" if r in broken else "held" for r in rules}


@pytest.mark.parametrize("way", WAYS)
@pytest.mark.parametrize("fault", FAULTS)
def test_a_fault_of_an_emitter(fault, way):
    (engine, broken), (observe, seen) = FAULTS[fault], WAYS[way]
    broken = broken.replace("partition-of-ids", "partition" * ("ids" in seen)).split()
    report = grade_emitter(lambda rate: observe(engine(rate)), **QUICK if way == "all" else BRIEF)
    drift = {"drift": report["drift"].verdict if "count" in broken else "held"}
    assert drift != {"drift": "broken"}  # a fault that short runs show is not drift
    assert (
        verdicts(report) == expected(report, [*seen.split(), "count", "partition"], broken) | drift
    )
    assert report.ok == bool(report) == ("broken" not in verdicts(report).values())


@pytest.mark.parametrize("way", WAYS)
@pytest.mark.parametrize(
    ("engine", "first_birth", "other"),
    [(kit.InFloat32, "end", "start"), (StartsAtZeroInFloat32, "start", "end")],
)
def test_float32_holds_under_its_convention_which_is_named(engine, first_birth, other, way):
    def make(rate):
        return WAYS[way][0](engine(rate))

    limits = {"tolerance_us": 20, "max_time_us": 60 * 10**6, "max_rate": 1000, "max_examples": 15}
    if way != "all":
        limits |= {"max_time_us": 1_000_000, "max_examples": 3}
    assert grade_emitter(make, first_birth=first_birth, **limits).ok
    detail = grade_emitter(make, first_birth=other, **BRIEF)["count"].detail
    assert "first_birth='start'" in detail
    assert "fraction" not in detail


def test_an_old_clock_needs_no_ids():
    def make(rate, ways=("age_us", "time_us")):
        emitter = partsort.Emitter(rate)
        step = table_of(ways[rate % 2])(
            SimpleNamespace(step=lambda e: emitter.step(e).tolist())
        ).step
        return SimpleNamespace(step=step, skip_to=emitter.skip_to)

    assert grade_emitter(make, max_examples=20).ok
    assert grade_emitter(make, max_examples=20, tolerance_us=3, max_rate=10**6).ok


def test_a_cause_is_named_only_if_it_alone_fits():
    def totals(rate):
        return SimpleNamespace(step=lambda end: end * rate // 10**6)

    def rounds_up(rate):
        engine = kit.FloorsRateTimesDt(rate)
        return SimpleNamespace(step=lambda end: len(engine.step(end)) + 1)

    def cause(make, rule="count"):
        return grade_emitter(make, **BRIEF)[rule].detail.partition("Result")[2].partition("; ")[2]

    assert "total so far" in cause(totals)
    assert "loses its fraction" in cause(kit.FloorsRateTimesDt)
    assert "state a tolerance_us" in cause(kit.AccumulatesInAFloat)
    assert cause(rounds_up) == cause(lambda rate: SimpleNamespace(step=lambda end: 1 / 0)) == ""
    assert cause(edited(lambda k, t, a, end: [(k, t, a * (k != 1))]), "age") == ""


def test_the_smallest_input_has_the_fewest_steps():
    detail = grade_emitter(kit.AccumulatesInAFloat, **BRIEF)["count"].detail
    rate = int(detail.partition("make(")[2].partition(")")[0])
    ends = json.loads(detail.partition("steps to ")[2].splitlines()[0])
    assert len(ends) == 2  # one step has no sum to round
    engine = kit.AccumulatesInAFloat(rate)
    assert sum(len(engine.step(end)) for end in ends) != ends[-1] * rate // 10**6


def test_nothing_holds_of_an_emitter_that_was_never_seen_to_work():
    def dead(rate):
        return SimpleNamespace(step=lambda end: [])

    report = grade_emitter(dead, max_time_us=60, max_rate=1000, max_examples=5)
    assert set(verdicts(report).values()) == {"unchecked"}
    assert "and 0 births" in str(report)
    report = grade_emitter(dead, **QUICK)
    assert verdicts(report) == expected(report, ["count"], ["count"])


def test_a_bad_refusal_breaks_only_that_rule():
    for engine in (kit.Engine, kit.MovesItsClockWhenItRefuses):
        report = grade_emitter(engine, refuses=True, **BRIEF)
        assert verdicts(report) == expected(report, set(report) - {"trail"}, ["refusal"])
    report = grade_emitter(partsort.Emitter, refuses=True, **BRIEF)
    assert verdicts(report) == expected(report, set(report) - {"trail"}, [])


def test_columns_that_were_meant_to_be_checked_are_named():
    def births(engine, end):
        ids = [k for k, _, _ in engine.step(end)]
        return {"id": ids, "time": [end] * len(ids), "age": [0] * len(ids)}

    def make(rate):
        return SimpleNamespace(step=partial(births, kit.Engine(rate)))

    for call in (
        lambda: testing.check_emitter(make, **BRIEF),
        lambda: audit_births([(250_000, make(10).step(250_000))], 10),
        lambda: grade_emitter(make, **BRIEF),
    ):
        with pytest.warns(UserWarning, match="'time', 'age'.*'time_us'.*'age_us'") as caught:
            report = call()
        assert len(caught) == 1
    assert report["time"].verdict == report["age"].verdict == "unchecked"


def test_the_audit_knows_the_other_convention_and_edges():
    engine = StartsAtZero(10)
    frames = [(end, engine.step(end)) for end in (250_000, 300_000, 480_000)]
    assert all("first_birth='start'" in fault.message for fault in audit_births(frames, 10))
    assert audit_births(frames, 10)
    assert audit_births(frames, 10, first_birth="start") == []
    late = [(100_002, {"id": []}), (150_000, {"id": [1]})]
    assert [len(audit_births(late, 10, edge_us=edge)) for edge in (0, 2, 3)] == [1, 1, 0]
    never = [(100_002, {"id": []}), (150_000, {"id": []})]
    assert [fault.kind for fault in audit_births(never, 10, edge_us=3)] == ["missing"]
    with pytest.raises(ValueError, match="one steady rate"):
        audit_births(frames, Schedule([(0, 1), (5, 2)]), first_birth="start")


SORTERS = {
    "none": (kit.sorter(), ""),
    "ties by row": (kit.sorter(tie=lambda p: np.arange(len(p))), "ties"),
    "exact depth": (kit.sorter(lambda depth: depth), "ties"),
    "near first": (kit.sorter(lambda depth: -np.rint(depth / kit.STEP)), "depth"),
    "halves away from zero": (kit.sorter(kit.away_from_zero), "depth"),
    "both": (kit.sorter(kit.away_from_zero, lambda p: p["id"]), "depth ties"),
    "drops the last": (lambda p: kit.sorter()(p)[:-1], "permutation"),
    "repeats the first": (lambda p: kit.sorter()(p)[[0, *range(len(p))]], "permutation"),
}


@pytest.mark.parametrize("fault", SORTERS)
def test_a_fault_of_a_sorter(fault):
    sort, broken = SORTERS[fault]
    report = grade_sorter(sort, depth_step=0.01, max_rows=8, max_examples=10)
    assert verdicts(report) == expected(report, ["permutation", "depth", "ties"], broken.split())


@pytest.mark.parametrize("sort", [lambda p: 1 / 0, lambda p: [0] * len(p), lambda p: "far"])
def test_nothing_holds_of_a_sorter_that_gives_no_order(sort):
    report = grade_sorter(sort, depth_step=None, max_examples=5)
    assert verdicts(report) == expected(report, ["permutation"], ["permutation"])


def test_a_report_prints_pickles_and_keeps_text_as_text():
    def sort(particles):
        raise ValueError("<script>")

    report = grade_sorter(sort, depth_step=None, max_examples=1)
    assert str(report).splitlines()[1].split()[:2] == ["permutation", "BROKEN"]
    assert "&lt;script&gt;" in report._repr_html_()
    plain = json.loads(json.dumps(pickle.loads(pickle.dumps(report)).to_dict()))
    assert plain["ok"] is False
    assert plain["rules"]["refusal"] == {"verdict": "unchecked", "detail": report["refusal"].detail}
    with pytest.raises(KeyError, match="the rules are permutation, depth"):
        report["age"]


# ---- The rest of what an engine ports ----


def rebuilt(**changes):
    def make(schedule):
        own = {name: getattr(schedule, name) for name in ("interpolation", "bursts", "loop_us")}
        return partsort.Emitter(Schedule(schedule.rates, **own | changes))

    return make


class LosesItsCarry:
    def __init__(self, schedule):
        self.emitter, self.start = partsort.Emitter(schedule), 0

    def step(self, end):
        return len(self.emitter.step(end - self.start))

    def set_rate(self, rate):
        self.start += self.emitter.clock_us
        self.emitter = partsort.Emitter(Schedule([(0, rate)]))


class ComparesNeighbours:
    """An insertion sort that lets each neighbour off by the tolerance."""

    def __init__(self):
        self.last = []

    def sort(self, particles):
        who, depths = particles["emission_order"].tolist(), particles["view_depth"]
        kept = [who.index(own) for own in self.last if own in who]
        order = []
        for row in kept + [row for row in range(len(who)) if row not in kept]:
            at = len(order)
            while at and depths[row] > depths[order[at - 1]] + 0.01:
                at -= 1
            order.insert(at, row)
        self.last = [who[row] for row in order]
        return order


def fade_in_float32(particles, floor=np.floor, band=0.5, tie="emission_order"):
    u = particles["view_depth"] / np.float32(0.1)
    k = floor(u)
    w = np.clip((0.5 - (u - k)) / np.float32(band) + 0.5, 0, 1)
    draws = [
        (-k[row] - far, particles[tie][row], row, *((w[row], 1) if far else (0, w[row])))
        for row in range(len(u))
        for far in (0, 1)
    ]
    return [draw[2:] for draw in sorted(draws) if draw[3] != draw[4]]


LAYOUT = KeyLayout(
    60,
    [
        KeyField("layer", 3, descending=True),
        KeyField(None, 1),
        DepthField("z", 20, "float"),
        KeyField("mesh", 34),
    ],
)


def pack_by_hand(items, top=7, negative=lambda size: 2**31 - size):
    bits = items["z"].astype("f4").view("u4").tolist()
    levels = [negative(z - 2**31) if z >> 31 else 2**31 + z for z in bits]
    return [
        abs(top - layer) << 57 | level >> 12 << 36 | mesh << 2
        for (layer, _, mesh), level in zip(items.tolist(), levels, strict=True)
    ]


steady = partial(testing.check_steady, tolerance=0.01)
faded = partial(testing.check_crossfade, depth_step=0.1, band=0.5)
packed = partial(testing.check_pack_key, layout=LAYOUT)


@pytest.mark.parametrize(
    ("check", "engine"),
    [
        (testing.check_schedule, rebuilt()),
        (steady, reference.SteadySorter),
        (steady, lambda: partsort.SteadySorter(0.01).sort),
        (partial(testing.check_steady, tolerance=0), partsort.SteadySorter),
        (faded, partial(partsort.crossfade, depth_step=0.1, band=0.5)),
        (faded, fade_in_float32),
        (packed, pack_by_hand),
        (partial(packed, refuses=True), partial(partsort.pack_key, layout=LAYOUT)),
        (
            partial(testing.check_pack_key, layout=partsort.BLEND_SAFE_LAYOUT, refuses=True),
            partial(partsort.pack_key, layout=partsort.BLEND_SAFE_LAYOUT),
        ),
    ],
)
def test_a_right_port_passes(check, engine):
    assert check(engine, max_examples=30) is None


@pytest.mark.parametrize(
    ("check", "engine", "message"),
    [
        (testing.check_schedule, rebuilt(interpolation="step"), "interpolation='linear'"),
        (testing.check_schedule, rebuilt(bursts=[]), "bursts="),
        (testing.check_schedule, rebuilt(loop_us=None), "loop_us="),
        (testing.check_schedule, LosesItsCarry, r"set_rate\(20\)"),
        (steady, lambda: partsort.sort_particles, "survivors keep it"),
        (partial(steady, tolerance=0), lambda: partsort.sort_particles, "swap only when"),
        (steady, partial(reference.SteadySorter, 0.02), "more than the tolerance"),
        (steady, partial(reference.SteadySorter, 0.005), "survivors keep it"),
        (steady, ComparesNeighbours, "more than the tolerance"),
        (faded, partial(fade_in_float32, floor=np.trunc), "w falls"),
        (faded, partial(fade_in_float32, band=1), "w falls"),
        (faded, partial(fade_in_float32, tie="id"), "by identity"),
        (faded, lambda p: fade_in_float32(p)[::-1], "far to near"),
        (faded, lambda p: fade_in_float32(p)[1:], "has the one draw"),
        (faded, lambda p: [(0, 0, math.nan)], "has the one draw"),
        (faded, lambda p: None, "DRAW rows"),
        (packed, partial(pack_by_hand, top=0), "layer is bits 59 to 57.*7 - level"),
        (
            packed,
            partial(pack_by_hand, negative=lambda size: 2**31 - 1 - size),
            "z is bits 55 to 36",
        ),
        (packed, lambda items: [-1] * len(items), "none is negative"),
        (partial(packed, refuses=True), pack_by_hand, "took a z of nan"),
    ],
)
def test_a_wrong_port_is_caught_with_no_help_from_chance(check, engine, message):
    with pytest.raises(AssertionError, match=f"(?s){message}"):
        check(engine, max_examples=1)


def test_an_emitter_that_cannot_change_its_rate_is_said_to_be_unchecked_there():
    with pytest.warns(UserWarning, match="no set_rate"):
        testing.check_schedule(lambda s: SimpleNamespace(step=rebuilt()(s).step), **BRIEF)

"""Faults that hide from a card, true causes, and the card's place in a test suite."""

import fractions
import json
import os
import subprocess
import sys
from functools import partial
from types import SimpleNamespace

import numpy as np
import pytest
import test_kit as kit
from hypothesis import given, settings
from hypothesis import strategies as st
from support import ROOT

import partsort
from partsort import testing
from partsort.testing import check_emitter, check_sorter, grade_emitter, grade_sorter, strategies

FEW = {"max_examples": 1}
SHORT = FEW | {"max_time_us": 3_000_000, "max_rate": 20}
NAMES = {"np": np, "partsort": partsort, "fractions": fractions}


def broken(report):
    return [rule for rule in report if report[rule].verdict == "broken"]


def exact_order(particles):
    return np.lexsort([particles["emission_order"], -particles["view_depth"]])


def by_depth_alone(particles):
    return np.argsort(-particles["view_depth"], kind="stable")


def sorter_that_checks(depth_rows=slice(None), arrange=np.sort):
    def sort(particles):
        identities = arrange(particles["emission_order"])
        if not np.isfinite(particles["view_depth"][depth_rows]).all():
            raise ValueError("not finite")
        if (identities[1:] == identities[:-1]).any():
            raise ValueError("a repeat")
        return exact_order(particles)

    return sort


class SetsItsClockFirst(kit.Engine):
    def step(self, end):
        before, self.clock = self.clock, end
        if end < before:
            raise ValueError("backwards")
        return super().step(end)


class RefusesOnlyZero(kit.Engine):
    def step(self, end):
        if end == 0 < self.clock:
            raise ValueError("backwards")
        return super().step(end)


@pytest.mark.parametrize("make", [SetsItsClockFirst, RefusesOnlyZero])
def test_a_flawed_refusal_is_found_and_its_input_has_the_step_back(make):
    report = grade_emitter(make, refuses=True, **SHORT)
    assert broken(report) == ["refusal"]
    ends = report["refusal"].input["ends_us"]
    assert ends != sorted(ends)
    assert len(ends) <= 3


@pytest.mark.parametrize(
    ("sort", "is_flawed"),
    [
        (sorter_that_checks(depth_rows=slice(-1, None)), lambda p: np.isnan(p["view_depth"]).any()),
        (sorter_that_checks(arrange=np.array), lambda p: len(set(p["emission_order"])) < len(p)),
    ],
)
def test_a_sorter_must_look_at_every_row(sort, is_flawed):
    report = grade_sorter(sort, depth_step=None, refuses=True, **FEW)
    assert broken(report) == ["refusal"]
    assert is_flawed(report["refusal"].input)
    assert len(report["refusal"].input) <= 3


def test_a_packer_must_look_at_every_item():
    def pack(items):
        partsort.pack_key(items[-1:])
        tamed = items.copy()
        tamed["depth"], tamed["mode"] = np.nan_to_num(items["depth"]), np.minimum(items["mode"], 2)
        return partsort.pack_key(tamed, overflow="wrap")

    report = testing.grade_pack_key(pack, refuses=True, **FEW)
    assert broken(report) == ["refusal"]
    with pytest.raises(ValueError, match="row 0"):
        partsort.pack_key(report["refusal"].input)


def test_a_product_that_overflows_is_found_with_no_help_from_chance():
    def make(rate):
        born = [0]

        def step(end_us):
            born.append(((end_us * rate + 2**63) % 2**64 - 2**63) // 10**6)
            return born[-1] - born[-2] + (born[-1] < 0)

        return SimpleNamespace(step=step, skip_to=step)

    assert "count" in broken(grade_emitter(make, **FEW))
    assert "on its own" in repr(grade_emitter(kit.Engine, **FEW))
    assert "on its own" not in repr(grade_emitter(partsort.Emitter, **FEW))


def limited(*, pool=np.inf, cap=np.inf):
    def make(rate):
        emitter, born = partsort.Emitter(rate, max_births=None), [0]

        def step(end_us):
            births = emitter.step(end_us)[: int(min(cap, pool - sum(born), 10**9))]
            born.append(len(births))
            return births

        return SimpleNamespace(step=step)

    return make


@pytest.mark.parametrize(
    ("make", "words", "stated"),
    [
        (
            partial(partsort.Emitter, max_births=1000),
            "budget",
            {"max_births": 1000, "refuses": True},
        ),
        (partial(partsort.Emitter, max_births=7), "budget", {"max_births": 7, "refuses": True}),
        (limited(pool=1000), "pool", {"max_live": 1000}),
        (limited(pool=30), "pool", {"max_live": 30}),
        (limited(cap=1024), "cap on births", {"max_births": 1024}),
        (limited(cap=4000), "cap on births", {"max_births": 4000}),
    ],
)
def test_a_limit_is_named_and_with_it_stated_all_holds(make, words, stated):
    cause = grade_emitter(make, **FEW)["count"].cause
    name, number = next(iter(stated.items()))
    assert words in cause
    assert cause.endswith(f"{name}={number}")
    report = grade_emitter(make, max_examples=30, **stated)
    assert {report[rule].verdict for rule in ("count", "ids", "age", "partition", "drift")} == {
        "held"
    }
    assert report.ok


@pytest.mark.parametrize(("budget", "rule"), [(1001, "refusal"), (999, "count")])
def test_a_stated_budget_is_tried_at_its_edge(budget, rule):
    make = partial(partsort.Emitter, max_births=budget)
    assert broken(grade_emitter(make, max_births=1000, refuses=True, **FEW)) == [rule]


def showing(method, values):
    """An emitter with one method, which gives `values` of every birth's time and the step's end."""

    def make(rate):
        def show(end_us):
            return values(np.arange(1, end_us * rate // 10**6 + 1) * 1e6 / rate, end_us)

        return SimpleNamespace(**{"step": partsort.Emitter(rate).step} | {method: show})

    return make


def with_ages(change):
    def make(rate):
        def step(end_us):
            births = emitter.step(end_us)
            births["age_us"] = change(births["age_us"])
            return births

        emitter = partsort.Emitter(rate)
        return SimpleNamespace(step=step)

    return make


@pytest.mark.parametrize("tolerance_us", [0.001, 20])
@pytest.mark.parametrize(
    ("make", "rule", "cause"),
    [
        (with_ages(lambda ages: 0 * ages), "age", "every age is 0"),
        (with_ages(lambda ages: ages / 1e6), "age", "in seconds"),
        (showing("ages_us", lambda times, end: 0 * times), "age", "stays 0"),
        (showing("ages_us", lambda times, end: (end - times) / 1e6), "age", "in seconds"),
        (showing("distances", lambda times, end: 0 * times), "age", "stays 0"),
        (
            showing("trail", lambda times, end: 0 * times + end / 1e6),
            "trail",
            "ride with the emitter",
        ),
        (kit.BornAtTheFramesEnd, "age", "clumped at the frame's end"),
    ],
)
def test_an_adapters_mistake_gets_its_true_cause(make, rule, cause, tolerance_us):
    grade = grade_emitter(make, tolerance_us=tolerance_us, **SHORT)[rule]
    assert cause in grade.cause
    assert grade.detail.count("clumped") == cause.count("clumped")


def test_a_wrong_trail_in_float32_does_not_shrink_to_rounding():
    def make(rate):
        emitter, places = partsort.Emitter(rate), []

        def trail(end_us):
            places.extend([np.float32(end_us / 1e6)] * len(emitter.step(end_us)))
            return places

        return SimpleNamespace(step=partsort.Emitter(rate).step, trail=trail)

    grade = grade_emitter(make, **SHORT)["trail"]
    assert "clumped" in grade.cause
    assert grade.got - grade.expected > 1000


def test_min_depth_spares_a_sorter_that_sees_nothing_behind_the_camera():
    seen = []

    def by_bits(particles):
        seen.append(particles["view_depth"].min())
        return np.lexsort([particles["emission_order"], ~abs(particles["view_depth"]).view("u4")])

    assert not grade_sorter(by_bits, depth_step=None, **FEW).ok
    for least in (0, 0.3, 70):
        seen.clear()
        check_sorter(by_bits, depth_step=None, min_depth=least, max_depth=100, max_examples=30)
        check_sorter(by_bits, depth_step=None, tolerance=0.1, min_depth=least, **FEW)
        assert min(map(float, seen)) >= least
    assert broken(grade_sorter(exact_order, depth_step=0.01, min_depth=70, **FEW)) == ["ties"]


# ---- In a test suite ----


def test_rules_guard_the_rest_of_an_engine_with_a_known_fault():
    check_sorter(by_depth_alone, depth_step=None, rules=["permutation", "depth"], **FEW)
    report = grade_sorter(by_depth_alone, depth_step=None, rules=["depth"], **FEW)
    assert [report[rule].verdict for rule in ("depth", "ties")] == ["held", "unchecked"]
    check_emitter(kit.BornAtTheFramesEnd, rules=["count", "ids", "partition"], **SHORT)
    with pytest.raises(AssertionError, match="is emitted"):
        check_emitter(kit.FloorsRateTimesDt, rules=["count"], **SHORT)
    with pytest.raises(AssertionError, match="ZeroDivisionError"):
        check_sorter(lambda _: 1 / 0, depth_step=None, rules=["ties"], **FEW)
    with pytest.raises(ValueError, match="'permutation', 'depth', 'ties', 'refusal', not 'tie'"):
        check_sorter(exact_order, depth_step=None, rules=["tie"])


@pytest.mark.parametrize("verb", ["grade", "check"])
@pytest.mark.parametrize("rule", ["age", "trail", "refusal"])
def test_a_named_rule_that_cannot_be_judged_is_no_pass(verb, rule):
    def counts_only(rate):
        emitter = partsort.Emitter(rate)
        return SimpleNamespace(step=lambda end_us: len(emitter.step(end_us)))

    with pytest.raises(ValueError, match=f"rules names '{rule}', which could not be judged"):
        getattr(testing, f"{verb}_emitter")(counts_only, rules=["count", rule], **SHORT)


def test_a_sorter_that_loses_its_rows_does_not_pass_on_depth():
    report = grade_sorter(lambda _: [], depth_step=None, rules=["depth"], **FEW)
    assert broken(report) == ["permutation"]


def test_a_clump_is_named_though_old_ages_have_rounded_in_float32():
    class CountsLifeDown:
        def __init__(self, rate):
            self.rate, self.clock_us, self.left = rate, 0, np.empty(0, np.float32)

        def ages_us(self, end_us):
            self.left -= np.float32((end_us - self.clock_us) / 1e6)
            born = np.full(end_us * self.rate // 10**6 - len(self.left), 100, np.float32)
            self.left, self.clock_us = np.append(self.left, born), end_us
            return (100 - self.left) * 1e6

    report = grade_emitter(CountsLifeDown, tolerance_us=20, max_time_us=4_000_000, **FEW)
    assert report["age"].cause == "births are clumped at the frame's end"


WRONG = {
    "emitter": (kit.FloorsRateTimesDt, SHORT, "count"),
    "schedule": (
        lambda s: partsort.Emitter(s.replace(bursts=[])),
        FEW | {"max_time_us": 10**6},
        "count",
    ),
    "sorter": (exact_order, FEW | {"depth_step": None, "refuses": True}, "refusal"),
    "steady": (partial(partsort.SteadySorter, 0.02), FEW | {"tolerance": 0.01}, "depth"),
    "crossfade": (lambda p: [(0, 0, 1)], FEW | {"depth_step": 0.1}, "draws"),
    "argsort": (kit.reverses_ties, FEW, "ties"),
    "pack_key": (kit.never_inverts, FEW, "keys"),
}


@pytest.mark.parametrize("subject", WRONG)
def test_an_input_is_an_example_as_it_stands_as_json_and_as_pasted(subject):
    engine, options, rule = WRONG[subject]
    report = getattr(testing, f"grade_{subject}")(engine, **options)
    check = partial(getattr(testing, f"check_{subject}"), engine, rules=[rule], **options)
    plain = json.loads(json.dumps(report.to_dict(), allow_nan=False))["rules"][rule]
    assert plain["got"] != plain["expected"]
    messages = set()
    for example in (report[rule].input, plain["input"]):
        with pytest.raises(AssertionError) as caught:
            check(examples=[example])
        messages.add(str(caught.value))
    pasted = eval(str(caught.value).rpartition("examples=")[2], NAMES)
    with pytest.raises(AssertionError) as caught:
        check(examples=pasted)
    assert messages == {str(caught.value)}


def test_an_example_finds_what_the_search_does_not():
    def sort(particles):
        return exact_order(particles)[:: -1 if 123_456_789 in particles["id"] else 1]

    check_sorter(sort, depth_step=None, **FEW)
    with pytest.raises(AssertionError, match="123456789"):
        check_sorter(sort, depth_step=None, examples=[[(123_456_789, 1, 0), (0, 2, 1)]], **FEW)
    with pytest.raises(
        ValueError, match=r"examples\[0\] .* a depth of nan, so it needs refuses=True"
    ):
        check_sorter(sort, depth_step=None, examples=[[(0, np.nan, 0)]])
    with pytest.raises(ValueError, match=r"examples\[0\] .* it has no 'ends_us'"):
        check_emitter(kit.Engine, examples=[{"rate": 3}])


@settings(max_examples=2, suppress_health_check=[])
@given(st.sampled_from([0.5, 2]))
def test_a_check_runs_inside_given(step):
    check_sorter(partsort.TransparentParticleSorter(step).sort, depth_step=step, max_examples=3)


def test_the_profile_and_seed_of_pytest_are_used(folder):
    (folder / "conftest.py").write_text(
        "from hypothesis import settings\nsettings.register_profile('few', max_examples=7)"
    )
    (folder / "test_it.py").write_text(
        "from partsort import radix_argsort, testing\n"
        "def test_it():\n"
        "    sums = []\n"
        "    testing.check_argsort(lambda k: sums.append(int(k.sum())) or radix_argsort(k))\n"
        "    print('\\nseen', len(sums), sum(sums))\n"
    )

    def seen(*flags):
        command = [sys.executable, "-m", "pytest", "-s", *flags]
        path = os.pathsep.join([str(ROOT), *sys.path])
        output = subprocess.check_output(command, text=True, env=os.environ | {"PYTHONPATH": path})
        return list(map(int, output.partition("\nseen ")[2].split()[:2]))

    usual, few = seen(), seen("--hypothesis-profile=few")
    reseeded = seen("--hypothesis-profile=few", "--hypothesis-seed=5")
    assert usual[0] - few[0] == 200 - 7
    assert (reseeded[0] == few[0], reseeded[1] == few[1]) == (True, False)


@pytest.mark.parametrize("name", strategies.__all__)
def test_what_a_strategy_draws_prints_as_code(name):
    for wanted in (3, 9, 14):
        drawn = []

        @settings(phases=["generate"])
        @given(getattr(strategies, name)())
        def fails(value):
            drawn.append(value)  # noqa: B023
            assert len(drawn) < wanted  # noqa: B023

        with pytest.raises(AssertionError) as caught:
            fails()
        call = caught.value.__notes__[0].partition(": ")[2]
        pasted = eval(call, NAMES | {"fails": lambda value: value})
        if isinstance(pasted, np.ndarray | list):
            np.testing.assert_equal(pasted, drawn[-1])
        else:
            assert pasted == drawn[-1]

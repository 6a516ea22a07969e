"""Each kind of engine has a grade and a check, which take the options of one record."""

import inspect
import pickle
import subprocess
import sys
from functools import partial

import pytest
import test_kit as kit
import test_report_card as card

import partsort
from partsort import testing
from partsort.testing.options import RECORDS

#: For each subject: its options, a right engine, a wrong engine, and the rules that this breaks.
ENGINES = {
    "schedule": (
        {"max_time_us": 500_000, "refuses": True},
        partsort.Emitter,
        card.rebuilt(bursts=[]),
        {"count", "time", "age"},
    ),
    "steady": (
        {"tolerance": 0.01},
        partsort.SteadySorter,
        partial(partsort.SteadySorter, 0.02),
        {"depth"},
    ),
    "crossfade": (
        {"depth_step": 0.1, "band": 0.5},
        card.fade_in_float32,
        partial(card.fade_in_float32, tie="id"),
        {"ties"},
    ),
    "argsort": ({"dtypes": ["u1"]}, partsort.radix_argsort, kit.reverses_ties, {"ties"}),
    "pack_key": ({"refuses": True}, partsort.pack_key, kit.never_inverts, {"keys"}),
}


@pytest.mark.parametrize("subject", ENGINES)
def test_a_grade_holds_for_a_right_engine_and_names_the_rules_that_a_wrong_one_breaks(subject):
    options, right, wrong, broken = ENGINES[subject]
    grade = partial(getattr(testing, f"grade_{subject}"), max_examples=1, **options)
    report = grade(right)
    assert {report[rule].verdict for rule in report if rule != "trail"} == {"held"}, report
    report = grade(wrong)
    assert {rule for rule in report if report[rule].verdict == "broken"} == broken, report


@pytest.mark.parametrize("subject", RECORDS)
def test_both_verbs_show_every_option_and_name_a_wrong_one(subject):
    names = [option.name for option in RECORDS[subject].declared()]
    for name in (f"grade_{subject}", f"check_{subject}"):
        verb = getattr(testing, name)
        assert list(inspect.signature(verb).parameters)[1:] == names
        assert set(names) <= set(verb.__doc__.splitlines())
        assert pickle.loads(pickle.dumps(verb)) is verb
        with pytest.raises(TypeError, match=rf"^{name}\(\) has no option 'sead'; .*, seed$"):
            verb(print, sead=1)


def test_a_wrong_call_is_refused_in_the_name_of_the_function():
    with pytest.raises(TypeError, match=r"^grade_sorter\(\): missing .*'depth_step'"):
        testing.grade_sorter(print)
    with pytest.raises(TypeError, match=r"^check_steady\(\): too many positional"):
        testing.check_steady(print, 0.01)
    with pytest.raises(TypeError, match="sort must be a function, not None"):
        testing.grade_sorter(sort=None, depth_step=None)


@pytest.mark.parametrize(
    ("subject", "options", "message"),
    [
        ("emitter", {"max_step_us": 0}, "max_step_us must be at least 1"),
        ("emitter", {"max_rate": None}, "max_rate must be a number"),
        ("emitter", {"refuses": "no"}, "refuses must be one of False, True"),
        ("schedule", {"first_birth": "middle"}, "first_birth must be one of"),
        ("schedule", {"max_examples": 0}, "max_examples must be a whole number"),
        ("sorter", {"depth_step": 0.01, "tolerance": 0.01}, "depth_step must be None"),
        ("sorter", {"depth_step": None, "tolerance": -1}, "tolerance must be"),
        ("sorter", {"depth_step": None, "max_rows": 1}, "max_rows must be"),
        ("sorter", {"depth_step": None, "last_order": list}, "needs refuses=True"),
        ("steady", {"tolerance": 0, "max_depth": 0}, "max_depth must be"),
        ("crossfade", {"depth_step": 1, "band": 2}, "band must be above 0 and at most 1"),
        ("argsort", {"dtypes": ["f2"]}, "dtypes must be integer types"),
        ("argsort", {"dtypes": ["uint33"]}, "dtypes: .*uint33"),
        ("pack_key", {"layout": 32}, "layout must be a KeyLayout"),
    ],
)
def test_a_bad_option_is_refused_before_the_engine_runs(subject, options, message):
    with pytest.raises((TypeError, ValueError), match=message):
        getattr(testing, f"grade_{subject}")(pytest.fail, **options)


def test_the_command_lists_its_flags_and_defaults_without_hypothesis():
    code = (
        "import sys; sys.modules['hypothesis'] = None; from partsort.cli import main; "
        "main(['check', 'schedule', '--help'])"
    )
    result = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert "the most births a second to try (1000)" in " ".join(result.stdout.split()), result


def test_the_command_needs_the_options_that_have_no_default(command):
    code, _, errors = command("check steady -- engine")
    assert code == 2
    assert "required: --tolerance" in errors

import json
import os
import pickle
import shlex
import sys
import time
from pathlib import Path

import pytest
from support import posix_only

from partsort.testing import (
    Program,
    ProgramError,
    check_argsort,
    check_crossfade,
    check_emitter,
    check_pack_key,
    check_schedule,
    check_sorter,
    check_steady,
    grade_emitter,
)

QUICK = {"max_examples": 3, "max_rate": 10, "max_time_us": 300_000}
ENGINE = """
import json, sys
import numpy as np
import partsort

def answer(op, **request):
    global emitter, order, steady, places
    if op == "emitter":
        emitter, places = partsort.Emitter(request["rate"]), []
        return {"can_trail": True}
    elif op == "trail":
        places += (emitter.step(request["end_us"])["time_us"] / 1e6).tolist()
        return {"trail": places}
    elif op == "schedule":
        emitter = partsort.Emitter(partsort.Schedule(**request))
        return {"can_set_rate": True}
    elif op == "set_rate":
        emitter.set_rate(request["rate"])
    elif op == "steady":
        steady = partsort.SteadySorter(request["tolerance"])
    elif op == "steady_sort":
        return {"order": steady.sort(request).tolist()}
    elif op == "crossfade":
        draws = partsort.crossfade(request, request["depth_step"], band=request["band"])
        return {"draws": draws.tolist()}
    elif op == "skip_to":
        emitter.skip_to(request["end_us"])
    elif op == "step":
        return {"births": emitter.step(request["end_us"]).tolist()}
    elif op == "argsort":
        keys = np.array(request["keys"], request["dtype"])
        return {"order": partsort.radix_argsort(keys).tolist()}
    elif op == "pack_key":
        request["depth"] = np.float64(request["depth"])
        return {"keys": partsort.pack_key(request).tolist()}
    elif op == "sort":
        request["view_depth"] = np.float32(request["view_depth"])
        order = partsort.sort_particles(request, request["depth_step"]).tolist()
    return {"order": order} if op in ("sort", "last_order") else {}

for line in sys.stdin:
    try:
        print(json.dumps(answer(**json.loads(line, parse_constant=sys.exit))), flush=True)
    except ValueError as error:
        print(json.dumps({"error": str(error)}), flush=True)
"""


def python(code, **options):
    return Program([sys.executable, "-c", code], **options)


def test_every_check_runs_over_the_line_protocol():
    with python(ENGINE, can_skip=True, timeout=60) as program:
        check_emitter(program.emitter, refuses=True, max_examples=8, max_time_us=300_000)
        check_sorter(
            program.sorter(0.01),
            depth_step=0.01,
            refuses=True,
            last_order=program.last_order,
            max_examples=8,
        )
        check_argsort(program.argsort, dtypes=["u8", "f4"], max_examples=8)
        check_pack_key(program.pack_key, refuses=True, max_examples=8)
        check_schedule(program.emitter, max_examples=8, max_time_us=300_000)
        check_steady(program.steady, tolerance=0.01, max_examples=8)
        check_crossfade(program.crossfade(0.1, 0.5), depth_step=0.1, band=0.5, max_examples=8)


def test_a_fault_in_a_program_is_reported_as_any_other():
    with (
        python(
            ENGINE.replace('["end_us"]).tolist', '["end_us"] - 1).tolist'), timeout=60
        ) as program,
        pytest.raises(AssertionError, match="Broken rule"),
    ):
        check_emitter(program.emitter, **QUICK)


@pytest.mark.parametrize(
    ("code", "timeout", "message"),
    [
        ("import time; time.sleep(600)", 0.3, "no answer in 0.3 s.*flush"),
        (
            "import sys; input(); print('oh no', file=sys.stderr); sys.exit(3)",
            60,
            "exited with code 3.*oh no",
        ),
        ("import os; input(); os.kill(os.getpid(), 9)", 60, "(died: Killed|exited with code 9)"),
        ("input(); print('starting up')", 60, "starting up.*not a JSON object"),
        ("input(); print('{}')", 60, 'with "order"'),
        ("while True: print('spam')", 60, "floods its output"),
        ("while True: print('spam' * 999, end='')", 60, "floods its output"),
        ("import sys\nwhile True: sys.stderr.write('spam' * 999)", 60, "floods its output"),
    ],
)
def test_a_program_that_hangs_or_dies_is_reported_with_its_input(code, timeout, message):
    with (
        python(code, timeout=timeout) as program,
        pytest.raises(ProgramError, match=f"(?s){message}") as caught,
    ):
        check_argsort(program.argsort)
    assert "Input: np.array([1, 0]" in str(caught.value)


def test_a_crash_is_not_taken_for_a_refusal():
    with (
        python(ENGINE.replace("except ValueError", "except KeyError"), timeout=60) as program,
        pytest.raises(ProgramError, match="backwards"),
    ):
        check_emitter(program.emitter, refuses=True)


def test_a_program_that_cannot_start(tmp_path):
    with pytest.raises(ProgramError, match="could not be started"):
        check_argsort(Program([tmp_path / "absent"]).argsort)


CHATTY = ENGINE.replace(
    "    try:\n",
    """    print("Engine 1.0 \\xff\\n\\n[1]", '{"level": "info"}', sep="\\n")\n    try:\n""",
)
OVER_A_SOCKET = ENGINE.replace(
    "for line in sys.stdin:",
    """import os, socket
print("A banner", flush=True)
link = socket.create_connection(("127.0.0.1", int(os.environ["PARTSORT_PORT"])))
sys.stdout = link.makefile("w")
for line in link.makefile():""",
)


def test_banners_and_logs_are_borne():
    with python(CHATTY, timeout=60) as program:
        assert grade_emitter(program.emitter, **QUICK)["age"].verdict == "held"


def test_ages_are_judged_though_a_count_comes_with_them():
    code = "while True: input(); print(json.dumps({'count': 1, 'distances': [7]}), flush=True)"
    with python(f"import json\n{code}", timeout=60) as program:
        assert grade_emitter(program.emitter, **QUICK)["age"].verdict == "broken"


def test_a_program_can_talk_over_a_socket():
    with pickle.loads(
        pickle.dumps(python(OVER_A_SOCKET, transport="socket", timeout=60))
    ) as program:
        assert grade_emitter(program.emitter, **QUICK)["age"].verdict == "held"


@pytest.mark.parametrize(
    ("code", "timeout", "message"),
    [
        ("import time; time.sleep(600)", 0.3, "did not connect to the port in PARTSORT_PORT"),
        ("print('no network'); exit(4)", 60, "exited with code 4.*no network"),
        ("while True: print('spam' * 999)", 60, "floods its output"),
    ],
)
def test_a_program_that_never_connects_is_named_and_gets_no_grade(code, timeout, message):
    with (
        python(code, transport="socket", timeout=timeout) as program,
        pytest.raises(ProgramError, match=f"(?s){message}"),
    ):
        grade_emitter(program.emitter)


@posix_only
def test_a_hung_program_is_stopped_with_its_children(folder):
    os.mkfifo("alive")
    reader = os.open("alive", os.O_RDONLY | os.O_NONBLOCK)
    with pytest.raises(ProgramError, match="no answer"):
        check_argsort(Program(["sh", "-c", "(echo; sleep 600) >alive & wait"], timeout=1).argsort)
    time.sleep(0.1)
    assert [os.read(reader, 9), os.read(reader, 9)] == [b"\n", b""]  # no writer is left
    os.close(reader)


@pytest.mark.parametrize(
    "subject",
    [
        "emitter --refuses --can-skip --max-rate 10 --max-time-us 3e5",
        "schedule --max-time-us 300000 --max-step-us 1e5",
        "sorter --refuses --last-order",
        "sorter --depth-step 0.5",
        "sorter --tolerance 0.1 --max-depth 10 --max-rows 8",
        "steady --tolerance 0.1 --max-depth 5",
        "crossfade --depth-step 0.1 --band 0.5",
        "argsort --dtypes uint8",
        "pack-key --refuses",
    ],
)
def test_the_command_grades_each_subject(command, subject):
    Path("engine.py").write_text(ENGINE)
    engine = f"--max-examples 3 --timeout 60 -- {shlex.quote(sys.executable)} engine.py"
    code, output, _ = command(f"check {subject} {engine}")
    assert code == 0
    assert " held " in output
    assert "--refuses" not in subject or "unchecked" not in output


def test_the_command_exits_as_the_audit_does(command):
    Path("engine.py").write_text(ENGINE)
    engine = f"--max-examples 3 --timeout 60 -- {shlex.quote(sys.executable)}"
    limits = "--max-rate 10 --max-time-us 300000"
    code, output, _ = command(
        f"check emitter --first-birth start --json {limits} {engine} engine.py"
    )
    assert (code, json.loads(output)["rules"]["count"]["verdict"]) == (1, "broken")
    code, output, errors = command(f"check emitter {engine} -c 'exit(3)'")
    assert (code, output, errors.count("\n")) == (2, "", 1)
    assert "exited with code 3" in errors


def test_the_command_passes_on_a_schedules_convention(command):
    Path("engine.py").write_text(ENGINE)
    engine = f"--max-examples 1 --timeout 60 -- {shlex.quote(sys.executable)} engine.py"
    code, output, _ = command(f"check schedule --first-birth start --max-time-us 1000 {engine}")
    assert code == 1
    assert "0 have been born, but 1 are due" in " ".join(output.split())


def test_the_command_shows_a_crash_as_the_program_wrote_it(command):
    Path("engine.py").write_text("def start():\n    return 1 / 0\n\nstart()\n")
    code, _, errors = command(
        f"check emitter --timeout 60 -- {shlex.quote(sys.executable)} engine.py"
    )
    lines = errors.splitlines()
    assert code == 2
    assert lines[0] == "Traceback (most recent call last):"
    assert "    return 1 / 0" in lines
    assert lines[-2] == "ZeroDivisionError: division by zero"
    assert lines[-1].startswith("partsort: error: The program exited with code 1. Request:")
    assert "Input: make(1)" in lines[-1]


SHOWS = """
import json, sys
for line in sys.stdin:
    request = json.loads(line)
    if request["op"] == "emitter":
        rate, answer = request["rate"], {}
    else:
        assert request["op"] == "step"
        end = request["end_us"]
        ages = [end - k * 1e6 / rate for k in range(1, end * rate // 10**6 + 1)]
        answer = ANSWER
    print(json.dumps(answer), flush=True)
"""


def grade_answer(answer):
    with python(SHOWS.replace("ANSWER", answer), timeout=60) as program:
        return grade_emitter(program.emitter, max_examples=1, max_rate=10, max_time_us=300_000)


def test_each_field_of_an_answer_is_judged_and_no_trail_is_asked_for_unless_offered():
    report = grade_answer('{"ages_us": ages, "distances": [age / 2e6 for age in ages]}')
    assert report["age"].detail.endswith("It is broken on distances, and held on ages_us.")
    assert report["trail"][:2] == ("unchecked", "the engine has no trail()")


def test_an_adapter_that_shows_nothing_is_told_so():
    report = grade_answer('{"distances": []}')
    assert report["count"].verdict == "broken"
    assert report["age"][:2] == ("unchecked", "no births were shown")


def test_the_command_replays_a_report_and_takes_rules(command):
    Path("engine.py").write_text(
        "import json, sys\n"
        "for line in sys.stdin:\n"
        "    keys = json.loads(line)['keys']\n"
        "    order = sorted(range(len(keys)), key=keys.__getitem__)\n"
        "    print(json.dumps({'order': order[::-1] if 77777 in keys else order}), flush=True)\n"
    )
    engine = f"--max-examples 1 -- {shlex.quote(sys.executable)} engine.py"
    Path("one.json").write_text('{"dtype": "uint32", "keys": [1, 77777]}')
    code, report, _ = command(f"check argsort --json --replay one.json {engine}")
    order = json.loads(report)["rules"]["order"]
    assert (code, order["got"], order["expected"], order["cause"]) == (1, [1, 0], [0, 1], "")
    Path("report.json").write_text(report)
    assert command(f"check argsort --replay report.json {engine}")[0] == 1
    assert command(f"check argsort --replay report.json --rules permutation,ties {engine}")[0] == 0
    assert command(f"check argsort {engine}")[0] == 0
    code, _, error = command(f"check pack-key --replay report.json {engine}")
    assert (code, "report.json" in error, "argsort" in error) == (2, True, True)


def test_the_input_of_a_crash_can_be_replayed(command):
    Path("dies.py").write_text(
        "import json, sys\n"
        "for line in sys.stdin:\n"
        "    keys = json.loads(line)['keys']\n"
        "    open('asked', 'a').write(line)\n"
        "    assert len(keys) < 3\n"
        "    order = sorted(range(len(keys)), key=keys.__getitem__)\n"
        "    print(json.dumps({'order': order}), flush=True)\n"
    )
    program = f"-- {shlex.quote(sys.executable)} dies.py"
    errors = command(f"check argsort {program}")[2]
    fatal = Path("asked").read_text().splitlines()[-1]
    Path("asked").unlink()
    Path("crash.json").write_text(errors.partition("--replay: ")[2])
    assert command(f"check argsort --replay crash.json {program}")[0] == 2
    assert Path("asked").read_text().splitlines() == [fatal]

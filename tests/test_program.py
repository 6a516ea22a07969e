import sys

import pytest

from partsort.testing import (
    Program,
    ProgramError,
    check_argsort,
    check_emitter,
    check_pack_key,
    check_sorter,
)

ENGINE = """
import json, sys
import numpy as np
import partsort

def answer(op, **request):
    global emitter, order
    if op == "emitter":
        emitter = partsort.Emitter(request["rate"])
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
        check_emitter(program.emitter, refuses=True, max_examples=20)
        check_sorter(
            program.sorter(0.01),
            depth_step=0.01,
            refuses=True,
            last_order=program.last_order,
            max_examples=20,
        )
        check_argsort(program.argsort, dtypes=["u8", "f4"], max_examples=20)
        check_pack_key(program.pack_key, refuses=True, max_examples=20)


def test_a_fault_in_a_program_is_reported_as_any_other():
    with (
        python(
            ENGINE.replace('["end_us"]).tolist', '["end_us"] - 1).tolist'), timeout=60
        ) as program,
        pytest.raises(AssertionError, match="Broken rule"),
    ):
        check_emitter(program.emitter)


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
    ],
)
def test_a_program_that_hangs_or_dies_is_reported_with_its_input(code, timeout, message):
    with (
        python(code, timeout=timeout) as program,
        pytest.raises(ProgramError, match=rf"(?s){message}.*Input: np.array\(\[1, 0\]"),
    ):
        check_argsort(program.argsort)


def test_a_crash_is_not_taken_for_a_refusal():
    with (
        python(ENGINE.replace("except ValueError", "except KeyError"), timeout=60) as program,
        pytest.raises(ProgramError, match="backwards"),
    ):
        check_emitter(program.emitter, refuses=True)


def test_a_program_that_cannot_start(tmp_path):
    with pytest.raises(ProgramError, match="could not be started"):
        check_argsort(Program([tmp_path / "absent"]).argsort)

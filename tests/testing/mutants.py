"""Mutants of the right engines, and a long search that says which of them can be told apart.

`python tests/testing/mutants.py` scores the report card on them all, which takes some minutes.
"""

import ast
import copy
import math
import random
import sys
from pathlib import Path

import numpy as np
import right_engines

import partsort
from partsort import testing

STEP, BUDGET, TEN_YEARS_US = 0.01, 1000, 315_576_000 * 10**6
ROUNDINGS = ("floor", "ceil", "trunc", "half_up", "half_even")
OTHER_CALLS = {
    **{name: [other for other in ROUNDINGS if other != name] for name in ROUNDINGS},
    **{"i128": ["i64", "u64", "f64"], "i64": ["i32", "u32", "f64"], "u64": ["i64", "u32"]},
    **{"i32": ["i16"], "u32": ["i32", "u16", "u8"], "u16": ["u8"], "u8": ["i16"]},
    **{"f64": ["f32", "floor"], "f32": ["f64", "f16"], "isnan": ["isinf"], "sorted": ["list"]},
    **{"min": ["max"], "max": ["min"]},
}
OTHER_OPERATORS = {
    **{
        ast.Lt: [ast.LtE, ast.Gt, ast.Eq],
        ast.LtE: [ast.Lt, ast.GtE],
        ast.Gt: [ast.GtE, ast.Lt, ast.Eq],
    },
    **{ast.Eq: [ast.NotEq, ast.GtE, ast.LtE], ast.Add: [ast.Sub], ast.Sub: [ast.Add]},
    **{ast.Div: [ast.FloorDiv], ast.FloorDiv: [ast.Div], ast.BitOr: [ast.BitXor, ast.BitAnd]},
}


def replacements(node):
    """Each node that could take the place of this one by mistake."""

    def changed(**fields):
        return type(node)(**dict(ast.iter_fields(node)) | fields)

    match node:
        case ast.Constant(value=int(value)):
            yield from (changed(value=value + step) for step in (1, -1))
        case ast.Compare(ops=[operator]):
            yield from (changed(ops=[kind()]) for kind in OTHER_OPERATORS[type(operator)])
        case ast.BinOp(op=operator):
            yield from (changed(op=kind()) for kind in OTHER_OPERATORS.get(type(operator), ()))
        case ast.BoolOp(values=values):
            yield from (changed(op=ast.And()), *values)
        case ast.Call(func=ast.Name(id="len")):
            yield ast.BinOp(node, ast.Sub(), ast.Constant(1))
        case ast.Call(func=ast.Name(id=name)):
            yield from (
                changed(func=ast.Name(other, ast.Load())) for other in OTHER_CALLS.get(name, ())
            )
        case ast.Raise():  # the check is dropped, or comes after the state has changed
            yield ast.Pass()
        case ast.Assign(targets=[ast.Name(id="clock_us" | "born" | "last_order")]) if (
            node.col_offset > 4
        ):
            yield ast.Pass()
        case ast.FunctionDef(name="step" | "sort", body=[scope, *body]):
            too_soon = {
                "step": ["clock_us = end_us", "born = due_by(end_us)"],
                "sort": ["last_order = []"],
            }
            for line in too_soon[node.name]:
                name = line.split()[0]
                guarded = f"try:\n    pass\nexcept ValueError:\n    {line}\n    raise  # {name}"
                (attempt,) = ast.parse(guarded).body
                attempt.body = body
                yield changed(body=[scope, attempt])


def mutants(kind):
    """Yields each mutant's description, and its function that makes an engine."""
    module = ast.parse(Path(right_engines.__file__).read_text("utf-8"))
    (function,) = (node for node in module.body if getattr(node, "name", "") == kind)
    for place, node in enumerate(ast.walk(function)):
        for replacement in replacements(node):
            mutant = copy.deepcopy(function)
            target = list(ast.walk(mutant))[place]
            target.__class__, target.__dict__ = type(replacement), vars(copy.deepcopy(replacement))
            source, names = (
                ast.unparse(ast.fix_missing_locations(mutant)),
                dict(vars(right_engines)),
            )
            exec(source, names)
            before, after = (
                ast.unparse(ast.fix_missing_locations(each)).splitlines() for each in (node, target)
            )
            yield (
                f"line {node.lineno}: {before[0]} -> {after[-2 if len(after) > 1 else 0].strip()}",
                names[kind],
            )


def is_caught(kind, make, seed):
    """Whether a check fails. It has default settings, but for what describes the engine."""
    options = {"refuses": True, "seed": seed, "max_examples": 200}
    try:
        if kind == "emitter":
            testing.check_emitter(make, max_births=BUDGET, **options)
        elif kind == "sorter":
            engine = make(STEP)
            testing.check_sorter(
                engine.sort, depth_step=STEP, last_order=engine.last_order, **options
            )
        else:
            testing.check_pack_key(make(), **options)
    except AssertionError:
        return True
    return False


# ---- The long search. It compares a mutant with the original, and shares no code with the kit ----


def any_size(rng, most):
    """A whole number from 0 to `most`, with every number of digits as likely, and often round."""
    bits = rng.randint(0, most.bit_length())
    return min(rng.choice([rng.getrandbits(bits), max(2**bits + rng.randint(-2, 1), 0)]), most)


def answer(call, argument):
    try:
        return call(argument)
    except Exception:
        return None


def emitters_differ(makes, rng):
    rate, clock_us = any_size(rng, 2**31 - 1) or 1, rng.choice([0, any_size(rng, TEN_YEARS_US)])
    engines = [make(rate) for make in makes]
    for engine in engines if clock_us else ():
        engine.skip_to(clock_us)
    for _ in range(5):
        births = rng.choice(
            [0, 1, 2, 3, 0, 1, 2, 3, any_size(rng, 300), BUDGET + rng.randint(0, 1)]
        )
        on_a_birth_us = -(-(clock_us * rate // 10**6 + births) * 10**6 // rate) + rng.randint(-1, 1)
        end_us = rng.choice(
            [on_a_birth_us, on_a_birth_us, clock_us, clock_us - any_size(rng, clock_us)]
        )
        if not 0 <= end_us <= TEN_YEARS_US:
            continue
        right, other = (answer(engine.step, end_us) for engine in engines)
        if right != other:
            if None in (right, other) or [row[0] for row in right] != [row[0] for row in other]:
                return True
            right_times, times = (np.array(rows)[:, 1:] for rows in (right, other))
            if (abs(times - right_times) > np.maximum(0.001, 4 * np.spacing(right_times))).any():
                return True
        clock_us = clock_us if right is None else end_us
    return False


def sorters_differ(makes, rng):
    engines = [make(STEP) for make in makes]
    for _ in range(2):
        count, centre = (
            rng.choice([rng.randint(1, 6), any_size(rng, 300) or 1]),
            any_size(rng, 2**30 - 9),
        )
        buckets = [
            rng.choice([centre + rng.randint(-4, 4) / 2, any_size(rng, 2**30)])
            for _ in range(count)
        ]
        particles = np.zeros(count, partsort.PARTICLE)
        particles["view_depth"] = [bucket * STEP * rng.choice([1, 1, -1]) for bucket in buckets]
        identities = {any_size(rng, 2**32 - 1) for _ in range(count)} | set(range(count))
        particles["emission_order"] = rng.sample(sorted(identities), count)
        if rng.random() < 0.3:
            particles["view_depth"][rng.randrange(count)] = rng.choice(
                [math.nan, math.inf, -math.inf]
            )
        elif rng.random() < 0.3:
            particles["emission_order"][rng.randrange(count)] = rng.choice(
                particles["emission_order"]
            )
        right, other = ((answer(e.sort, particles), e.last_order()) for e in engines)
        if right != other:
            return True
    return False


def packers_differ(makes, rng):
    def item():
        edge = math.nextafter((rng.randrange(16383) + 0.5) / 16383, rng.choice([0, 1]))
        depth = rng.choice([rng.uniform(-1, 2), edge, (rng.randrange(16383) + 0.5) / 16383, 0, 1])
        row = [any_size(rng, 255), any_size(rng, 255), 0, rng.randrange(3), depth]
        if rng.random() < 0.1:
            column = rng.choice([0, 1, 3, 4])
            row[column] = math.nan if column == 4 else any_size(rng, 2**32 - 1)
        return tuple(row)

    items = np.array([item() for _ in range(rng.randint(1, 4))], partsort.RENDER_ITEM)
    right, other = (answer(make(), items) for make in makes)
    return right != other


DIFFER = {"emitter": emitters_differ, "sorter": sorters_differ, "packer": packers_differ}


def can_be_told(kind, make, tries):
    rng, makes = random.Random(0), (getattr(right_engines, kind), make)
    return any(DIFFER[kind](makes, rng) for _ in range(tries))


def score(kind, seeds, tries):
    counts = {"caught": 0, "the same": 0, "missed": 0}
    for words, make in mutants(kind):
        if all(is_caught(kind, make, seed) for seed in seeds):
            counts["caught"] += 1
            continue
        outcome = "missed" if can_be_told(kind, make, tries) else "the same"
        counts[outcome] += 1
        print(f"{kind} {words}: {outcome}", flush=True)
    right = sum(not is_caught(kind, getattr(right_engines, kind), seed) for seed in range(20))
    print(f"{kind}: {counts}; the right engine passes on {right} of 20 seeds", flush=True)


if __name__ == "__main__":
    for name in sys.argv[1:] or DIFFER:
        score(name, seeds=range(5), tries=20_000)

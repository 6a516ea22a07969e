"""The contracts of partsort, as checks on someone else's code."""

from __future__ import annotations

import itertools
import math
from collections.abc import Callable, Iterable, Iterator
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from .. import _arguments, _arrays
from .._arrays import Array
from .._extras import needs_extra
from ..birth_audit import BirthAudit, read_frames
from ..items import RENDER_ITEM
from ..particles import PARTICLE
from ..schedule import MAX_RATE, Schedule
from . import _boundaries, reference, strategies
from ._search import Broken, Case, must_refuse, must_take, search
from .strategies import _TEN_YEARS_US

with needs_extra("testing", "partsort.testing"):
    from hypothesis import strategies as st
    from hypothesis.extra.numpy import from_dtype

_STEP_BIRTHS = 4096  # within an Emitter's default budget
_EMITTER_RULES = {
    "missing": "every birth that is due is emitted",
    "repeated": "no birth is emitted twice",
    "wrong_frame": "a step gives the births in (last end, end_us]",
    "mistimed": "birth k happens at k / rate, however time is cut",
    "wrong_age": "an age is the time from the birth to the step's end",
}


def check_emitter(
    make: Callable[[int], Any],
    *,
    tolerance_us: float = 0.001,
    max_time_us: int = _TEN_YEARS_US,
    max_rate: int = MAX_RATE,
    refuses: bool = False,
    max_examples: int = 200,
    seed: int = 0,
) -> None:
    """Checks that an emitter gives each birth once, in its frame, with its true time and age.

    Parameters
    ----------
    make
        ``make(rate)`` gives a new emitter at a whole rate. Its ``step(end_us)`` returns a table or
        a list of ``(id, time_us, age_us)``, with ids from 1. If it has ``skip_to(end_us)``, very
        old clocks are checked too.
    tolerance_us
        How far out a time or an age may be. From 1 up, a birth that near to a frame's edge may
        also fall on either side of it.
    max_time_us, max_rate
        The range that the engine is meant for.
    refuses
        Also check that a step back in time raises, and leaves the clock unmoved.
    max_examples, seed
        How many random cases follow the boundary cases, and which.

    Raises
    ------
    AssertionError
        Naming the broken rule and a smallest input.
    """
    __tracebackhide__ = True
    tolerance = _arguments.real("tolerance_us", tolerance_us, 0)
    last_us = _arguments.microseconds("max_time_us", max_time_us, 1)
    top_rate = _arguments.whole("max_rate", max_rate, 1, MAX_RATE)
    can_skip: list[bool] = []

    def check(case: Case) -> None:
        (rate, skip_us), ends = case
        if any(
            (end - start) * rate > _STEP_BIRTHS * 10**6
            for start, end in itertools.pairwise([skip_us or 0, *ends])
        ):
            return
        frames: list[Any] = []
        with must_take():
            emitter = make(rate)
            can_skip.append(hasattr(emitter, "skip_to"))
            if skip_us is not None:
                emitter.skip_to(skip_us)
        for end_us, before_us in zip(ends, [skip_us, *ends], strict=False):
            if refuses and before_us:
                must_refuse(f"a step back from {before_us} to 0", emitter.step, 0)
            with must_take():
                births = emitter.step(end_us)
            try:
                frames += read_frames([(end_us, births)], before_us)
            except (ValueError, TypeError) as error:
                raise Broken(
                    "a step returns a table or a list of births",
                    str(error.args[0]).partition(": ")[2],
                ) from None
        if faults := BirthAudit(frames, Schedule(rate), tolerance, math.floor(tolerance)).report():
            rule = _EMITTER_RULES[faults[0].kind]
            raise Broken(
                f"{rule}; a refused step leaves the clock unmoved"
                if refuses and len(ends) > 1
                else rule,
                str(faults[0]),
            )

    def cases(rate: int) -> st.SearchStrategy[Case]:
        skips = all(can_skip)
        ends = strategies.partitions(
            rate,
            max_time_us=last_us if skips else min(last_us, _STEP_BIRTHS * 10**6 // rate),
            max_births=max(500, rate // 10**6 + 1),
            min_size=1 + skips,
        )
        return ends.map(
            lambda e: Case((rate, e[0] or None), e[1:]) if skips else Case((rate, None), e)
        )

    def show(case: Case) -> str:
        (rate, skip_us), ends = case
        skip = "" if skip_us is None else f"skip_to({skip_us}), "
        refusals = ", each after a refused step back" if refuses else ""
        return f"make({rate}), {skip}then steps to {ends}{refusals}"

    boundary = (
        Case((rate, None), kept)
        for rate, ends in _boundaries.emitter_steps()
        if rate <= top_rate and (kept := [end for end in ends if end <= last_us])
    )
    rates = st.integers(1, min(top_rate, 1000)) | st.integers(1, top_rate)
    search(check, show, boundary, rates.flatmap(cases), max_examples, seed)


def _answer(call: Callable[[Array], Any], given: Array, what: str) -> list[int]:
    """What the engine gives for `given`: an integer a row."""
    copy = given.copy()
    with must_take():
        result = call(copy)
    if copy.tobytes() != given.tobytes():
        raise Broken("the input is left unchanged", f"it became {copy.tolist()}"[:500])
    try:
        numbers = _arrays.integers(what, result, 0, 2**32 - 1)
    except (ValueError, TypeError):
        numbers = np.empty((0, 0))
    if numbers.shape != given.shape:
        raise Broken(f"the result is one integer {what} for each row", f"got {result!r}"[:500])
    return list(numbers.tolist())


def _compare_orders(
    order: list[int],
    expected: list[int],
    levels: list[Any],
    by_level: str,
    by_tie: str,
    note: str = "",
) -> None:
    if order == expected:
        return
    if sorted(order) != sorted(expected):
        rule = "an order has each row once"
    else:
        rule = (
            by_tie
            if [levels[row] for row in order] == [levels[row] for row in expected]
            else by_level
        )
    raise Broken(rule, f"got the order {str(order)[:500]}, expected {str(expected)[:500]}{note}")


def _table_text(name: str, dtype: np.dtype[Any]) -> Callable[[Case], str]:
    return lambda case: f"np.array({case.rows}, partsort.{name})  # {', '.join(dtype.names or ())}"


def check_sorter(
    sort: Callable[[Array], Any],
    *,
    depth_step: float | None,
    max_depth: float | None = None,
    refuses: bool = False,
    last_order: Callable[[], Any] | None = None,
    max_examples: int = 200,
    seed: int = 0,
) -> None:
    """Checks that a sorter draws by bucket from far to near, and then by ``emission_order``.

    Parameters
    ----------
    sort
        ``sort(particles)`` takes a PARTICLE array and gives its rows in draw order.
    depth_step
        The step that `sort` uses, or None for exact depth.
    max_depth
        The size of the depths that the engine is meant for.
    refuses
        Also check that a depth that is not finite, or a repeated identity, raises.
    last_order
        With `refuses`: a function that gives the engine's current order, to check that a refusal
        keeps it.

    The rest is as in `check_emitter`.
    """
    __tracebackhide__ = True
    if last_order and not refuses:
        raise ValueError("last_order is checked after refusals, so it needs refuses=True")
    batches = strategies.particle_batches(depth_step=depth_step, max_depth=max_depth, min_size=1)
    by_level = (
        "far is drawn before near"
        + ", by the bucket: depth / depth_step in float32, halves to even"
        * (depth_step is not None)
    )

    def check(case: Case) -> None:
        particles = np.array(case.rows, PARTICLE)
        levels = [
            d if depth_step is None else reference.bucket(d, depth_step) for _, d, _ in case.rows
        ]
        expected = reference.sort_particles(reference.rows(particles), depth_step)
        note = "" if depth_step is None else f"; the rows' buckets are {str(levels)[:300]}"
        _compare_orders(
            _answer(sort, particles, "row number"),
            expected,
            levels,
            by_level,
            "ties go by emission_order, whatever the order of the rows",
            note,
        )
        for what, spoilt in _spoilt_batches(particles) if refuses else ():
            must_refuse(what, sort, spoilt)
            with must_take():
                kept = list(map(int, last_order())) if last_order else expected
            if kept != expected:
                raise Broken(
                    "a refusal keeps the last order", f"after {what} it is {kept}, not {expected}"
                )

    boundary = (
        Case(None, rows)
        for rows in _boundaries.particle_rows(depth_step)
        if max(abs(d) for _, d, _ in rows) <= (max_depth or math.inf)
    )
    search(
        check,
        _table_text("PARTICLE", PARTICLE),
        boundary,
        batches.map(lambda b: Case(None, b.tolist())),
        max_examples,
        seed,
    )


def _spoilt_batches(particles: Array) -> Iterator[tuple[str, Array]]:
    longer = np.concatenate([particles[::-1], particles[:1]])
    yield "a repeated emission_order", longer.copy()
    longer["emission_order"] = np.arange(len(longer))
    for depth in (math.nan, math.inf, -math.inf):
        longer["view_depth"][-1] = depth
        yield f"a depth of {depth}", longer.copy()


def check_argsort(
    argsort: Callable[[Array], Any],
    *,
    dtypes: Iterable[DTypeLike] = ("uint32",),
    descending: bool = False,
    max_examples: int = 200,
    seed: int = 0,
) -> None:
    """Checks that ``argsort(keys)`` gives the stable order, with -0 equal to +0 and NaNs last.

    `dtypes` are the key types that it takes, and `descending` is its direction. The rest is as in
    `check_emitter`.
    """
    __tracebackhide__ = True
    kinds = [
        np.dtype(dtype)
        for dtype in ([dtypes] if isinstance(dtypes, str | type | np.dtype) else dtypes)
    ]
    if not kinds or not _arrays.CORE_DTYPES.issuperset(kinds):
        raise ValueError(f"dtypes must be integer types, float32 or float64, not {dtypes!r}")
    by_level = f"keys {'fall' if descending else 'rise'} along the order, with any NaNs last"

    def check(case: Case) -> None:
        order = _answer(argsort, np.array(case.rows, case.setting), "row number")
        levels = [key if key == key else None for key in case.rows]
        _compare_orders(
            order,
            reference.argsort(case.rows, descending=descending),
            levels,
            by_level,
            "the sort is stable: equal keys keep their input order",
        )

    def cases(dtype: np.dtype[Any]) -> st.SearchStrategy[Case]:
        keys = (st.integers(0, 2) | from_dtype(dtype)).map(lambda key: dtype.type(key).item())
        return st.lists(keys, min_size=1, max_size=80).map(lambda rows: Case(dtype, rows))

    boundary = (Case(dtype, keys) for dtype in kinds for keys in _boundaries.key_lists(dtype))
    search(
        check,
        lambda case: f"np.array({case.rows}, np.{case.setting})",
        boundary,
        st.sampled_from(kinds).flatmap(cases),
        max_examples,
        seed,
    )


def check_pack_key(
    pack: Callable[[Array], Any], *, refuses: bool = False, max_examples: int = 200, seed: int = 0
) -> None:
    """Checks that ``pack(items)`` gives the KEY_LAYOUT key of each row of a RENDER_ITEM array.

    With `refuses`, it also checks that a NaN depth or a field out of range raises. The rest is as
    in `check_emitter`.
    """
    __tracebackhide__ = True

    def check(case: Case) -> None:
        items = np.array(case.rows, RENDER_ITEM)
        for item, key, expected in zip(
            reference.rows(items),
            _answer(pack, items, "key"),
            reference.pack_key(items),
            strict=True,
        ):
            if key >> 14 != expected >> 14:
                rule = "a key is mode (2 bits), pipeline_id (8), material_id (8), depth (14)"
            elif item["mode"] == 2 and key ^ expected == 16383:
                rule = "a transparent item stores 16383 - level, so that far sorts first"
            else:
                rule = (
                    "the level is depth * 16383 in float64, halves up, clamped; only transparent "
                    "items invert it"
                )
            if key != expected:
                raise Broken(rule, f"got the key {key:#010x}, expected {expected:#010x}")
        for name, value in (
            ("mode", 3),
            ("pipeline_id", 256),
            ("material_id", 256),
            ("depth", math.nan),
        ) * refuses:
            spoilt = items.copy()
            spoilt[name][-1] = value
            must_refuse(f"a {name} of {value}", pack, spoilt)

    boundary = (Case(None, rows) for rows in _boundaries.item_rows())
    search(
        check,
        _table_text("RENDER_ITEM", RENDER_ITEM),
        boundary,
        strategies.render_items(min_size=1).map(lambda i: Case(None, i.tolist())),
        max_examples,
        seed,
    )

"""The contracts of partsort, as grades and checks of someone else's code."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from typing import Literal

from numpy.typing import DTypeLike

from ..base.arrays import Array
from ..emit.schedule import MAX_RATE, Schedule
from ..sort.layout import KEY_LAYOUT, KeyLayout
from ._coarse_sorters import sorters
from ._emitters import Emitters
from ._engines import EmitterEngine, IntegersOfRows, LastOrder, MakeSteady
from ._keys import Argsorts, Packers
from ._orders import Crossfades, SteadyOrders
from ._report import Report
from ._schedules import Schedules
from ._search import check, grade
from .strategies import TEN_YEARS_US


def grade_emitter(
    make: Callable[[int], EmitterEngine],
    *,
    tolerance_us: float = 0.001,
    max_time_us: int = TEN_YEARS_US,
    max_rate: int = MAX_RATE,
    refuses: bool = False,
    max_examples: int = 200,
    seed: int = 0,
    first_birth: Literal["end", "start"] = "end",
    max_step_us: int | None = None,
) -> Report:
    """Judges each rule of an emitter by itself.

    The rules are ``count``, ``ids``, ``time``, ``age``, ``partition``, ``drift``, ``trail`` and
    ``refusal``.

    Parameters
    ----------
    make
        ``make(rate)`` gives a new emitter at a whole rate. Its ``step(end_us)`` returns that step's
        births: their count, a list of ``(id, time_us, age_us)``, or a table with any of those
        columns. Ids start at 1. An engine that shows only its live particles has
        ``ages_us(end_us)`` instead, or ``distances(end_us)`` for particles that leave one point at
        one unit a second. Each of these that it has is judged, on an emitter of its own. If it has
        ``skip_to(end_us)``, very old clocks are tried too. For ``trail``, it has ``trail(end_us)``,
        which moves the emitter to x = end_us / 10**6, steps, and gives each particle's x so far.
    tolerance_us
        How far out a time or an age may be. From 1 up, a birth that near to a frame's edge may
        also fall on either side of it.
    max_time_us, max_rate
        The range that the engine is meant for.
    refuses
        Also check that a step back in time raises, and leaves the clock unmoved.
    max_examples, seed
        How many random cases follow the boundary cases, and which.
    first_birth
        Birth k is at k / rate, the ``"end"`` of its period, or at its ``"start"``, (k - 1) / rate.
    max_step_us
        No step is longer than this. It is for an engine that clamps its steps.
    """
    subject = Emitters(make, tolerance_us, max_time_us, max_rate, refuses, first_birth, max_step_us)
    return grade(subject, max_examples, seed)


def check_emitter(
    make: Callable[[int], EmitterEngine],
    *,
    tolerance_us: float = 0.001,
    max_time_us: int = TEN_YEARS_US,
    max_rate: int = MAX_RATE,
    refuses: bool = False,
    max_examples: int = 200,
    seed: int = 0,
    first_birth: Literal["end", "start"] = "end",
    max_step_us: int | None = None,
) -> None:
    """As `grade_emitter`, but raises AssertionError, with a smallest input, for a broken rule."""
    __tracebackhide__ = True
    subject = Emitters(make, tolerance_us, max_time_us, max_rate, refuses, first_birth, max_step_us)
    check(subject, max_examples, seed)


def check_schedule(
    make: Callable[[Schedule], EmitterEngine],
    *,
    tolerance_us: float = 0.001,
    max_time_us: int = 3_600_000_000,
    max_rate: int = 1000,
    max_examples: int = 200,
    seed: int = 0,
    first_birth: Literal["end", "start"] = "end",
    max_step_us: int | None = None,
) -> None:
    """As `check_emitter`, on ramps, bursts and loops, and changes by ``set_rate(rate)``.

    ``make(schedule)`` takes a `Schedule`, which here also has the attributes ``rates``,
    ``interpolation``, ``bursts`` and ``loop_us``. With ``first_birth="start"``, one more birth is
    due, at time 0.
    """
    __tracebackhide__ = True
    subject = Schedules(
        make, tolerance_us, max_time_us, max_rate, first_birth=first_birth, max_step_us=max_step_us
    )
    check(subject, max_examples, seed)


def grade_sorter(
    sort: IntegersOfRows,
    *,
    depth_step: float | None,
    max_depth: float | None = None,
    refuses: bool = False,
    last_order: LastOrder | None = None,
    max_examples: int = 200,
    seed: int = 0,
    tolerance: float | None = None,
    max_rows: int = 300,
) -> Report:
    """Judges ``permutation``, ``depth``, ``ties`` and ``refusal``, each by itself.

    The right order is by bucket from far to near, and then by ``emission_order``.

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
    max_examples, seed
        How many random cases follow the boundary cases, and which.
    tolerance
        For a sorter that quantises depth in its own way; `depth_step` must then be None. No
        particle may be drawn before one that is more than this farther away, and shuffling the
        rows must not change the order of the particles.
    max_rows
        The most rows that are tried at once.
    """
    subject = sorters(sort, depth_step, max_depth, refuses, last_order, tolerance, max_rows)
    return grade(subject, max_examples, seed)


def check_sorter(
    sort: IntegersOfRows,
    *,
    depth_step: float | None,
    max_depth: float | None = None,
    refuses: bool = False,
    last_order: LastOrder | None = None,
    max_examples: int = 200,
    seed: int = 0,
    tolerance: float | None = None,
    max_rows: int = 300,
) -> None:
    """As `grade_sorter`, but raises AssertionError, with a smallest input, for a broken rule."""
    __tracebackhide__ = True
    subject = sorters(sort, depth_step, max_depth, refuses, last_order, tolerance, max_rows)
    check(subject, max_examples, seed)


def check_steady(
    make: MakeSteady,
    *,
    tolerance: float,
    max_examples: int = 200,
    seed: int = 0,
    max_depth: float | None = None,
) -> None:
    """Checks the three promises of `SteadySorter`. Any rule that keeps them passes.

    ``make(tolerance)``, or ``make()``, gives a sorter with no history: a function from a PARTICLE
    array to its rows in draw order, or an object whose ``sort`` is one. `max_depth` is the size of
    the depths that it is meant for.
    """
    __tracebackhide__ = True
    check(SteadyOrders(make, tolerance, max_depth), max_examples, seed)


def check_crossfade(
    fade: Callable[[Array], object],
    *,
    depth_step: float,
    band: float = 1.0,
    max_examples: int = 200,
    seed: int = 0,
) -> None:
    """Checks that ``fade(particles)`` gives the draws of `crossfade`, with no pivot.

    They are DRAW rows, or a list of ``(row, start, end)``. A share may be out by 1 / (1024 * band),
    so a port in float32 passes.
    """
    __tracebackhide__ = True
    check(Crossfades(fade, depth_step, band), max_examples, seed)


def check_argsort(
    argsort: IntegersOfRows,
    *,
    dtypes: Iterable[DTypeLike] = ("uint32",),
    descending: bool = False,
    max_examples: int = 200,
    seed: int = 0,
) -> None:
    """Checks that ``argsort(keys)`` gives the stable order, with -0 equal to +0 and NaNs last.

    `dtypes` are the key types that it takes, and `descending` is its direction.
    """
    __tracebackhide__ = True
    check(Argsorts(argsort, dtypes, descending), max_examples, seed)


def check_pack_key(
    pack: IntegersOfRows,
    *,
    refuses: bool = False,
    max_examples: int = 200,
    seed: int = 0,
    layout: KeyLayout = KEY_LAYOUT,
) -> None:
    """Checks that ``pack(items)`` gives each row's key in `layout`.

    The items are a RENDER_ITEM array if that has the layout's fields. Otherwise they have a column
    for each field, of uint32, uint64 or float64. With `refuses`, it also checks that a NaN depth
    or a field out of range raises.
    """
    __tracebackhide__ = True
    check(Packers(pack, layout, refuses), max_examples, seed)

"""Orders of particles: by buckets, steady, and cross-faded."""

from __future__ import annotations

import inspect
import itertools
import math
import random
from collections.abc import Callable, Hashable, Iterator, Sequence
from typing import Any, TypeVar, cast

import numpy as np

from ..base import arguments, arrays
from ..base.arrays import Array
from ..base.extras import needs_extra
from ..base.table import Table
from ..order.fades import DRAW
from ..order.particles import PARTICLE
from . import boundaries, reference, strategies
from .engines import IntegersOfRows, MakeSteady, SteadyEngine
from .options import CrossfadeOptions, SorterOptions, SteadyOptions
from .pasting import as_code, rows_of
from .search import NOT_ASKED_TO_REFUSE, REFUSAL, Broken, Case, Subject, blamed_on, must_refuse

with needs_extra("testing", "partsort.testing"):
    from hypothesis import strategies as st

ONCE = "an order has each row once"
_SHARE_ERROR = 2**-10  # about a quarter of one level of an 8-bit alpha
_RANDOM_ROWS = 30
_SHOWN_ROWS = 300
_FADED_SLICES = 100  # at depths of up to this many slices, float32 can keep to _SHARE_ERROR


#: What rows are sorted by: a number, or a pair of them.
_Level = TypeVar("_Level", float, tuple[int, float])
#: A row, and the start and end of the share of the row's alpha that is drawn.
_Draw = tuple[int, float, float]


def table_text(table: Array) -> str:
    """Python source that rebuilds a table, and the names of its columns."""
    return f"{as_code(table)}  # {', '.join(table.dtype.names or ())}"


def _same_bytes(first: Array, second: Array) -> bool:
    if not first.dtype.names:
        return first.tobytes() == second.tobytes()
    # Compare a column at a time, since a copy need not keep the padding between columns.
    return all(first[name].tobytes() == second[name].tobytes() for name in first.dtype.names)


def ask(subject: Subject, call: Callable[[Array], object], given: Array) -> object:
    """The engine's answer for a copy of `given`. The engine must not refuse or change the copy."""
    copy = given.copy()
    with subject.must_take():
        result = call(copy)
    if not _same_bytes(given, copy):
        raise subject.unanswered("the input is left unchanged", f"it became {copy.tolist()}")
    return result


def ask_integers(
    subject: Subject, call: IntegersOfRows, given: Array, what: str = "row number"
) -> list[int]:
    """Calls `ask`, and expects integers that are not negative. Errors call each one a `what`."""
    result = ask(subject, call, given)
    try:
        numbers = arrays.checked_integers(what, arrays.one_dimensional(what, result), 0, 2**64 - 1)
    except (ValueError, TypeError):
        words = f"the result is one integer {what} for each row, and none is negative"
        raise subject.unanswered(words, f"got {result!r}") from None
    return list(numbers.tolist())


def judge_permutation(order: list[int], count: int) -> Iterator[str | Broken]:
    """Tests that `order` has each of `count` rows once."""
    yield "permutation"
    if sorted(order) != list(range(count)):
        fault = Broken(
            "permutation",
            ONCE,
            f"got the order {str(order)[:500]} for {count} rows",
            (order, list(range(count))),
        )
        if not all(0 <= row < count for row in order):
            raise fault  # no other rule can be judged on such an order
        yield fault


def rises(levels: Sequence[_Level], order: Sequence[int]) -> bool:
    """Whether the rows' levels never fall along `order`."""
    return all(levels[row] <= levels[next_row] for row, next_row in itertools.pairwise(order))


def ties(order: Sequence[int], levels: Sequence[Hashable]) -> list[list[int]]:
    """For each level that several rows share, those rows as they come in `order`."""
    rows_by_level: dict[Hashable, list[int]] = {}
    for row in order:
        rows_by_level.setdefault(levels[row], []).append(row)
    return [rows for rows in rows_by_level.values() if len(rows) > 1]


def _is_within(rows: boundaries.Rows, max_depth: float | None) -> bool:
    return all(abs(depth) <= (max_depth or math.inf) for _, depth, _ in rows)


def _flaw_of(particles: Array) -> str:
    """What a sorter must refuse in these particles, or "" if they are valid."""
    depths = particles["view_depth"]
    if not np.isfinite(depths).all():
        return f"a depth of {depths[~np.isfinite(depths)][0]}"
    is_unique = len(set(particles["emission_order"].tolist())) == len(particles)
    return "" if is_unique else "a repeated emission_order"


def _spoilt(rows: boundaries.Rows, row: int, other_row: int) -> Iterator[boundaries.Rows]:
    """The rows with each kind of flaw in `row`. A repeat takes the identity of `other_row`."""
    number, depth, identity = rows[row]
    flawed = [(number, bad, identity) for bad in (math.nan, math.inf, -math.inf)]
    if other_row != row:
        flawed.insert(0, (number, depth, rows[other_row][2]))
    return ([*rows[:row], bad_row, *rows[row + 1 :]] for bad_row in flawed)


class _Particles(Subject):
    """A subject whose cases have the rows of a PARTICLE array."""

    def show(self, case: Case) -> str:
        if len(case.rows) > _SHOWN_ROWS:
            start = table_text(np.array(case.rows[:8], PARTICLE))
            return f"{len(case.rows):,} rows, which begin {start}"
        return table_text(self.input_of(case))

    def input_of(self, case: Case) -> Array:
        return np.array(case.rows, PARTICLE)

    def case_of(self, example: Any) -> Case:
        case = Case(None, rows_of(example, PARTICLE))
        if flaw := _flaw_of(self.input_of(case)):
            self._take_bad_example(flaw)
        return case

    def _take_bad_example(self, flaw: str) -> None:
        raise ValueError(f"it has {flaw}")

    def max_shrinks(self, case: Case) -> int:
        usual = super().max_shrinks(case)
        return usual // 10 if len(case.rows) > _SHOWN_ROWS else usual

    def simpler(self, case: Case) -> Iterator[Case]:
        identities = sorted({identity for _, _, identity in case.rows})
        rank_of = {identity: rank for rank, identity in enumerate(identities)}
        at_depth_zero = [
            (number, 0.0 if math.isfinite(depth) else depth, identity)
            for number, depth, identity in case.rows
        ]
        renumbered = [
            (row, depth, rank_of[identity]) for row, (_, depth, identity) in enumerate(case.rows)
        ]
        by_identity = sorted(case.rows, key=lambda row: row[2])
        for rows in (at_depth_zero, renumbered, by_identity):
            if rows != case.rows:
                yield case._replace(rows=rows)


class Sorters(_Particles):
    """Sorts from far to near, by exact depth or by buckets."""

    name = "sorter"
    rules = {  # noqa: RUF012
        "permutation": "each row comes once",
        "depth": "no particle is drawn before one in a farther bucket",
        "ties": "within a bucket they go by identity, whatever the order of the rows",
        "refusal": REFUSAL,
    }
    why_unchecked = {"refusal": NOT_ASKED_TO_REFUSE}  # noqa: RUF012

    def __init__(self, options: SorterOptions) -> None:
        self._options = options
        self._range = boundaries.float32_range(*options.depth_range)
        self._most_rows = 0  # the longest case so far
        self._places = random.Random(0)  # chooses the rows to spoil

    def _take_bad_example(self, flaw: str) -> None:
        if not self._options.refuses:
            raise ValueError(f"it has {flaw}, so it needs refuses=True")

    def _is_on_an_edge(self, depth: float) -> bool:
        """Whether a rounding error could put `depth` in another bucket."""
        step = self._options.depth_step
        buckets = depth / reference.float32(step) if step else 0
        return abs(buckets % 1 - 0.5) <= abs(buckets) * 2**-21

    def judge(self, case: Case) -> Iterator[str | Broken]:
        particles = np.array(case.rows, PARTICLE)
        if flaw := _flaw_of(particles):
            yield "refusal"
            self._judge_refusal(particles, flaw)
            return
        self._most_rows = max(self._most_rows, len(particles))
        given = ask_integers(self, self._options.sort, particles)
        yield from judge_permutation(given, len(particles))
        yield from self._judge_order(particles, given)
        if self._options.refuses and case.rows:
            places = self._places.choices(range(len(case.rows)), k=2)
            for rows in _spoilt(case.rows, *places):
                yield from blamed_on(Case(None, rows), self.judge(Case(None, rows)))

    def _judge_order(self, particles: Array, given: list[int]) -> Iterator[str | Broken]:
        """Judges depth and ties."""
        step = self._options.depth_step
        depths, identities = particles["view_depth"].tolist(), particles["emission_order"].tolist()
        levels = [depth if step is None else reference.bucket(depth, step) for depth in depths]
        order = list(dict.fromkeys(given))
        expected = reference.sort_particles(reference.rows(particles), step)
        result = f"got the order {str(given)[:500]}, expected {str(expected)[:500]}"
        if step is not None:
            result += f"; the rows' buckets are {str(levels)[:300]}"
        if len({levels[row] for row in order}) > 1:
            yield "depth"
            if not rises(levels, order[::-1]):
                words = "far is drawn before near"
                if step:
                    words += (
                        ", by the bucket: depth / depth_step in float32, halves to even (for "
                        "buckets of your own, give depth_step=None and a tolerance)"
                    )
                yield Broken("depth", words, result, (given, expected))
        for tied in ties(order, levels):
            yield "ties"
            if not rises(identities, tied):
                # An engine that puts an edge depth in the wrong bucket does not see this tie.
                clear_of_edges = [row for row in tied if not self._is_on_an_edge(depths[row])]
                sure_ties = [clear_of_edges, *ties(tied, depths)]
                is_sure = not all(rises(identities, rows) for rows in sure_ties)
                words = "ties go by emission_order, whatever the order of the rows"
                yield Broken(
                    "ties",
                    words,
                    result,
                    (given, expected),
                    explained_by="" if is_sure else "depth",
                )

    def _judge_refusal(self, particles: Array, flaw: str) -> None:
        """Raises Broken unless the particles are refused, and the engine keeps its last order."""
        sort, last_order = self._options.sort, self._options.last_order
        if not last_order:
            must_refuse(flaw, sort, particles)
            return
        # The last order has another length, so that no order of these particles can pass for it.
        depth = max(self._range[0], 0.0)
        valid = [(row, depth, row) for row in range(1 if len(particles) > 1 else 2)]
        order = ask_integers(self, sort, np.array(valid, PARTICLE))
        must_refuse(flaw, sort, particles)
        with self.must_take():
            kept = list(map(int, last_order()))
        if kept != order:
            result = f"after {flaw} it is {kept}, not {order}"
            raise Broken("refusal", "a refusal keeps the last order", result, (kept, order))

    def _is_in_range(self, rows: boundaries.Rows) -> bool:
        least, most = self._range
        return all(least <= depth <= most for _, depth, _ in rows if math.isfinite(depth))

    def _boundary_rows(self) -> Iterator[boundaries.Rows]:
        return boundaries.particle_rows(
            self._options.depth_step, self._options.max_rows, self._range
        )

    def boundary_cases(self) -> Iterator[Case]:
        for rows in self._boundary_rows():
            if len(rows) <= self._options.max_rows and self._is_in_range(rows):
                yield Case(None, rows)
        if self._options.refuses:
            for valid, row, other_row in boundaries.rows_to_spoil(
                self._options.depth_step, self._options.max_rows, self._range
            ):
                yield from (Case(None, rows) for rows in _spoilt(valid, row, other_row))

    def random_cases(self) -> st.SearchStrategy[Case]:
        batches = strategies.particle_batches(
            depth_step=self._options.depth_step or self._options.tolerance or None,
            max_depth=self._options.max_depth,
            min_size=1,
            max_size=min(self._options.max_rows, _RANDOM_ROWS),
        )
        return batches.map(lambda batch: Case(None, self._folded_into_range(batch).tolist()))

    def _folded_into_range(self, particles: Array) -> Array:
        """Mirrors each depth that is below `min_depth`, so that ties stay ties."""
        least, most = self._range
        depths = particles["view_depth"].astype(np.float64)
        particles["view_depth"] = np.where(
            depths < least, np.minimum(least + abs(depths), most), depths
        )
        return particles

    def simpler(self, case: Case) -> Iterator[Case]:
        return (simple for simple in super().simpler(case) if self._is_in_range(simple.rows))

    def _precision(self) -> str:
        step = self._options.depth_step
        return "exact depth" if step is None else f"buckets of {step:g}"

    def scope(self) -> list[str]:
        limits = [f"to {self._most_rows:,} rows", self._precision()]
        if self._options.min_depth is not None:
            limits.append(f"depths from {self._options.min_depth:g}")
        if self._options.max_depth:
            limits.append(f"depths to {self._options.max_depth:g}")
        if self._options.refuses and not self._options.last_order:
            limits.append("no last_order")
        return limits


def _takes_tolerance(make: MakeSteady) -> bool:
    """Whether `make` has a positional parameter that has no default, or is called tolerance."""
    for parameter in inspect.signature(make).parameters.values():
        is_positional = parameter.kind < parameter.KEYWORD_ONLY
        is_wanted = parameter.default is parameter.empty or parameter.name == "tolerance"
        if is_positional and is_wanted:
            return True
    return False


class SteadyOrders(Subject):
    """Sorters that keep a history. The rows of a case are frames."""

    name = "steady"
    rules = {  # noqa: RUF012
        "permutation": "each row comes once",
        "depth": "no particle is drawn before one that is more than the tolerance farther away",
        "swaps": "two particles swap only when the swap puts the farther one first",
        "keeps": "while their last order is within the tolerance, the survivors keep it",
    }

    def __init__(self, options: SteadyOptions) -> None:
        self._tolerance, self._max_depth = options.tolerance, options.max_depth
        self._make: Callable[..., SteadyEngine] = options.make
        self._make_arguments = (options.tolerance,) if _takes_tolerance(options.make) else ()
        self._most_steps = 0  # the longest case so far

    def _inversions(self, depths: Array) -> tuple[bool, bool]:
        """Whether depths in drawn order surely break the tolerance, and whether they might."""
        nearest = np.minimum.accumulate(depths)
        rounding = (np.abs(nearest) + self._tolerance) * 2**-22 + 2**-148
        excess = depths - nearest - self._tolerance
        surely = (excess > rounding).any()
        perhaps = (excess > -rounding)[depths > nearest].any()
        return bool(surely), bool(perhaps)

    def _verdicts(self, depth_of: dict[int, float], last: list[int]) -> dict[str, bool]:
        """For each rule that a frame tests, whether the frame breaks it.

        `depth_of` has the frame's identities in drawn order. `last` has the previous frame's.
        """
        drawn = list(depth_of)
        surely_inverted, _ = self._inversions(np.array(list(depth_of.values())))
        is_broken = {"depth": surely_inverted}
        survivors = [identity for identity in last if identity in depth_of]
        if len(survivors) > 1:
            depths = np.array([depth_of[identity] for identity in survivors])
            places = np.array([drawn.index(identity) for identity in survivors])
            # At [i, j]: survivor i was drawn before j, and is now drawn after it.
            swapped = np.triu(places[:, None] > places)
            is_broken["swaps"] = bool((swapped & (depths[:, None] >= depths)).any())
            _, may_need_swaps = self._inversions(depths)
            is_broken["keeps"] = bool(swapped.any()) and not may_need_swaps
        return is_broken

    def judge(self, case: Case) -> Iterator[str | Broken]:
        with self.must_take():
            sorter = self._make(*self._make_arguments)
        sort = cast(IntegersOfRows, getattr(sorter, "sort", sorter))
        self._most_steps = max(self._most_steps, len(case.rows))
        last: list[int] = []
        for index, rows in enumerate(case.rows):
            order = ask_integers(self, sort, np.array(rows, PARTICLE))
            yield from judge_permutation(order, len(rows))
            drawn_rows = [rows[row] for row in order]
            depth_of = {identity: depth for _, depth, identity in drawn_rows}
            drawn = list(depth_of)
            result = f"frame {index} is drawn as the emission_order {drawn}, after {last}"
            for rule, is_broken in self._verdicts(depth_of, last).items():
                yield (
                    Broken(rule, self.rules[rule], result[:1000], (drawn, self.rules[rule]))
                    if is_broken
                    else rule
                )
            last = drawn

    def show(self, case: Case) -> str:
        return f"the frames {case.rows}  # rows of (id, view_depth, emission_order)"

    def input_of(self, case: Case) -> object:
        return [np.array(rows, PARTICLE) for rows in case.rows]

    def case_of(self, example: Any) -> Case:
        return Case(None, [rows_of(frame, PARTICLE) for frame in example])

    def boundary_cases(self) -> Iterator[Case]:
        for frames in boundaries.steady_frames(self._tolerance):
            if all(_is_within(rows, self._max_depth) for rows in frames):
                yield Case(None, frames)

    def random_cases(self) -> st.SearchStrategy[Case]:
        clouds = strategies.particle_frames(
            depth_step=self._tolerance or None, max_depth=self._max_depth
        )
        return clouds.map(
            lambda frames: Case(None, [frame.tolist() for frame in frames if len(frame)])
        )

    def simpler(self, case: Case) -> Iterator[Case]:
        for identity in sorted({row[2] for frame in case.rows for row in frame}):
            frames = [[row for row in frame if row[2] != identity] for frame in case.rows]
            yield Case(None, [frame for frame in frames if frame])

    def scope(self) -> list[str]:
        limits = [f"up to {self._most_steps:,} steps", f"a tolerance of {self._tolerance:g}"]
        if self._max_depth:
            limits.append(f"depths to {self._max_depth:g}")
        return limits


def _is_drawn_in_full(shares: list[tuple[float, float]]) -> bool:
    """Whether a particle's sorted (start, end) pairs are (0, 1), or (0, w) and (w, 1)."""
    if shares == [(0, 1)]:
        return True
    split = shares[0][1]
    return 0 < split < 1 and shares == [(0, split), (split, 1)]


class Crossfades(_Particles):
    """Orders that draw a particle in each of the two slices that it lies between."""

    name = "crossfade"
    rules = {  # noqa: RUF012
        "draws": "a particle has the one draw (0, 1), or the two (0, w) and (w, 1)",
        "shares": "w falls from 1 to 0 as the depth crosses the band in the middle of a slice",
        "depth": "draws go by slice, from far to near",
        "ties": "within a slice they go by identity",
    }

    def __init__(self, options: CrossfadeOptions) -> None:
        self._fade = options.fade
        self._step, self._band = map(reference.float32, (options.depth_step, options.band))

    def _draws(self, particles: Array) -> list[_Draw]:
        result = ask(self, self._fade, particles)
        names = DRAW.names or ()
        try:
            if isinstance(result, list | tuple):
                return [
                    (arguments.whole("row", row), float(start), float(end))
                    for row, start, end in result
                ]
            table = Table("the draws", result, names)
            return list(zip(*(table.numbers(name).tolist() for name in names), strict=True))
        except (ValueError, TypeError, KeyError):
            words = "the result is DRAW rows, or a list of (row, start, end)"
            raise self.unanswered(words, f"got {result!r}") from None

    def judge(self, case: Case) -> Iterator[str | Broken]:
        particles = np.array(case.rows, PARTICLE)
        draws = self._draws(particles)
        expected = reference.crossfade(reference.rows(particles), self._step, band=self._band)
        result = f"got the draws {str(draws)[:500]}, expected {str(expected)[:500]}"
        shares: dict[int, list[tuple[float, float]]] = {}
        for row, start, end in draws:
            shares.setdefault(row, []).append((start, end))
        yield "draws"
        has_every_row = set(shares) == set(range(len(particles)))
        if not has_every_row or not all(
            _is_drawn_in_full(sorted(pairs)) for pairs in shares.values()
        ):
            raise Broken("draws", self.rules["draws"], result, (draws, expected))
        yield "shares"
        error = _SHARE_ERROR / self._band
        # A draw that is too faint to see may be left out, so its place is not judged.
        visible = [(row, start, end) for row, start, end in draws if end - start > error]
        slices: list[float] = []
        identities: list[float] = []
        for row, start, end in visible:
            _, depth, identity = case.rows[int(row)]
            near_slice, rest = divmod(depth / self._step, 1)
            split = min(max((0.5 - rest) / self._band + 0.5, 0), 1)
            # The near slice's draw is (0, split), and the far slice's draw is (split, 1).
            near_miss = max(start, abs(end - split))
            far_miss = max(abs(start - split), 1 - end)
            if min(near_miss, far_miss) > error:
                raise Broken("shares", self.rules["shares"], result, (draws, expected))
            slices.append(near_slice + 1 if far_miss < near_miss else near_slice)
            identities.append(identity)
        order = range(len(visible))
        holds = {
            "depth": rises(slices, order[::-1]),
            "ties": all(rises(identities, tied) for tied in ties(order, slices)),
        }
        for rule in holds:
            yield rule if holds[rule] else Broken(rule, self.rules[rule], result, (draws, expected))

    def boundary_cases(self) -> Iterator[Case]:
        return (Case(None, rows) for rows in boundaries.faded_rows(self._step))

    def random_cases(self) -> st.SearchStrategy[Case]:
        far = min(self._step * _FADED_SLICES, 1e38)
        batches = strategies.particle_batches(depth_step=self._step, max_depth=far, min_size=1)
        return batches.map(lambda batch: Case(None, batch.tolist()))

    def scope(self) -> list[str]:
        return [f"slices of {self._step:g}", f"a band of {self._band:g}"]

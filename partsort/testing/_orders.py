"""Orders of particles: by buckets, steady, and cross-faded."""

from __future__ import annotations

import inspect
import itertools
import math
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Any

import numpy as np

from ..base import arguments, arrays
from ..base.arrays import Array
from ..base.extras import needs_extra
from ..base.table import Table
from ..order.fades import DRAW, check_fade
from ..order.particles import PARTICLE
from . import _boundaries, reference, strategies
from ._search import NOT_ASKED_TO_REFUSE, REFUSAL, Broken, Case, Subject, must_refuse

with needs_extra("testing", "partsort.testing"):
    from hypothesis import strategies as st

ONCE = "an order has each row once"
_SHARE_ERROR = 2**-10  # a quarter of one level of 255
_FADED_SLICES = 100  # where float32 still has the digits for that


def table_text(rows: Sequence[Any], name: str, dtype: np.dtype[Any]) -> str:
    return f"np.array({rows}, {name})  # {', '.join(dtype.names or ())}"


def ask(subject: Subject, call: Callable[[Array], Any], given: Array) -> Any:
    copy = given.copy()
    with subject.must_take():
        result = call(copy)
    # A column at a time, since a copy need not keep the padding between them.
    if any(copy[n].tobytes() != given[n].tobytes() for n in given.dtype.names or [...]):
        raise subject.unanswered("the input is left unchanged", f"it became {copy.tolist()}")
    return result


def ask_integers(
    subject: Subject, call: Callable[[Array], Any], given: Array, what: str = "row number"
) -> list[int]:
    result = ask(subject, call, given)
    try:
        numbers = arrays.checked_integers(what, arrays.one_dimensional(what, result), 0, 2**64 - 1)
    except (ValueError, TypeError):
        words = f"the result is one integer {what} for each row, and none is negative"
        raise subject.unanswered(words, f"got {result!r}") from None
    return list(numbers.tolist())


def judge_permutation(order: list[int], count: int) -> Iterator[str | Broken]:
    yield "permutation"
    if sorted(order) != list(range(count)):
        fault = Broken("permutation", ONCE, f"got the order {str(order)[:500]} for {count} rows")
        if not all(0 <= row < count for row in order):
            raise fault  # nothing else can be read from it
        yield fault


def rises(keys: Sequence[Any], order: Sequence[int]) -> bool:
    return all(keys[a] <= keys[b] for a, b in itertools.pairwise(order))


def groups(order: Sequence[int], keys: Sequence[Any]) -> list[list[int]]:
    """The rows of each key that several share, in their order."""
    by_key: dict[Any, list[int]] = {}
    for row in order:
        by_key.setdefault(keys[row], []).append(row)
    return [rows for rows in by_key.values() if rows[1:]]


class _Particles(Subject):
    """The rows of a case are those of a PARTICLE array."""

    def show(self, case: Case) -> str:
        return table_text(case.rows, "partsort.PARTICLE", PARTICLE)

    def simpler(self, case: Case) -> Iterator[Case]:
        ranks = {who: rank for rank, who in enumerate(sorted(row[2] for row in case.rows))}
        for rows in (
            [(own, 0.0, who) for own, _, who in case.rows],
            [(row, depth, ranks[who]) for row, (_, depth, who) in enumerate(case.rows)],
            sorted(case.rows, key=lambda row: row[2]),
        ):
            if rows != case.rows:
                yield case._replace(rows=rows)


class Sorters(_Particles):
    name = "sorter"
    rules = {  # noqa: RUF012
        "permutation": "each row comes once",
        "depth": "no particle is drawn before one in a farther bucket",
        "ties": "within a bucket they go by identity, whatever the order of the rows",
        "refusal": REFUSAL,
    }
    lacks = {"refusal": NOT_ASKED_TO_REFUSE}  # noqa: RUF012

    def __init__(
        self,
        sort: Callable[[Array], Any],
        depth_step: float | None,
        max_depth: float | None = None,
        refuses: bool = False,
        last_order: Callable[[], Any] | None = None,
    ) -> None:
        if last_order and not refuses:
            raise ValueError("last_order is checked after refusals, so it needs refuses=True")
        self._sort, self._step, self._max_depth = sort, depth_step, max_depth
        self._refuses, self._last_order, self._most_rows = refuses, last_order, 0
        self._batches = strategies.particle_batches(
            depth_step=depth_step, max_depth=max_depth, min_size=1
        )

    def _is_on_an_edge(self, depth: float) -> bool:
        slices = depth / reference.float32(self._step) if self._step else 0
        return abs(slices % 1 - 0.5) <= abs(slices) * 2**-21

    def judge(self, case: Case) -> Iterator[str | Broken]:
        particles, step = np.array(case.rows, PARTICLE), self._step
        _, depths, identities = zip(*case.rows, strict=True)
        self._most_rows = max(self._most_rows, len(particles))
        levels = [depth if step is None else reference.bucket(depth, step) for depth in depths]
        given = ask_integers(self, self._sort, particles)
        yield from judge_permutation(given, len(particles))
        order = list(dict.fromkeys(given))
        expected = reference.sort_particles(reference.rows(particles), step)
        result = f"got the order {str(given)[:500]}, expected {str(expected)[:500]}"
        result += "" if step is None else f"; the rows' buckets are {str(levels)[:300]}"
        if len({levels[row] for row in order}) > 1:
            yield "depth"
            if not rises(levels, order[::-1]):
                how = ", by the bucket: depth / depth_step in float32, halves to even"
                yield Broken("depth", "far is drawn before near" + how * bool(step), result)
        for tied in groups(order, levels):
            yield "ties"
            if not rises(identities, tied):
                # An engine that puts one on an edge in the wrong bucket sees no tie there.
                sure = [[row for row in tied if not self._is_on_an_edge(depths[row])]]
                is_sure = not all(rises(identities, rows) for rows in sure + groups(tied, depths))
                words = "ties go by emission_order, whatever the order of the rows"
                yield Broken("ties", words, result, unless="" if is_sure else "depth")
        if self._refuses:
            yield "refusal"
            self._judge_refusals(particles, given)

    def _judge_refusals(self, particles: Array, order: list[int]) -> None:
        longer = np.concatenate([particles[::-1], particles[:1]])
        batches = {"a repeated emission_order": longer.copy()}
        longer["emission_order"] = np.arange(len(longer))
        for depth in (math.nan, math.inf, -math.inf):
            longer["view_depth"][-1] = depth
            batches[f"a depth of {depth}"] = longer.copy()
        for what, spoilt in batches.items():
            must_refuse(what, self._sort, spoilt)
            with self.must_take():
                kept = list(map(int, self._last_order())) if self._last_order else order
            if kept != order:
                result = f"after {what} it is {kept}, not {order}"
                raise Broken("refusal", "a refusal keeps the last order", result)

    def boundary_cases(self) -> Iterator[Case]:
        for rows in _boundaries.particle_rows(self._step):
            if max(abs(depth) for _, depth, _ in rows) <= (self._max_depth or math.inf):
                yield Case(None, rows)

    def random_cases(self) -> st.SearchStrategy[Case]:
        return self._batches.map(lambda batch: Case(None, batch.tolist()))

    def scope(self) -> list[str]:
        return [
            f"to {self._most_rows:,} rows",
            "exact depth" if self._step is None else f"buckets of {self._step:g}",
            *([f"depths to {self._max_depth:g}"] if self._max_depth else []),
            *["no last_order"] * (self._refuses and not self._last_order),
        ]


class SteadyOrders(Subject):
    """The rows of a case are frames."""

    name = "steady"
    rules = {  # noqa: RUF012
        "permutation": "each row comes once",
        "depth": "no particle is drawn before one that is more than the tolerance farther away",
        "swaps": "two particles swap only when the swap puts the farther one first",
        "keeps": "while their last order is within the tolerance, the survivors keep it",
    }

    def __init__(self, make: Callable[..., Any], tolerance: float) -> None:
        self._tolerance = arguments.float32("tolerance", tolerance, positive=False)
        wants_it = any(
            own.kind < own.KEYWORD_ONLY and (own.default is own.empty or own.name == "tolerance")
            for own in inspect.signature(make).parameters.values()
        )
        self._make = partial(make, tolerance) if wants_it else make

    def _inversions(self, depths: Array) -> tuple[bool, bool]:
        """Whether depths in drawn order surely break the tolerance, and whether they may."""
        nearest = np.minimum.accumulate(depths)
        rounding = (np.abs(nearest) + self._tolerance) * 2**-22 + 2**-148
        excess = depths - nearest - self._tolerance
        return bool((excess > rounding).any()), bool((excess > -rounding)[depths > nearest].any())

    def judge(self, case: Case) -> Iterator[str | Broken]:
        with self.must_take():
            sorter = self._make()
        last: list[int] = []
        for index, rows in enumerate(case.rows):
            order = ask_integers(self, getattr(sorter, "sort", sorter), np.array(rows, PARTICLE))
            yield from judge_permutation(order, len(rows))
            depth_of = {rows[row][2]: rows[row][1] for row in order}
            drawn, before = list(depth_of), [who for who in last if who in depth_of]
            result = f"frame {index} is drawn as the emission_order {drawn}, after {last}"
            held = np.array([depth_of[who] for who in before])
            places = np.array([drawn.index(who) for who in before])
            swapped = np.triu(places[:, None] > places)
            faults = {"depth": self._inversions(np.array(list(depth_of.values())))[0]}
            if before[1:]:
                faults["swaps"] = bool((swapped & (held[:, None] >= held)).any())
                faults["keeps"] = bool(swapped.any()) and not self._inversions(held)[1]
            for rule, is_broken in faults.items():
                yield Broken(rule, self.rules[rule], result[:1000]) if is_broken else rule
            last = drawn

    def show(self, case: Case) -> str:
        return f"the frames {case.rows}  # rows of (id, view_depth, emission_order)"

    def boundary_cases(self) -> Iterator[Case]:
        return (Case(None, frames) for frames in _boundaries.steady_frames(self._tolerance))

    def random_cases(self) -> st.SearchStrategy[Case]:
        return strategies.particle_frames(depth_step=self._tolerance or None).map(
            lambda frames: Case(None, [f.tolist() for f in frames if len(f)])
        )

    def simpler(self, case: Case) -> Iterator[Case]:
        for who in sorted({row[2] for frame in case.rows for row in frame}):
            frames = [[row for row in frame if row[2] != who] for frame in case.rows]
            yield Case(None, list(filter(None, frames)))

    def scope(self) -> list[str]:
        return [f"a tolerance of {self._tolerance:g}"]


class Crossfades(_Particles):
    name = "crossfade"
    rules = {  # noqa: RUF012
        "draws": "a particle has the one draw (0, 1), or the two (0, w) and (w, 1)",
        "shares": "w falls from 1 to 0 as the depth crosses the band in the middle of a slice",
        "depth": "draws go by slice, from far to near",
        "ties": "within a slice they go by identity",
    }

    def __init__(self, fade: Callable[[Array], Any], depth_step: float, band: float) -> None:
        self._fade = fade
        self._step, self._band = map(reference.float32, check_fade(depth_step, band, "depth_step"))

    def _draws(self, particles: Array) -> list[tuple[int, float, float]]:
        result, names = ask(self, self._fade, particles), DRAW.names or ()
        try:
            if isinstance(result, list | tuple):
                return [(arguments.whole("row", r), float(a), float(b)) for r, a, b in result]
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
        shares = {row: sorted(d[1:] for d in draws if d[0] == row) for row, _, _ in draws}
        yield "draws"
        if set(shares) != set(range(len(particles))) or not all(
            own == [(0, 1)] or (0 < (w := own[0][1]) < 1 and own == [(0, w), (w, 1)])
            for own in shares.values()
        ):
            raise Broken("draws", self.rules["draws"], result)
        # A draw too faint to see may be there or not, and so may stand anywhere.
        error, seen = _SHARE_ERROR / self._band, []
        yield "shares"
        for row, start, end in (draw for draw in draws if draw[2] - draw[1] > error):
            _, depth, identity = case.rows[int(row)]
            k, rest = divmod(depth / self._step, 1)
            w = min(max((0.5 - rest) / self._band + 0.5, 0), 1)
            misses = [max(start, abs(end - w)), max(abs(start - w), 1 - end)]
            if min(misses) > error:
                raise Broken("shares", self.rules["shares"], result)
            seen.append((k + misses.index(min(misses)), identity))
        slices, identities = [k for k, _ in seen], [who for _, who in seen]
        for rule, holds in (
            ("depth", rises(slices, range(len(seen))[::-1])),
            ("ties", all(rises(identities, tied) for tied in groups(range(len(seen)), slices))),
        ):
            yield rule if holds else Broken(rule, self.rules[rule], result)

    def boundary_cases(self) -> Iterator[Case]:
        return (Case(None, rows) for rows in _boundaries.faded_rows(self._step))

    def random_cases(self) -> st.SearchStrategy[Case]:
        far = min(self._step * _FADED_SLICES, 1e38)
        batches = strategies.particle_batches(depth_step=self._step, max_depth=far, min_size=1)
        return batches.map(lambda batch: Case(None, batch.tolist()))

    def scope(self) -> list[str]:
        return [f"slices of {self._step:g}", f"a band of {self._band:g}"]

"""Sorters that promise only a tolerance, because they quantise depth in their own way."""

from __future__ import annotations

import itertools
from collections.abc import Iterator

import numpy as np

from ..base.arrays import Array
from . import boundaries
from .options import SorterOptions
from .orders import Sorters, ask_integers
from .search import REFUSAL, Broken


class CoarseSorters(Sorters):
    """Sorts from far to near within a tolerance, which may settle ties by any rule of their own."""

    rules = {  # noqa: RUF012
        "permutation": "each row comes once",
        "depth": "no particle is drawn before one that is more than the tolerance farther away",
        "ties": "shuffling the rows does not change the order of the particles",
        "refusal": REFUSAL,
    }

    def __init__(self, options: SorterOptions, tolerance: float) -> None:
        super().__init__(options)
        self._tolerance = tolerance
        self._worst = 0.0

    def _judge_order(self, particles: Array, given: list[int]) -> Iterator[str | Broken]:
        order = list(dict.fromkeys(given))
        depths = particles["view_depth"][order].astype(np.float64)
        if len(np.unique(depths)) > 1:
            yield "depth"
            yield from self._judge_depth(depths, order)
        if len(given) == len(order) == len(particles) > 1:
            yield "ties"
            yield from self._judge_shuffles(particles, order)

    def _judge_depth(self, depths: Array, order: list[int]) -> Iterator[Broken]:
        """Judges the rule `depth`. `depths` are in the order in which they are drawn."""
        nearest = np.minimum.accumulate(depths)
        inversions = depths - nearest
        self._worst = max(self._worst, float(inversions.max()))
        # A level as wide as the tolerance is a little wider here and there in float32.
        rounding = np.minimum((np.abs(nearest) + self._tolerance) * 2**-22, self._tolerance)
        excess = inversions - self._tolerance - rounding
        farther = int(np.argmax(excess))
        if excess[farther] > 0:
            nearer = int(np.argmin(depths[:farther]))
            result = (
                f"row {order[nearer]} is drawn before row {order[farther]}, "
                f"which is {inversions[farther]:.6g} farther away"
            )
            yield Broken(
                "depth", self.rules["depth"], result, (float(inversions[farther]), self._tolerance)
            )

    def _judge_shuffles(self, particles: Array, order: list[int]) -> Iterator[Broken]:
        rows = list(range(len(particles)))
        # The reverse swaps every pair. The other shuffles catch a rule that survives reversal.
        for shuffle in (rows[::-1], boundaries.scrambled(len(rows)), [*rows[1:], 0]):
            if shuffle == rows:
                continue
            answer = ask_integers(self, self._options.sort, particles[shuffle])
            reordered = [shuffle[place] if place < len(rows) else place for place in answer]
            if reordered != order:
                result = (
                    f"the rows are drawn as {str(order)[:300]}, but as {str(reordered)[:300]} "
                    f"when they are given as {str(shuffle)[:300]}"
                )
                yield Broken("ties", self.rules["ties"], result, (reordered, order))
                break

    def _boundary_rows(self) -> Iterator[boundaries.Rows]:
        ladders = boundaries.depth_ladders(
            self._tolerance, self._options.max_rows, self._options.max_depth, self._range[0]
        )
        return itertools.chain(super()._boundary_rows(), ladders)

    def _worst_seen(self) -> str:
        return f"the worst that was seen is {self._worst:.3g}"

    def held(self, rule: str) -> str:
        return self.rules[rule] + (f"; {self._worst_seen()}" if rule == "depth" else "")

    def measure(self, fault: Broken) -> str:
        return self._worst_seen() if fault.rule == "depth" else ""

    def _precision(self) -> str:
        return f"a tolerance of {self._tolerance:g}"


def sorters(options: SorterOptions) -> Sorters:
    """The subject for a sorter: with a tolerance, or else by buckets or exact depth."""
    if options.tolerance is None:
        return Sorters(options)
    return CoarseSorters(options, options.tolerance)

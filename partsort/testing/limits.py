"""Experiments that find an emitter's budget for one step, or the size of its pool."""

from __future__ import annotations

import bisect
from collections.abc import Callable
from typing import Literal, NamedTuple

from .emitter_cases import STEP_BIRTHS
from .options import EmissionOptions

_Outcome = Literal["right", "wrong", "raised"]
_SLOW_RATE = 1000  # a float32 clock still tells such births apart


class Limit(NamedTuple):
    births: int
    is_pool: bool
    words: str


def find_limit(
    outcome_of: Callable[[int, list[int]], _Outcome], options: EmissionOptions
) -> Limit | None:
    """The number of births past which an engine fails, if that number is the same at two rates.

    `outcome_of` runs a new emitter at a rate, through steps with the given ends.
    """
    needed_rate = 4 * STEP_BIRTHS * 10**6 // options.max_time_us
    fast = min(options.max_rate, max(2 * _SLOW_RATE, needed_rate))
    slow = fast * 3 // 4
    unborn = options.first_birth == "start"
    most = min(STEP_BIRTHS, slow * options.max_time_us // 10**6 - 1)

    def run(rate: int, *totals: int) -> _Outcome:
        """Each step ends halfway between two births, with that many born."""
        return outcome_of(
            rate, [(2 * (total - unborn) + 1) * 10**6 // (2 * rate) for total in totals]
        )

    births = bisect.bisect(range(1, most + 1), False, key=lambda total: run(fast, total) != "right")
    if not 0 < births < most or run(slow, births) != "right":
        return None
    past_limit = run(slow, births + 1)
    if past_limit == "right":
        return None
    if run(slow, births, births + 1) != "right":
        words = f"it has a pool of {births:,} particles, so state max_live={births}"
        return (
            Limit(births, True, words) if run(slow, births // 2 or 1, births) == "right" else None
        )
    kind = "a budget of {:,} births" if past_limit == "raised" else "a cap on births, of {:,}"
    return Limit(
        births, False, f"it has {kind.format(births)} in a step, so state max_births={births}"
    )

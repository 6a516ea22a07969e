"""How the kit fits into a run of Hypothesis. Only this module uses names that are not public."""

from __future__ import annotations

import contextlib
import random
from collections.abc import Callable
from typing import TypeVar

from ..base.extras import needs_extra
from .pasting import as_code

with needs_extra("testing", "partsort.testing"):
    import hypothesis
    from hypothesis import control, core
    from hypothesis.errors import Flaky, NoSuchExample
    from hypothesis.strategies import DrawFn, SearchStrategy, composite
    from hypothesis.vendor.pretty import IDKey

_Drawn = TypeVar("_Drawn")
_USUAL_EXAMPLES, _EXAMPLES_OF_HYPOTHESIS = 200, 100


def _examples_of_profile() -> int:
    name = hypothesis.settings.get_current_profile_name()
    count: int = hypothesis.settings.get_profile(name).max_examples
    # Hypothesis loads these two profiles by itself.
    is_untold = name in ("default", "ci") and count == _EXAMPLES_OF_HYPOTHESIS
    return _USUAL_EXAMPLES if is_untold else count


def find_smallest(
    cases: SearchStrategy[_Drawn],
    fails: Callable[[_Drawn], bool],
    max_examples: int | None,
    seed: int | None,
) -> _Drawn | None:
    """The smallest case that fails, if any. A setting that is None comes from pytest's run."""
    settings = hypothesis.settings(
        max_examples=max_examples or _examples_of_profile(),
        database=None,
        deadline=None,
        derandomize=False,
        phases=[hypothesis.Phase.generate, hypothesis.Phase.shrink],
        suppress_health_check=list(hypothesis.HealthCheck),
    )
    numbers = random.Random((core.global_force_seed or 0) if seed is None else seed)
    # An engine that fails only now and then has still failed. Hypothesis would refuse a search
    # within a user's @given, so the search leaves that context.
    with contextlib.suppress(NoSuchExample, Flaky), control._current_build_context.with_value(None):
        return hypothesis.find(cases, fails, settings=settings, random=numbers)
    return None


def printed_as_code(strategy: SearchStrategy[_Drawn]) -> SearchStrategy[_Drawn]:
    """The strategy, with each value shown in a falsifying example as code for ``@example``."""

    @composite
    def values(draw: DrawFn) -> _Drawn:
        value = draw(strategy)
        printers = control.current_build_context().known_object_printers
        printers[IDKey(value)] = [lambda shown, printer, _: printer.text(as_code(shown))]
        return value

    return values()

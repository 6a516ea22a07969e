"""Property tests for an engine of your own.

Every name but `reference` needs ``partsort[testing]``.
"""

import importlib
from typing import TYPE_CHECKING

from . import reference

__all__ = [
    "Program",
    "ProgramError",
    "Report",
    "check_argsort",
    "check_crossfade",
    "check_emitter",
    "check_pack_key",
    "check_schedule",
    "check_sorter",
    "check_steady",
    "grade_argsort",
    "grade_crossfade",
    "grade_emitter",
    "grade_pack_key",
    "grade_schedule",
    "grade_sorter",
    "grade_steady",
    "reference",
    "strategies",
]

if TYPE_CHECKING:
    from . import strategies
    from .checks import (
        check_argsort,
        check_crossfade,
        check_emitter,
        check_pack_key,
        check_schedule,
        check_sorter,
        check_steady,
        grade_argsort,
        grade_crossfade,
        grade_emitter,
        grade_pack_key,
        grade_schedule,
        grade_sorter,
        grade_steady,
    )
    from .program import Program, ProgramError
    from .report import Report
else:

    def __getattr__(name: str) -> object:
        """Imports a name on its first use, so that `reference` works without Hypothesis."""
        if name not in __all__:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        if name == "strategies":
            return importlib.import_module(".strategies", __name__)
        homes = {"Program": ".program", "ProgramError": ".program", "Report": ".report"}
        return getattr(importlib.import_module(homes.get(name, ".checks"), __name__), name)

    def __dir__() -> list[str]:
        return __all__

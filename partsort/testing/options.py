"""One record for each kind of engine: the user's function, and the options of its test.

An option is a field of a record, with its type, default, check and meaning. The keywords and the
docstrings of ``grade_*`` and ``check_*`` come from these fields, and so do the flags of ``partsort
check``. The command builds its parser from this module, so the module does not import Hypothesis.
"""

import math
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import KW_ONLY, MISSING, dataclass, fields
from functools import partial
from typing import Annotated, Any, Literal, NamedTuple, TypeAlias, get_args

import numpy as np
from numpy.typing import DTypeLike

from ..base import arguments, arrays
from ..base.arrays import Array
from ..emit.birth_rules import FIRST_BIRTHS
from ..emit.schedule import MAX_RATE, Schedule
from ..order.fades import check_fade
from ..sort.layout import KEY_LAYOUT, KeyLayout
from .engines import EmitterEngine, IntegersOfRows, LastOrder, MakeSteady

TEN_YEARS_US = 315_576_000 * 10**6
_ONE_HOUR_US = 3600 * 10**6
_MOST_ROWS = 1_000_000


class Kind(NamedTuple):
    """A kind of value that an option takes."""

    #: Takes an option's name and value. Raises if the value is bad, or returns the value to use.
    check: Callable[[str, Any], object]
    #: Reads the text of a flag. `bool` marks a flag that takes no text, and None marks no flag.
    from_text: Callable[[str], object] | None


def _function(name: str, value: object) -> object:
    if not callable(value):
        raise TypeError(f"{name} must be a function, not {arguments.brief(value)}")
    return value


def _band(name: str, value: float) -> float:
    _, band = check_fade(1, value)
    return band


def _key_types(name: str, value: Any) -> list[np.dtype[Any]]:
    is_single = isinstance(value, str | type | np.dtype)
    with arguments.naming(name):
        dtypes = [np.dtype(dtype) for dtype in ([value] if is_single else value)]
    if not dtypes or not arrays.CORE_DTYPES.issuperset(dtypes):
        raise ValueError(f"{name} must be integer types, float32 or float64, not {value!r}")
    return dtypes


def _names(name: str, value: Any) -> list[str]:
    names = [value] if isinstance(value, str) else list(value)
    if not names:
        raise ValueError(f"{name} is empty, so nothing would be judged")
    return names


def _examples(name: str, value: Any) -> list[object]:
    if isinstance(value, Mapping | str | np.ndarray) or not isinstance(value, Iterable):
        raise TypeError(f"{name} must be a list of inputs; for one, write {name}=[input]")
    return list(value)


def _split_at_commas(text: str) -> list[str]:
    return text.split(",")


def _whole(least: float, most: float = math.inf) -> Kind:
    return Kind(partial(arguments.whole, least=least, most=most), int)


_SWITCH = Kind(partial(arguments.choice, options=(False, True)), bool)
_DURATION = Kind(partial(arguments.microseconds, least=1), float)
_POSITIVE = Kind(partial(arguments.float32, positive=True), float)
_NOT_NEGATIVE = Kind(partial(arguments.float32, positive=False), float)

# These options stand in more than one record.
_MaxTime: TypeAlias = Annotated[int, _DURATION, "The latest time to try, in microseconds."]
_MaxRate: TypeAlias = Annotated[int, _whole(1, MAX_RATE), "The most births a second to try."]
_MaxDepth: TypeAlias = Annotated[
    float | None, _POSITIVE, "The greatest depth to try, on either side of zero."
]
_Refuses: TypeAlias = Annotated[
    bool, _SWITCH, "Also test that the engine refuses bad input, and is unchanged by it."
]


class Option(NamedTuple):
    """A keyword-only field of a record, unpacked from its ``Annotated[type, kind, meaning]``."""

    name: str
    default: object  #: `dataclasses.MISSING` if the option is required
    type: object
    kind: Kind
    meaning: str

    @property
    def takes_none(self) -> bool:
        """Whether None is a valid value."""
        return type(None) in get_args(self.type)

    @property
    def is_required(self) -> bool:
        """Whether the option has no default."""
        return self.default is MISSING


@dataclass(kw_only=True)
class Options:
    """The options that every kind of engine has. A subclass adds the user's function."""

    rules: Annotated[
        Iterable[str] | None,
        Kind(_names, _split_at_commas),
        "The rules to judge, so that an engine with a known fault can guard the others. The rest "
        "are unchecked. A flag separates the rules by commas.",
    ] = None
    examples: Annotated[
        Iterable[object],
        Kind(_examples, None),
        "Inputs to try first, each the ``input`` of a rule that was once broken.",
    ] = ()
    max_examples: Annotated[
        int | None,
        _whole(1),
        "The number of random cases to try after the boundary cases. The default comes from the "
        "Hypothesis profile in use, and with none is 200.",
    ] = None
    seed: Annotated[
        int | None,
        _whole(-math.inf),
        "The seed of the random cases. The default is pytest's Hypothesis seed, or else 0.",
    ] = None

    @classmethod
    def subject(cls) -> str:
        """The first line of the record's docstring as a phrase, such as "a stable sort of keys"."""
        sentence, _, _ = (cls.__doc__ or "An engine.").partition("\n")
        return sentence[0].lower() + sentence[1:].removesuffix(".")

    @classmethod
    def declared(cls) -> Iterator[Option]:
        """The record's options, with the options that every record has at the end."""
        for field in sorted(fields(cls), key=lambda field: field in fields(Options)):
            if field.kw_only:
                yield Option(field.name, field.default, *get_args(field.type))

    def __post_init__(self) -> None:
        (engine,) = (field.name for field in fields(self) if not field.kw_only)
        _function(engine, getattr(self, engine))
        for option in self.declared():
            value = getattr(self, option.name)
            if value is not None or not option.takes_none:
                setattr(self, option.name, option.kind.check(option.name, value))


@dataclass(kw_only=True)
class EmissionOptions(Options):
    """The options that an emitter has, whether it takes a rate or a schedule."""

    tolerance_us: Annotated[
        float,
        Kind(partial(arguments.real, least=0), float),
        "The greatest error allowed in a time or an age, in microseconds. If the tolerance is 1 or "
        "more, a birth within the tolerance of a frame's edge may fall in either frame.",
    ] = 0.001
    max_time_us: _MaxTime = TEN_YEARS_US
    max_rate: _MaxRate = MAX_RATE
    max_step_us: Annotated[
        int | None,
        _DURATION,
        "The longest step to try, in microseconds, for an engine that clamps its steps.",
    ] = None
    max_births: Annotated[
        int | None,
        _whole(1),
        "The engine's budget of births for one step. When refusals are tested, a step that passes "
        "the budget must be refused.",
    ] = None
    max_live: Annotated[
        int | None, _whole(1), "The size of the engine's pool. No case has more births than this."
    ] = None
    first_birth: Annotated[
        Literal["end", "start"],
        Kind(partial(arguments.choice, options=FIRST_BIRTHS), str),
        "Whether birth k is due at the end of its period, k / rate, or at the start, "
        "(k - 1) / rate.",
    ] = "end"
    refuses: _Refuses = False


@dataclass
class EmitterOptions(EmissionOptions):
    """An emitter at whole rates.

    ``make(rate)`` returns a new emitter, whose birth k is due at the time k / rate. The emitter's
    ``step(end_us)`` returns the births in that step: their count, a list of ``(id, time_us,
    age_us)``, or a table with any of those columns. Ids start at 1. An engine that shows only its
    live particles has ``ages_us(end_us)`` instead, or ``distances(end_us)`` for particles that
    leave one point at one unit a second. Each of these methods is judged on a separate emitter.

    If the emitter has ``skip_to(end_us)``, very old clocks are tried too. If it has
    ``trail(end_us)``, that method moves the emitter to x = end_us / 10**6, steps, and returns the x
    of every particle so far. The bad input for `refuses` is a step back in time, or
    one past `max_births`.
    """

    make: Callable[[int], EmitterEngine]


@dataclass
class ScheduleOptions(EmissionOptions):
    """An emitter on schedules of ramps, bursts and loops.

    ``make(schedule)`` returns a new emitter, which has the methods that `grade_emitter` describes.
    Build the emitter from the `Schedule`'s ``rates``, ``interpolation``, ``bursts`` and
    ``loop_us``. If the emitter has ``set_rate(rate)``, changes of rate are tried too. With
    ``first_birth="start"``, one more birth is due, at time 0.
    """

    make: Callable[[Schedule], EmitterEngine]
    _: KW_ONLY
    max_time_us: _MaxTime = _ONE_HOUR_US
    max_rate: _MaxRate = 1000


@dataclass
class SorterOptions(Options):
    """A sorter that draws particles from far to near, and breaks ties by birth.

    ``sort(particles)`` takes a PARTICLE array, and returns its row numbers in drawing order. The
    bad input for `refuses` is a depth that is not finite, or a repeated ``emission_order``.
    """

    sort: IntegersOfRows
    _: KW_ONLY
    depth_step: Annotated[
        float | None,
        _POSITIVE,
        "The size of the buckets into which the sorter rounds depths. With no step, the sorter "
        "must compare exact depths or keep to a tolerance.",
    ]
    tolerance: Annotated[
        float | None,
        _NOT_NEGATIVE,
        "The error in depth that is allowed to a sorter that quantises depth in its own way. Such "
        "a sorter has no depth step, and may break ties by any rule that ignores the rows' order.",
    ] = None
    min_depth: Annotated[
        float | None,
        Kind(arguments.real, float),
        "The least depth to try, such as 0 for a sorter that sees nothing behind the camera.",
    ] = None
    max_depth: _MaxDepth = None
    max_rows: Annotated[int, _whole(2, _MOST_ROWS), "The most rows to try at once."] = 300
    refuses: _Refuses = False
    last_order: Annotated[
        LastOrder | None,
        Kind(_function, bool),
        "A way to read the sorter's current order, to test that a refusal keeps that order. The "
        "test of refusals must be on too.",
    ] = None

    @property
    def depth_range(self) -> tuple[float, float]:
        """The least and the greatest depth to try. Every bucket between them fits int32."""
        most = min(self.max_depth or math.inf, (self.depth_step or math.inf) * 2**30, 2.0**127)
        return -most if self.min_depth is None else max(self.min_depth, -most), most

    def __post_init__(self) -> None:
        super().__post_init__()
        least, most = self.depth_range
        if least >= most:
            raise ValueError(f"min_depth must be less than {most:g}, not {least:g}")
        if self.last_order and not self.refuses:
            raise ValueError("last_order is checked after refusals, so it needs refuses=True")
        if self.tolerance is not None and self.depth_step is not None:
            raise ValueError(
                f"with a tolerance, depth_step must be None, not {self.depth_step!r}: a sorter is "
                "judged either by its buckets or by a tolerance"
            )


@dataclass
class SteadyOptions(Options):
    """A sorter with a history, which keeps the three promises of SteadySorter.

    ``make(tolerance)``, or ``make()``, returns a sorter with no history. The sorter is a function
    from a PARTICLE array to its row numbers in drawing order, or an object whose ``sort`` is such
    a function. Any algorithm that keeps the promises passes.
    """

    make: MakeSteady
    _: KW_ONLY
    tolerance: Annotated[
        float, _NOT_NEGATIVE, "How far out of order, in depth, the sorter may leave a particle."
    ]
    max_depth: _MaxDepth = None


@dataclass
class CrossfadeOptions(Options):
    """The draws of a cross-fade with no pivot.

    ``fade(particles)`` takes a PARTICLE array, and returns DRAW rows or a list of ``(row, start,
    end)``. A share may differ from the one that `crossfade` gives by 1 / (1024 * band), so a port
    in float32 passes.
    """

    fade: Callable[[Array], object]
    _: KW_ONLY
    depth_step: Annotated[float, _POSITIVE, "The depth of one slice."]
    band: Annotated[
        float, Kind(_band, float), "The share of a slice in which a particle is drawn twice."
    ] = 1.0


@dataclass
class ArgsortOptions(Options):
    """A stable sort of keys.

    ``argsort(keys)`` returns the row numbers that put the keys in order. -0 equals +0, and NaNs
    come last.
    """

    argsort: IntegersOfRows
    _: KW_ONLY
    dtypes: Annotated[
        Iterable[DTypeLike],
        Kind(_key_types, _split_at_commas),
        "The types of key to try, such as float32. A flag separates the types by commas.",
    ] = ("uint32",)
    descending: Annotated[bool, _SWITCH, "The engine sorts from high to low."] = False


@dataclass
class PackKeyOptions(Options):
    """A function that packs render items into sort keys.

    ``pack(items)`` returns the key of each row. The items are a RENDER_ITEM array if that type has
    the layout's fields. Otherwise the items have a column of uint32, uint64 or float64 for each
    field. The bad input for `refuses` is a NaN depth, or a field that is out of range.
    """

    pack: IntegersOfRows
    _: KW_ONLY
    layout: Annotated[
        KeyLayout,
        Kind(partial(arguments.instance, kind=KeyLayout), None),
        "The layout of the keys.",
    ] = KEY_LAYOUT
    refuses: _Refuses = False


#: The record of each kind of engine, by the name that follows ``grade_`` and ``check_``.
RECORDS: dict[str, type[Options]] = {
    "emitter": EmitterOptions,
    "schedule": ScheduleOptions,
    "sorter": SorterOptions,
    "steady": SteadyOptions,
    "crossfade": CrossfadeOptions,
    "argsort": ArgsortOptions,
    "pack_key": PackKeyOptions,
}

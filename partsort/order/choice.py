"""From what a caller asks for, an `Order`, a kind's name or a function, to the order to use."""

from __future__ import annotations

import inspect
from collections.abc import Callable, Mapping, Sequence
from typing import Any, TypeAlias

from ..base import arguments
from ..base.arrays import Array
from ..base.table import Table, TableLike
from .camera import Camera
from .draws import as_draws
from .kinds import KINDS, SETTINGS, Sort, StartedOrder, kinds_that_use
from .order import Order
from .sorter import SteadySorter

#: An `Order`, a kind's name, or a function from a table and a camera to row numbers or DRAW rows.
OrderLike: TypeAlias = "Order | str | Callable[..., Any]"
#: Some of `SETTINGS`, as a job's keywords or a command's flags give them. None is not given.
Settings: TypeAlias = Mapping[str, Any]


class UsersOrder:
    """A user's own function, which starts and is called as an `Order` is."""

    def __init__(self, function: Callable[..., Any]) -> None:
        self.function = function
        try:
            camera = inspect.signature(function).parameters.get("camera")
        except ValueError:  # some functions in C have no signature
            camera = None
        self._camera_is_keyword = camera is not None and camera.kind is camera.KEYWORD_ONLY

    def start(self) -> Sort:
        return self._sort

    def _sort(self, table: TableLike, camera: Camera | None = None) -> Array:
        opened = Table("the frame", table)
        if self._camera_is_keyword:
            result = self.function(opened.records(), camera=camera)
        else:
            result = self.function(opened.records(), camera)
        if result is None:
            raise TypeError("the order's function returned None, not row numbers or DRAW rows")
        draws = as_draws(opened, result, use_fades=False)
        is_faded = draws["start"].any() or (draws["end"] < 1).any()
        return draws if is_faded else draws["row"].copy()


ChosenOrder: TypeAlias = Order | UsersOrder


def name_of(order: ChosenOrder) -> str:
    """For a pane, a table or a message."""
    if isinstance(order, Order):
        return order.kind
    if isinstance(order.function, StartedOrder):
        return order.function.order.kind
    name = getattr(order.function, "__name__", "<lambda>")
    return "your function" if name == "<lambda>" else name


def names_of(orders: Sequence[ChosenOrder]) -> list[str]:
    """Orders of one kind are told apart by their settings, and functions by their places."""
    plain_names, names = [name_of(order) for order in orders], []
    for place, (order, name) in enumerate(zip(orders, plain_names, strict=True), 1):
        if plain_names.count(name) == 1:
            names.append(name)
        else:
            names.append(repr(order) if isinstance(order, Order) else f"{name} ({place})")
    return names


def has_history(order: ChosenOrder) -> bool:
    """Whether a frame's order is known to depend on the frames before it."""
    if isinstance(order, Order):
        return KINDS[order.kind].has_history
    if isinstance(order.function, StartedOrder):
        return has_history(order.function.order)
    return isinstance(getattr(order.function, "__self__", None), SteadySorter)


def checked_settings(settings: Settings) -> dict[str, Any]:
    """Those that are given. A bad value is refused even if no order uses it."""
    for name in settings:
        if name not in SETTINGS:
            raise TypeError(f"there is no keyword {name!r}; the orders take {', '.join(SETTINGS)}")
    return {name: SETTINGS[name](value) for name, value in settings.items() if value is not None}


def settings_of(order: Order) -> dict[str, Any]:
    """Each setting that its kind uses."""
    return {name: getattr(order, name) for name in KINDS[order.kind].settings}


def choose_orders(
    asked: Sequence[OrderLike],
    settings: Settings,
    fallback: Callable[[str, str], Any] = lambda kind, setting: None,
) -> list[ChosenOrder]:
    """The order for each that is asked for.

    The `settings` go to each order that is asked for by name and uses them. `fallback` gives the
    value of a setting that a kind uses and `settings` lacks, or None.
    """
    given = checked_settings(settings)
    unused = set(given)
    chosen: list[ChosenOrder] = []
    for order in asked:
        if isinstance(order, Order):
            chosen.append(order)
            unused -= {name for name in given if getattr(order, name) == given[name]}
        elif callable(order):
            chosen.append(UsersOrder(order))
        elif not isinstance(order, str):
            raise TypeError(
                "order must be an Order, a kind's name, or a function such as a sorter's sort, not "
                f"{arguments.brief(order)}"
            )
        else:
            used = KINDS[arguments.choice("order", order, KINDS)].settings
            values = {
                name: given[name] if name in given else fallback(order, name) for name in used
            }
            chosen.append(Order(order, **checked_settings(values)))
            unused -= set(used)
    if given.get("metric") == "view":  # which asks for nothing but the default
        unused.discard("metric")
    for name in sorted(unused):
        arguments.warn(
            f"{name} does nothing here: it goes to an order that is asked for by the name "
            + " or ".join(map(repr, kinds_that_use(name)))
        )
    return chosen

"""Settling a job's order, from an `Order`, a kind's name or a function, and loose settings."""

from __future__ import annotations

import inspect
from collections.abc import Callable, Mapping, Sequence
from typing import Any, TypeAlias

from ..base import arguments
from ..base.arrays import Array
from ..base.table import Table, TableLike
from .camera import Camera, Metric
from .draws import as_draws
from .kinds import KINDS, Sort, StartedOrder, kinds_that_use
from .order import SETTINGS, Order
from .sorter import SteadySorter

#: An `Order`, a kind's name, or a function from a table and a camera to row numbers or DRAW rows.
OrderLike: TypeAlias = "Order | str | Callable[..., Any]"
#: Some of `SETTINGS`, as a job's keywords or a command's flags give them. None means not given.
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
    """The order's name, for a pane, a table or a message."""
    if isinstance(order, Order):
        return order.kind
    if isinstance(order.function, StartedOrder):
        return order.function.order.kind
    name = getattr(order.function, "__name__", "<lambda>")
    return "your function" if name == "<lambda>" else name


def names_of(orders: Sequence[ChosenOrder]) -> list[str]:
    """Distinct names. Orders of one kind show their settings, and functions their places."""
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
    """The settings that are not None, each checked."""
    for name in settings:
        if name not in SETTINGS:
            raise TypeError(f"there is no keyword {name!r}; the orders take {', '.join(SETTINGS)}")
    given = {name: value for name, value in settings.items() if value is not None}
    return {name: SETTINGS[name].type.check(name, value) for name, value in given.items()}


def settings_of(order: Order) -> dict[str, Any]:
    """The value of each setting that the order's kind takes."""
    return {name: getattr(order, name) for name in KINDS[order.kind].settings}


def takes(order: OrderLike | ChosenOrder, setting: str) -> bool:
    """Whether an order has this setting. A function has no settings."""
    kind = order.kind if isinstance(order, Order) else order
    return kind in kinds_that_use(setting)


def _checked(order: OrderLike) -> str | ChosenOrder:
    if isinstance(order, str):
        return arguments.choice("order", order, KINDS)
    if isinstance(order, Order):
        return order
    if callable(order):
        return UsersOrder(order)
    raise TypeError(
        "order must be an Order, a kind's name, or a function such as a sorter's sort, not "
        f"{arguments.brief(order)}"
    )


def _refuse_untaken(given: Settings, orders: Sequence[str | ChosenOrder]) -> None:
    for name, value in given.items():
        asks_for_nothing = name == "metric" and value == "view"
        if asks_for_nothing or any(takes(order, name) for order in orders):
            continue
        kinds = kinds_that_use(name)
        in_use = [order if isinstance(order, str) else name_of(order) for order in orders]
        raise ValueError(
            f"{name} is for the order {' or '.join(kinds)}, not for {' or '.join(in_use)}; "
            f'leave it out, or give order="{kinds[0]}" (--order {kinds[0]})'
        )


def choose_orders(
    asked: Sequence[OrderLike | None],
    settings: Settings,
    default_setting: Callable[[str, str], Any] = lambda kind, name: None,
    *,
    default_kind: str = "exact",
    scenes_order: OrderLike | None = None,
    scenes_metric: Metric = "view",
) -> list[ChosenOrder]:
    """Settles each order that a job is asked for. None asks for the scene's order, or the default.

    A loose setting goes to every order that is asked for by name and takes that setting. If there
    is no such order, the setting amends every `Order` that takes it, or else is refused.

    An order that is asked for by name takes its other settings from the scene's order, if both are
    of the same kind, and otherwise from `default_setting`. The metric is always inherited.
    """
    given = checked_settings(settings)
    inherited: dict[str, dict[str, Any]] = {}  # by kind
    if isinstance(scenes_order, Order):
        inherited[scenes_order.kind] = settings_of(scenes_order)
        scenes_metric = scenes_order.metric
        scenes_order = scenes_order.kind  # by name, so that loose settings amend it
    default = scenes_order or default_kind
    orders = [_checked(default if order is None else order) for order in asked]
    _refuse_untaken(given, orders)
    named_kinds = [order for order in orders if isinstance(order, str)]

    def value_for(kind: str, name: str) -> Any:
        if name in given:
            return given[name]
        if kind in inherited:
            return inherited[kind][name]
        value = default_setting(kind, name)
        return scenes_metric if name == "metric" and value is None else value

    def settled(order: str | ChosenOrder) -> ChosenOrder:
        if isinstance(order, str):
            return Order(order, **{name: value_for(order, name) for name in KINDS[order].settings})
        if isinstance(order, UsersOrder):
            return order
        changes = {
            name: value
            for name, value in given.items()
            if takes(order, name) and not any(takes(kind, name) for kind in named_kinds)
        }
        return order.replace(**changes)

    return list(map(settled, orders))

"""Values: immutable objects that stand on one table of fields."""

from __future__ import annotations

import functools
import hashlib
import inspect
import textwrap
from collections.abc import Callable, Mapping
from typing import Any, ClassVar, Generic, NoReturn, TypeVar, overload

import numpy as np

from . import wording
from .field_types import Type
from .pickling import SavedState, Versioned

_Kept = TypeVar("_Kept")
_Self = TypeVar("_Self", bound="Value")
#: The default of a field that must be given.
REQUIRED: Any = inspect.Parameter.empty


class Field(Generic[_Kept]):
    """One row of a value's table, which is also the value's read-only attribute.

    The check, the key in a scene file, the JSON Schema and the reference all come from this row.
    The default is taken from the signature, where editors see it too. A time's name ends in
    ``_us``, which gives its unit. `attribute` works the attribute out from the whole value, for a
    field that is not shown as it is kept.
    """

    def __init__(
        self,
        kind: Type[_Kept],
        meaning: str,
        *,
        unit: str = "",
        attribute: Callable[[Any], _Kept] | None = None,
    ) -> None:
        self.type, self.meaning, self.unit, self._attribute = kind, meaning, unit, attribute
        self.name, self.default = "", None

    def __set_name__(self, owner: type, name: str) -> None:
        self.name = name

    @overload
    def __get__(self, value: None, owner: type) -> Field[_Kept]: ...
    @overload
    def __get__(self, value: Value, owner: type) -> _Kept: ...
    def __get__(self, value: Value | None, owner: type) -> Any:
        if value is None:
            return self
        if self._attribute:
            return self._attribute(value)
        kept = value._kept[self.name]
        return list(kept) if type(kept) is list else kept  # a copy, since a list can change

    def __set__(self, value: Value, given: object) -> None:
        raise AttributeError(f"{self.name} is read-only; use replace({self.name}=...)")

    @property
    def is_time(self) -> bool:
        return self.name.endswith("_us")

    def type_in_words(self, time_unit: str) -> str:
        unit = time_unit if self.is_time else self.unit
        return f"{self.type.in_words}, in {unit}" if unit else self.type.in_words

    def is_default(self, kept: object) -> bool:
        return not isinstance(kept, np.ndarray) and _content(kept) == _content(self.default)


def _content(kept: object) -> object:
    """A hashable stand-in, which is equal wherever the contents are."""
    if isinstance(kept, np.ndarray):
        return kept.shape, hashlib.sha256(kept.tobytes()).digest()
    return tuple(map(_content, kept)) if isinstance(kept, list | tuple) else kept


def _with_parameters(docstring: str, fields: Mapping[str, Field[Any]]) -> str:
    lines = ["Parameters", "----------"]
    for name, field in fields.items():
        meaning = f"{field.meaning} Type: {field.type_in_words('microseconds')}."
        lines += [name, textwrap.fill(meaning, 96, initial_indent="    ", subsequent_indent="    ")]
    prose, heading, examples = inspect.cleandoc(docstring).partition("\n\nExamples\n")
    return "\n".join([prose, "", *lines]) + heading + examples


def _naming_wrong_keywords(init: Callable[..., None]) -> Callable[..., None]:
    """Python's own error would not say which argument was meant."""

    @functools.wraps(init)
    def checked_init(self: Value, /, *args: Any, **keywords: Any) -> None:
        for name in keywords.keys() - self._fields.keys():
            self._refuse_keyword(name)
        init(self, *args, **keywords)

    return checked_init


class Value(Versioned):
    """Compares and hashes by content, has `replace` and a `repr`, and copies and pickles.

    A subclass declares a `Field` for each argument, and its ``__init__`` calls
    ``self._take(locals())``.
    """

    _fields: ClassVar[dict[str, Field[Any]]] = {}
    #: `replace` makes this class, since a user's subclass may need an ``__init__`` of its own.
    _declaring_class: ClassVar[type[Any]]
    #: By the name of each field, the result of its check.
    _kept: dict[str, Any]

    def __init_subclass__(cls) -> None:
        own = {name: field for name, field in vars(cls).items() if isinstance(field, Field)}
        if not own:
            return
        cls._fields, cls._declaring_class = own, cls
        parameters = inspect.signature(cls.__init__).parameters
        for name, field in own.items():
            field.default = parameters[name].default
        cls.__doc__ = _with_parameters(cls.__doc__ or "", own)
        cls.__init__ = _naming_wrong_keywords(cls.__init__)  # type: ignore[method-assign]

    @classmethod
    def _refuse_keyword(cls, name: str) -> NoReturn:
        hint = wording.hint(name, cls._fields)
        unit = " Times are in microseconds." if "_us'" in hint else ""
        raise TypeError(f"{cls.__name__} has no argument {name!r}; {hint}{unit}")

    def _take(self, given: Mapping[str, Any], kept: Mapping[str, Any] = {}) -> None:
        """Checks each field that is in `given`. The others are in `kept`, already checked."""
        self._kept = {
            name: field.type.check(wording.name(name), given[name]) if name in given else kept[name]
            for name, field in self._fields.items()
        }
        self._settle()

    def _settle(self) -> None:
        """Refuses fields that do not go together, and works out what follows from the fields."""

    def replace(self: _Self, **changes: Any) -> _Self:
        """A new value, with these arguments changed."""
        for name in changes.keys() - self._fields.keys():
            self._refuse_keyword(name)
        changed: _Self = object.__new__(self._declaring_class)
        changed._take(changes, self._kept)
        return changed

    def _stated(self) -> dict[str, Any]:
        """The fields that are not at their defaults, so that a new field changes no pickle."""
        fields = self._fields
        return {
            name: kept for name, kept in self._kept.items() if not fields[name].is_default(kept)
        }

    def _contents(self) -> dict[str, Any]:
        """What equality and a cache's stamp go by. A field at its default is left out."""
        attributes = ((field, getattr(self, name)) for name, field in self._fields.items())
        return {field.name: shown for field, shown in attributes if not field.is_default(shown)}

    @functools.cached_property
    def _identity(self) -> object:
        return _content(list(self._contents().items()))

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Value) or other._fields is not self._fields:
            return NotImplemented
        return other is self or self._identity == other._identity

    def __hash__(self) -> int:
        return hash(self._identity)

    def _save(self) -> SavedState:
        return self._stated()

    def _load(self, state: SavedState) -> None:
        self._take({name: field.default for name, field in self._fields.items()} | state)

    def __repr__(self) -> str:
        shown = ", ".join(f"{name}={kept!r}" for name, kept in self._stated().items())
        return f"{type(self).__name__}({shown})"


def fields_of(kind: type) -> dict[str, Field[Any]]:
    """The table of a class of values, in the order of its arguments."""
    assert issubclass(kind, Value)
    return kind._fields


def fields_that_count(value: Value) -> dict[str, Any]:
    """The fields by which the value is told from others."""
    return value._contents()


def stated_fields(value: Value) -> dict[str, Any]:
    """The fields that are not at their defaults, as they are kept."""
    return value._stated()

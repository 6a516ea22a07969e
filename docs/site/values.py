"""Gives the reference each value's docstring as Python has it, with its table of fields."""

from __future__ import annotations

from typing import Any

import griffe

import partsort
from partsort.base.value import Value, fields_of


class FieldsAsParameters(griffe.Extension):
    def on_class_members(self, *, cls: griffe.Class, **_: Any) -> None:
        if cls.name in ("Value", "Versioned"):  # every value would list their machinery
            for name in [name for name in cls.members if name.startswith("__")]:
                del cls.members[name]
        kind = getattr(partsort, cls.name) if cls.name in partsort.__all__ else None
        fields = fields_of(kind) if isinstance(kind, type) and issubclass(kind, Value) else {}
        # The test kit has other classes with some of these names.
        if fields and cls.docstring and cls.members.keys() >= fields.keys():
            cls.docstring.value = kind.__doc__ or ""
            for name in fields:
                del cls.members[name]

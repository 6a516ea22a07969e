"""data/public_api.txt is a picture of today's surface, so that no change to it goes unseen."""

import enum
import importlib
import inspect

import numpy as np
import pytest
from support import DATA

from partsort.cli.parser import make_parser

MODULES = [
    "partsort",
    "partsort.io",
    "partsort.viz",
    "partsort.blender",
    "partsort.testing",
    "partsort.testing.strategies",
    "partsort.testing.reference",
]
RESULTS = ("Animation", "Player", "Report", "Viewer")  # whose constructors are private


def signature(function):
    parameters = []
    for parameter in inspect.signature(function).parameters.values():
        default = (
            "<layout>" if type(parameter.default).__name__ == "KeyLayout" else parameter.default
        )
        if parameter.name != "self":
            parameters.append(parameter.replace(annotation=parameter.empty, default=default))
    return str(inspect.Signature(parameters))


def describe(name, value):
    if isinstance(value, np.dtype):
        yield f"{name} = {[(field, kind[1:]) for field, kind in value.descr]}"
    elif isinstance(value, enum.EnumMeta):
        yield f"{name} = {[(member.name, member.value) for member in value]}"
    elif inspect.isclass(value):
        made_by_users = inspect.isfunction(value.__init__) and value.__name__ not in RESULTS
        yield name + (signature(value.__init__) if made_by_users else "")
        for member in sorted(
            {
                m
                for base in value.__mro__
                if base.__module__.startswith("partsort")
                for m in (*vars(base), *getattr(base, "__annotations__", ()))
            }
        ):
            if not member.startswith("_"):
                yield from describe(f"{name}.{member}", getattr(value, member, None))
    elif inspect.isroutine(value) and callable(value):
        assert inspect.getdoc(value), f"{name} has no docstring"
        yield name + signature(value)
    else:
        yield name


def public_api():
    for module in MODULES:
        loaded = importlib.import_module(module)
        for name in sorted(loaded.__all__):
            yield from describe(f"{module}.{name}", getattr(loaded, name))
    yield from describe("partsort.viz.Viewer", importlib.import_module("partsort.viz").Viewer)
    yield from commands("$ partsort", make_parser())


def commands(prefix, parser):
    for name, own in parser._subparsers._group_actions[0].choices.items():
        if own._subparsers:
            yield from commands(f"{prefix} {name}", own)
        else:
            flags = sorted(flag for action in own._actions for flag in action.option_strings)
            yield " ".join([prefix, name, *flags])


def test_names_and_signatures_are_as_pictured():
    pytest.importorskip("partsort.viz")
    assert list(public_api()) == (DATA / "public_api.txt").read_text().splitlines()


def test_without_blender_one_line_says_what_is_needed():
    with pytest.raises(ImportError, match=r"^[^\n]*Blender[^\n]*bpy[^\n]*$"):
        importlib.import_module("partsort.blender").read_points("Cube")

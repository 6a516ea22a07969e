"""Shows the test kit's grades and checks on the site.

The site reads docstrings from the source, but these functions are built when the kit is imported.
"""

from __future__ import annotations

import inspect
from typing import Any

import griffe

from partsort import testing


def _parameter(parameter: inspect.Parameter) -> griffe.Parameter:
    default = None if parameter.default is parameter.empty else repr(parameter.default)
    return griffe.Parameter(
        parameter.name,
        kind=griffe.ParameterKind[parameter.kind.name.lower()],
        default="KEY_LAYOUT" if parameter.name == "layout" else default,
    )


class Verbs(griffe.Extension):
    def on_module_members(self, *, mod: griffe.Module, **_: Any) -> None:
        if mod.path != testing.__name__:
            return
        for name in testing.__all__:
            if name.startswith(("grade_", "check_")):
                verb = getattr(testing, name)
                parameters = map(_parameter, inspect.signature(verb).parameters.values())
                function = griffe.Function(name, parameters=griffe.Parameters(*parameters))
                function.docstring = griffe.Docstring(
                    verb.__doc__,
                    parent=function,
                    parser="numpy",
                    parser_options={"warnings": False},
                )
                mod.set_member(name, function)

"""Exact particle births and stable draw orders, on NumPy arrays."""

import importlib.util
from typing import TYPE_CHECKING

# Without this check, Python blames a circular import.
if importlib.util.find_spec(f"{__name__}._core") is None:
    raise ImportError(
        f"partsort was imported from {__path__[0]}, which has no C extension built for this "
        "Python. If that is a clone, start Python in another folder to use an installed copy, or "
        'build the clone in place with "pip install --editable ." in its top folder.'
    )

from . import stored
from .base.frames import frame_time_us
from .base.pickling import give_public_home
from .base.runtime import __version__, build_info, get_include, get_num_threads, set_num_threads
from .base.table import positions
from .draw.pixel_audit import audit_pixels
from .draw.quads import SPRITE
from .emit.birth_audit import BirthFault, audit_births
from .emit.effect import Effect, id_random
from .emit.emitter import BirthBudgetError, Emitter
from .emit.motions import Bounce, Orbit, Turbulence
from .emit.schedule import BIRTH, Schedule
from .emit.shapes import Box, Cylinder, Disc, Mesh, Sphere
from .emit.trajectory import Trajectory
from .look.look import Look
from .order.audit import audit_order
from .order.camera import Camera
from .order.fades import DRAW, crossfade
from .order.order import Order
from .order.particles import PARTICLE, particle_keys, quarantine, sort_particles
from .order.sorter import SortResult, SteadySorter, TransparentParticleSorter
from .sort.items import RENDER_ITEM, SortMode, hash_unit, make_items
from .sort.keys import draw_batches, pack_key, unpack_key
from .sort.layout import BLEND_SAFE_LAYOUT, KEY_LAYOUT, DepthField, KeyField, KeyLayout
from .sort.radix import is_sorted, radix_argsort, radix_lexsort

if TYPE_CHECKING:
    from . import io as io
    from . import testing as testing
    from . import viz as viz
    from .scene.player import Player
    from .scene.scene import Scene
else:

    def __getattr__(name: str) -> object:
        """The subpackages are imported on first use, since they need more than NumPy."""
        if name in ("io", "testing", "viz"):
            return importlib.import_module(f"{__name__}.{name}")
        if name in ("Player", "Scene"):
            return getattr(importlib.import_module(f"{__name__}.scene.{name.lower()}"), name)
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


__all__ = [
    "BIRTH",
    "BLEND_SAFE_LAYOUT",
    "DRAW",
    "KEY_LAYOUT",
    "PARTICLE",
    "RENDER_ITEM",
    "SPRITE",
    "BirthBudgetError",
    "BirthFault",
    "Bounce",
    "Box",
    "Camera",
    "Cylinder",
    "DepthField",
    "Disc",
    "Effect",
    "Emitter",
    "KeyField",
    "KeyLayout",
    "Look",
    "Mesh",
    "Orbit",
    "Order",
    "Player",
    "Scene",
    "Schedule",
    "SortMode",
    "SortResult",
    "Sphere",
    "SteadySorter",
    "Trajectory",
    "TransparentParticleSorter",
    "Turbulence",
    "__version__",
    "audit_births",
    "audit_order",
    "audit_pixels",
    "build_info",
    "crossfade",
    "draw_batches",
    "frame_time_us",
    "get_include",
    "get_num_threads",
    "hash_unit",
    "id_random",
    "is_sorted",
    "make_items",
    "pack_key",
    "particle_keys",
    "positions",
    "quarantine",
    "radix_argsort",
    "radix_lexsort",
    "set_num_threads",
    "sort_particles",
    "unpack_key",
]

give_public_home(__name__, *map(globals().get, __all__))
stored.serve_old_modules()

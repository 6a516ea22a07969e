"""Point caches on disk: reading, writing, sorting, baking and auditing them.

Whatever a file cannot keep is reported through the ``partsort`` logger.
"""

from ..base.pickling import give_public_home
from ._audit import audit_files
from ._bake import bake, sort_files
from ._points import read_points, write_points
from ._scene import Scene
from ._scene_file import read_scene
from ._usd import read_camera, read_trajectory

__all__ = [
    "Scene",
    "audit_files",
    "bake",
    "read_camera",
    "read_points",
    "read_scene",
    "read_trajectory",
    "sort_files",
    "write_points",
]

give_public_home(__name__, *map(globals().get, __all__))

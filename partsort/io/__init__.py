"""Point caches on disk: reading, writing, sorting, baking and auditing them.

Whatever a file cannot keep is reported through the ``partsort`` logger.
"""

from ..base.pickling import give_public_home
from ..formats.points import read_points, write_points
from ..formats.usd.tracks import read_camera, read_trajectory
from ..jobs.audit import audit_files
from ..jobs.bake import bake, sort_files
from ..scene.scene import Scene
from ..scene.toml import read_scene, write_scene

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
    "write_scene",
]

give_public_home(__name__, *map(globals().get, __all__))

"""Points, meshes, cameras and paths out of Blender, and tables and effects into it.

It runs in Blender's own Python, or with the module ``bpy``, from 4.5 on.
"""

from .looks import apply_looks
from .mesh import read_mesh
from .playback import show
from .reading import read_camera, read_points, read_trajectory

__all__ = ["apply_looks", "read_camera", "read_mesh", "read_points", "read_trajectory", "show"]

"""Scene files: effects, instances and a camera, in TOML."""

from .reader import parse_override as parse_override
from .reader import read_scene as read_scene
from .writer import write_scene as write_scene

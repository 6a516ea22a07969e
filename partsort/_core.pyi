from typing import Any, TypeAlias, final

import numpy as np
from numpy.typing import DTypeLike, NDArray

_Array: TypeAlias = NDArray[Any]
_Vector: TypeAlias = tuple[float, float, float]
# The column, encoding, shift, bits, whether it descends, and a bit for each mode that has it.
_Field: TypeAlias = tuple[_Array, int, int, int, bool, int]
# The depths, numbers and emitters.
_Particles: TypeAlias = tuple[_Array, _Array, _Array | None]
# The numbers, the emitters or None, and lists of uint32.
_History: TypeAlias = tuple[_Array | None, ...]
# The times, positions, rotations and teleports.
_Trajectory: TypeAlias = tuple[bytes, bytes, bytes, bytes]
# The position columns, colours, diameters, radii, rotations and fades.
_Sprites: TypeAlias = tuple[
    tuple[_Array, ...], _Array, _Array, _Array | None, _Array | None, _Array | None
]
# The eye, forward, right, up, focal length, orthographic scale, shift, size and keeps_opacity.
_View: TypeAlias = tuple[
    _Vector, _Vector, _Array, _Array, float, float, list[float], tuple[int, int], bool
]

COMPILER: str
PS_RATE_SCALE: int
PS_VERSION: int
PS_MAX_LAYERS: int
PS_TOO_MANY: int
PS_OK: int
PS_BAD_VALUE: int
PS_NON_FINITE_DEPTH: int
PS_DUPLICATE_IDENTITY: int
PS_OVERFLOW: int
PS_MAX_PIXELS: int
PS_MAX_TEXTURE_SIDE: int
PS_MAX_CELLS: int
PS_PLAY_OVER_LIFE: int
PS_PLAY_AT_RATE: int
PS_HOLD_ONE_CELL: int

def set_threads(threads: int, /) -> None: ...
def set_simd(highest: int, /) -> None: ...
def settings() -> tuple[int, int]: ...
def empty(count: int, dtype: DTypeLike, /) -> _Array: ...
def on_collection(phase: str, facts: dict[str, int], /) -> None: ...
def give_back() -> int: ...
def argsort_many(lists: _Array, descending: bool, orders: _Array, /) -> None: ...
def lexsort(keys: tuple[tuple[_Array, object], ...], order: _Array, /) -> None: ...
def gather(source: _Array, rows: _Array, target: _Array, /) -> None: ...
def copy_columns(rows: int, pairs: tuple[tuple[_Array, _Array], ...], /) -> None: ...
def swap_bytes(records: _Array, field_sizes: bytes, /) -> None: ...
def pack_keys(
    fields: tuple[_Field, ...],
    modes: int,
    depth_range: tuple[float, float],
    wrap: bool,
    refuses_far_depths: bool,
    out: _Array,
    /,
) -> int: ...
def hash_units(values: _Array, seeds: _Array, out: _Array, /) -> None: ...
def make_items(seed: int, out: _Array, /) -> None: ...
def argsort(keys: _Array, descending: bool, /) -> NDArray[np.uint32]: ...
def is_sorted(keys: _Array, order: _Array | None, descending: bool, /) -> bool: ...
def camera_depth(
    eye: _Vector,
    forward: _Vector,
    radial: bool,
    position: tuple[_Array, ...],
    out: _Array,
    /,
    *identities: _Array | None,
) -> None: ...
def order_kinds() -> list[str]: ...
def sort_particles(
    particles: _Particles, step: float, order: _Array, scratch: list[_Array] | None, /
) -> int: ...
def particle_keys(particles: _Particles, step: float, out: _Array, /) -> int: ...
def crossfade(particles: _Particles, fade: _Vector, out: _Array, /) -> tuple[int, int]: ...
def sort_steady(
    particles: _Particles,
    tolerance: float,
    last: _History,
    next: _History,
    order: _Array,
    scratch: list[_Array],
    /,
) -> int: ...
def audit_order(
    particles: _Particles,
    earlier_count: int,
    last: _History,
    next: _History,
    scratch: list[_Array],
    /,
) -> tuple[int, int, int, float]: ...
def make_schedule(keys: bytes, linear: bool, bursts: bytes, loop_us: int, /) -> object: ...
def schedule_count(schedule: object, time_us: int, /) -> int: ...
def schedule_births(schedule: object, end_us: int, out: _Array, /) -> None: ...
def id_random(ids: _Array, seed: int, channel: int, out: _Array, /) -> None: ...
def read_trajectory(
    trajectory: _Trajectory, times: _Array, rotations: bool, out: _Array, /
) -> None: ...
def load_scene(*packed: bytes) -> object: ...
def order_of(scene: object, /) -> tuple[str, Any, Any, Any, int, int, _Vector]: ...
def preview_of_scene(scene: object, /) -> tuple[int, float]: ...
def traits_of_scene(scene: object, /) -> tuple[int, int, int, int, int]: ...
def make_player(scene: object, with_order: object = ..., /) -> object: ...
def order_frame(
    player: object,
    view: object,
    eye: _Vector,
    forward: _Vector,
    sprites: _Array,
    draw_type: np.dtype[np.void],
    /,
) -> tuple[int, _Array, int]: ...
def play_frame(
    player: object,
    time_us: int,
    eye: _Vector,
    forward: _Vector,
    instances: tuple[_Array, object, object] | None,
    sprite_type: np.dtype[np.void],
    draw_type: np.dtype[np.void],
    /,
) -> tuple[int, _Array | None, _Array | None, int]: ...
def player_history(player: object, /) -> tuple[bytes, bytes, bytes]: ...
def set_player_history(
    player: object, numbers: bytes, emitters: bytes, ranks: bytes, /
) -> None: ...
def effect_times(effect: object, /) -> tuple[int, int]: ...
def particles_at(
    effects: object,
    time_us: int,
    instances: tuple[_Array, object, object] | None,
    dtype: np.dtype[np.void],
    /,
) -> _Array: ...
def make_sprites(looks: object, columns: tuple[_Array | None, ...], out: _Array, /) -> None: ...
def render_sprites(
    sprites: _Array,
    fades: _Array | None,
    looks: object,
    view: _View,
    planes: _Array,
    coverage: _Array | None,
    /,
) -> None: ...
def render(
    sprites: _Sprites,
    view: _View,
    additive: bool,
    planes: _Array,
    coverage: _Array | None,
    /,
) -> None: ...

@final
class Clock:
    def __new__(cls, schedule: object, birth_dtype: np.dtype[np.void], budget: int, /) -> Clock: ...
    def due(self, end_us: int, /) -> int: ...
    def step(self, end_us: int, /) -> NDArray[np.void] | None: ...
    def skip_to(self, end_us: int, /) -> int: ...
    def burst(self, count: int, /) -> bool: ...
    def set_rate(self, rate: int, /) -> None: ...
    def reset(self, keep_ids: bool, /) -> None: ...
    def state(self) -> tuple[int, ...]: ...
    def restore(self, *state: int) -> None: ...

"""Draws a scene in Mesa's OpenGL, by sprites.glsl or by plain vertices, as an engine would."""

import ctypes
import subprocess
from pathlib import Path

import moderngl
import numpy as np
from look_oracle import encoded, unit
from support import ROOT

import partsort

INCLUDE = Path(partsort.get_include())
GL_SRGB8_ALPHA8, GL_RGBA8, GL_RGBA, GL_UNSIGNED_BYTE, GL_TEXTURE_2D = (
    0x8C43,
    0x8058,
    0x1908,
    0x1401,
    0xDE1,
)
NEAR, FAR = 0.01, 1000


class GpuData(ctypes.Structure):
    _fields_ = (
        ("looks", ctypes.c_void_p),
        ("look_texels", ctypes.c_size_t),
        ("mipmaps", ctypes.c_void_p * 5),
        ("width", ctypes.c_int),
        ("height", ctypes.c_int),
    )


def axes_of(camera):
    right = unit(np.cross(camera.forward, camera.up))
    return np.array([camera.eye, camera.forward, right, np.cross(right, camera.forward)])


def matrices(camera, size, near=NEAR):
    """The view and the projection."""
    eye, forward, right, up = axes_of(camera)
    view = np.eye(4)
    view[:3, :3] = right, up, -forward
    view[:3, 3] = -view[:3, :3] @ eye
    if camera.ortho_height:
        zoom = 2 / camera.ortho_height
        depth = [[0, 0, -2 / (FAR - near), -(FAR + near) / (FAR - near)], [0, 0, 0, 1]]
    else:
        zoom = 1 / np.tan(np.radians(camera.fov_y_deg) / 2)
        depth = [[0, 0, -1, -2 * near], [0, 0, -1, 0]]
    return view, np.array([[zoom * size[1] / size[0], 0, 0, 0], [0, zoom, 0, 0], *depth])


def address(array):
    return ctypes.c_void_p(array.ctypes.data)


class Mesa:
    def __init__(self, folder):
        library = folder / "gpu_calls.so"
        source = ROOT / "tests" / "c" / "gpu_calls.c"
        subprocess.run(
            ["cc", "-shared", "-fPIC", "-I", INCLUDE, source, "-lm", "-o", library], check=True
        )
        self.core = ctypes.CDLL(library)
        self.core.load.restype = ctypes.c_bool
        self.data = GpuData.in_dll(self.core, "gpu_data")
        self.gl = moderngl.create_context(standalone=True, backend="egl")
        self.gl.gc_mode = "auto"

    def program(self, path, defines="", hooks=""):
        start, source = f"#version 330\n{defines}\n", path.read_text("utf-8")
        return self.gl.program(f"{start}#define PS_VERTEX\n{source}", start + source + hooks)

    def list_texture(self, packed):
        lines = len(packed) // (16 * 1024) + 1
        return self.gl.texture((1024, lines), 4, packed.ljust(16 * 1024 * lines, b"\0"), dtype="u4")

    def load(self, scene, most_side=16384):
        """Returns whether the scene's textures fit."""
        packed, data = scene.pack(), self.data
        if not self.core.load(packed, ctypes.c_size_t(len(packed)), most_side):
            return False
        self.is_srgb = scene.display == "srgb"
        self.looks = self.list_texture(ctypes.string_at(data.looks, 16 * data.look_texels))
        kind = GL_SRGB8_ALPHA8 if self.is_srgb else GL_RGBA8
        self.atlas = self.gl.texture((data.width, data.height), 4, internal_format=kind)
        self.atlas.build_mipmaps(0, len(data.mipmaps) - 1)
        for level, texels in enumerate(data.mipmaps):
            size = 4 * (data.width >> level) * (data.height >> level)
            self.atlas.write(ctypes.string_at(texels, size), level=level)
        return True

    def by_shader(self, sprites, draws, view, projection, size, **hooks):
        program = self.program(INCLUDE / "sprites.glsl", **hooks)
        textures = {"sprites": self.list_texture(sprites.tobytes()), "looks": self.looks}
        for place, (name, texture) in enumerate((textures | {"atlas": self.atlas}).items()):
            texture.use(place)
            program[f"ps_{name}"] = place
        program["ps_view"], program["ps_projection"] = view.T.ravel(), projection.T.ravel()
        program["ps_height"] = size[1]
        buffers = [(self.gl.buffer(draws), "1u 2f/i", "ps_row", "ps_share")]
        quads = self.gl.vertex_array(program, buffers)
        return self.levels(
            size, lambda: quads.render(self.gl.TRIANGLE_STRIP, 4, instances=len(draws))
        )

    def by_vertices(self, sprites, draws, camera, size):
        view, projection = matrices(camera, size)
        axes, vertices = axes_of(camera), np.empty((4 * len(draws), 19), "f4")
        self.core.make_vertices(
            *(address(sprites), address(draws), ctypes.c_size_t(len(draws)), address(axes)),
            ctypes.c_double(2 / projection[1, 1] / size[1]),
            *(bool(camera.ortho_height), address(vertices)),
        )
        program = self.program(ROOT / "examples" / "plain.glsl")
        program["world_to_clip"] = (projection @ view).T.ravel()
        self.atlas.use(0)
        names = [
            "position",
            "place",
            "uv",
            "next_uv",
            "color",
            "has_texture",
            "mix_cover_start_end",
        ]
        corners = 4 * np.arange(len(draws))[:, None] + [0, 1, 2, 2, 1, 3]
        triangles = self.gl.vertex_array(
            program,
            [(self.gl.buffer(vertices), "3f 2f 2f 2f 4f 1f 4f 4x", *names)],
            self.gl.buffer(corners.astype("u4")),
        )
        return self.levels(size, triangles.render)

    def levels(self, size, draw):
        target = self.gl.framebuffer(self.gl.texture(size, 4, dtype="f4"))
        target.use()
        target.clear()
        self.gl.enable(self.gl.BLEND)
        self.gl.blend_func = self.gl.ONE, self.gl.ONE_MINUS_SRC_ALPHA
        draw()
        light = np.frombuffer(target.read(dtype="f4"), "f4").reshape(*size[::-1], 3)[::-1]
        return np.rint(255 * (encoded(light) if self.is_srgb else light.clip(0, 1)))

    def picture(self, way, scene, frame, size, camera=None):
        camera = camera or scene.camera_at(frame)
        sprites, draws = scene.player().frame(scene.time_us(frame), camera)
        if way == "plain vertices":
            return self.by_vertices(sprites, draws, camera, size)
        return self.by_shader(sprites, draws, *matrices(camera, size), size)

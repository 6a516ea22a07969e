"""The manual's shader in real OpenGL, against viz.render. `make test-hosts` runs this."""

import re
import subprocess
from pathlib import Path

import moderngl
import numpy as np
import pytest

import partsort
from partsort import viz

PAGE = (Path(__file__).parents[2] / "docs" / "particle-order.md").read_text("utf-8")
GLSL, HLSL = (re.search(rf"(?s)```{name}.*?\n(.*?)```", PAGE)[1] for name in ("glsl", "hlsl"))
SIDE, BACKGROUND = 256, (0.05, 0.06, 0.09)
CAMERA = partsort.Camera((0, 0, 4), (0, 0, -1), fov_y_deg=90)

VERTEX = f"""#version 330
in vec2 corner;
in vec4 sprite, tint;
in vec2 draw;
out vec2 place;
flat out vec4 color;
flat out vec2 shares;
void main() {{
    float depth = 4.0 - sprite.z;
    float radius = length(vec2(sprite.w / 2.0 / depth, sqrt(0.9) * 2.0 / {SIDE}.0));
    gl_Position = vec4(sprite.xy / depth + corner * radius, 0, 1);
    place = corner, color = tint, shares = draw;
}}"""
FRAGMENT = """#version 330
in vec2 place;
flat in vec4 color;
flat in vec2 shares;
out vec4 result;
%s
void main() {
    float a = color.a * pow(max(1.0 - dot(place, place), 0.0), 3.0);
    result = vec4(color.rgb, %s(a, shares));
}"""


@pytest.fixture(scope="module")
def gl():
    return moderngl.create_context(standalone=True, backend="egl")


def draw(gl, smoke, draws, function, additive):
    rows = smoke[draws["row"]]
    names = ["x", "y", "z", "size", "red", "green", "blue", "alpha"]
    instances = np.stack([rows[name] for name in names] + [draws["start"], draws["end"]], axis=1)
    program = gl.program(vertex_shader=VERTEX, fragment_shader=FRAGMENT % function)
    corners = gl.buffer(np.float32([(-1, -1), (1, -1), (-1, 1), (1, 1)]))
    buffers = [
        (corners, "2f", "corner"),
        (gl.buffer(instances), "4f 4f 2f/i", "sprite", "tint", "draw"),
    ]
    target = gl.framebuffer(gl.texture((SIDE, SIDE), 4, dtype="f4"))
    target.use()
    target.clear(*BACKGROUND)
    gl.enable(gl.BLEND)
    gl.blend_func = gl.SRC_ALPHA, gl.ONE if additive else gl.ONE_MINUS_SRC_ALPHA
    gl.vertex_array(program, buffers).render(gl.TRIANGLE_STRIP, 4, instances=len(draws))
    pixels = np.frombuffer(target.read(dtype="f4"), "f4").reshape(SIDE, SIDE, 3)
    return 255 * pixels[::-1].clip(0, 1)


@pytest.mark.parametrize(("blend", "name"), [("over", "fade_over"), ("add", "fade_add")])
def test_the_glsl_draws_as_the_preview_does(gl, blend, name):
    colors = [(0, (1, 0.5, 0.1, 1)), (1, (0.1, 0.4, 1, 0.4))]
    smoke = partsort.Effect(60, lifetime_us=10**6, origin_radius=2, size=1.6, color=colors).at(
        10**6
    )
    draws = partsort.crossfade(smoke, 0.4, camera=CAMERA)
    ours = np.asarray(
        viz.render(smoke, CAMERA, size=(SIDE, SIDE), order=draws, blend=blend, display="raw")
    )
    assert np.abs(draw(gl, smoke, draws, (GLSL, name), blend == "add") - ours).max() < 1
    forgotten = "float whole(float a, vec2 shares) { return a + 1e-9 * shares.x; }", "whole"
    assert np.abs(draw(gl, smoke, draws, forgotten, blend == "add") - ours).max() > 30


def test_the_hlsl_compiles_and_says_the_same(tmp_path):
    assert HLSL.replace("float2", "vec2") == GLSL
    main = "float4 main(float3 v : TEXCOORD0) : SV_Target { return fade_over(v.x, v.yz); }"
    (tmp_path / "fade.frag").write_text(HLSL + main)
    subprocess.run(
        ["glslangValidator", "-D", "-V", "-e", "main", "fade.frag"], cwd=tmp_path, check=True
    )

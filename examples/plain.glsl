// A plain shader for the vertices of ps_make_vertices, to copy into an engine's own. Compile it as
// sprites.glsl is compiled, and blend with (ONE, ONE_MINUS_SRC_ALPHA) into floats.

#ifdef PS_VERTEX
#define VARYING out
#else
#define VARYING in
#endif

VARYING vec2 at;
VARYING vec4 uvs, tint, blend;
VARYING float is_textured;

#ifdef PS_VERTEX

uniform mat4 world_to_clip;
in vec3 position;
in vec2 place, uv, next_uv;
in vec4 color;
in float has_texture;
in vec4 mix_cover_start_end;

void main() {
    gl_Position = world_to_clip * vec4(position, 1.0);
    at = place;
    uvs = vec4(uv, next_uv);
    tint = color;
    blend = mix_cover_start_end;
    is_textured = has_texture;
}

#else

uniform sampler2D atlas;
out vec4 pixel;

void main() {
    vec4 texel = mix(texture(atlas, uvs.xy, -0.5), texture(atlas, uvs.zw, -0.5), blend.x);
    vec2 pixels = inversesqrt(dFdx(at) * dFdx(at) + dFdy(at) * dFdy(at) + 1e-20);
    vec2 inside = clamp((1.0 - abs(at)) * pixels + 0.5, 0.0, 1.0); // a smooth edge
    float soft_dot = pow(max(1.0 - dot(at, at), 0.0), 3.0);
    texel = tint.a * (is_textured > 0.5 ? texel * inside.x * inside.y : vec4(soft_dot));

    // A cross-fade draws a sprite twice, and each draw takes its share.
    float hidden = min(blend.y * texel.a, 1.0);
    pixel = vec4(tint.rgb * texel.rgb, hidden) * (blend.w - blend.z) / (1.0 - hidden * blend.z);
}

#endif

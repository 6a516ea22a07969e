// Draws partsort's sprites, in GLSL 3.30 or GLSL ES 3.00. Compile it twice, each time after your
// own #version line, and for the vertex shader after "#define PS_VERTEX" too.
//
// Draw a quad of the vertices 0 to 3 for each ps_draw, as instances of a strip, with the blend
// (ONE, ONE_MINUS_SRC_ALPHA), no culling and no writes to depth. Colours may pass 1, and are linear
// light if the scene is_srgb, so draw into floats and encode afterwards.
//
//     ps_sprites  RGBA32UI  a list of ps_sprite, 3 texels each, row after row at any width
//     ps_looks    RGBA32UI  the list `looks` of a ps_gpu_data, in the same way
//     ps_atlas    SRGB8_ALPHA8, or RGBA8 unless the scene is_srgb: the mipmaps of that ps_gpu_data,
//                 with the filters LINEAR_MIPMAP_LINEAR and LINEAR
//
// The fragment shader has two hooks. Define a hook's macro before this file, and its function after.
//
//     PS_HOST_DEPTH  float ps_host_depth()  The depth of the host's opaque surface at this pixel,
//                                           in front of which a look with `soft` fades.
//     PS_HOST_FOG    vec4 ps_host_fog()     The fog's colour at ps_from_eye, and its share.
//
// A depth is a distance along the view's axis, and this fragment's own is -ps_from_eye.z.

precision highp float;
precision highp int;
precision highp sampler2D;
precision highp usampler2D;

#ifdef PS_VERTEX
#define VARYING out
#else
#define VARYING in
#endif

uniform sampler2D ps_atlas;
const float MIPMAP_BIAS = -0.5; // as PS_FILTER_PIXELS in draw/draw.h

VARYING vec3 ps_from_eye;    // in the eye's frame
VARYING vec3 place;          // on the quad, from -1 to 1: across, up between edges, up the texture
VARYING vec4 color;          // with straight alpha
VARYING float cover;
flat VARYING vec3 blend;     // the draw's start, its share, and the next cell's share
flat VARYING vec4 cells;     // the middles of both in the atlas
flat VARYING vec4 half_cell; // half of a cell's size in the atlas, and in texels; 0 for no texture
flat VARYING float soft;

#ifdef PS_VERTEX

uniform mat4 ps_view;       // from the world to the eye, which looks along -z
uniform mat4 ps_projection; // perspective or orthographic
uniform float ps_height;    // of the viewport, in pixels
uniform usampler2D ps_sprites, ps_looks;
uniform bool ps_keeps_opacity; // as in ps_render_options; a scene leaves it false
in uint ps_row;   // of a ps_draw
in vec2 ps_share; // its start and end

// The quads are those of the C in draw/, which gives the reasons for these.
const float SPREAD = 0.9, LEAST_RADIUS = 1.2, THINNEST_PIXELS = 1.5, LEAST_SLANT = 0.02;
const float LEAST_SIDEWAYS = 0.15, MOST_MITRE_SQUARED = 2.0;

uvec4 item_of(usampler2D list, int index) {
    int width = textureSize(list, 0).x;
    return texelFetch(list, ivec2(index % width, index / width), 0);
}

// GLSL 3.30 has no unpackHalf2x16. These are never negative.
vec4 floats_of_halves(uvec4 halves) {
    vec4 exponents = vec4(halves >> 10u), fractions = vec4(halves & 1023u);
    return (fractions + 1024.0 * min(exponents, 1.0)) * exp2(max(exponents, 1.0) - 25.0);
}

vec3 oriented(vec3 orientation, vec3 v) {
    float factor = 2.0 / (1.0 + dot(orientation, orientation));
    vec3 twice = 2.0 * factor * cross(orientation, v);
    return v + (factor - 1.0) * twice + factor * cross(orientation, twice);
}

// Takes both cells from the smallest copy that is as fine as the filter. A sheet
// is the first place of its cells, how many those are, and how many copies they have.
void choose_cells(ivec3 sheet, ivec2 both, vec2 pixels) {
    vec2 texels = vec2(item_of(ps_looks, sheet.x).zw) / pixels;
    float mipmap = log2(max(texels.x, texels.y)) + MIPMAP_BIAS;
    int copy = int(clamp(mipmap / 2.0, 0.0, float(sheet.z - 1)));
    vec4 first = vec4(item_of(ps_looks, sheet.x + copy * sheet.y + both.x));
    vec4 second = vec4(item_of(ps_looks, sheet.x + copy * sheet.y + both.y));
    vec2 atlas_size = vec2(textureSize(ps_atlas, 0)), half_size = first.zw / 2.0;
    cells = (vec4(first.xy, second.xy) + half_size.xyxy) / atlas_size.xyxy;
    half_cell = vec4(vec2(1.0, -1.0) * half_size / atlas_size, half_size);
}

// What the two kinds of corner share. All places are in the eye's frame.
mat3 view;
float scale, unit_pixel; // a view that scales the world scales the sprites too
bool is_ortho, has_texture;

vec4 floats_of(int row, int part) { return uintBitsToFloat(item_of(ps_sprites, 3 * row + part)); }

void take_paint(uvec4 rest) {
    color = floats_of_halves(uvec4(rest.x & 0xFFFFu, rest.x >> 16u, rest.y & 0xFFFFu, rest.y >> 16u));
    cover = float(rest.w >> 24u) / 255.0;
}

vec2 widened(vec2 sides, float pixel) {
    return has_texture ? max(sides, THINNEST_PIXELS * pixel)
                       : max(sqrt(sides * sides + 4.0 * SPREAD * pixel * pixel), 2.0 * LEAST_RADIUS * pixel);
}

vec2 across_steps(vec3 centre, vec3 step_in, vec3 step_out) {
    vec3 sight = is_ortho ? vec3(0.0, 0.0, -1.0) : normalize(centre);
    vec2 seen_in = sight.xy * step_in.z - step_in.xy * sight.z;
    vec2 seen_out = sight.xy * step_out.z - step_out.xy * sight.z, along = seen_in + seen_out;
    float seen = length(seen_in) + length(seen_out), squared = dot(along, along);
    float least = LEAST_SIDEWAYS * (length(step_in) + length(step_out));
    if (!(squared > 0.0))
        return vec2(0.0);
    return vec2(along.y, -along.x) * min(seen * seen / squared, MOST_MITRE_SQUARED) / max(seen, least);
}

float pixel_at(vec3 centre) { return unit_pixel * (is_ortho ? 1.0 : max(-centre.z, 0.0)); }

// Each of these two places a corner, and returns the pixels that the texture spans, or 0 if unseen.
vec2 strip_corner(int row) {
    int newer = row + int(floats_of(row, 1).x);
    bool is_newer = gl_VertexID >= 2;
    int own = is_newer ? newer : row, other = is_newer ? row : newer;
    vec4 position_size = floats_of(own, 0), links = floats_of(own, 1), others = floats_of(other, 0);
    vec3 step_in = view * (position_size.xyz - floats_of(own + int(links.y), 0).xyz);
    vec3 step_out = view * (floats_of(own + int(links.x), 0).xyz - position_size.xyz);
    if (links.x == 0.0 || links.y == 0.0) { // an end borrows from the step beyond its neighbour
        vec2 onward = floats_of(other, 1).xy;
        vec3 beyond = view * (floats_of(other + int(is_newer ? onward.y : onward.x), 0).xyz - others.xyz);
        step_in += step_out;
        step_out = beyond * max(1.0 - length(step_in) / max(length(beyond), 1e-30), 0.0);
        step_out *= is_newer ? -1.0 : 1.0;
    }
    vec3 centre = (ps_view * vec4(position_size.xyz, 1.0)).xyz;
    float size = scale * max(position_size.w, 0.0), pixel = pixel_at(centre);
    float width = max(widened(vec2(size), pixel).x, 1e-30), margin = has_texture ? 2.0 * pixel : 0.0;
    take_paint(item_of(ps_sprites, 3 * own + 2));
    color.a *= size / width;
    place = vec3((float(gl_VertexID & 1) * 2.0 - 1.0) * (1.0 + margin / width), 0.0, 1.0 - 2.0 * links.z);
    ps_from_eye = centre + vec3(across_steps(centre, step_in, step_out) * (place.x * width / 2.0), 0.0);

    vec4 first = is_newer ? others : position_size; // all four corners must choose the same cells
    float first_pixel = max(pixel_at((ps_view * vec4(first.xyz, 1.0)).xyz), 1e-20);
    return newer == row ? vec2(0.0) : vec2(widened(vec2(scale * first.w), first_pixel).x / first_pixel, 1e9);
}

vec2 quad_corner(int row, vec4 right_aspect, vec4 top_soft) {
    vec4 position_size = floats_of(row, 0), streak_rotation = floats_of(row, 1);
    float angle = radians(mod(streak_rotation.w, 360.0));
    bool is_oriented = top_soft.xyz != vec3(0.0), is_flat = right_aspect.xyz != vec3(0.0);
    vec3 level_right = vec3(scale, 0.0, 0.0), level_top = vec3(0.0, scale, 0.0), streak = vec3(0.0);
    if (is_oriented) {
        level_right = view * oriented(streak_rotation.xyz, right_aspect.xyz);
        level_top = view * oriented(streak_rotation.xyz, top_soft.xyz);
    } else {
        streak = view * streak_rotation.xyz;
    }
    vec3 centre = (ps_view * vec4(position_size.xyz, 1.0)).xyz - streak / 2.0;
    vec3 sight = is_ortho ? vec3(0.0, 0.0, -1.0) : normalize(centre);
    if (is_oriented && !is_flat) { // the look has an axis
        vec3 across = cross(sight, level_top);
        level_right = scale * (dot(across, across) > 0.0 ? normalize(across) : vec3(1.0, 0.0, 0.0));
        angle = 0.0;
    }
    vec3 right = cos(angle) * level_right + sin(angle) * level_top;
    vec3 top = cos(angle) * level_top - sin(angle) * level_right;
    vec2 sides = position_size.w * vec2(length(right), length(top) * right_aspect.w);
    right = normalize(right);
    top = normalize(top);

    float farthest = (abs(streak.z) + dot(sides, abs(vec2(right.z, top.z)))) / 2.0 - centre.z;
    float depth = is_ortho ? 1.0 : max(-centre.z, farthest / 2.0);
    float pixel = unit_pixel * depth;

    vec2 seen_streak = is_ortho ? streak.xy : (centre.xy * streak.z - streak.xy * centre.z) / depth;
    float seen_length = length(seen_streak);
    if (seen_length > 0.0) {
        top = vec3(seen_streak / seen_length, 0.0);
        right = vec3(top.y, -top.x, 0.0);
        sides.y += seen_length;
    }

    vec2 drawn = widened(sides, pixel);
    if (has_texture || !ps_keeps_opacity)
        color.a *= sides.x / drawn.x * (sides.y / drawn.y);

    // A texture's quad has a margin of one pixel, for its smooth edge.
    float slant = is_oriented ? max(abs(dot(cross(right, top), sight)), LEAST_SLANT) : 1.0;
    float margin = has_texture ? 2.0 * pixel / slant : 0.0;
    place = ((vec2(gl_VertexID & 1, gl_VertexID >> 1) * 2.0 - 1.0) * (1.0 + margin / drawn)).xyy;
    ps_from_eye = centre + place.x * drawn.x / 2.0 * right
                  + place.y * (streak + (drawn.y - seen_length) * top) / 2.0;

    // A flat quad moves along its lines of sight, so that it wins over a floor that it lies on.
    float lift = is_flat ? 0.25 / slant * unit_pixel : 0.0;
    ps_from_eye = is_ortho ? ps_from_eye + vec3(0.0, 0.0, lift) : ps_from_eye * (1.0 - min(lift, 0.02));
    return sides.x > 0.0 && depth > 0.0 ? drawn / pixel : vec2(0.0);
}

void main() {
    int row = int(ps_row);
    uvec4 rest = item_of(ps_sprites, 3 * row + 2);
    int look = 3 * int(rest.z & 0xFFFFu);
    ivec4 sheet_ribbon = ivec4(item_of(ps_looks, look));
    vec4 right_aspect = uintBitsToFloat(item_of(ps_looks, look + 1));
    vec4 top_soft = uintBitsToFloat(item_of(ps_looks, look + 2));

    view = mat3(ps_view);
    scale = pow(abs(determinant(view)), 1.0 / 3.0);
    unit_pixel = 2.0 / (abs(ps_projection[1][1]) * ps_height);
    is_ortho = ps_projection[2][3] == 0.0;
    has_texture = sheet_ribbon.y != 0;
    take_paint(rest);
    blend = vec3(ps_share.x, ps_share.y - ps_share.x, float(rest.w >> 16u & 255u) / 255.0);
    soft = scale * top_soft.w;

    vec2 pixels = sheet_ribbon.w != 0 ? strip_corner(row) : quad_corner(row, right_aspect, top_soft);
    bool is_seen = pixels.x > 0.0;
    cells = half_cell = vec4(0.0);
    if (has_texture && is_seen)
        choose_cells(sheet_ribbon.xyz, ivec2(rest.z >> 16u, rest.w & 0xFFFFu), pixels);
    gl_Position = is_seen ? ps_projection * vec4(ps_from_eye, 1.0) : vec4(2.0, 2.0, 2.0, 1.0);
}

#else

out vec4 ps_pixel;

#ifdef PS_HOST_DEPTH
float ps_host_depth();
#endif
#ifdef PS_HOST_FOG
vec4 ps_host_fog();
#endif

// With premultiplied alpha. The steps are those of `place` from one pixel to the next.
vec4 filtered_texel(vec2 step_x, vec2 step_y) {
    vec2 texels_x = step_x * half_cell.zw, texels_y = step_y * half_cell.zw;
    float mipmap = log2(max(dot(texels_x, texels_x), dot(texels_y, texels_y))) / 2.0 + MIPMAP_BIAS;
    vec2 offset = clamp(place.xz, -1.0, 1.0) * half_cell.xy;
    vec4 texel = textureLod(ps_atlas, cells.xy + offset, mipmap);
    if (blend.z != 0.0)
        texel = mix(texel, textureLod(ps_atlas, cells.zw + offset, mipmap), blend.z);
    return texel;
}

void main() {
    vec3 step_x = dFdx(place), step_y = dFdy(place);
    vec4 texel = vec4(1.0);
    float strength = color.a;
    if (half_cell.z == 0.0) {
        float falloff = max(1.0 - dot(place.xy, place.xy), 0.0);
        strength *= falloff * falloff * falloff;
    } else {
        // The share of the pixel that is between each two opposite edges.
        vec2 pixels = inversesqrt(step_x.xy * step_x.xy + step_y.xy * step_y.xy + 1e-20);
        vec2 inside = min((1.0 + place.xy) * pixels + 0.5, 1.0) + min((1.0 - place.xy) * pixels + 0.5, 1.0);
        strength *= max(inside.x - 1.0, 0.0) * max(inside.y - 1.0, 0.0);
        texel = filtered_texel(step_x.xz, step_y.xz);
    }
#ifdef PS_HOST_DEPTH
    if (soft > 0.0)
        strength *= clamp((ps_host_depth() + ps_from_eye.z) / soft, 0.0, 1.0);
#endif
    float hidden = min(cover * strength * texel.a, 1.0);
    vec3 light = color.rgb * texel.rgb * strength;
#ifdef PS_HOST_FOG
    // Only what covers takes the fog's colour, so added light fades to nothing.
    vec4 fog = ps_host_fog();
    light = mix(light, fog.rgb * hidden, fog.a);
#endif
    ps_pixel = vec4(light, hidden) * (blend.y / (1.0 - hidden * blend.x));
}

#endif

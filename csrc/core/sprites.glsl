// Draws partsort's sprites, in GLSL 3.30 or GLSL ES 3.00. Compile it twice, each time after your
// own #version line, and for the vertex shader after "#define PS_VERTEX" too.
//
// Draw a quad of the vertices 0 to 3 for each ps_draw, as instances of a strip, with the blend
// (ONE, ONE_MINUS_SRC_ALPHA), no culling and no writes to depth. Colours may pass 1, and are linear
// light if the scene is_srgb, so draw into floats and encode afterwards.
//
// Each texture holds a list, row after row, at any width:
//     ps_sprites  RGBA32UI  ps_sprite, 3 texels each
//     ps_looks    RGBA32UI  ps_shader_look, 3 texels each
//     ps_atlas    RGBA16UI  ps_texel

precision highp float;
precision highp int;
precision highp usampler2D;

#ifdef PS_VERTEX
#define VARYING out
#else
#define VARYING in
#endif

VARYING vec2 place;          // on the quad, from -1 to 1
flat VARYING vec4 color;     // with straight alpha
flat VARYING vec4 blend;     // the cover, the draw's start, its share, and the next cell's share
flat VARYING ivec4 cells;    // the first texel of both, and their width and height or 0

uvec4 item_of(usampler2D list, int index) {
    int width = textureSize(list, 0).x;
    return texelFetch(list, ivec2(index % width, index / width), 0);
}

#ifdef PS_VERTEX

uniform mat4 ps_view;       // from the world to the eye, which looks along -z
uniform mat4 ps_projection; // perspective or orthographic
uniform float ps_height;    // of the viewport, in pixels
uniform usampler2D ps_sprites, ps_looks;
in uint ps_row;   // of a ps_draw
in vec2 ps_share; // its start and end

// Added to each radius of a soft sprite in quadrature, so that none falls between the pixels.
const float BLUR_PIXELS = 1.3;
// A thinner textured quad is drawn this wide, and as much fainter.
const float THINNEST_PIXELS = 1.5;

// GLSL 3.30 has no unpackHalf2x16. These are never negative.
vec4 floats_of_halves(uvec4 halves) {
    vec4 exponents = vec4(halves >> 10u), fractions = vec4(halves & 1023u);
    return (fractions + 1024.0 * min(exponents, 1.0)) * exp2(max(exponents, 1.0) - 25.0);
}

void main() {
    int sprite = 3 * int(ps_row);
    vec4 centre_size = uintBitsToFloat(item_of(ps_sprites, sprite));
    vec4 streak_rotation = uintBitsToFloat(item_of(ps_sprites, sprite + 1));
    uvec4 rest = item_of(ps_sprites, sprite + 2);
    int look = 3 * int(rest.z & 0xFFFFu);
    ivec4 sheet = ivec4(item_of(ps_looks, look));
    vec4 right_aspect = uintBitsToFloat(item_of(ps_looks, look + 1));
    vec3 lying_top = uintBitsToFloat(item_of(ps_looks, look + 2)).xyz;

    color = floats_of_halves(uvec4(rest.x & 0xFFFFu, rest.x >> 16u, rest.y & 0xFFFFu, rest.y >> 16u));
    blend = vec4(float(rest.w >> 24u) / 255.0, ps_share.x, ps_share.y - ps_share.x,
                 float(rest.w >> 16u & 255u) / 255.0);
    cells = ivec4(sheet.x + sheet.y * ivec2(rest.z >> 16u, rest.w & 0xFFFFu), sheet.zw);

    // From here on, all is in the eye's frame. A view that scales the world scales the sprites too.
    float scale = length(ps_view[0].xyz);
    mat3 turn = mat3(ps_view) / scale;
    bool is_ortho = ps_projection[2][3] == 0.0, lies = lying_top != vec3(0.0);
    vec3 centre = (ps_view * vec4(centre_size.xyz, 1.0)).xyz;
    vec2 sides = scale * centre_size.w * vec2(1.0, right_aspect.w);
    float pixel = (is_ortho ? 1.0 : abs(centre.z)) * 2.0 / (ps_projection[1][1] * ps_height);
    bool is_seen = centre_size.w > 0.0 && (centre.z < 0.0 || (lies && !is_ortho));

    vec3 streak = mat3(ps_view) * streak_rotation.xyz, right, top;
    streak = vec3(is_ortho || lies ? streak.xy : streak.xy - centre.xy * (streak.z / centre.z), 0.0);
    if (length(streak) > 0.0) {
        top = normalize(streak);
        right = vec3(top.y, -top.x, 0.0);
        sides.y += length(streak);
        centre -= streak / 2.0;
    } else {
        vec3 level_right = lies ? turn * right_aspect.xyz : vec3(1.0, 0.0, 0.0);
        vec3 level_top = lies ? turn * lying_top : vec3(0.0, 1.0, 0.0);
        float angle = radians(mod(streak_rotation.w, 360.0));
        right = cos(angle) * level_right + sin(angle) * level_top;
        top = cos(angle) * level_top - sin(angle) * level_right;
    }

    vec2 half_sides, margin = vec2(0.0);
    if (sheet.z == 0) {
        half_sides = sqrt(sides * sides / 4.0 + pow(BLUR_PIXELS * pixel, 2.0));
    } else {
        vec2 drawn = max(sides, THINNEST_PIXELS * pixel);
        color.a *= sides.x / drawn.x * (sides.y / drawn.y);
        half_sides = drawn / 2.0;
        // Room for the soft edge, which is wider on a quad that is seen at a slant.
        vec3 sight = is_ortho ? vec3(0.0, 0.0, 1.0) : normalize(centre);
        margin = pixel / half_sides / (lies ? max(abs(dot(cross(right, top), sight)), 0.02) : 1.0);
    }
    place = (vec2(gl_VertexID & 1, gl_VertexID >> 1) * 2.0 - 1.0) * (1.0 + margin);
    vec3 corner = centre + place.x * half_sides.x * right + place.y * half_sides.y * top;
    gl_Position = is_seen ? ps_projection * vec4(corner, 1.0) : vec4(2.0, 2.0, 2.0, 1.0);
}

#else

uniform usampler2D ps_atlas;
// Set this to draw linear light straight to a screen, with no floats between. Each colour is then
// encoded before it is blended, which is only near the true picture.
uniform bool ps_encodes;
out vec4 ps_pixel;

// A mipmap is its offset within its cell, its width and its height.
ivec3 next_mipmap(ivec3 mipmap) {
    return ivec3(mipmap.x + mipmap.y * mipmap.z, max(mipmap.yz / 2, 1));
}

vec4 bilinear(int cell, ivec3 mipmap) {
    vec2 size = vec2(mipmap.yz);
    vec2 at = clamp((vec2(place.x, -place.y) + 1.0) * size / 2.0 - 0.5, vec2(0.0), size - 1.0);
    int upper = cell + mipmap.x + int(at.y) * mipmap.y + int(at.x), lower = upper + mipmap.y;
    vec2 past = fract(at);
    return mix(mix(vec4(item_of(ps_atlas, upper)), vec4(item_of(ps_atlas, upper + 1)), past.x),
               mix(vec4(item_of(ps_atlas, lower)), vec4(item_of(ps_atlas, lower + 1)), past.x),
               past.y);
}

vec4 both_cells(ivec3 mipmap) {
    vec4 texel = bilinear(cells.x, mipmap);
    return blend.w == 0.0 ? texel : mix(texel, bilinear(cells.y, mipmap), blend.w);
}

// With premultiplied alpha. The steps are those of `place` from one pixel to the next.
vec4 filtered_texel(vec2 step_x, vec2 step_y) {
    vec2 half_size = vec2(cells.zw) / 2.0;
    float texels = max(length(step_x * half_size), length(step_y * half_size));
    ivec3 mipmap = ivec3(0, cells.zw);
    for (; texels >= 2.0 && mipmap.yz != ivec2(1); texels /= 2.0)
        mipmap = next_mipmap(mipmap);
    vec4 texel = both_cells(mipmap);
    float smaller_share = 2.0 * (texels - (max(mipmap.y, mipmap.z) <= 8 ? 1.0 : 1.25));
    if (smaller_share > 0.0 && mipmap.yz != ivec2(1))
        texel = mix(texel, both_cells(next_mipmap(mipmap)), min(smaller_share, 1.0));
    return texel / 65535.0;
}

void main() {
    vec2 step_x = dFdx(place), step_y = dFdy(place);
    vec4 texel = vec4(1.0);
    float strength = color.a;
    if (cells.z == 0) {
        float soft = max(1.0 - dot(place, place), 0.0);
        strength *= soft * soft * soft;
    } else {
        // The share of the pixel that is between each two opposite edges.
        vec2 pixel = sqrt(step_x * step_x + step_y * step_y);
        vec2 inside = min((1.0 + place) / pixel + 0.5, 1.0) + min((1.0 - place) / pixel + 0.5, 1.0);
        strength *= max(inside.x - 1.0, 0.0) * max(inside.y - 1.0, 0.0);
        texel = filtered_texel(step_x, step_y);
    }
    vec3 light = color.rgb * texel.rgb;
    if (ps_encodes && texel.a > 0.0)
        light = texel.a * pow(light / texel.a, vec3(1.0 / 2.2));
    float hidden = min(blend.x * strength * texel.a, 1.0);
    ps_pixel = vec4(light * strength, hidden) * blend.z / (1.0 - hidden * blend.y);
}

#endif

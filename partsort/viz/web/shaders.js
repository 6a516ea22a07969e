// The viewer's programs, each as a vertex and a fragment shader.

import SPRITES_GLSL from "./sprites.glsl";

const VERSION = "#version 300 es\n";
const SPRITE_FRAGMENT = VERSION + SPRITES_GLSL;

export const SPRITE = [`${VERSION}#define PS_VERTEX\n${SPRITES_GLSL}`, SPRITE_FRAGMENT];

// A Gaussian splat is a soft sprite whose corners are put around its ellipse, which is projected
// as in csrc/core/draw/render.c.
const SPLAT_VERTEX = `${VERSION}#define PS_VERTEX
#define main as_sprite
${SPRITES_GLSL}
#undef main

uniform usampler2D shapes; // for each splat, its three radii and then its quaternion
const float MAX_OFF_CENTRE = 1.3, NEAREST_SPLAT = 0.2, BLUR_PIXELS = 1.3;

// The squared radii xx, xy and yy. What is further away slides over the screen by \`slide\`.
vec3 spread_of(float pixels_a_unit, vec2 slide) {
    vec3 radii = uintBitsToFloat(item_of(shapes, 2 * int(ps_row))).xyz, sum = vec3(0.0);
    vec4 q = uintBitsToFloat(item_of(shapes, 2 * int(ps_row) + 1));
    float twice = dot(q, q) == 0.0 ? 0.0 : 2.0 / dot(q, q);
    for (int i = 0; i < 3; i++) {
        vec3 axis = mat3(1.0)[i];
        axis = mat3(ps_view) * (axis + twice * cross(q.xyz, cross(q.xyz, axis) + q.w * axis));
        vec2 seen = (axis.xy + slide * axis.z) * radii[i] * pixels_a_unit;
        sum += seen.xxy * seen.xyy;
    }
    return sum;
}

void main() {
    as_sprite();
    vec3 position = uintBitsToFloat(item_of(ps_sprites, 3 * int(ps_row))).xyz;
    vec4 from_eye = ps_view * vec4(position, 1.0), clip = ps_projection * from_eye;
    bool is_ortho = ps_projection[2][3] == 0.0;
    vec2 zoom = vec2(ps_projection[0][0], ps_projection[1][1]), centre = clip.xy / clip.w;
    vec2 slide = (clamp(centre, -MAX_OFF_CENTRE, MAX_OFF_CENTRE) + ps_projection[2].xy) / zoom;
    float focal = zoom.y * ps_height / 2.0, blur = BLUR_PIXELS * BLUR_PIXELS;
    vec3 spread = spread_of(focal / clip.w, is_ortho ? vec2(0.0) : slide);

    float skew = spread.y / (spread.z + blur), size = spread.x + spread.z;
    vec2 corner = place.xy * sqrt(vec2(max(spread.x - skew * spread.y, 0.0), spread.z) + blur);
    corner.x += skew * corner.y;
    bool is_seen = -from_eye.z > (is_ortho ? 0.0 : NEAREST_SPLAT) && size > 0.0 && size < 1e36;
    gl_Position = vec4(is_seen ? centre + corner * zoom / focal : vec2(2.0), 0.0, 1.0);
}`;

export const SPLAT = [SPLAT_VERTEX, SPRITE_FRAGMENT];

const WHOLE_PANE = `${VERSION}
void main() { gl_Position = vec4(gl_VertexID == 1 ? 3 : -1, gl_VertexID == 2 ? 3 : -1, 0, 1); }`;

const AS_SHOWN = `${VERSION}
precision highp float;
precision highp sampler2D;
uniform bool isSrgb;

vec3 shownAt(sampler2D picture, ivec2 pixel) {
    vec3 light = clamp(texelFetch(picture, pixel, 0).rgb, 0.0, 1.0);
    vec3 curved = 1.055 * pow(light, vec3(1.0 / 2.4)) - 0.055;
    return isSrgb ? mix(curved, 12.92 * light, lessThanEqual(light, vec3(0.0031308))) : light;
}
`;

// How far two pictures differ, in the channel where they differ most.
const POP_FRAGMENT = `${AS_SHOWN}
uniform sampler2D now, before;
out vec4 pop;

void main() {
    ivec2 pixel = ivec2(gl_FragCoord.xy);
    vec3 change = abs(shownAt(now, pixel) - shownAt(before, pixel));
    pop = vec4(max(change.r, max(change.g, change.b)));
}`;

export const POP = [WHOLE_PANE, POP_FRAGMENT];

const PANE_FRAGMENT = `${AS_SHOWN}
uniform sampler2D picture, pops;
uniform int left;
uniform bool showsPops;
out vec4 shown;

void main() {
    ivec2 pixel = ivec2(gl_FragCoord.xy) - ivec2(left, 0);
    vec3 color = shownAt(picture, pixel);
    if (showsPops) {
        // From red at the two levels that can be seen, through yellow, to white.
        float levels = texelFetch(pops, pixel, 0).r * 255.0;
        vec3 heat = clamp(vec3(0.45, 0, -0.3) + levels / vec3(10, 24, 48), 0.0, 1.0);
        color = levels > 1.5 ? heat : vec3(dot(color, vec3(0.08)));
    }
    shown = vec4(color, 1);
}`;

export const PANE = [WHOLE_PANE, PANE_FRAGMENT];

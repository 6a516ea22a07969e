// The first two are csrc/core/draw/render.c in GLSL. Keep them in step with it.

const PRELUDE = `#version 300 es
precision highp float;
precision highp int;
precision highp sampler2D;
precision highp usampler2D;
`;

// Six vertices a draw, with no attributes: tiny instances would leave most of a GPU idle.
export const SPRITE_VERTEX = `${PRELUDE}
uniform usampler2D order;  // rows, or DRAW records of three words
uniform sampler2D places, colors, radii, rotations;
uniform int words;
uniform bool ellipsoids;
uniform vec3 eye, right, up, forward;
uniform vec2 size, shift;
uniform float focal, ortho;
flat out vec4 footprint;  // the centre, and one over each half-axis
flat out vec4 color;
flat out vec3 skewAndShares;

const float BLUR = 1.3 * 1.3, MAX_OFF_CENTRE = 1.3, NEAREST_SPLAT = 0.2;

#define ITEM(list, i) \\
  texelFetch(list, ivec2((i) % textureSize(list, 0).x, (i) / textureSize(list, 0).x), 0)

vec3 spreadOf(int row, float scale, vec2 centre) {
  vec2 reach = MAX_OFF_CENTRE * size / 2.0;
  vec2 slide = ortho > 0.0 ? vec2(0) : (clamp(centre - size / 2.0, -reach, reach) + shift) / focal;
  vec4 q = ITEM(rotations, row);
  vec3 lengths = ITEM(radii, row).xyz * scale, sum = vec3(0);
  float s = dot(q, q) == 0.0 ? 0.0 : 2.0 / dot(q, q);
  for (int i = 0; i < 3; i++) {
    vec3 axis = mat3(1)[i];
    axis += s * cross(q.xyz, cross(q.xyz, axis) + q.w * axis);
    vec2 d = (vec2(dot(right, axis), dot(up, axis)) - slide * dot(forward, axis)) * lengths[i];
    sum += d.xxy * d.xyy;
  }
  return sum;
}

void main() {
  int word = gl_VertexID / 6 * words, row = int(ITEM(order, word).x);
  vec4 place = ITEM(places, row);
  vec3 offset = place.xyz - eye;
  float depth = dot(forward, offset), scale = ortho > 0.0 ? ortho : focal / depth;
  vec2 centre = size / 2.0 - shift + vec2(dot(right, offset), dot(up, offset)) * scale;
  float radius = max(place.w, 0.0) / 2.0 * scale;
  vec3 spread = ellipsoids ? spreadOf(row, scale, centre) : radius * radius * vec3(1, 0, 1);

  vec2 reach = sqrt(spread.xz + BLUR);
  float skew = spread.y / (spread.z + BLUR);
  footprint = vec4(centre, inversesqrt(max(spread.x - skew * spread.y, 0.0) + BLUR), 1.0 / reach.y);
  color = ITEM(colors, row);
  skewAndShares = vec3(skew, 0, 1);
  if (words == 3)
    skewAndShares.yz = uintBitsToFloat(uvec2(ITEM(order, word + 1).x, ITEM(order, word + 2).x));

  int corner = gl_VertexID % 6;
  vec2 side = vec2(corner % 2, corner >= 2 && corner != 3) * 2.0 - 1.0;
  float nearest = ellipsoids && ortho == 0.0 ? NEAREST_SPLAT : 0.0;
  bool seen = depth > nearest && spread.x + spread.z > 0.0 && spread.x + spread.z < 1e36;
  vec2 onScreen = clamp((centre + side * reach) / size, 0.0, 1.0) * 2.0 - 1.0;
  gl_Position = vec4(seen ? onScreen : vec2(2), 0, 1);
}`;

export const SPRITE_FRAGMENT = `${PRELUDE}
flat in vec4 footprint;
flat in vec4 color;
flat in vec3 skewAndShares;
out vec4 blended;

void main() {
  vec2 d = gl_FragCoord.xy - footprint.xy;
  d = vec2(d.x - skewAndShares.x * d.y, d.y) * footprint.zw;
  float inside = max(1.0 - dot(d, d), 0.0), a = inside * inside * inside * color.a;
  a = a * (skewAndShares.z - skewAndShares.y) / (1.0 - a * skewAndShares.y);
  blended = vec4(color.rgb * a, a);
}`;

export const PANE_VERTEX = `${PRELUDE}
void main() { gl_Position = vec4(gl_VertexID == 1 ? 3 : -1, gl_VertexID == 2 ? 3 : -1, 0, 1); }`;

// How far two pictures differ, in the channel where they differ most.
export const POP_FRAGMENT = `${PRELUDE}
uniform sampler2D now, before;
out vec4 pop;

void main() {
  ivec2 pixel = ivec2(gl_FragCoord.xy);
  vec4 d = abs(min(texelFetch(now, pixel, 0), 1.0) - min(texelFetch(before, pixel, 0), 1.0));
  pop = vec4(max(d.r, max(d.g, d.b)));
}`;

export const PANE_FRAGMENT = `${PRELUDE}
uniform sampler2D picture, pops;
uniform int left;
uniform bool showsPops;
out vec4 shown;

void main() {
  ivec2 pixel = ivec2(gl_FragCoord.xy) - ivec2(left, 0);
  vec3 color = min(texelFetch(picture, pixel, 0).rgb, 1.0);
  if (showsPops) {
    // From red at the two levels that can be seen, through yellow, to white.
    float levels = texelFetch(pops, pixel, 0).r * 255.0;
    vec3 heat = clamp(vec3(0.45, 0, 0) + levels / vec3(10, 24, 48) - vec3(0, 0, 0.3), 0.0, 1.0);
    color = levels > 1.5 ? heat : vec3(dot(color, vec3(0.08)));
  }
  shown = vec4(color, 1);
}`;

// sprites.glsl as a material, with three.js's fog, clipping planes and kinds of depth buffer.

import * as THREE from "three";
import SPRITES_GLSL from "./sprites.glsl";

const SPRITES = `
#define main draw_sprite
${SPRITES_GLSL}
#undef main
#include <common>`;

const VERTEX = `#define PS_VERTEX
${SPRITES}
#include <clipping_planes_pars_vertex>
#include <fog_pars_vertex>
#include <logdepthbuf_pars_vertex>

void main() {
    draw_sprite();
    vec4 mvPosition = vec4(ps_from_eye, 1.0);
    #include <clipping_planes_vertex>
    #include <fog_vertex>
    #include <logdepthbuf_vertex>
}`;

const FRAGMENT = `#define PS_HOST_DEPTH
#ifdef USE_FOG
#define PS_HOST_FOG
#endif
${SPRITES.replace("out vec4 ps_pixel", "layout(location = 0) $&")}
#include <clipping_planes_pars_fragment>
#include <fog_pars_fragment>
#include <logdepthbuf_pars_fragment>

uniform mat4 ps_projection;
uniform sampler2D worldDepth;
uniform bool isInLayer; // where the fog's colour is left out, and its share is drawn apart
layout(location = 1) out vec4 fogCover;
float fogShare = 0.0;

float ps_host_depth() {
    float stored = texelFetch(worldDepth, ivec2(gl_FragCoord.xy), 0).r;
#if defined(USE_REVERSEDEPTHBUF) || defined(USE_REVERSED_DEPTH_BUFFER)
    float projected = stored, cleared = 0.0;
#else
    float projected = 2.0 * stored - 1.0, cleared = 1.0;
#endif
    if (stored == cleared)
        return 1e30;
    // A mirror's camera has a slanted near plane, so x and y count too.
    vec4 row = transpose(ps_projection)[2];
    if (ps_projection[2][3] == 0.0)
        return (dot(row.xy, ps_from_eye.xy) + row.w - projected) / row.z;
#if defined(USE_LOGDEPTHBUF) || defined(USE_LOGARITHMIC_DEPTH_BUFFER)
    return exp2(2.0 * stored / logDepthBufFC) - 1.0;
#else
    return row.w / (dot(row.xyz, ps_from_eye) / ps_from_eye.z + projected);
#endif
}

#ifdef USE_FOG
vec4 ps_host_fog() {
#ifdef FOG_EXP2
    fogShare = 1.0 - exp(-pow2(fogDensity * vFogDepth));
#else
    fogShare = smoothstep(fogNear, fogFar, vFogDepth);
#endif
    return vec4(isInLayer ? vec3(0.0) : fogColor, fogShare);
}
#endif

void main() {
    draw_sprite();
    fogCover = vec4(fogShare, 0.0, 0.0, 1.0) * ps_pixel.a;
    #include <clipping_planes_fragment>
    #include <logdepthbuf_fragment>
}`;

export function spriteMaterial() {
  const names = `ps_view ps_projection ps_height ps_sprites ps_looks ps_atlas worldDepth isInLayer
    fogNear fogFar fogDensity`.split(/\s+/);
  const uniforms = Object.fromEntries(names.map((name) => [name, { value: null }]));
  return new THREE.ShaderMaterial({
    glslVersion: THREE.GLSL3,
    vertexShader: VERTEX,
    fragmentShader: FRAGMENT,
    uniforms: { ...uniforms, fogColor: { value: new THREE.Color() } },
    fog: true,
    clipping: true,
    transparent: true,
    depthWrite: false,
    side: THREE.DoubleSide,
    blending: THREE.CustomBlending,
    blendSrc: THREE.OneFactor,
    blendDst: THREE.OneMinusSrcAlphaFactor,
  });
}

// A triangle over the whole viewport, which lays a layer of sprites over a copy of the picture.

import * as THREE from "three";

const VERTEX = `
void main() { gl_Position = vec4(gl_VertexID == 1 ? 3 : -1, gl_VertexID == 2 ? 3 : -1, 0, 1); }`;

const FRAGMENT = `
uniform sampler2D layer, fogCover, backdrop;
uniform vec3 fogLight;
uniform bool hasFog;
uniform bool isSrgb;    // whether the layer holds linear light
uniform bool isEncoded; // whether the picture holds sRGB

vec3 encoded(vec3 light) { return sRGBTransferOETF(vec4(max(light, 0.0), 1.0)).rgb; }

vec3 decoded(vec3 color) {
    vec3 curved = pow((max(color, 0.0) + 0.055) / 1.055, vec3(2.4));
    return mix(curved, color / 12.92, lessThanEqual(color, vec3(0.04045)));
}

void main() {
    ivec2 pixel = ivec2(gl_FragCoord.xy);
    vec4 sprites = min(texelFetch(layer, pixel, 0), 65504.0);
    if (sprites == vec4(0.0))
        discard;
    vec4 behind = texelFetch(backdrop, pixel, 0);

    // three.js adds fog last, after it has mapped tones and encoded them.
    float fog = hasFog ? min(texelFetch(fogCover, pixel, 0).r, 0.999) : 0.0;
    float through = clamp((1.0 - sprites.a) / (1.0 - fog), 0.0, 1.0);
    vec3 color = sprites.rgb / (1.0 - fog);
#ifdef TONE_MAPPING
    color = isSrgb ? toneMapping(color) : encoded(toneMapping(decoded(color)));
#endif
    if (isSrgb && isEncoded)
        color = mix(encoded(color + through * decoded(behind.rgb)), encoded(fogLight), fog);
    else if (isSrgb)
        color = mix(color + through * behind.rgb, fogLight, fog);
    else if (isEncoded)
        color = mix(color + through * behind.rgb, encoded(fogLight), fog);
    else
        color = decoded(mix(color + through * encoded(behind.rgb), encoded(fogLight), fog));

    // A page may drop a colour that is brighter than its alpha, as added light is.
    float alpha = mix(behind.a, 1.0, sprites.a), brightest = max(color.r, max(color.g, color.b));
    gl_FragColor = vec4(color, isEncoded ? max(alpha, min(brightest, 1.0)) : alpha);
}`;

export function overlayMesh() {
  const names = ["layer", "fogCover", "backdrop", "hasFog", "isSrgb", "isEncoded"];
  const uniforms = Object.fromEntries(names.map((name) => [name, { value: null }]));
  const material = new THREE.ShaderMaterial({
    vertexShader: VERTEX,
    fragmentShader: FRAGMENT,
    uniforms: { ...uniforms, fogLight: { value: new THREE.Color() } },
    depthTest: false,
    depthWrite: false,
    blending: THREE.NoBlending,
  });
  const triangle = new THREE.BufferGeometry();
  triangle.setDrawRange(0, 3);
  return new THREE.Mesh(triangle, material);
}

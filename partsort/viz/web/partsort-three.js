// A partsort scene as an object for three.js. docs/web.md describes it.

import * as THREE from "three";
import SPRITES_GLSL from "./sprites.glsl";

const LIST_WIDTH = 2048; // the widest texture that every WebGL2 has
const DRAW_WORDS = 3;
const WORDS = { List: Uint32Array, type: THREE.UnsignedIntType, internalFormat: "RGBA32UI" };
const HALVES = { List: Uint16Array, type: THREE.UnsignedShortType, internalFormat: "RGBA16UI" };

// Fills a uniform's texture with a list of texels, and makes a larger one if it must.
function fillList(uniform, bytes, { List, type, internalFormat }) {
  const list = new List(bytes.buffer);
  if (!uniform.value || uniform.value.image.data.length < list.length) {
    uniform.value?.dispose();
    const lines = Math.floor((1.25 * list.length) / 4 / LIST_WIDTH) + 1;
    const room = new List(4 * LIST_WIDTH * lines);
    uniform.value = new THREE.DataTexture(room, LIST_WIDTH, lines, THREE.RGBAIntegerFormat, type);
    uniform.value.internalFormat = internalFormat;
  }
  uniform.value.image.data.set(list);
  uniform.value.needsUpdate = true;
}

// A quad for each draw. A buffer has one type in three.js, so the draws are given as two.
function quadsWithRoomFor(drawWords) {
  const words = new Uint32Array(drawWords);
  const rows = new THREE.InstancedInterleavedBuffer(words, DRAW_WORDS);
  const shares = new THREE.InstancedInterleavedBuffer(new Float32Array(words.buffer), DRAW_WORDS);
  const quads = new THREE.InstancedBufferGeometry();
  quads.setIndex([0, 1, 2, 2, 1, 3]);
  quads.setAttribute("ps_row", new THREE.InterleavedBufferAttribute(rows, 1, 0));
  quads.setAttribute("ps_share", new THREE.InterleavedBufferAttribute(shares, 2, 1));
  for (const buffer of [rows, shares]) buffer.setUsage(THREE.DynamicDrawUsage);
  quads.boundingSphere = new THREE.Sphere(); // by which it is ordered among transparent objects
  quads.instanceCount = 0;
  return quads;
}

function spriteMaterial() {
  const names = ["view", "projection", "height", "encodes", "sprites", "looks", "atlas"];
  return new THREE.RawShaderMaterial({
    glslVersion: THREE.GLSL3,
    vertexShader: `#define PS_VERTEX\n${SPRITES_GLSL}`,
    fragmentShader: SPRITES_GLSL,
    uniforms: Object.fromEntries(names.map((name) => [`ps_${name}`, { value: null }])),
    transparent: true,
    depthWrite: false,
    side: THREE.DoubleSide,
    blending: THREE.CustomBlending,
    blendSrc: THREE.OneFactor,
    blendDst: THREE.OneMinusSrcAlphaFactor,
  });
}

// Add it to a scene, place it as any object, and call `update` before each render.
export class Particles extends THREE.Mesh {
  #scene;

  // `scene` is from partsort.js's loadScene.
  constructor(scene) {
    super(quadsWithRoomFor(DRAW_WORDS), spriteMaterial());
    this.#scene = scene;
    this.frustumCulled = false;
    const { ps_looks, ps_atlas, ps_sprites } = this.material.uniforms;
    fillList(ps_looks, scene.looks, WORDS);
    fillList(ps_atlas, scene.atlas, HALVES);
    fillList(ps_sprites, new Uint8Array(0), WORDS);
  }

  // Plays the frame at that time, in order for that THREE.Camera.
  update(timeUs, camera, instances) {
    this.updateWorldMatrix(true, false);
    const toLocal = this.matrixWorld.clone().invert();
    const eye = camera.getWorldPosition(new THREE.Vector3()).applyMatrix4(toLocal);
    const forward = camera.getWorldDirection(new THREE.Vector3()).transformDirection(toLocal);
    const { sprites, draws } = this.#scene.frame(timeUs, { eye, forward }, instances);

    fillList(this.material.uniforms.ps_sprites, sprites, WORDS);
    const words = new Uint32Array(draws.buffer);
    if (words.length > this.geometry.attributes.ps_row.array.length) {
      this.geometry.dispose();
      this.geometry = quadsWithRoomFor(2 * words.length);
    }
    const { ps_row, ps_share } = this.geometry.attributes;
    ps_row.array.set(words);
    ps_row.needsUpdate = ps_share.needsUpdate = true;
    this.geometry.instanceCount = words.length / DRAW_WORDS;
  }

  onBeforeRender(renderer, _scene, camera) {
    const { uniforms } = this.material;
    uniforms.ps_view.value = this.modelViewMatrix;
    uniforms.ps_projection.value = camera.projectionMatrix;
    uniforms.ps_height.value = renderer.getCurrentViewport(new THREE.Vector4()).w;
    // A render target holds linear light, and the screen holds encoded colours.
    uniforms.ps_encodes.value = this.#scene.isSrgb && renderer.getRenderTarget() === null;
    this.material.uniformsNeedUpdate = true;
  }

  // The quads exist only on the GPU, so no ray can hit them.
  raycast() {}

  // Frees what it holds on the GPU.
  dispose() {
    const { ps_sprites, ps_looks, ps_atlas } = this.material.uniforms;
    for (const list of [ps_sprites, ps_looks, ps_atlas]) list.value.dispose();
    this.geometry.dispose();
    this.material.dispose();
  }
}

// One frame's sprites and draws, and the scene's textures, held as three.js's buffers.

import * as THREE from "three";
import { spriteMaterial } from "./three-material.js";

const LIST_WIDTH = 2048; // the widest texture that every WebGL2 has
const DRAW_WORDS = 3;

const usedPart = new THREE.Box2(new THREE.Vector2(), new THREE.Vector2());
const atlasTextures = new WeakMap();

// A texture of four integers a texel, with room for that many integers.
function listTexture(wordCount) {
  const lines = Math.floor(wordCount / 4 / LIST_WIDTH) + 1;
  const words = new Uint32Array(4 * LIST_WIDTH * lines);
  const { RGBAIntegerFormat, UnsignedIntType } = THREE;
  const list = new THREE.DataTexture(words, LIST_WIDTH, lines, RGBAIntegerFormat, UnsignedIntType);
  list.internalFormat = "RGBA32UI";
  list.needsUpdate = true;
  return list;
}

// Clones of a texture share its memory on the GPU, so a scene's atlas is held once.
function atlasTexture({ atlas, isSrgb }) {
  if (!atlasTextures.has(atlas)) {
    const { width, height, mipmaps } = atlas;
    const texture = new THREE.DataTexture(mipmaps[0], width, height);
    texture.mipmaps = mipmaps.map((data, i) => ({ data, width: width >> i, height: height >> i }));
    texture.internalFormat = isSrgb ? "SRGB8_ALPHA8" : "RGBA8";
    texture.minFilter = THREE.LinearMipmapLinearFilter;
    texture.magFilter = THREE.LinearFilter;
    atlasTextures.set(atlas, texture);
  }
  return atlasTextures.get(atlas).clone();
}

function drawAttribute(List, itemSize, drawCount) {
  const attribute = new THREE.InstancedBufferAttribute(new List(itemSize * drawCount), itemSize);
  attribute.usedRange = { start: 0, count: 0 }; // addUpdateRange would make one each frame
  return attribute.setUsage(THREE.DynamicDrawUsage);
}

function quadsWithRoomFor(drawCount) {
  const quads = new THREE.InstancedBufferGeometry();
  quads.setIndex([0, 1, 2, 2, 1, 3]);
  quads.setAttribute("ps_row", drawAttribute(Uint32Array, 1, drawCount));
  quads.setAttribute("ps_share", drawAttribute(Float32Array, 2, drawCount));
  quads.boundingSphere = new THREE.Sphere(); // or three.js would look for positions
  quads.instanceCount = 0;
  return quads;
}

function markUsed(attribute, drawCount) {
  attribute.usedRange.count = drawCount * attribute.itemSize;
  attribute.updateRanges[0] = attribute.usedRange;
  attribute.needsUpdate = true;
}

// A batch gives a mesh its geometry and its material, and keeps them filled.
export class Batch {
  #spriteWordCount = 0;
  #spriteSource; // the sprites' texture as the CPU has it, from which the used part is copied
  #uploadedTo = null;
  #atlas = null;
  drawCount = 0;

  constructor(scene, mesh) {
    this.scene = scene;
    this.mesh = mesh;
    mesh.geometry = quadsWithRoomFor(1);
    mesh.material = spriteMaterial();
    this.uniforms = mesh.material.uniforms;
    this.uniforms.ps_view.value = mesh.modelViewMatrix;
    this.uniforms.ps_projection.value = new THREE.Matrix4();
    this.#resize(0, 0);
  }

  #resize(spriteWordCount, drawCount) {
    const { mesh, uniforms } = this;
    if (!this.#spriteSource || spriteWordCount > this.#spriteSource.image.data.length) {
      uniforms.ps_sprites.value?.dispose();
      uniforms.ps_sprites.value = listTexture(1.5 * spriteWordCount);
      const { data, width, height } = uniforms.ps_sprites.value.image;
      this.#spriteSource = new THREE.DataTexture(data, width, height);
    }
    if (drawCount > mesh.geometry.attributes.ps_row.count) {
      mesh.geometry.dispose();
      mesh.geometry = quadsWithRoomFor(2 * drawCount);
    }
    this.#spriteWordCount = spriteWordCount;
    this.#uploadedTo = null;
    this.drawCount = mesh.geometry.instanceCount = drawCount;
    if (!drawCount) return; // to WebGL, a range of no length is the whole buffer
    markUsed(mesh.geometry.attributes.ps_row, drawCount);
    markUsed(mesh.geometry.attributes.ps_share, drawCount);
  }

  clear() {
    this.#resize(0, 0);
  }

  // Takes a frame from the core's memory, by loops, since a subarray would be a new object.
  take({ words, floats, firstSprite, spriteWordCount, firstDraw, drawWordCount }) {
    const drawCount = drawWordCount / DRAW_WORDS;
    this.#resize(spriteWordCount, drawCount);
    const sprites = this.#spriteSource.image.data;
    for (let i = 0; i < spriteWordCount; i++) sprites[i] = words[firstSprite + i];
    const rows = this.mesh.geometry.attributes.ps_row.array;
    const shares = this.mesh.geometry.attributes.ps_share.array;
    for (let i = 0, word = firstDraw; i < drawCount; i++, word += DRAW_WORDS) {
      rows[i] = words[word];
      shares[2 * i] = floats[word + 1];
      shares[2 * i + 1] = floats[word + 2];
    }
  }

  // Takes another batch's scene, frame and settings.
  copy(source) {
    const { material } = source.mesh;
    THREE.Material.prototype.copy.call(this.mesh.material, material);
    this.mesh.material.fog = material.fog;
    this.scene = source.scene;
    this.#resize(source.#spriteWordCount, source.drawCount);
    const sprites = source.#spriteSource.image.data.subarray(0, source.#spriteWordCount);
    this.#spriteSource.image.data.set(sprites);
    for (const [name, { array, itemSize }] of Object.entries(source.mesh.geometry.attributes))
      this.mesh.geometry.attributes[name].array.set(array.subarray(0, itemSize * source.drawCount));
  }

  #uploadScene(renderer) {
    const { scene, uniforms } = this;
    scene.maxTextureSize = renderer.capabilities.maxTextureSize;
    if (this.#atlas === scene.atlas) return;
    this.#atlas = scene.atlas;
    uniforms.ps_atlas.value?.dispose();
    uniforms.ps_looks.value?.dispose();
    uniforms.ps_atlas.value = atlasTexture(scene);
    uniforms.ps_looks.value = listTexture(scene.looks.length / 4);
    uniforms.ps_looks.value.image.data.set(new Uint32Array(scene.looks.buffer));
  }

  #uploadSprites(renderer) {
    if (this.#uploadedTo === renderer) return;
    this.#uploadedTo = renderer;
    const texels = this.#spriteWordCount / 4;
    usedPart.max.set(Math.min(texels, LIST_WIDTH), Math.ceil(texels / LIST_WIDTH));
    renderer.copyTextureToTexture(this.#spriteSource, this.uniforms.ps_sprites.value, usedPart);
  }

  // Makes ready to be drawn in a viewport of that height. `worldDepth` is for looks with `soft`.
  prepare(renderer, camera, height, worldDepth, isInLayer) {
    const { mesh, uniforms } = this;
    this.#uploadScene(renderer);
    this.#uploadSprites(renderer);
    mesh.modelViewMatrix.multiplyMatrices(camera.matrixWorldInverse, mesh.matrixWorld);
    uniforms.ps_projection.value.copy(camera.projectionMatrix);
    uniforms.ps_height.value = height;
    uniforms.worldDepth.value = worldDepth;
    uniforms.isInLayer.value = isInLayer;
    mesh.material.uniformsNeedUpdate = true;
  }

  // Decides whether three.js's next draw of the mesh has any quads.
  show(isShown) {
    this.mesh.geometry.instanceCount = isShown ? this.drawCount : 0;
  }

  dispose() {
    const { ps_sprites, ps_looks, ps_atlas } = this.uniforms;
    for (const { value } of [ps_sprites, ps_looks, ps_atlas]) value?.dispose();
    this.mesh.geometry.dispose();
    this.mesh.material.dispose();
  }
}

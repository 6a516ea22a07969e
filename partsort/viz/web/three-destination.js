// Where three.js is drawing, which is the canvas or a target; and spare targets that match it.

import * as THREE from "three";

const FORMATS = {
  RGB8: { format: THREE.RGBFormat },
  RGBA8: {},
  SRGB8_ALPHA8: {},
  RGBA16F: { type: THREE.HalfFloatType },
  RGBA32F: { type: THREE.FloatType },
};
const rectangle = new THREE.Vector4();

export class Destination {
  #renderer;
  #canvas;
  #face;
  #mipmap;
  #spares = new Map();
  viewport = new THREE.Vector4();

  constructor(renderer) {
    this.#renderer = renderer;
    this.#canvas = renderer.getContext().getContextAttributes();
  }

  // Notes where the renderer draws now.
  find(camera) {
    const renderer = this.#renderer;
    const target = (this.target = renderer.getRenderTarget());
    this.#face = renderer.getActiveCubeFace();
    this.#mipmap = renderer.getActiveMipmapLevel();
    if (camera.viewport) this.viewport.copy(camera.viewport);
    else renderer.getCurrentViewport(this.viewport);
    // A renderer that was never given a size reports no viewport, and draws on the whole canvas.
    if (!target && !this.viewport.z) renderer.getViewport(this.viewport);
    // A screen is the canvas or a headset. Any other target holds linear light.
    this.isScreen = !target || target.isXRRenderTarget === true;
    this.colorSpace = target ? target.texture.colorSpace : renderer.outputColorSpace;
    this.samples = target ? target.samples : this.#canvas.antialias ? 4 : 0;
    this.holdsLight = !this.isScreen && target.texture.type !== THREE.UnsignedByteType;
  }

  // Has the renderer draw there again.
  restore() {
    const renderer = this.#renderer;
    renderer.setRenderTarget(this.target, this.#face, this.#mipmap);
    if (!this.target && !renderer.getCurrentViewport(rectangle).equals(this.viewport)) {
      // At a fractional pixel ratio, setRenderTarget rounds down, and these to the nearest.
      renderer.setViewport(renderer.getViewport(rectangle));
      renderer.setScissor(renderer.getScissor(rectangle));
    }
    renderer.state.viewport(this.viewport);
  }

  // A target with the destination's pixels and viewport. It never shrinks, since a mirror and the
  // canvas may take turns. `makeOptions` is called once for each key.
  spare(key, makeOptions) {
    if (!this.#spares.has(key))
      this.#spares.set(key, new THREE.WebGLRenderTarget(1, 1, makeOptions(key)));
    const spare = this.#spares.get(key);
    const { width, height } = this.target ?? this.#renderer.domElement;
    if (width > spare.width || height > spare.height)
      spare.setSize(Math.max(width, spare.width), Math.max(height, spare.height));
    spare.viewport.copy(this.viewport);
    spare.scissor.copy(this.viewport);
    spare.scissorTest = true;
    return spare;
  }

  // Has the renderer draw into a spare target, by the programs that it uses for the destination.
  standIn(spare) {
    spare.isXRRenderTarget = this.isScreen;
    spare.texture.colorSpace = this.colorSpace;
    this.#renderer.setRenderTarget(spare);
  }

  // Copies the viewport from where the renderer draws now. three.js has no call that can read a
  // target with several samples.
  copyTo(spare, bufferBit) {
    const gl = this.#renderer.getContext();
    const source = gl.getParameter(gl.FRAMEBUFFER_BINDING);
    const { x: left, y: bottom, width, height } = this.viewport;
    const right = left + width, top = bottom + height;
    this.#renderer.setRenderTarget(spare);
    gl.bindFramebuffer(gl.READ_FRAMEBUFFER, source);
    gl.blitFramebuffer(left, bottom, right, top, left, bottom, right, top, bufferBit, gl.NEAREST);
  }

  // Samples can be copied only into their own format.
  #format() {
    if (!this.target) return this.#canvas.alpha ? "RGBA8" : "RGB8";
    const { type } = this.target.texture;
    if (type === THREE.FloatType) return "RGBA32F";
    if (type !== THREE.UnsignedByteType) return "RGBA16F";
    return !this.isScreen && this.colorSpace === THREE.SRGBColorSpace ? "SRGB8_ALPHA8" : "RGBA8";
  }

  // Gives a texture with what has been drawn so far. The renderer must be at the destination.
  copyPicture() {
    const copy = this.spare(this.#format(), pictureOptions);
    this.copyTo(copy, this.#renderer.getContext().COLOR_BUFFER_BIT);
    return copy.texture;
  }

  dispose() {
    for (const spare of this.#spares.values()) spare.dispose();
    this.#spares.clear();
  }
}

function pictureOptions(internalFormat) {
  const filters = { minFilter: THREE.NearestFilter, magFilter: THREE.NearestFilter };
  return { ...FORMATS[internalFormat], ...filters, internalFormat, depthBuffer: false };
}

// Draws batches of sprites so that their picture does not depend on where three.js is drawing.
//
// Linear light goes straight into a target of floats. Anything else is blended in a layer of
// floats, which is then laid over the picture. The layer and `soft` need the world's depth, which
// WebGL cannot read from a canvas, so the world is drawn a second time, without colour. That survey
// also finds the runs: batches with no other object between them, which share one layer.

import * as THREE from "three";
import { Destination } from "./three-destination.js";
import { overlayMesh } from "./three-overlay.js";

const NO_LIGHT = new Float32Array(4);
const compositors = new WeakMap();

// A layer's key is twice its samples, and 1 more if it has a second texture for the fog's cover.
function layerOptions(key) {
  const [samples, count] = [key >> 1, 1 + (key & 1)];
  return { type: THREE.HalfFloatType, stencilBuffer: true, samples, count };
}

function depthOptions() {
  const depthTexture = new THREE.DepthTexture(1, 1, THREE.UnsignedInt248Type);
  depthTexture.format = THREE.DepthStencilFormat;
  return { depthTexture, stencilBuffer: true, format: THREE.RedFormat };
}

function canShareLayer(first, second) {
  const isMappedAlike = first.mesh.material.toneMapped === second.mesh.material.toneMapped;
  return isMappedAlike && first.scene.isSrgb === second.scene.isSrgb;
}

export class Compositor {
  #renderer;
  #destination;
  #overlay = overlayMesh();
  #emptyWorld = new THREE.Scene();
  #nowhere = new THREE.WebGLRenderTarget(1, 1);
  // For each batch: the survey that last met it, the first and the next of its run, and isDrawn.
  #places = new WeakMap();
  #placeCount = 0;
  // The last survey. It holds until the renderer begins another frame, or takes another camera.
  #survey = { number: 0, frame: -1, camera: null, layer: null, depth: null };
  // While a survey runs: the batch that asked for it, the last place, and the draw calls so far.
  #walk = { asker: null, last: null, calls: 0 };

  static of(renderer) {
    if (!compositors.has(renderer)) compositors.set(renderer, new Compositor(renderer));
    return compositors.get(renderer);
  }

  constructor(renderer) {
    this.#renderer = renderer;
    this.#destination = new Destination(renderer);
  }

  // Call it when three.js is about to draw the batch. Gives whether three.js still has to.
  draw(batch, world, camera) {
    if (!batch.drawCount) return false;
    if (this.#walk.asker) {
      if (camera === this.#survey.camera) this.#meet(batch);
      return false;
    }
    const renderer = this.#renderer;
    const destination = this.#destination;
    const survey = this.#survey;
    const isSurveyed = survey.frame === renderer.info.render.frame && survey.camera === camera;
    if (!isSurveyed) destination.find(camera);
    const needsLayer = !(batch.scene.isSrgb && destination.holdsLight);
    if (!isSurveyed && (needsLayer || batch.scene._hasSoft))
      this.#surveyWorld(batch, world, camera);
    if (needsLayer) this.#drawRun(this.#placeOf(batch), world, camera);
    else this.#prepare(batch, camera, false);
    return !needsLayer;
  }

  // Frees the targets when no batch is left that used them.
  forget(batch) {
    if (this.#places.delete(batch)) this.#placeCount--;
    if (this.#placeCount) return;
    this.#survey.camera = null;
    const { geometry, material } = this.#overlay;
    for (const held of [this.#destination, this.#nowhere, geometry, material]) held.dispose();
  }

  // A batch that the survey has not met is a run by itself.
  #placeOf(batch) {
    if (!this.#places.has(batch)) {
      this.#places.set(batch, { batch });
      this.#placeCount++;
    }
    const place = this.#places.get(batch);
    if (place.survey !== this.#survey.number) {
      place.survey = this.#survey.number;
      place.first = place;
      place.next = null;
      place.isDrawn = false;
    }
    return place;
  }

  #maskColor(isMasked) {
    const { color } = this.#renderer.state.buffers;
    color.setLocked(false);
    color.setMask(!isMasked);
    color.setLocked(isMasked);
  }

  #meet(batch) {
    const walk = this.#walk;
    const place = this.#placeOf(batch);
    const { calls } = this.#renderer.info.render;
    if (walk.last && walk.calls === calls && canShareLayer(walk.last.batch, batch)) {
      walk.last.next = place;
      place.first = walk.last.first;
    }
    walk.last = place;
    walk.calls = calls;
    if (batch !== walk.asker) return;
    // What comes later, such as glass in front, must not hide the sprites.
    this.#maskColor(false);
    this.#destination.standIn(this.#nowhere);
  }

  // A render within the renderer's own, which repeats none of the work that a frame needs once.
  #renderWithin(world, camera) {
    const renderer = this.#renderer;
    const { autoClear, xr, shadowMap, info } = renderer;
    const hasXr = xr.enabled, updatesShadows = shadowMap.autoUpdate, resetsInfo = info.autoReset;
    const movesWorld = world.matrixWorldAutoUpdate, movesCamera = camera.matrixWorldAutoUpdate;
    renderer.autoClear = xr.enabled = shadowMap.autoUpdate = info.autoReset = false;
    world.matrixWorldAutoUpdate = camera.matrixWorldAutoUpdate = false;
    try {
      renderer.render(world, camera);
    } finally {
      renderer.autoClear = autoClear;
      xr.enabled = hasXr;
      shadowMap.autoUpdate = updatesShadows;
      info.autoReset = resetsInfo;
      world.matrixWorldAutoUpdate = movesWorld;
      camera.matrixWorldAutoUpdate = movesCamera;
    }
    this.#survey.frame = info.render.frame;
  }

  #surveyWorld(asker, world, camera) {
    const destination = this.#destination;
    const survey = this.#survey;
    survey.number++;
    survey.camera = camera;
    survey.depth = null;
    survey.layer = destination.spare(2 * destination.samples + (world.fog ? 1 : 0), layerOptions);
    destination.standIn(survey.layer);
    this.#renderer.state.buffers.depth.setMask(true);
    this.#renderer.clear(false, true, true);
    this.#maskColor(true);
    this.#walk.asker = asker;
    try {
      this.#renderWithin(world, camera);
    } finally {
      this.#walk.asker = this.#walk.last = null;
      this.#maskColor(false);
      destination.restore();
    }
  }

  // A shader may not read the depth buffer that it is tested against, so it gets a copy.
  #worldDepth() {
    const destination = this.#destination;
    const survey = this.#survey;
    if (!survey.depth) {
      survey.depth = destination.spare("depth", depthOptions);
      this.#renderer.setRenderTarget(survey.layer);
      destination.copyTo(survey.depth, this.#renderer.getContext().DEPTH_BUFFER_BIT);
      destination.restore();
    }
    return survey.depth.depthTexture;
  }

  #prepare(batch, camera, isInLayer) {
    const depth = batch.scene._hasSoft ? this.#worldDepth() : null;
    batch.prepare(this.#renderer, camera, this.#destination.viewport.w, depth, isInLayer);
  }

  #drawMesh(mesh, world, camera) {
    this.#renderer.renderBufferDirect(camera, world, mesh.geometry, mesh.material, mesh, null);
  }

  #drawRun({ first }, world, camera) {
    if (first.isDrawn) return;
    first.isDrawn = true;
    const destination = this.#destination;
    const { layer } = this.#survey;
    const gl = this.#renderer.getContext();
    for (let place = first; place; place = place.next) this.#prepare(place.batch, camera, true);
    const backdrop = destination.copyPicture();

    destination.standIn(layer);
    this.#maskColor(false);
    for (let i = 0; i < layer.textures.length; i++) gl.clearBufferfv(gl.COLOR, i, NO_LIGHT);
    for (let place = first; place; place = place.next)
      this.#drawMesh(place.batch.mesh, world, camera);
    if (layer.samples) this.#renderWithin(this.#emptyWorld, camera); // whose end merges the samples
    destination.restore();
    this.#layOver(first.batch, backdrop, world, camera);
  }

  #layOver({ scene, mesh }, backdrop, world, camera) {
    const { isScreen, colorSpace } = this.#destination;
    const { textures } = this.#survey.layer;
    const { material } = this.#overlay;
    const { uniforms } = material;
    material.toneMapped = mesh.material.toneMapped;
    uniforms.layer.value = textures[0];
    uniforms.fogCover.value = textures.at(-1);
    uniforms.backdrop.value = backdrop;
    uniforms.hasFog.value = Boolean(world.fog);
    if (world.fog) uniforms.fogLight.value.copy(world.fog.color);
    uniforms.isSrgb.value = scene.isSrgb;
    const showsLight = scene.isSrgb && colorSpace === THREE.LinearSRGBColorSpace;
    uniforms.isEncoded.value = isScreen && !showsLight;
    this.#drawMesh(this.#overlay, world, camera);
  }
}

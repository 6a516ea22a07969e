// A partsort scene as an object for three.js. docs/web.md describes it.

import * as THREE from "three";
import { Batch } from "./three-batch.js";
import { Compositor } from "./three-compositor.js";

const toLocal = new THREE.Matrix4();
const transposed = new THREE.Matrix3();
const vector = new THREE.Vector3();
const localCamera = { eye: [0, 0, 0], forward: [0, 0, 0] };

// The camera in the object's frame, where depths have the order that they have in the world.
function cameraWithin({ matrixWorld }, camera) {
  toLocal.copy(matrixWorld).invert();
  transposed.setFromMatrix4(matrixWorld).transpose();
  camera.getWorldPosition(vector).applyMatrix4(toLocal).toArray(localCamera.eye);
  camera.getWorldDirection(vector).applyMatrix3(transposed);
  vector.normalize().toArray(localCamera.forward);
  return localCamera;
}

// Add it to a scene, place it as any object, and call `update` before each render.
export class Particles extends THREE.Mesh {
  #scene;
  #batch;
  #compositors = new Set();

  // `scene` is from partsort.js's loadScene.
  constructor(scene) {
    if (!scene?._play) throw new TypeError("Particles takes what `await loadScene(bytes)` gives");
    super();
    this.#scene = scene;
    this.#batch = new Batch(scene, this);
    this.frustumCulled = false;
    this.boundingBox = null;
  }

  // Plays the frame at that time, in order for that THREE.Camera.
  update(timeUs, camera, instances) {
    this.updateWorldMatrix(true, false);
    this.boundingBox = null;
    if (this.matrixWorld.determinant() === 0) this.#batch.clear();
    else this.#batch.take(this.#scene._play(timeUs, cameraWithin(this, camera), instances));
  }

  // THREE.Box3 calls this when it finds no boundingBox.
  computeBoundingBox() {
    this.boundingBox = this.#batch.box();
  }

  onBeforeRender(renderer, world, camera, _geometry, material) {
    if (!renderer.isWebGLRenderer)
      throw new Error("partsort's Particles need THREE.WebGLRenderer, and not WebGPURenderer");
    const compositor = Compositor.of(renderer);
    this.#compositors.add(compositor);
    // A world's overrideMaterial cannot place the quads.
    this.#batch.show(material === this.material && compositor.draw(this.#batch, world, camera));
  }

  onAfterRender() {
    this.#batch.show(true);
  }

  // The quads exist only on the GPU, so no ray can hit them.
  raycast() {}

  clone(recursive) {
    return new this.constructor(this.#scene).copy(this, recursive);
  }

  // A mesh's copy would share the geometry and the material, which hold the frame.
  copy(source, recursive) {
    THREE.Object3D.prototype.copy.call(this, source, recursive);
    this.#scene = source.#scene;
    this.#batch.copy(source.#batch);
    this.boundingBox = null;
    return this;
  }

  // Frees what it holds on the GPU.
  dispose() {
    for (const compositor of this.#compositors) compositor.forget(this.#batch);
    this.#compositors.clear();
    this.#batch.dispose();
  }
}

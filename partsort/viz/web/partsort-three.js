// A partsort scene as an object for three.js. docs/web.md describes it.

import * as THREE from "three";
import { Batch } from "./three-batch.js";
import { Compositor } from "./three-compositor.js";
import { canSee, foresee, frustumOf, radiusOf } from "./three-culling.js";
import { Playlist } from "./three-playlist.js";

const toLocal = new THREE.Matrix4();
const transposed = new THREE.Matrix3();
const vector = new THREE.Vector3();

// Finds the camera in the object's frame, where depths have the order that they have in the world.
function findCameraWithin({ matrixWorld }, camera, localCamera) {
  toLocal.copy(matrixWorld).invert();
  transposed.setFromMatrix4(matrixWorld).transpose();
  camera.getWorldPosition(vector).applyMatrix4(toLocal).toArray(localCamera.eye);
  camera.getWorldDirection(vector).applyMatrix3(transposed);
  vector.normalize().toArray(localCamera.forward);
}

// Add it to a scene, place it as any object, and call `update` before each render.
export class Particles extends THREE.Mesh {
  #scene;
  #batch;
  #compositors = new Set();
  #playlist = null; // while it is null, the file's own instances play
  #box = new THREE.Box3(); // holds the frame, whether that has been played or put off
  #sphere = new THREE.Sphere();
  #request = { timeUs: 0, camera: { eye: [0, 0, 0], forward: [0, 0, 0] }, instances: null };
  #isPutOff = false;

  // `scene` is from partsort.js's loadScene.
  constructor(scene) {
    if (!scene?._play) throw new TypeError("Particles takes what `await loadScene(bytes)` gives");
    super();
    // three.js asks for the geometry once a camera may see the object, and before it uploads any.
    // So a frame that was put off is there in time for a mirror, or for any other camera.
    let geometry;
    Object.defineProperty(this, "geometry", {
      get: () => (this.#catchUp(), geometry),
      set: (given) => (geometry = given),
    });
    this.#scene = scene;
    this.#batch = new Batch(scene, this);
    if (scene._isList) this.#playlist = new Playlist(scene);
    this.boundingBox = null;
  }

  // Starts an instance of a file, and gives its handle.
  play(index = 0, options = {}) {
    const playlist = this.#playlist ?? new Playlist(this.#scene);
    const handle = playlist.play(index, options);
    this.#playlist = playlist;
    return handle;
  }

  // Plays the frame at that time, in order for that THREE.Camera.
  update(timeUs, camera, instances) {
    const request = this.#request;
    const time = this.#scene._microseconds("timeUs", timeUs);
    this.#playlist?.advance(Number(time));
    const started = this.#playlist?.instances;
    if (instances && started?.length)
      throw new Error("update takes no instances while some that `play` started are playing");
    this.updateWorldMatrix(true, false);
    this.boundingBox = null;
    this.#isPutOff = false;
    if (this.matrixWorld.determinant() === 0) {
      this.#batch.clear();
      this.#box.makeEmpty();
      return;
    }
    request.timeUs = time;
    request.instances = instances ?? started;
    findCameraWithin(this, camera, request.camera);
    // The caller may change its own list after this call, so that frame cannot wait.
    const canWait = !instances && foresee(this.#box, this.#scene.files, started);
    this.#isPutOff = canWait && !this.#isSeenBy(camera);
    if (!this.#isPutOff) this.#playFrame();
  }

  #playFrame() {
    const { timeUs, camera, instances } = this.#request;
    this.#isPutOff = false;
    const frame = this.#scene._play(timeUs, camera, instances);
    this.#box.min.fromArray(frame.floats, frame.firstOfBox);
    this.#box.max.fromArray(frame.floats, frame.firstOfBox + 3);
    this.#batch.take(frame);
  }

  #catchUp() {
    if (this.#isPutOff) this.#playFrame();
  }

  #isSeenBy(camera) {
    return !this.frustumCulled || this.intersectsFrustum(frustumOf(camera));
  }

  // Newer releases of three.js cull by this.
  intersectsFrustum(frustum) {
    return canSee(frustum, this.#box, this.matrixWorld);
  }

  // Older releases cull by this. Its centre orders the object among transparent ones, and so stays
  // at the object's own position.
  get boundingSphere() {
    this.#sphere.radius = radiusOf(this.#box, this.matrixWorld);
    return this.#sphere;
  }

  // THREE.Box3 calls this when it finds no boundingBox.
  computeBoundingBox() {
    this.#catchUp();
    this.boundingBox = this.#box.clone();
  }

  onBeforeRender(renderer, world, camera, _geometry, material) {
    if (!renderer.isWebGLRenderer)
      throw new Error("partsort's Particles need THREE.WebGLRenderer, and not WebGPURenderer");
    const compositor = Compositor.of(renderer);
    this.#compositors.add(compositor);
    // A world's overrideMaterial cannot place the quads.
    const isDrawn = material === this.material && this.#isSeenBy(camera);
    this.#batch.show(isDrawn && compositor.draw(this.#batch, world, camera));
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
    source.#catchUp();
    this.#isPutOff = false;
    this.#scene = source.#scene;
    this.#playlist = source.#playlist && new Playlist(this.#scene);
    this.#box.copy(source.#box);
    this.#batch.copy(source.#batch);
    this.boundingBox = null;
    return this;
  }

  // Frees what it holds on the GPU.
  dispose() {
    this.#isPutOff = false;
    for (const compositor of this.#compositors) compositor.forget(this.#batch);
    this.#compositors.clear();
    this.#batch.dispose();
  }
}

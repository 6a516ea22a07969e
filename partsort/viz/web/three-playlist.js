// The instances that a game has started with Particles.play, and their paths.
//
// A call between two updates takes effect at the time of the later one. That is the frame for which
// a game is placing its objects.

import * as THREE from "three";

const ID_COUNT = 2 ** 21;
const OPTIONS = "start_us stop_us position rotation scale seed tint density".split(" ");
const NO_OPTIONS = {};

// A copy of a list, or of one of three.js's vectors, quaternions or colours, at any depth.
function snapshot(given) {
  const isList = typeof given === "object" && given?.[Symbol.iterator];
  return isList ? Array.from(given, snapshot) : given;
}

// Fills a THREE.Vector3 or a THREE.Quaternion from another, or from a list.
function read(target, name, given) {
  const count = target.isQuaternion ? 4 : 3;
  if (target.isQuaternion ? given?.isQuaternion : given?.isVector3) target.copy(given);
  else target.fromArray(given?.length === count ? given : []);
  const { x, y, z, w = 0 } = target;
  const { isFinite } = Number;
  if (!(isFinite(x) && isFinite(y) && isFinite(z) && isFinite(w)))
    throw new TypeError(`moveTo's ${name} must be ${count} finite numbers, as a vector or a list`);
  if (target.isQuaternion && !target.length())
    throw new RangeError("moveTo's rotation must be 4 finite numbers that are not all 0");
  return target;
}

function dropFirst(list, count) {
  for (let i = count; i < list.length; i++) list[i - count] = list[i];
  list.length -= count;
}

// A path as partsort.js takes it. It grows at its end, and is cut at its start.
class Path {
  times_us = [];
  positions = [];
  rotations = null;
  teleports = [];

  // The new sample replaces those that are not earlier, as under a clock that is paused.
  add(timeUs, position, rotation, isTeleport) {
    const { times_us: times, positions, teleports } = this;
    while (times.at(-1) >= timeUs) times.pop();
    for (; teleports.at(-1) >= times.length; teleports.pop()) isTeleport = true;
    const index = times.push(timeUs) - 1;
    if (isTeleport && index) teleports.push(index);
    position.toArray(positions, 3 * index).length = 3 * times.length;
    if (!this.rotations && rotation.w !== 1) this.rotations = times.flatMap(() => [0, 0, 0, 1]);
    if (this.rotations) rotation.toArray(this.rotations, 4 * index).length = 4 * times.length;
  }

  // Keeps all that is needed from that time on.
  dropBefore(timeUs) {
    const { times_us: times, teleports } = this;
    let count = 0;
    while (times[count + 1] < timeUs) count++;
    if (!count) return;
    dropFirst(times, count);
    dropFirst(this.positions, 3 * count);
    if (this.rotations) dropFirst(this.rotations, 4 * count);
    while (teleports[0] <= count) dropFirst(teleports, 1);
    for (let i = 0; i < teleports.length; i++) teleports[i] -= count;
  }
}

const givenPosition = new THREE.Vector3();
const givenRotation = new THREE.Quaternion();

// One instance, from `play` until its last particle has died.
class Playing {
  isDone = false;
  isStopping = false;
  #scene;
  #endUs = null; // null while it has to be worked out
  #lastUs = Infinity; // of the last update
  // The instance's own placing, which a path lies within.
  #origin;
  #unturn;
  // The path's pose at the last update, and at the next.
  #pose = { position: new THREE.Vector3(), rotation: new THREE.Quaternion() };
  #next = { position: new THREE.Vector3(), rotation: new THREE.Quaternion() };
  #isMoving = false;
  #isTeleport = false;

  constructor(scene, instance) {
    this.#scene = scene;
    this.instance = instance;
    this.#origin = new THREE.Vector3(...instance.position);
    this.#unturn = new THREE.Quaternion(...instance.rotation).normalize().invert();
  }

  moveTo(position, options = NO_OPTIONS) {
    const { rotation, teleport = false } = options;
    for (const key in options)
      if (key !== "rotation" && key !== "teleport")
        throw new TypeError(`moveTo's options has a key "${key}"; it takes rotation, teleport`);
    read(givenPosition, "position", position).sub(this.#origin).applyQuaternion(this.#unturn);
    if (rotation !== undefined) {
      read(givenRotation, "rotation", rotation).normalize();
      this.#next.rotation.multiplyQuaternions(this.#unturn, givenRotation);
    }
    this.#next.position.copy(givenPosition).divideScalar(this.instance.scale || 1);
    this.#isMoving = true;
    this.#isTeleport ||= teleport;
  }

  #addSample(timeUs) {
    const path = (this.instance.path ??= new Path());
    const pose = this.#pose, next = this.#next;
    // An emitter that had stood still sets out at the last update, and not at its last move.
    if (this.#lastUs < timeUs && path.times_us.at(-1) !== this.#lastUs)
      path.add(this.#lastUs, pose.position, pose.rotation, false);
    pose.position.copy(next.position);
    pose.rotation.copy(next.rotation);
    path.add(timeUs, pose.position, pose.rotation, this.#isTeleport);
    this.#isMoving = this.#isTeleport = false;
  }

  advance(timeUs) {
    const { instance } = this;
    instance.start_us ??= timeUs;
    if (this.isStopping && timeUs < instance.stop_us) {
      instance.stop_us = timeUs;
      this.#endUs = null;
    }
    this.isStopping = false;
    if (this.#isMoving) this.#addSample(timeUs);
    instance.path?.dropBefore(timeUs - this.#scene._pathReachesUs[instance.scene]);
    this.#lastUs = timeUs;
    this.#endUs ??= this.#scene._endOf(instance, "the instance");
    this.isDone = timeUs >= this.#endUs;
  }
}

export class Playlist {
  #scene;
  #playing = [];
  #usedIds = new Set();
  #playCount = 0;
  instances = []; // as partsort.js takes them

  constructor(scene) {
    this.#scene = scene;
  }

  // Ids go round, so the steady order never takes a new particle for one that has just died.
  #freeId() {
    if (this.#usedIds.size === ID_COUNT) throw new RangeError("2^21 instances are playing already");
    while (this.#usedIds.has(this.#playCount % ID_COUNT)) this.#playCount++;
    return this.#playCount % ID_COUNT;
  }

  play(index, options) {
    const fileCount = this.#scene.files.length;
    if (!Number.isInteger(index) || index < 0 || index >= fileCount)
      throw new RangeError(`play takes a file's index, from 0 to ${fileCount - 1}, not ${index}`);
    const instance = {
      id: this.#freeId(),
      scene: index,
      seed: this.#playCount,
      stop_us: Infinity,
      position: [0, 0, 0],
      rotation: [0, 0, 0, 1],
      scale: 1,
    };
    for (const [key, value] of Object.entries(options)) {
      if (!OPTIONS.includes(key))
        throw new TypeError(`options has a key "${key}"; it takes ${OPTIONS.join(", ")}`);
      if (value !== undefined) instance[key] = snapshot(value);
    }
    this.#scene._endOf(instance, "options"); // refuses bad options here, and not in every update
    const playing = new Playing(this.#scene, instance);
    this.#playCount++;
    this.#usedIds.add(instance.id);
    this.#playing.push(playing);
    return {
      moveTo: playing.moveTo.bind(playing),
      stop: () => void (playing.isStopping = true),
      get isDone() {
        return playing.isDone;
      },
    };
  }

  // Carries out the calls since the last update, and forgets the instances that are over.
  advance(timeUs) {
    const all = this.#playing;
    let kept = 0;
    for (let i = 0; i < all.length; i++) {
      const playing = all[i];
      playing.advance(timeUs);
      if (playing.isDone) {
        this.#usedIds.delete(playing.instance.id);
      } else {
        this.instances[kept] = playing.instance;
        all[kept++] = playing;
      }
    }
    all.length = this.instances.length = kept;
  }
}

// partsort's C core as one ES module, for browsers and node. It gives the bytes that Python's
// player gives. docs/web.md describes it.

import CORE_GZIP_BASE64 from "./partsort.wasm";

const CAMERA_BYTES = 48;
const INSTANCE_BYTES = 96;
const ORIGIN = [0, 0, 0];
const NO_ROTATION = [0, 0, 0, 1];
const NEVER_US = 2n ** 63n - 1n;
const INSTANCE_KEYS = ["id", "start_us", "stop_us", "position", "rotation", "scale", "seed"];

let compiledCore;

async function compileCore() {
  if (!globalThis.WebAssembly) throw new Error("This browser has no WebAssembly to run partsort.");
  const zipped = Uint8Array.from(atob(CORE_GZIP_BASE64), (letter) => letter.charCodeAt(0));
  // Not a Blob, which WebKit forbids a worker from a data: URL to read.
  const stream = new Response(zipped).body.pipeThrough(new DecompressionStream("gzip"));
  return WebAssembly.compile(await new Response(stream).arrayBuffer());
}

function microseconds(name, time) {
  const whole = Number.isFinite(time) ? BigInt(Math.round(time)) : time;
  if (typeof whole !== "bigint" || BigInt.asIntN(64, whole) !== whole)
    throw new RangeError(`${name} must be microseconds that fit 64 bits, not ${time}`);
  return whole;
}

// Writes doubles into a DataView, from any list or iterable.
function writeNumbers(memory, address, name, given, count) {
  let written = 0;
  for (const number of given?.[Symbol.iterator] ? given : []) {
    if (written < count && Number.isFinite(number))
      memory.setFloat64(address + 8 * written++, number, true);
    else written = Infinity;
  }
  if (written !== count)
    throw new TypeError(`${name} must be ${count} finite numbers, not ${JSON.stringify(given)}`);
}

function writeCamera(memory, address, camera) {
  writeNumbers(memory, address, "the camera's eye", camera?.eye, 3);
  writeNumbers(memory, address + 24, "the camera's forward", camera.forward, 3);
  for (let at = address + 24; at < address + CAMERA_BYTES; at += 8)
    if (memory.getFloat64(at, true)) return;
  throw new RangeError("the camera's forward must have a direction");
}

// With the layout of ps_instance. An error's text goes on from the instance's name.
function writeInstance(memory, address, instance) {
  for (const key in instance)
    if (!INSTANCE_KEYS.includes(key))
      throw new TypeError(` has a key "${key}"; it takes ${INSTANCE_KEYS.join(", ")}`);
  if (!Number.isInteger(instance?.id) || instance.id !== instance.id >>> 0)
    throw new TypeError(" needs an id, a whole number from 0");
  const { id, start_us = 0, stop_us = Infinity, seed = id } = instance;
  const { position = ORIGIN, rotation = NO_ROTATION, scale = 1 } = instance;
  const stop = stop_us === Infinity ? NEVER_US : microseconds(".stop_us", stop_us);
  memory.setBigInt64(address, microseconds(".start_us", start_us), true);
  memory.setBigInt64(address + 8, stop, true);
  writeNumbers(memory, address + 16, ".position", position, 3);
  writeNumbers(memory, address + 40, ".rotation", rotation, 4);
  if (!Number.isFinite(scale)) throw new TypeError(`.scale must be a finite number, not ${scale}`);
  memory.setFloat64(address + 72, scale, true);
  if (typeof seed !== "bigint" && !Number.isInteger(Number(seed)))
    throw new TypeError(`.seed must be a whole number, not ${seed}`);
  memory.setBigUint64(address + 80, BigInt(seed), true);
  memory.setUint32(address + 88, id, true);
  memory.setUint32(address + 92, 0);
}

function writeInstances(memory, address, instances) {
  for (let index = 0; index < instances.length; index++) {
    try {
      writeInstance(memory, address + index * INSTANCE_BYTES, instances[index]);
    } catch (error) {
      throw new error.constructor(`instances[${index}]${error.message}`);
    }
  }
}

// One instance of the module, with memory of its own. csrc/wasm has the functions that it calls.
class Core {
  #views = {};

  constructor(exports) {
    this.exports = exports;
    exports._initialize();
  }

  // Views of the whole memory, which are made anew only when it has grown.
  get views() {
    const { buffer } = this.exports.memory;
    if (this.#views.words?.buffer !== buffer) {
      const [words, floats] = [new Uint32Array(buffer), new Float32Array(buffer)];
      this.#views = { words, floats, memory: new DataView(buffer) };
    }
    return this.#views;
  }

  #throwIf(fault) {
    if (!fault) return;
    const text = new Uint8Array(this.exports.memory.buffer, fault);
    throw new Error(new TextDecoder().decode(text.subarray(0, text.indexOf(0))));
  }

  // Copies a typed array into the core's memory, and gives its address.
  put({ buffer, byteOffset, byteLength }) {
    const address = this.exports.take_memory(byteLength) >>> 0;
    if (!address) throw new RangeError("there is not enough memory for so many particles");
    const bytes = new Uint8Array(buffer, byteOffset, byteLength);
    new Uint8Array(this.exports.memory.buffer).set(bytes, address);
    return address;
  }

  // Calls a function that can fail. Typed arrays are passed as addresses that last for the call.
  call(name, ...values) {
    const lent = [];
    const lend = (array) => {
      const address = this.put(array);
      lent.push(address);
      return address;
    };
    try {
      const given = values.map((value) => (ArrayBuffer.isView(value) ? lend(value) : value));
      this.#throwIf(this.exports[name](...given));
    } finally {
      for (const address of lent) this.exports.return_memory(address);
    }
  }

  // A copy of the bytes of one of the core's results.
  read(name) {
    const { buffer } = this.exports.memory;
    const [address, size] = new Uint32Array(buffer, this.exports[name](), 2);
    return new Uint8Array(buffer, address, size).slice();
  }

  // Gives whether the scene is in linear light, to be encoded as sRGB.
  load(bytes) {
    this.call("load_scene", bytes, bytes.byteLength);
    return Boolean(this.exports.is_srgb());
  }

  // Gives a copy of the scene's ps_gpu_data.
  gpuData(mostSide) {
    this.call("make_gpu_data", mostSide);
    const { buffer } = this.exports.memory;
    const copy = (address, size) => new Uint8Array(buffer, address, size).slice();
    const [looks, lookTexels, ...rest] = new Uint32Array(buffer, this.exports.last_gpu_data(), 9);
    const [width, height] = rest.splice(-2);
    const mipmaps = rest.map((address, i) => copy(address, 4 * (width >> i) * (height >> i)));
    return { looks: copy(looks, 16 * lookTexels), atlas: { width, height, mipmaps } };
  }

  play(timeUs, camera, instances, withIdentities) {
    const time = microseconds("timeUs", timeUs);
    if (instances && !Array.isArray(instances)) throw new TypeError("instances must be an array");
    const count = instances ? instances.length : 0;
    const request = this.exports.request_memory(CAMERA_BYTES + count * INSTANCE_BYTES) >>> 0;
    if (!request) throw new RangeError("there is not enough memory for so many instances");
    const table = instances ? request + CAMERA_BYTES : 0;
    writeCamera(this.views.memory, request, camera);
    if (instances) writeInstances(this.views.memory, table, instances);
    this.#throwIf(this.exports.play_frame(time, request, table, count, withIdentities));
  }

  // Says where the last frame lies in the memory, in words. That holds until the next call.
  findFrame() {
    const sprites = this.exports.last_sprites() >>> 2;
    const draws = this.exports.last_draws() >>> 2;
    const frame = this.views;
    frame.firstSprite = frame.words[sprites] >>> 2;
    frame.spriteWordCount = frame.words[sprites + 1] >>> 2;
    frame.firstDraw = frame.words[draws] >>> 2;
    frame.drawWordCount = frame.words[draws + 1] >>> 2;
    return frame;
  }
}

// For partsort's own viewer. It may change in any release.
export async function _startCore() {
  compiledCore ??= compileCore();
  return new Core((await WebAssembly.instantiate(await compiledCore)).exports);
}

// Loads a .pscene from a Uint8Array or an ArrayBuffer. Each call gives a player of its own.
export async function loadScene(bytes) {
  if (!ArrayBuffer.isView(bytes) && !(bytes instanceof ArrayBuffer))
    throw new TypeError("loadScene takes the bytes of a .pscene, as a Uint8Array");
  const core = await _startCore();
  let made;
  const gpuData = (mostSide) => {
    if (made?.mostSide !== mostSide) made = { mostSide, ...core.gpuData(mostSide) };
    return made;
  };
  return {
    isSrgb: core.load(ArrayBuffer.isView(bytes) ? bytes : new Uint8Array(bytes)),
    maxTextureSize: 4096,
    get looks() {
      return gpuData(this.maxTextureSize).looks;
    },
    get atlas() {
      return gpuData(this.maxTextureSize).atlas;
    },
    frame(timeUs, camera, instances) {
      core.play(timeUs, camera, instances, false);
      return { sprites: core.read("last_sprites"), draws: core.read("last_draws") };
    },
    // These two are for partsort-three.js, and may change in any release.
    _hasSoft: Boolean(core.exports.has_soft_look()),
    _play(timeUs, camera, instances) {
      core.play(timeUs, camera, instances, false);
      return core.findFrame();
    },
  };
}

// partsort's C core as one ES module, for browsers and node. It gives the bytes that Python's
// player gives. docs/web.md describes it.

import CORE_GZIP_BASE64 from "./partsort.wasm";

const INSTANCE_BYTES = 96;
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

function finiteNumbers(name, given, count) {
  const numbers = Array.from(given ?? []);
  if (numbers.length !== count || !numbers.every(Number.isFinite))
    throw new TypeError(`${name} must be ${count} finite numbers, not ${JSON.stringify(given)}`);
  return numbers;
}

function packedCamera(camera) {
  const eye = finiteNumbers("the camera's eye", camera?.eye, 3);
  const forward = finiteNumbers("the camera's forward", camera.forward, 3);
  if (!Math.hypot(...forward)) throw new RangeError("the camera's forward must have a direction");
  return new Float64Array([...eye, ...forward]);
}

// With the layout of ps_instance.
function packedInstances(instances) {
  const packed = new DataView(new ArrayBuffer(instances.length * INSTANCE_BYTES));
  instances.forEach((instance, index) => {
    const name = `instances[${index}]`;
    const unknown = Object.keys(instance).find((key) => !INSTANCE_KEYS.includes(key));
    if (unknown)
      throw new TypeError(`${name} has a key "${unknown}"; it takes ${INSTANCE_KEYS.join(", ")}`);
    const { id, start_us = 0, stop_us = Infinity, seed = id } = instance;
    const { position = [0, 0, 0], rotation = [0, 0, 0, 1], scale = 1 } = instance;
    if (id !== id >>> 0) throw new TypeError(`${name} needs an id, a whole number from 0`);
    const at = index * INSTANCE_BYTES;
    const stop = stop_us === Infinity ? NEVER_US : microseconds(`${name}.stop_us`, stop_us);
    packed.setBigInt64(at, microseconds(`${name}.start_us`, start_us), true);
    packed.setBigInt64(at + 8, stop, true);
    const placement = [
      ...finiteNumbers(`${name}.position`, position, 3),
      ...finiteNumbers(`${name}.rotation`, rotation, 4),
      ...finiteNumbers(`${name}.scale`, [scale], 1),
    ];
    placement.forEach((number, i) => packed.setFloat64(at + 16 + 8 * i, number, true));
    packed.setBigUint64(at + 80, BigInt(seed), true);
    packed.setUint32(at + 88, id, true);
  });
  return packed;
}

// One instance of the module, with memory of its own. csrc/wasm has the functions that it calls.
class Core {
  constructor(exports) {
    this.exports = exports;
    exports._initialize();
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
      const fault = this.exports[name](...values.map((v) => (ArrayBuffer.isView(v) ? lend(v) : v)));
      if (fault) {
        const text = new Uint8Array(this.exports.memory.buffer, fault);
        throw new Error(new TextDecoder().decode(text.subarray(0, text.indexOf(0))));
      }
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
    const table = instances ? [packedInstances(instances), instances.length] : [0, 0];
    const time = microseconds("timeUs", timeUs);
    this.call("play_frame", time, packedCamera(camera), ...table, withIdentities);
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
  };
}

// partsort's C core as one ES module, for browsers and node. It gives the bytes that Python's
// player gives. docs/web.md describes it.

import CORE_GZIP_BASE64 from "./partsort.wasm";
import { CAMERA_BYTES, microseconds, sizeOfInstances, writeCamera, writeInstances } from "./core-requests.js";

const NO_INSTANCES = [];
const NEVER_US = 2 ** 63;
const nameInList = (index) => `instances[${index}]`;

let compiledCore;

async function compileCore() {
  if (!globalThis.WebAssembly) throw new Error("This browser has no WebAssembly to run partsort.");
  const zipped = Uint8Array.from(atob(CORE_GZIP_BASE64), (letter) => letter.charCodeAt(0));
  // Not a Blob, which WebKit forbids a worker from a data: URL to read.
  const stream = new Response(zipped).body.pipeThrough(new DecompressionStream("gzip"));
  return WebAssembly.compile(await new Response(stream).arrayBuffer());
}

// One instance of the module, with memory of its own. csrc/wasm has the functions that it calls.
class Core {
  #views = {};
  #fileCount = 0;
  #otherViews = new Map(); // the address of each view that `reorder` was given

  constructor(exports) {
    this.exports = exports;
    exports._initialize();
  }

  // Views of the whole memory, which are made anew only when it has grown.
  get views() {
    const { buffer } = this.exports.memory;
    if (this.#views.words?.buffer !== buffer) {
      const [words, floats] = [new Uint32Array(buffer), new Float32Array(buffer)];
      const doubles = new Float64Array(buffer);
      this.#views = { words, floats, doubles, memory: new DataView(buffer) };
    }
    return this.#views;
  }

  #text(address) {
    const text = new Uint8Array(this.exports.memory.buffer, address >>> 0);
    return new TextDecoder().decode(text.subarray(0, text.indexOf(0)));
  }

  #throwIf(fault, name) {
    if (fault) throw new Error((name ? `${name}: ` : "") + this.#text(fault));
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

  // Loads typed arrays. Gives whether the scene is in linear light, to be encoded as sRGB.
  load(...files) {
    const listed = Uint32Array.from(files.flatMap((bytes) => [this.put(bytes), bytes.byteLength]));
    try {
      this.call("load_scenes", listed, files.length);
    } finally {
      for (let i = 0; i < listed.length; i += 2) this.exports.return_memory(listed[i]);
    }
    this.#fileCount = files.length;
    return Boolean(this.exports.is_srgb());
  }

  // Gives each file's ps_file_info and names, and how far back the file reads a path.
  files() {
    const { exports, views: { memory, doubles } } = this;
    const cornerAt = (address) => [...doubles.subarray(address / 8, address / 8 + 3)];
    const boundsAt = (address) => [cornerAt(address), cornerAt(address + 24)];
    const files = Array.from({ length: this.#fileCount }, (_, index) => {
      const info = exports.file_info(index) >>> 0;
      const duration = Number(memory.getBigInt64(info, true));
      return {
        duration_us: duration < NEVER_US ? duration : Infinity,
        bounds: boundsAt(info + 8),
        instance_bounds: boundsAt(info + 56),
        effect_names: [],
      };
    });
    const pathReachesUs = files.map(() => 0);
    for (let layer = 0; layer < exports.layer_count(); layer++) {
      const [file, name] = [exports.file_of_layer(layer), exports.name_of_layer(layer)];
      files[file].effect_names.push((name && this.#text(name)) || null);
      pathReachesUs[file] = Math.max(pathReachesUs[file], exports.path_reach_us(layer));
    }
    return { files, pathReachesUs };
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

  // Writes the instances after room for a camera, and gives the address of that room.
  #request(instances, nameOf) {
    const size = CAMERA_BYTES + sizeOfInstances(instances);
    const request = size < 2 ** 31 && this.exports.request_memory(size) >>> 0;
    if (!request) throw new RangeError("there is not enough memory for so many instances");
    writeInstances(this.views, request + CAMERA_BYTES, instances, this.#fileCount, nameOf);
    return request;
  }

  play(timeUs, camera, instances, withIdentities) {
    const time = microseconds("timeUs", timeUs);
    if (instances && !Array.isArray(instances)) throw new TypeError("instances must be an array");
    const listed = instances || NO_INSTANCES;
    const request = this.#request(listed, nameInList);
    const table = instances ? request + CAMERA_BYTES : 0;
    writeCamera(this.views.memory, request, camera);
    const fault = this.exports.play_frame(time, request, table, listed.length, withIdentities);
    const faulty = this.exports.faulty_instance();
    this.#throwIf(fault, faulty >= 0 && nameInList(faulty));
  }

  reorder(camera, view) {
    if (!Number.isInteger(view) || view < 1)
      throw new RangeError(`view must be a whole number from 1, not ${view}`);
    const request = this.#request(NO_INSTANCES);
    writeCamera(this.views.memory, request, camera);
    if (!this.#otherViews.get(view)) this.#otherViews.set(view, this.exports.new_view());
    this.#throwIf(this.exports.order_frame(this.#otherViews.get(view), request));
  }

  // Checks an instance, and gives the time from which it has no particle.
  endOf(instance, name) {
    const address = this.#request([instance], () => name) + CAMERA_BYTES;
    this.#throwIf(this.exports.check_instance(address), name);
    return this.exports.instance_end_us(address);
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
    frame.firstOfBox = this.exports.last_box() >>> 2;
    return frame;
  }
}

// For partsort's own viewer. It may change in any release.
export async function _startCore() {
  compiledCore ??= compileCore();
  return new Core((await WebAssembly.instantiate(await compiledCore)).exports);
}

function bytesOf(file) {
  if (ArrayBuffer.isView(file)) return file;
  if (file instanceof ArrayBuffer) return new Uint8Array(file);
  throw new TypeError("loadScene takes the bytes of a .pscene as a Uint8Array, or a list of those");
}

// An error names the file, if one alone is at fault.
function loadList(core, files) {
  try {
    return core.load(...files);
  } catch (error) {
    for (const [index, file] of files.entries()) {
      try {
        core.load(file);
      } catch ({ message }) {
        throw new Error(`files[${index}]: ${message}`);
      }
    }
    throw error;
  }
}

// Loads the bytes of a .pscene, or a list of those. Each call gives a player of its own.
export async function loadScene(given) {
  const isList = Array.isArray(given);
  const bytes = isList ? given.map(bytesOf) : bytesOf(given);
  const core = await _startCore();
  const isSrgb = isList ? loadList(core, bytes) : core.load(bytes);
  const { files, pathReachesUs } = core.files();
  let made;
  const gpuData = (mostSide) => {
    if (made?.mostSide !== mostSide) made = { mostSide, ...core.gpuData(mostSide) };
    return made;
  };
  return {
    isSrgb,
    files,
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
    reorder(camera, view = 1) {
      core.reorder(camera, view);
      return core.read("last_draws");
    },
    // The rest is for partsort-three.js, and may change in any release.
    _isList: isList,
    _pathReachesUs: pathReachesUs,
    _microseconds: microseconds,
    _endOf: (instance, name) => core.endOf(instance, name),
    _hasSoft: Boolean(core.exports.has_soft_look()),
    _play(timeUs, camera, instances) {
      core.play(timeUs, camera, instances, false);
      return core.findFrame();
    },
  };
}

// A frame's camera and instances, checked and written into the core's memory.
//
// The text of an error about an instance goes on from the instance's name.

export const CAMERA_BYTES = 48;
// The layout of ps_instance, which csrc/wasm/instances.c asserts.
const INSTANCE_BYTES = 176;
const [STOP, POSITION, ROTATION, SCALE, SEED, ID, SCENE] = [8, 16, 40, 72, 80, 88, 92];
const [TINT, DENSITY, STEPS, PATH, HAS_TINT, HAS_DENSITY] = [96, 128, 136, 148, 168, 169];
const [TIMES, VALUES, ROTATIONS, JUMPS] = [4, 8, 12, 16]; // within the steps or the path
const [STEP_BYTES, MOST_SAMPLE_BYTES] = [16, 72];

const ORIGIN = [0, 0, 0];
const NO_ROTATION = [0, 0, 0, 1];
const NEVER_US = 2n ** 63n - 1n;
const INSTANCE_KEYS =
  "id scene start_us stop_us position rotation scale seed tint density path".split(" ");
const PATH_KEYS = ["times_us", "positions", "rotations", "teleports"];

export function microseconds(name, time) {
  const whole = Number.isFinite(time) ? BigInt(Math.round(time)) : time;
  if (typeof whole !== "bigint" || BigInt.asIntN(64, whole) !== whole)
    throw new RangeError(`${name} must be microseconds that fit 64 bits, not ${time}`);
  return whole;
}

const isList = (given) => Array.isArray(given) || ArrayBuffer.isView(given);

// Writes `count` doubles from any list or iterable, and gives whether it held just those.
function tryNumbers(memory, address, given, count) {
  let written = 0;
  if (isList(given)) {
    while (written < count && Number.isFinite(given[written]))
      memory.setFloat64(address + 8 * written, given[written++], true);
    return written === count && given.length === count;
  }
  for (const number of given?.[Symbol.iterator] ? given : []) {
    if (written === count || !Number.isFinite(number)) return false;
    memory.setFloat64(address + 8 * written++, number, true);
  }
  return written === count;
}

function notNumbers(name, given, count) {
  const shown = given?.[Symbol.iterator] && typeof given !== "string" ? `[${[...given]}]` : given;
  return new TypeError(`${name} must be ${count} finite numbers, not ${shown}`);
}

function writeNumbers(memory, address, name, given, count) {
  if (!tryNumbers(memory, address, given, count)) throw notNumbers(name, given, count);
}

export function writeCamera(memory, address, camera) {
  writeNumbers(memory, address, "the camera's eye", camera?.eye, 3);
  writeNumbers(memory, address + 24, "the camera's forward", camera.forward, 3);
  for (let at = address + 24; at < address + CAMERA_BYTES; at += 8)
    if (memory.getFloat64(at, true)) return;
  throw new RangeError("the camera's forward must have a direction");
}

function checkKeys(name, given, keys) {
  for (const key in given)
    if (!keys.includes(key))
      throw new TypeError(`${name} has a key "${key}"; it takes ${keys.join(", ")}`);
}

const isIndex = (given, count) => Number.isInteger(given) && given >= 0 && given < count;

// As tryNumbers, but only for an Array, and so fast enough for the many rows of paths.
function tryArray(doubles, at, row, width) {
  if (!Array.isArray(row) || row.length !== width) return false;
  for (let i = 0; i < width; i++) {
    const number = row[i];
    if (typeof number !== "number") return false;
    doubles[at + i] = number;
  }
  return true;
}

// The core checks that a path's numbers are finite, so a list of floats is only copied.
function writeRows({ memory, doubles }, address, name, given, count, width) {
  const isFlat = isList(given) && typeof given[0] === "number";
  if (!isList(given) || given.length !== (isFlat ? count * width : count)) {
    const wanted = `${width} numbers for each of the ${count} times`;
    throw new TypeError(`${name} must be a list with ${wanted}, either flat or in rows`);
  }
  if (isFlat) {
    if (!Array.isArray(given)) doubles.set(given, address / 8);
    else if (!tryArray(doubles, address / 8, given, count * width))
      throw new TypeError(`${name} must hold only numbers`);
    return;
  }
  for (let row = 0, at = address / 8; row < count; row++, at += width)
    if (!tryArray(doubles, at, given[row], width) && !tryNumbers(memory, 8 * at, given[row], width))
      throw notNumbers(`${name}[${row}]`, given[row], width);
}

function timeOf(given) {
  if (typeof given === "number") return Math.round(given);
  return typeof given === "bigint" ? Number(given) : NaN;
}

// This function and the next write their lists from `free` on, and give where those lists end.
function writePath(views, address, path, free) {
  const { memory, doubles, words } = views;
  const { times_us: times, positions, rotations, teleports } = path;
  if (!isList(times) || !times.length)
    throw new TypeError(".path.times_us must be a list of one or more times");
  checkKeys(".path", path, PATH_KEYS);
  const count = times.length;
  for (let i = 0, at = free / 8; i < count; i++) doubles[at + i] = timeOf(times[i]);
  memory.setUint32(address, count, true);
  memory.setUint32(address + TIMES, free, true);
  memory.setUint32(address + VALUES, (free += 8 * count), true);
  writeRows(views, free, ".path.positions", positions, count, 3);
  free += 24 * count;
  if (rotations) {
    memory.setUint32(address + ROTATIONS, free, true);
    writeRows(views, free, ".path.rotations", rotations, count, 4);
    free += 32 * count;
  }
  if (teleports === undefined || teleports === null) return free;
  if (!isList(teleports)) throw new TypeError(".path.teleports must be a list of samples' indices");
  const end = free + 8 * Math.ceil(count / 8);
  memory.setUint32(address + JUMPS, free, true);
  words.fill(0, free / 4, end / 4);
  for (let i = 0; i < teleports.length; i++) {
    if (!teleports[i] || !isIndex(teleports[i], count))
      throw new RangeError(`.path.teleports[${i}] must be from 1 to ${count - 1}`);
    memory.setUint8(free + teleports[i], 1);
  }
  return end;
}

function writeDensity({ memory, doubles }, address, density, free) {
  if (typeof density === "number") {
    memory.setFloat64(address + DENSITY, density, true);
    memory.setUint8(address + HAS_DENSITY, 1);
    return free;
  }
  const wanted = ".density must be a share, or a list of [time_us, share]";
  if (!Array.isArray(density)) throw new TypeError(wanted);
  const count = density.length;
  for (let i = 0, at = free / 8; i < count; i++) {
    if (density[i]?.length !== 2 || typeof density[i][1] !== "number") throw new TypeError(wanted);
    doubles[at + i] = timeOf(density[i][0]);
    doubles[at + count + i] = density[i][1];
  }
  memory.setUint32(address + STEPS, count, true);
  memory.setUint32(address + STEPS + TIMES, free, true);
  memory.setUint32(address + STEPS + VALUES, free + 8 * count, true);
  return free + STEP_BYTES * count;
}

function writeTint(memory, address, tint) {
  if (tryNumbers(memory, address + TINT, tint, 3)) memory.setFloat64(address + TINT + 24, 1, true);
  else if (!tryNumbers(memory, address + TINT, tint, 4)) throw notNumbers(".tint", tint, "3 or 4");
  memory.setUint8(address + HAS_TINT, 1);
}

// The instance's bytes must be zeros. Gives where its lists end.
function writeInstance(views, address, instance, fileCount, free) {
  const { memory } = views;
  checkKeys("", instance, INSTANCE_KEYS);
  if (!isIndex(instance?.id, 2 ** 21))
    throw new TypeError(" needs an id, a whole number from 0 and below 2^21");
  const { id, scene = 0, start_us = 0, stop_us = Infinity, seed = id } = instance;
  const { position = ORIGIN, rotation = NO_ROTATION, scale = 1, tint, density, path } = instance;
  if (!isIndex(scene, fileCount))
    throw new RangeError(`.scene must be from 0 to ${fileCount - 1}, not ${scene}`);
  const stop = stop_us === Infinity ? NEVER_US : microseconds(".stop_us", stop_us);
  memory.setBigInt64(address, microseconds(".start_us", start_us), true);
  memory.setBigInt64(address + STOP, stop, true);
  writeNumbers(memory, address + POSITION, ".position", position, 3);
  writeNumbers(memory, address + ROTATION, ".rotation", rotation, 4);
  if (!Number.isFinite(scale)) throw new TypeError(`.scale must be a finite number, not ${scale}`);
  memory.setFloat64(address + SCALE, scale, true);
  if (typeof seed !== "bigint" && !Number.isInteger(Number(seed)))
    throw new TypeError(`.seed must be a whole number, not ${seed}`);
  memory.setBigUint64(address + SEED, BigInt(seed), true);
  memory.setUint32(address + ID, id, true);
  memory.setUint32(address + SCENE, scene, true);
  if (tint !== undefined) writeTint(memory, address, tint);
  if (density !== undefined) free = writeDensity(views, address, density, free);
  return path === undefined || path === null ? free : writePath(views, address + PATH, path, free);
}

const lengthOf = (given) => (isList(given) ? given.length : 0);

// The most bytes that writeInstances takes.
export function sizeOfInstances(instances) {
  let size = INSTANCE_BYTES * instances.length;
  for (let i = 0; i < instances.length; i++) {
    size += STEP_BYTES * lengthOf(instances[i]?.density);
    size += MOST_SAMPLE_BYTES * lengthOf(instances[i]?.path?.times_us);
  }
  return size;
}

// `nameOf` gives an instance's name from its index, for an error.
export function writeInstances(views, address, instances, fileCount, nameOf) {
  let free = address + INSTANCE_BYTES * instances.length;
  views.words.fill(0, address / 4, free / 4);
  for (let i = 0; i < instances.length; i++) {
    try {
      free = writeInstance(views, address + i * INSTANCE_BYTES, instances[i], fileCount, free);
    } catch (error) {
      throw new error.constructor(nameOf(i) + error.message);
    }
  }
}

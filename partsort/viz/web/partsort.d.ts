/** Microseconds. A number is rounded to a whole one. */
export type Time = number | bigint;
/** A list of numbers, a typed array, or one of three.js's vectors, quaternions and colours. */
export type Numbers = Iterable<number>;
/** A row of numbers for each time, or all the rows in one flat list. */
export type Rows = readonly Numbers[] | ArrayLike<number>;
/** The least and the greatest corner of a box. */
export type Bounds = readonly [[number, number, number], [number, number, number]];
export type Bytes = ArrayBuffer | ArrayBufferView;

export interface Camera {
  eye: Numbers;
  /** Of any length but 0. */
  forward: Numbers;
}

/** Where an instance's emitters are, on the player's clock and in the instance's frame. */
export interface Path {
  /** Rising times. Motion between them is linear, and the ends hold. */
  times_us: ArrayLike<Time>;
  positions: Rows;
  /** Quaternions x, y, z, w, of any length but 0. */
  rotations?: Rows | null;
  /** The indices of the samples that are reached by a jump. */
  teleports?: ArrayLike<number> | null;
}

/** One playing of a file. */
export interface Instance {
  /** Below 2^21, and unique among the instances of its file. */
  id: number;
  /** The index of the file; 0 by default. */
  scene?: number;
  start_us?: Time;
  /** Effects with no parent have no births after this time. */
  stop_us?: Time;
  position?: Numbers;
  /** A quaternion x, y, z, w, of any length but 0. */
  rotation?: Numbers;
  scale?: number;
  /** The id by default. */
  seed?: number | bigint;
  /** RGB or RGBA, which multiplies the colours. */
  tint?: Numbers;
  /** The share of births that are kept, or steps of `[time_us, share]`. */
  density?: number | readonly (readonly Time[])[];
  path?: Path | null;
}

export interface FileInfo {
  /** No particle of the file's own instances is alive from this time on. It may be Infinity. */
  readonly duration_us: number;
  /** Holds the sprites of the file's own instances. */
  readonly bounds: Bounds;
  /** Holds the sprites of one instance that has no path, in that instance's frame. */
  readonly instance_bounds: Bounds;
  /** For each effect that is drawn, its name or null. */
  readonly effect_names: readonly (string | null)[];
}

export interface Scene {
  readonly files: readonly FileInfo[];
  /** Gives 48 bytes for each sprite and 12 for each draw. `instances` replaces the files' own. */
  frame(
    timeUs: Time,
    camera: Camera,
    instances?: readonly Instance[] | null,
  ): { sprites: Uint8Array; draws: Uint8Array };
  /** Gives the last frame's draws for another camera. Each view, from 1 on, has its own history. */
  reorder(camera: Camera, view?: number): Uint8Array;
  /** Whether colours are in linear light, so that the picture must be encoded as sRGB. */
  readonly isSrgb: boolean;
  /** The longest side that the atlas may have. */
  maxTextureSize: number;
  readonly looks: Uint8Array;
  readonly atlas: { width: number; height: number; mipmaps: Uint8Array[] };
}

/** Loads a .pscene, or several that are then sorted together. Each call gives its own player. */
export function loadScene(files: Bytes | readonly Bytes[]): Promise<Scene>;

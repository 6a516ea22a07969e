import type { BufferGeometry, Camera, Quaternion, ShaderMaterial, Vector3 } from "three";
import { Mesh } from "three";
import type { Instance, Scene, Time } from "./partsort.js";

export type PlayOptions = Omit<Instance, "id" | "scene" | "path">;

/** An instance that `play` started. Each call takes effect at the time of the next `update`. */
export interface Handle {
  /** Moves the emitters to a place in the frame of the Particles. A teleport leaves no trail. */
  moveTo(
    position: Vector3 | ArrayLike<number>,
    options?: { rotation?: Quaternion | ArrayLike<number>; teleport?: boolean },
  ): void;
  /** Ends the births. The living particles play on. */
  stop(): void;
  /** Whether the instance was over at the last `update`, and so has been forgotten. */
  readonly isDone: boolean;
}

export class Particles extends Mesh<BufferGeometry, ShaderMaterial> {
  constructor(scene: Scene);
  /** Starts an instance of the file with this index, by default at the next `update`. */
  play(index?: number, options?: PlayOptions): Handle;
  /** Plays the frame at this time, in order for this camera. Call it before each render. */
  update(timeUs: Time, camera: Camera, instances?: readonly Instance[] | null): void;
  /** Frees what the object holds on the GPU. */
  dispose(): void;
}

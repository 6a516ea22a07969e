// A user's program in TypeScript, which web.py checks, bundles and runs.

import * as THREE from "three";
import { type Instance, loadScene } from "./site/partsort.js";
import { type Handle, Particles } from "./site/partsort-three.js";

export async function count(bytes: Uint8Array): Promise<[number, number, boolean]> {
  const scene = await loadScene([bytes, bytes]);
  const path = { times_us: [0, 1_000_000n], positions: new Float32Array(6), teleports: [1] };
  const steps = [[0, 0.5], [500_000, 1]];
  const instances: Instance[] = [{ id: 7, scene: 1, tint: [1, 0, 0], density: steps, path }];
  const { sprites } = scene.frame(1e6, { eye: [0, 1, 5], forward: [0, 0, -1] }, instances);
  const draws: Uint8Array = scene.reorder({ eye: [5, 1, 0], forward: [-1, 0, 0] }, 2);

  const particles = new Particles(scene);
  const handle: Handle = particles.play(1, { position: new THREE.Vector3(0, 1, 0), scale: 2 });
  handle.moveTo(particles.position, { rotation: new THREE.Quaternion(), teleport: true });
  handle.stop();
  particles.material.fog = scene.files[0].bounds[1][1] > 0;
  for (const time of [0, 1e9]) particles.update(time, new THREE.PerspectiveCamera());
  return [sprites.length / 48, draws.length / 12, handle.isDone];
}

export function mistakes(particles: Particles, handle: Handle) {
  // @ts-expect-error: `play` chooses the id.
  particles.play(0, { id: 1 });
  // @ts-expect-error: `isDone` is no function.
  handle.isDone();
  // @ts-expect-error: a file's name is not its bytes.
  loadScene("scene.pscene");
}

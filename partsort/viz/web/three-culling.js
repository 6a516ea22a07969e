// Boxes that hold a frame before it is played, and whether a camera can see a box.

import * as THREE from "three";

const frustum = new THREE.Frustum();
const matrix = new THREE.Matrix4();
const worldBox = new THREE.Box3();
const corner = new THREE.Vector3();
const otherCorner = new THREE.Vector3();

// Sets a box from the files' bounds: for these instances, or with null for the files' own. Gives
// whether there is such a box. There is none under a path, since forces and planes stay behind.
export function foresee(box, files, instances) {
  box.makeEmpty();
  for (let i = 0; !instances && i < files.length; i++) {
    box.expandByPoint(corner.fromArray(files[i].bounds[0]));
    box.expandByPoint(corner.fromArray(files[i].bounds[1]));
  }
  for (let i = 0; instances && i < instances.length; i++) {
    const { scene, position, scale, path } = instances[i];
    if (path) return false;
    const bounds = files[scene].instance_bounds;
    const reach = scale * farthest(corner.fromArray(bounds[0]), otherCorner.fromArray(bounds[1]));
    box.expandByPoint(corner.fromArray(position).subScalar(reach));
    box.expandByPoint(corner.fromArray(position).addScalar(reach));
  }
  return Number.isFinite(farthest(box.min, box.max));
}

function farthest(least, most) {
  const x = Math.max(-least.x, most.x), y = Math.max(-least.y, most.y);
  const z = Math.max(-least.z, most.z);
  return Math.sqrt(x * x + y * y + z * z);
}

// Under an uneven scale a quad keeps its shape, and so may stand out of the squashed box.
function scalesEvenly(matrixWorld) {
  return Math.abs(matrixWorld.determinant()) > 0.999 * matrixWorld.getMaxScaleOnAxis() ** 3;
}

// Of a sphere about the object's origin that holds the box.
export function radiusOf(box, matrixWorld) {
  if (box.isEmpty()) return 0;
  return scalesEvenly(matrixWorld) ? farthest(box.min, box.max) : Infinity;
}

export function frustumOf({ projectionMatrix, matrixWorldInverse, reversedDepth }) {
  matrix.multiplyMatrices(projectionMatrix, matrixWorldInverse);
  return frustum.setFromProjectionMatrix(matrix, THREE.WebGLCoordinateSystem, reversedDepth);
}

export function canSee(view, box, matrixWorld) {
  if (box.isEmpty()) return false;
  if (!scalesEvenly(matrixWorld)) return true;
  return view.intersectsBox(worldBox.copy(box).applyMatrix4(matrixWorld));
}

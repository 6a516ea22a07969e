// Stands in for @types/three, with the few names that partsort's declarations and game.ts use.
export class Vector3 {
  constructor(x: number, y: number, z: number);
  isVector3: true;
  [Symbol.iterator](): Iterator<number>;
}
export class Quaternion {
  isQuaternion: true;
  [Symbol.iterator](): Iterator<number>;
}
export class Object3D {
  position: Vector3;
}
export class Camera extends Object3D {
  isCamera: true;
}
export class PerspectiveCamera extends Camera {}
export class BufferGeometry {}
export class ShaderMaterial {
  fog: boolean;
}
export class Mesh<Geometry, Material> extends Object3D {
  geometry: Geometry;
  material: Material;
}

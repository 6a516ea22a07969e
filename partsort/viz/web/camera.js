// Moving a camera: {eye, forward, up, fov_y_deg, ortho_height, shift}, as in partsort.Camera.

import { clamp, cross, dot, plus, turned, unit } from "./maths.js";

// Right and up.
function screenAxes({ forward, up }) {
  let right = cross(forward, unit(up));
  if (Math.hypot(...right) < 1e-9) {
    const sizes = forward.map(Math.abs);
    const least = sizes.indexOf(Math.min(...sizes));
    right = cross(forward, [0, 1, 2].map((axis) => +(axis === least)));
  }
  right = unit(right);
  return [right, cross(right, forward)];
}

// For OpenGL, from the world as it is counted from `origin`.
export function viewMatrix(camera, origin) {
  const axes = [...screenAxes(camera), camera.forward.map((part) => -part)];
  const columns = [0, 1, 2].flatMap((i) => [...axes.map((axis) => axis[i]), 0]);
  return [...columns, ...axes.map((axis) => dot(axis, plus(origin, camera.eye, -1))), 1];
}

// It has no near or far plane, since nothing is tested against depth.
export function projectionMatrix({ fov_y_deg, ortho_height, shift }, aspect) {
  const zoom = ortho_height ? 2 / ortho_height : 1 / Math.tan((fov_y_deg * Math.PI) / 360);
  const [x, y] = [(2 * shift[0]) / aspect, 2 * shift[1]];
  const rest = ortho_height ? [0, 0, 0, 0, -x, -y, 0, 1] : [x, y, 0, -1, 0, 0, 0, 0];
  return [zoom / aspect, 0, 0, 0, 0, zoom, 0, 0, ...rest];
}

// The same camera, with the `distance` along its view of the point that it turns about.
export function aimed(camera, { centre, radius }) {
  const depth = dot(plus(centre, camera.eye, -1), camera.forward);
  return { distance: depth > radius / 100 ? depth : radius, ...camera };
}

// A drag is measured in picture heights.
const RADIANS_A_HEIGHT = 2;

export function orbited(camera, across, down) {
  const up = unit(camera.up);
  const pitch = Math.asin(clamp(dot(camera.forward, up), -1, 1));
  // Short of the poles, where it would flip.
  const tilt = clamp(pitch - down * RADIANS_A_HEIGHT, -1.55, 1.55) - pitch;
  const tilted = turned(camera.forward, screenAxes(camera)[0], tilt);
  const forward = unit(turned(tilted, up, -across * RADIANS_A_HEIGHT));
  const eye = plus(plus(camera.eye, camera.forward, camera.distance), forward, -camera.distance);
  return { ...camera, eye, forward };
}

export function panned(camera, across, down) {
  const height =
    camera.ortho_height ?? 2 * camera.distance * Math.tan((camera.fov_y_deg * Math.PI) / 360);
  const [right, up] = screenAxes(camera);
  return { ...camera, eye: plus(plus(camera.eye, right, -across * height), up, down * height) };
}

export function zoomed(camera, factor) {
  if (camera.ortho_height) return { ...camera, ortho_height: camera.ortho_height * factor };
  const eye = plus(camera.eye, camera.forward, camera.distance * (1 - factor));
  return { ...camera, eye, distance: camera.distance * factor };
}

const TREMBLE = 0.0007; // radians, and as a share of the distance: about a third of a pixel

export function trembled(camera) {
  const nudge = () => [0, 1, 2].map(() => TREMBLE * (2 * Math.random() - 1));
  const eye = plus(camera.eye, nudge(), camera.distance);
  return { ...camera, eye, forward: unit(plus(camera.forward, nudge())) };
}

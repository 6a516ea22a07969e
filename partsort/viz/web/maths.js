// Arithmetic on numbers, and on vectors that are arrays of three numbers.

export const plus = (a, b, times = 1) => a.map((part, i) => part + times * b[i]);
export const dot = (a, b) => a[0] * b[0] + a[1] * b[1] + a[2] * b[2];
export const cross = (a, b) =>
  [1, 2, 0].map((i) => a[i] * b[(i + 1) % 3] - a[(i + 1) % 3] * b[i]);
export const unit = (a) => a.map((part) => part / Math.hypot(...a));
export const clamp = (value, least, most) => Math.min(Math.max(value, least), most);

export function turned(vector, axis, angle) {
  const across = cross(axis, vector);
  return plus(plus(vector, across, Math.sin(angle)), cross(axis, across), 1 - Math.cos(angle));
}

// Puts together what `split_buffers` in _web.py took apart: each {buffer: n} becomes that part.

export function withBuffers(value, parts) {
  if (typeof value !== "object" || value === null) return value;
  if (Array.isArray(value)) return value.map((item) => withBuffers(item, parts));
  if ("buffer" in value) return parts[value.buffer];
  const entries = Object.entries(value).map(([key, item]) => [key, withBuffers(item, parts)]);
  return Object.fromEntries(entries);
}

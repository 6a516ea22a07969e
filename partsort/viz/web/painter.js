// Draws panes of sprites in the orders that it is given, and measures their pops. It never sorts.

import { screenAxes } from "./camera.js";
import { plus } from "./maths.js";
import {
  PANE_FRAGMENT,
  PANE_VERTEX,
  POP_FRAGMENT,
  SPRITE_FRAGMENT,
  SPRITE_VERTEX,
} from "./shaders.js";

const CLOUD_PARTS = ["places", "colors", "radii", "rotations"];

export class Painter {
  constructor(gl) {
    this.gl = gl;
    this.textures = new Map();
    this.framebuffer = gl.createFramebuffer();
    this.sprites = this.link(SPRITE_VERTEX, SPRITE_FRAGMENT);
    this.pop = this.link(PANE_VERTEX, POP_FRAGMENT);
    this.pane = this.link(PANE_VERTEX, PANE_FRAGMENT);
    // In eight bits, each faint sprite's rounding would add up.
    const floats = gl.getExtension("EXT_color_buffer_float");
    const halves = floats ?? gl.getExtension("EXT_color_buffer_half_float");
    const blends = floats && gl.getExtension("EXT_float_blend");
    this.precise = blends ? gl.RGBA32F : halves ? gl.RGBA16F : gl.RGBA8;
    gl.blendFunc(gl.ONE, gl.ONE_MINUS_SRC_ALPHA);
  }

  link(vertex, fragment) {
    const { gl } = this;
    const program = gl.createProgram();
    for (const [kind, source] of [[gl.VERTEX_SHADER, vertex], [gl.FRAGMENT_SHADER, fragment]]) {
      const shader = gl.createShader(kind);
      gl.shaderSource(shader, source);
      gl.compileShader(shader);
      gl.attachShader(program, shader);
    }
    gl.linkProgram(program);
    if (!gl.getProgramParameter(program, gl.LINK_STATUS) && !gl.isContextLost()) {
      const logs = gl.getAttachedShaders(program).map((shader) => gl.getShaderInfoLog(shader));
      throw new Error(`A shader failed: ${logs.join("")}${gl.getProgramInfoLog(program)}`);
    }
    return program;
  }

  // Binds the texture of that name, which is made anew if its size has changed.
  texture(name, format, width, height) {
    const { gl } = this;
    const known = this.textures.get(name);
    if (known?.width === width && known.height === height) {
      gl.bindTexture(gl.TEXTURE_2D, known.texture);
      return known.texture;
    }
    gl.deleteTexture(known?.texture ?? null);
    const texture = gl.createTexture();
    this.textures.set(name, { texture, width, height });
    gl.bindTexture(gl.TEXTURE_2D, texture);
    gl.texStorage2D(gl.TEXTURE_2D, 1, format, width, height);
    gl.texParameteri(gl.TEXTURE_2D, gl.TEXTURE_MIN_FILTER, gl.NEAREST);
    gl.texParameteri(gl.TEXTURE_2D, gl.TEXTURE_MAG_FILTER, gl.NEAREST);
    return texture;
  }

  // A list of four floats or of one word an item, wrapped into lines.
  upload(name, list) {
    const { gl } = this;
    const [inner, outer, type, each] =
      list instanceof Float32Array
        ? [gl.RGBA32F, gl.RGBA, gl.FLOAT, 4]
        : [gl.R32UI, gl.RED_INTEGER, gl.UNSIGNED_INT, 1];
    const side = Math.min(gl.getParameter(gl.MAX_TEXTURE_SIZE), 8192);
    const count = list.length / each;
    const lines = Math.floor(count / side);
    if (lines >= side) throw new Error("There are more particles than this GPU can hold.");
    this.texture(name, inner, side, lines + 1);
    for (const [y, width, height] of [[0, side, lines], [lines, count % side, 1]])
      if (width && height)
        gl.texSubImage2D(gl.TEXTURE_2D, 0, 0, y, width, height, outer, type, list, y * side * each);
  }

  setCloud(buffers) {
    this.ellipsoids = "radii" in buffers;
    for (const name of CLOUD_PARTS) this.upload(name, new Float32Array(buffers[name] ?? 0));
  }

  // Draws into the texture `target`, or the canvas. A string among the uniforms names a texture.
  run(program, target, vertices, uniforms) {
    const { gl } = this;
    gl.useProgram(program);
    let units = 0;
    for (const [name, value] of Object.entries(uniforms)) {
      const place = gl.getUniformLocation(program, name);
      if (typeof value === "string") {
        gl.activeTexture(gl.TEXTURE0 + units);
        gl.bindTexture(gl.TEXTURE_2D, this.textures.get(value).texture);
        gl.uniform1i(place, units++);
      } else if (Array.isArray(value)) gl[`uniform${value.length}fv`](place, value);
      else gl.uniform1i(place, value);
    }
    gl.bindFramebuffer(gl.FRAMEBUFFER, target ? this.framebuffer : null);
    if (target) {
      const { texture } = this.textures.get(target);
      gl.framebufferTexture2D(gl.FRAMEBUFFER, gl.COLOR_ATTACHMENT0, gl.TEXTURE_2D, texture, 0);
    }
    gl[program === this.sprites ? "enable" : "disable"](gl.BLEND);
    if (program === this.sprites) gl.clear(gl.COLOR_BUFFER_BIT);
    gl.drawArrays(gl.TRIANGLES, 0, vertices);
  }

  // `view` is {camera, origin, background, size}; `order` is {list, words}.
  blend(target, view, order) {
    const { camera, size } = view;
    const [right, up] = screenAxes(camera);
    this.upload("order", order.list);
    this.texture(target, this.precise, ...size);
    this.gl.clearColor(...view.background, 1);
    this.run(this.sprites, target, (6 * order.list.length) / order.words, {
      ...Object.fromEntries(["order", ...CLOUD_PARTS].map((name) => [name, name])),
      words: order.words,
      ellipsoids: this.ellipsoids,
      eye: plus(camera.eye, view.origin, -1),
      forward: camera.forward,
      right,
      up,
      size,
      shift: camera.shift.map((part) => part * size[1]),
      focal: [size[1] / 2 / Math.tan((camera.fov_y_deg * Math.PI) / 360)],
      ortho: [camera.ortho_height ? size[1] / camera.ortho_height : 0],
    });
  }

  // Returns the worst pop in levels: `shared` against `before`, as audit_pixels has it.
  paint(left, view, { order, shared = order, before }, showsPops) {
    const { gl } = this;
    const [width, height] = view.size;
    gl.viewport(0, 0, width, height);
    this.blend("picture", view, order);
    this.texture("pops", gl.RGBA8, width, height);
    let worst = null;
    if (before) {
      if (shared !== order) this.blend("now", view, shared);
      this.blend("before", view, before);
      const now = shared === order ? "picture" : "now";
      this.run(this.pop, "pops", 3, { now, before: "before" });
      const bytes = 4 * width * height;
      if (this.pixels?.length !== bytes) this.pixels = new Uint8Array(bytes);
      gl.readPixels(0, 0, width, height, gl.RGBA, gl.UNSIGNED_BYTE, this.pixels);
      for (let i = 0; i < this.pixels.length; i += 4) worst = Math.max(worst, this.pixels[i]);
    } else if (showsPops) this.run(this.pop, "pops", 3, { now: "picture", before: "picture" });
    gl.viewport(left, 0, width, height);
    this.run(this.pane, null, 3, { picture: "picture", pops: "pops", left, showsPops });
    return worst;
  }
}

// Draws panes of sprites in the orders that it is given, and measures their pops. It never sorts.

import { projectionMatrix, viewMatrix } from "./camera.js";
import { PANE, POP, SPLAT, SPRITE } from "./shaders.js";

const DRAW_BYTES = 12;
const DRAWS_AT_ONCE = 1 << 20; // Firefox refuses a call with more than 30 million vertices
const [ROW, SHARE] = [0, 1]; // the places of the attributes

export class Painter {
  constructor(gl) {
    this.gl = gl;
    this.textures = new Map();
    this.uploaded = new Map();
    this.framebuffer = gl.createFramebuffer();
    this.programs = new Map();
    // In eight bits, each faint sprite's rounding would add up. In sixteen it still passes for pops.
    const floats = gl.getExtension("EXT_color_buffer_float");
    const halves = floats ?? gl.getExtension("EXT_color_buffer_half_float");
    this.measuresPops = Boolean(floats && gl.getExtension("EXT_float_blend"));
    this.pictureFormat = this.measuresPops ? gl.RGBA32F : halves ? gl.RGBA16F : gl.RGBA8;
    gl.blendFunc(gl.ONE, gl.ONE_MINUS_SRC_ALPHA);

    this.drawAttributes = gl.createVertexArray();
    gl.bindVertexArray(this.drawAttributes);
    gl.bindBuffer(gl.ARRAY_BUFFER, gl.createBuffer());
    for (const attribute of [ROW, SHARE]) {
      gl.enableVertexAttribArray(attribute);
      gl.vertexAttribDivisor(attribute, 1);
    }
    gl.bindVertexArray(null);
  }

  link([vertex, fragment]) {
    const { gl } = this;
    const program = gl.createProgram();
    for (const [kind, source] of [[gl.VERTEX_SHADER, vertex], [gl.FRAGMENT_SHADER, fragment]]) {
      const shader = gl.createShader(kind);
      gl.shaderSource(shader, source);
      gl.compileShader(shader);
      gl.attachShader(program, shader);
    }
    gl.bindAttribLocation(program, ROW, "ps_row");
    gl.bindAttribLocation(program, SHARE, "ps_share");
    gl.linkProgram(program);
    if (!gl.getProgramParameter(program, gl.LINK_STATUS) && !gl.isContextLost()) {
      const logs = gl.getAttachedShaders(program).map((shader) => gl.getShaderInfoLog(shader));
      throw new Error(`A shader failed: ${logs.join("")}${gl.getProgramInfoLog(program)}`);
    }
    return program;
  }

  // Binds the texture of that name, which is made anew if its size has changed.
  texture(name, format, width, height) {
    const known = this.textures.get(name);
    if (known?.width === width && known.height === height)
      this.gl.bindTexture(this.gl.TEXTURE_2D, known.texture);
    else this.newTexture(name, format, width, height, 1);
  }

  newTexture(name, format, width, height, mipmapCount) {
    const { gl } = this;
    gl.deleteTexture(this.textures.get(name)?.texture ?? null);
    const texture = gl.createTexture();
    this.textures.set(name, { texture, width, height });
    gl.bindTexture(gl.TEXTURE_2D, texture);
    gl.texStorage2D(gl.TEXTURE_2D, mipmapCount, format, width, height);
    gl.texParameteri(gl.TEXTURE_2D, gl.TEXTURE_MIN_FILTER, gl.NEAREST);
    gl.texParameteri(gl.TEXTURE_2D, gl.TEXTURE_MAG_FILTER, gl.NEAREST);
  }

  // Keeps the bytes as a texture of four integers a texel, wrapped into lines. Gives its name.
  list(name, bytes) {
    if (this.uploaded.get(name) === bytes) return name;
    const { gl } = this;
    const list = new Uint32Array(bytes.buffer);
    const side = Math.min(gl.getParameter(gl.MAX_TEXTURE_SIZE), 16384);
    const count = list.length / 4;
    const lines = Math.floor(count / side);
    if (lines >= side) throw new Error("The particles are more than this GPU holds.");
    this.texture(name, gl.RGBA32UI, side, lines + 1);
    for (const [y, width, height] of [[0, side, lines], [lines, count % side, 1]]) {
      const part = [0, y, width, height, gl.RGBA_INTEGER, gl.UNSIGNED_INT, list, y * side * 4];
      if (width && height) gl.texSubImage2D(gl.TEXTURE_2D, 0, ...part);
    }
    this.uploaded.set(name, bytes);
    return name;
  }

  // Keeps the style's atlas as a texture that the GPU filters. Gives its name.
  atlas({ atlas, isSrgb }) {
    if (this.uploaded.get("atlas") === atlas) return "atlas";
    const { gl } = this;
    const { width, height, mipmaps } = atlas;
    this.newTexture("atlas", isSrgb ? gl.SRGB8_ALPHA8 : gl.RGBA8, width, height, mipmaps.length);
    mipmaps.forEach((texels, level) => {
      const size = [width >> level, height >> level];
      gl.texSubImage2D(gl.TEXTURE_2D, level, 0, 0, ...size, gl.RGBA, gl.UNSIGNED_BYTE, texels);
    });
    gl.texParameteri(gl.TEXTURE_2D, gl.TEXTURE_MIN_FILTER, gl.LINEAR_MIPMAP_LINEAR);
    gl.texParameteri(gl.TEXTURE_2D, gl.TEXTURE_MAG_FILTER, gl.LINEAR);
    this.uploaded.set("atlas", atlas);
    return "atlas";
  }

  // Makes ready to draw into the texture `target`, or the canvas. Among the uniforms, a string
  // names a texture and an array is a matrix or one float.
  use(shaders, target, uniforms) {
    const { gl } = this;
    if (!this.programs.has(shaders)) this.programs.set(shaders, this.link(shaders));
    const program = this.programs.get(shaders);
    gl.useProgram(program);
    let units = 0;
    for (const [name, value] of Object.entries(uniforms)) {
      const place = gl.getUniformLocation(program, name);
      if (typeof value === "string") {
        gl.activeTexture(gl.TEXTURE0 + units);
        gl.bindTexture(gl.TEXTURE_2D, this.textures.get(value).texture);
        gl.uniform1i(place, units++);
      } else if (!Array.isArray(value)) gl.uniform1i(place, value);
      else if (value.length === 1) gl.uniform1fv(place, value);
      else gl.uniformMatrix4fv(place, false, value);
    }
    gl.bindFramebuffer(gl.FRAMEBUFFER, target ? this.framebuffer : null);
    if (target) {
      const { texture } = this.textures.get(target);
      gl.framebufferTexture2D(gl.FRAMEBUFFER, gl.COLOR_ATTACHMENT0, gl.TEXTURE_2D, texture, 0);
    }
  }

  fill(shaders, target, uniforms) {
    this.use(shaders, target, uniforms);
    this.gl.drawArrays(this.gl.TRIANGLES, 0, 3);
  }

  blend(target, { camera, cloud, style, size }, draws) {
    const { gl } = this;
    this.texture(target, this.pictureFormat, ...size);
    this.use(cloud.shapes ? SPLAT : SPRITE, target, {
      ps_sprites: this.list("sprites", cloud.sprites),
      ps_looks: this.list("looks", style.looks),
      ps_atlas: this.atlas(style),
      ps_keeps_opacity: Boolean(cloud.keepsOpacity),
      ...(cloud.shapes && { shapes: this.list("shapes", cloud.shapes) }),
      ps_view: viewMatrix(camera, cloud.origin),
      ps_projection: projectionMatrix(camera, size[0] / size[1]),
      ps_height: [size[1]],
    });
    gl.clearColor(...style.background, 1);
    gl.clear(gl.COLOR_BUFFER_BIT);
    gl.enable(gl.BLEND);
    gl.bindVertexArray(this.drawAttributes);
    gl.bufferData(gl.ARRAY_BUFFER, draws, gl.STREAM_DRAW);
    const count = draws.byteLength / DRAW_BYTES;
    for (let first = 0; first < count; first += DRAWS_AT_ONCE) {
      gl.vertexAttribIPointer(ROW, 1, gl.UNSIGNED_INT, DRAW_BYTES, first * DRAW_BYTES);
      gl.vertexAttribPointer(SHARE, 2, gl.FLOAT, false, DRAW_BYTES, first * DRAW_BYTES + 4);
      gl.drawArraysInstanced(gl.TRIANGLE_STRIP, 0, 4, Math.min(count - first, DRAWS_AT_ONCE));
    }
    gl.bindVertexArray(null);
    gl.disable(gl.BLEND);
  }

  worstPop([width, height]) {
    const { gl } = this;
    const bytes = 4 * width * height;
    if (this.pixels?.length !== bytes) this.pixels = new Uint8Array(bytes);
    gl.readPixels(0, 0, width, height, gl.RGBA, gl.UNSIGNED_BYTE, this.pixels);
    let worst = 0;
    for (let i = 0; i < bytes; i += 4) worst = Math.max(worst, this.pixels[i]);
    return worst;
  }

  // `view` is {camera, cloud, style, size}. Returns the worst pop in levels, as audit_pixels has
  // it, or null if there is none to measure.
  paint(left, view, { order, shared, before }, showsPops) {
    const { gl } = this;
    const { isSrgb } = view.style;
    gl.viewport(0, 0, ...view.size);
    this.blend("picture", view, order);
    this.texture("pops", gl.RGBA8, ...view.size);
    let worst = null;
    if (before && this.measuresPops) {
      if (shared) this.blend("shared", view, shared);
      this.blend("before", view, before);
      this.fill(POP, "pops", { now: shared ? "shared" : "picture", before: "before", isSrgb });
      worst = this.worstPop(view.size);
    } else if (showsPops) this.fill(POP, "pops", { now: "picture", before: "picture", isSrgb });
    gl.viewport(left, 0, ...view.size);
    this.fill(PANE, null, { picture: "picture", pops: "pops", left, showsPops, isSrgb });
    return worst;
  }
}

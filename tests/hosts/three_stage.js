// A world with one Particles in it, for three.py. A test's own code changes it before it is drawn.

import * as THREE from "three";
import { loadScene } from "./partsort.js";
import { Particles } from "./partsort-three.js";

// What EffectComposer's OutputPass does.
function outputPass(texture) {
  const material = new THREE.ShaderMaterial({
    uniforms: { picture: { value: texture } },
    vertexShader: "varying vec2 at; void main() { at = uv; gl_Position = vec4(position, 1); }",
    fragmentShader: `varying vec2 at; uniform sampler2D picture;
      void main() {
        gl_FragColor = texture2D(picture, at);
        #include <tonemapping_fragment>
        #include <colorspace_fragment>
      }`,
  });
  const pass = new THREE.Mesh(new THREE.PlaneGeometry(2, 2), material);
  pass.frustumCulled = false;
  return pass;
}

class Stage {
  THREE = THREE;
  Particles = Particles;
  world = new THREE.Scene();

  constructor({ size, timeUs, camera, options, into }) {
    this.timeUs = timeUs;
    this.renderer = new THREE.WebGLRenderer(options);
    this.renderer.setSize(...size);
    this.camera = new THREE.PerspectiveCamera(camera.fov, size[0] / size[1]);
    this.camera.position.set(...camera.eye);
    this.camera.lookAt(new THREE.Vector3(...camera.forward).add(this.camera.position));
    if (into === "canvas") return;
    const type = into === "composer" ? THREE.HalfFloatType : THREE.UnsignedByteType;
    const samples = options.antialias ? 4 : 0;
    this.target = new THREE.WebGLRenderTarget(...size, { type, samples });
    this.output = outputPass(this.target.texture);
    if (into !== "headset") return;
    // As WebXRManager makes it. A headset shows the bytes as they are.
    this.target.isXRRenderTarget = true;
    this.target.texture.colorSpace = THREE.SRGBColorSpace;
    this.target.texture.internalFormat = "RGBA8";
    this.output.material.fragmentShader = this.output.material.fragmentShader.replace(/#.*/g, "");
  }

  load = async (file) => loadScene(await (await fetch(file)).arrayBuffer());

  add = async (file) => {
    const particles = new Particles(await this.load(file));
    this.world.add(particles);
    return particles;
  };

  // A large square across the z axis.
  wall = (z, settings = { color: 0 }) => {
    const material = new THREE.MeshBasicMaterial(settings);
    const wall = new THREE.Mesh(new THREE.PlaneGeometry(99, 99), material);
    wall.position.z = z;
    this.world.add(wall);
    return wall;
  };

  render = (camera = this.camera) => {
    this.renderer.setRenderTarget(this.target ?? null);
    this.renderer.render(this.world, camera);
    if (!this.target) return;
    this.renderer.setRenderTarget(null);
    this.renderer.render(this.output, this.camera);
  };

  play = (timeUs = this.timeUs) => {
    this.world.traverse((part) => part instanceof Particles && part.update(timeUs, this.camera));
    this.render();
  };
}

// Gives the canvas, and what the code returned. Two frames are played unless the code has drawn.
export async function run(code, settings) {
  const stage = new Stage(settings);
  const { renderer } = stage;
  stage.particles = await stage.add("0.pscene");
  const AsyncFunction = run.constructor;
  const result = await new AsyncFunction("stage", `with (stage) { ${code} }`)(stage);
  if (!renderer.info.render.frame) {
    stage.play(stage.timeUs / 9); // so the next one needs more room, or is only copied into it
    stage.play();
  }
  const picture = renderer.domElement.toDataURL();
  const glError = renderer.getContext().getError();
  renderer.dispose();
  renderer.getContext().getExtension("WEBGL_lose_context").loseContext();
  return { picture, result, glError };
}

"""partsort-three.js in the oldest and the newest three.js, against `render` and THREE.Sprite."""

import base64
import os
import re
import shutil
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from io import BytesIO
from pathlib import Path
from threading import Thread

import numpy as np
import pytest
from one_picture import FRAMES, SIZE, gallery_scene, mean_difference, reference
from PIL import Image
from playwright.sync_api import expect
from support import ROOT, burst

from partsort import Camera, Effect, Look, Scene, Trajectory, viz
from partsort.viz.scripts import script

GUIDE = re.search(r"```html\n(.*?)```", (ROOT / "docs" / "web.md").read_text("utf-8"), re.S)[1]
FRONT = Camera((0, 0, 4), (0, 0, -1))
WHITE_TEXEL = np.full((1, 1, 4), 255, np.uint8)
FIRE = gallery_scene("campfire")
PLACES = ["canvas", "composer"]
smoke = pytest.mark.smoke


class QuietHandler(SimpleHTTPRequestHandler):
    def log_message(self, *_):
        pass

    def end_headers(self):
        self.send_header("Cache-Control", "no-store")
        super().end_headers()


def write_site(folder, page, address, release):
    for name in ("partsort.js", "partsort-three.js"):
        (folder / name).write_text(script(name), "utf-8")
    shutil.copy(Path(__file__).with_name("three_stage.js"), folder / "stage.js")
    (folder / "guide.html").write_text(GUIDE, "utf-8")
    (folder / "stage.html").write_text(GUIDE.partition("<body>")[0], "utf-8")
    (folder / "favicon.ico").touch()
    page.goto(f"{address}/stage.html")
    library = os.environ[f"PARTSORT_THREE_{release.upper()}"]
    if release == "oldest":
        shutil.copy(library, folder / "three.module.js")
        return
    # The newest comes as a bundle with the export THREE, which stands in for three.core.js.
    shutil.copy(library, folder / "three.core.js")
    names = page.evaluate('import("./three.core.js").then((all) => Object.keys(all.THREE))')
    (folder / "three.module.js").write_text(
        f'import {{ THREE }} from "./three.core.js"; export const {{ {", ".join(names)} }} = THREE;'
    )


class Site:
    """A served folder, and a page that draws its scenes by three_stage.js."""

    def __init__(self, folder, page, address):
        self.folder, self.page, self.address, self.complaints = folder, page, address, []
        page.on("console", self._hear)

    def _hear(self, message):
        is_about_speed = re.search("GPU stall|CONTEXT_LOST|parallel_shader", message.text)
        if message.type in ("error", "warning") and not is_about_speed:
            self.complaints.append(message.text)

    def run(self, scenes, code="", frame=100, into="canvas", size=SIZE, camera=None, **options):
        """Gives the RGBA picture and the code's result. Only the first scene is in the world."""
        scenes = scenes if isinstance(scenes, list) else [scenes]
        for i, scene in enumerate(scenes):
            (self.folder / f"{i}.pscene").write_bytes(scene.pack())
        camera = camera or scenes[0].camera_at(frame)
        view = {"eye": camera.eye, "forward": camera.forward, "fov": camera.fov_y_deg}
        settings = {"size": size, "timeUs": scenes[0].time_us(frame), "camera": view}
        self.complaints.clear()
        done = self.page.evaluate(
            'async (given) => (await import("./stage.js")).run(...given)',
            [code, settings | {"options": options, "into": into}],
        )
        assert not self.complaints
        assert not done["glError"]
        picture = Image.open(BytesIO(base64.b64decode(done["picture"].partition(",")[2])))
        return np.asarray(picture.convert("RGBA"), float), done.get("result")

    def draw(self, *given, **settings):
        return self.run(*given, **settings)[0][..., :3]

    def middle(self, *given, **settings):
        return self.draw(*given, size=(32, 32), **settings)[16, 16]


@pytest.fixture(scope="module", params=["oldest", "newest"])
def site(browser, request, tmp_path_factory):
    folder = tmp_path_factory.mktemp(request.param)
    handler = partial(QuietHandler, directory=folder)
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server, browser.new_page() as page:
        Thread(target=server.serve_forever, daemon=True).start()
        address = f"http://127.0.0.1:{server.server_port}"
        write_site(folder, page, address, request.param)
        yield Site(folder, page, address)
        server.shutdown()


def square(color, texture=WHITE_TEXEL, display="srgb", origin=(0, 0, 0), size=2, **look):
    effect = burst(1, size=size, color=color, origin=origin, look=Look(texture, **look))
    return Scene(effect, camera=FRONT, display=display)


def level_of(light):
    light = np.asarray(light, float)
    return 255 * np.where(light > 0.0031308, 1.055 * light ** (1 / 2.4) - 0.055, 12.92 * light)


def assert_levels(actual, expected, within=1.5):
    np.testing.assert_allclose(actual, np.broadcast_to(expected, np.shape(actual)), atol=within)


# ---- One picture ----


@smoke
@pytest.mark.parametrize("into", PLACES)
@pytest.mark.parametrize("name", FRAMES)
def test_the_gallery_looks_as_render_draws_it(site, name, into):
    scene, frame = gallery_scene(name), FRAMES[name]
    assert mean_difference(site.draw(scene, frame=frame, into=into), reference(scene, frame)) < 3


@pytest.mark.parametrize("antialias", [False, pytest.param(True, marks=smoke)])
@pytest.mark.parametrize("into", [*PLACES, "headset"])
@pytest.mark.parametrize("display", ["srgb", "raw"])
def test_every_destination_gives_the_picture_over_a_background(site, display, into, antialias):
    scene, behind = FIRE.replace(display=display), (0.2, 0.4, 0.6)
    picture = site.draw(scene, "wall(-9, { color: 0x336699 })", into=into, antialias=antialias)
    assert mean_difference(picture, reference(scene, 100, background=behind), behind) < 1.5


def test_light_and_texels_keep_their_values(site):
    assert_levels(site.middle(square((1, 1, 1, 0.1), additive=1)), 89, 0.5)
    dark = np.array([[[8, 16, 32, 255]]], np.uint8)
    assert_levels(site.middle(square((1, 1, 1, 1), dark)), (8, 16, 32), 0.5)


def test_a_sheet_of_4096_is_drawn(site):
    sheet = np.full((4096, 4096, 4), (200, 100, 50, 255), np.uint8)
    assert_levels(site.middle(square((1, 1, 1, 1), sheet)), (200, 100, 50))


def test_a_clear_canvas_keeps_the_light_and_stays_clear_elsewhere(site):
    picture, _ = site.run(FIRE, alpha=True)
    assert mean_difference(picture[..., :3] * picture[..., 3:] / 255, reference(FIRE, 100)) < 1.5
    assert not picture[:, :20, 3].any()


def test_a_context_with_no_alpha_gives_the_picture(site):
    code = """const canvas = renderer.domElement.cloneNode();
        const context = canvas.getContext("webgl2", { alpha: false, antialias: true });
        const other = new THREE.WebGLRenderer({ canvas, context });
        particles.update(timeUs, camera);
        other.setClearColor(0x0000ff);
        other.render(world, camera);
        const pixel = new Uint8Array(4);
        context.readPixels(16, 16, 1, 1, context.RGBA, context.UNSIGNED_BYTE, pixel);
        return [...pixel]"""
    pixel = site.run(square((1, 0.5, 0, 0.5)), code, size=(32, 32))[1]
    assert_levels(pixel[:3], level_of([0.5, 0.25, 0.5]))


@smoke
def test_a_viewport_and_a_scissor_are_kept_at_any_pixel_ratio(site):
    code = """renderer.setPixelRatio(1.5);
        renderer.setViewport(20.4, 10.4, 640 / 3, 160);
        renderer.setScissor(0, 0, 130.4, 240);
        renderer.setScissorTest(true);
        for (const time of [0, timeUs]) {
          particles.update(time, camera);
          renderer.render(world, camera);
        }"""
    expected = np.zeros((360, 480, 3))
    expected[104:344, 31:351] = reference(FIRE, 100)
    expected[:, 196:] = 0
    assert mean_difference(site.draw(FIRE, code), expected) < 1.5


@pytest.mark.parametrize("into", ["canvas", pytest.param("headset", marks=smoke)])
def test_each_eye_of_an_array_camera_has_its_own_picture(site, into):
    code = """camera.aspect = 4 / 3;
        camera.updateProjectionMatrix();
        const eyes = [0, 1].map((i) => {
          const eye = camera.clone();
          eye.position.x += i / 2;
          eye.updateMatrixWorld();
          eye.viewport = new THREE.Vector4(320 * i, 0, 320, 240);
          return eye;
        });
        particles.update(timeUs, camera);
        wall(-9, { color: 0x336699 });
        const both = new THREE.ArrayCamera(eyes);
        both.projectionMatrix = camera.projectionMatrix;
        render(both)"""
    picture, behind = site.draw(FIRE, code, into=into, size=(640, 240)), (0.2, 0.4, 0.6)
    for i, seen in enumerate(np.hsplit(picture, 2)):
        eye = FIRE.camera.replace(eye=np.add(FIRE.camera.eye, (i / 2, 0, 0)))
        expected = reference(FIRE, 100, background=behind, camera=eye)
        assert mean_difference(seen, expected, behind) < 3


def test_a_mirror_can_draw_the_world_in_the_middle_of_a_frame(site):
    code = """const seen = new THREE.WebGLRenderTarget(64, 64), other = camera.clone();
        const mirror = wall(-9, { color: 0 });
        mirror.onBeforeRender = () => {
          const target = renderer.getRenderTarget();
          mirror.visible = false;
          renderer.setRenderTarget(seen);
          renderer.render(world, other);
          renderer.setRenderTarget(target);
          mirror.visible = true;
        };
        play();
        const pixel = new Uint8Array(4);
        renderer.readRenderTargetPixels(seen, 32, 32, 1, 1, pixel);
        return [...pixel]"""
    picture, in_mirror = site.run(square((0.2, 0.2, 0.2, 1)), code, size=(32, 32))
    assert_levels(picture[16, 16, :3], level_of(0.2))
    assert_levels(in_mirror[:3], 0.2 * 255)


@pytest.mark.parametrize("into", PLACES)
def test_a_busy_world_is_left_as_it_is(site, into):
    code = """renderer.shadowMap.enabled = true;
        world.background = new THREE.Color(0x203040);
        world.fog = new THREE.Fog(0x203040, 3, 12);
        const sun = new THREE.DirectionalLight(0xffffff, 2);
        sun.position.set(2, 4, 1);
        const floor = wall(0).rotateX(-Math.PI / 2);
        floor.material = new THREE.MeshStandardMaterial({ color: 0x556644 });
        const glass = new THREE.MeshPhysicalMaterial({ transmission: 0.8, roughness: 0.2 });
        const ball = new THREE.Mesh(new THREE.SphereGeometry(0.3), glass);
        ball.position.set(0.3, 0.3, 0.8);
        world.add(sun, ball).traverse((part) => (part.castShadow = part.receiveShadow = true));"""
    unseen = square((1, 1, 1, 0), soft=1).replace(camera=FIRE.camera)
    expected = site.draw(unseen, f"{code} world.remove(particles)", into=into, antialias=True)
    assert_levels(site.draw(unseen, code, into=into, antialias=True), expected, 0)
    assert expected.std() > 10


def test_a_cube_camera_sees_the_sprites(site):
    code = """const cube = new THREE.WebGLCubeRenderTarget(16), pixel = new Uint8Array(4);
        const probe = new THREE.CubeCamera(0.1, 9, cube).translateZ(2);
        particles.update(timeUs, camera);
        probe.update(renderer, world);
        return [4, 5].map((face) => {
          renderer.readRenderTargetPixels(cube, 8, 8, 1, 1, pixel, face);
          return pixel[0];
        })"""
    assert_levels(site.run(square((0.2, 0.2, 0.2, 1)), code)[1], (0, 51))


# ---- Depth ----


@pytest.mark.parametrize("into", PLACES)
@pytest.mark.parametrize("logarithmic", [False, pytest.param(True, marks=smoke)])
def test_a_wall_hides_what_is_behind_it(site, into, logarithmic):
    # A sprite that faces the camera is wholly on one side of a wall that does so too.
    scene = FIRE.replace(effects=[effect for effect in FIRE.effects if not effect.look.normal])
    camera = scene.camera_at(100)
    code = "const w = wall(0); w.position.set(0, 1, 0.1); w.quaternion.copy(camera.quaternion)"
    picture = site.draw(scene, code, into=into, logarithmicDepthBuffer=logarithmic)
    table, draws = scene.at(100), scene.player().frame(scene.time_us(100), camera)[1]
    from_wall = np.column_stack([table[axis] for axis in "xyz"]) - (0, 1, 0.1)
    in_front = draws[(from_wall @ camera.forward)[draws["row"]] < 0]
    looks = {effect.emitter_id: effect.look for effect in scene.effects}
    expected = viz.render(
        table, camera, order=in_front, size=SIZE, background=(0, 0, 0), look=looks
    )
    assert mean_difference(picture, np.asarray(expected, float)) < 3
    assert mean_difference(picture, reference(scene, 100)) > 20


def test_an_edge_in_front_of_the_sprites_is_smooth_under_antialias(site):
    code = "const w = wall(1); w.rotation.z = 0.2; w.translateX(49.5)"
    picture = site.draw(square((1, 1, 1, 1), size=9), code, antialias=True)
    assert np.count_nonzero((picture[..., 0] > 20) & (picture[..., 0] < 240)) > 100


def test_glass_in_front_tints_the_sprites_and_does_not_hide_them(site):
    code = "wall(1, { color: 0, transparent: true, opacity: 0.5 })"
    assert_levels(site.middle(square((1, 1, 1, 1)), code), 127.5)


ORTHO = "stage.camera = new THREE.OrthographicCamera(-1, 1, 1, -1, -5, 5); camera.position.z = -1;"


@pytest.mark.parametrize("into", PLACES)
@pytest.mark.parametrize(
    ("code", "options"),
    [
        pytest.param("", {}, marks=smoke),
        ("", {"antialias": True}),
        ("", {"logarithmicDepthBuffer": True}),
        ("", {"reversedDepthBuffer": True}),
        (ORTHO, {}),
    ],
)
def test_a_soft_look_fades_in_front_of_a_wall(site, into, code, options):
    scene = square((1, 1, 1, 1), soft=2)
    assert_levels(site.middle(scene, f"{code} wall(-0.5)", into=into, **options), level_of(0.25))


def test_a_flat_quad_is_on_top_of_the_floor_that_it_lies_on(site):
    scene = square((1, 1, 1, 1), normal=(0, 1, 0)).replace(
        camera=Camera.look_at((1, 1, 4), (0, 0, 0))
    )
    picture = site.draw(scene, "wall(0).rotation.x = -Math.PI / 2")
    assert mean_difference(picture, reference(scene, 100)) < 1.5


# ---- As for a THREE.Sprite ----

AS_SPRITE = """const sprite = new THREE.Sprite(new THREE.SpriteMaterial());
    sprite.material.color.setRGB(0.9, 0.4, 0.1);
    sprite.material.clippingPlanes = particles.material.clippingPlanes;
    sprite.scale.setScalar(2);
    world.remove(particles).add(sprite)"""
PLANES = "[new THREE.Plane(new THREE.Vector3(1, 1, 0).normalize(), 0.2)]"
FOG = "world.fog = new THREE.Fog(0x8899aa, 1, 7);"
ACES = "renderer.toneMapping = THREE.ACESFilmicToneMapping; renderer.toneMappingExposure = 1.5;"


@pytest.mark.parametrize("into", PLACES)
@pytest.mark.parametrize(
    "code",
    [
        "world.fog = new THREE.FogExp2(0x8899aa, 0.2);",
        ACES,
        pytest.param(f"{FOG} {ACES} renderer.clippingPlanes = {PLANES};", marks=smoke),
        f"renderer.localClippingEnabled = true; particles.material.clippingPlanes = {PLANES};",
    ],
)
def test_fog_tone_mapping_and_clipping_planes_act_as_on_a_sprite(site, code, into):
    scene, inside = square((0.9, 0.4, 0.1, 1)), np.s_[70:170, 110:210]
    expected = site.draw(scene, code + AS_SPRITE, into=into)[inside]
    assert np.abs(site.draw(scene, code, into=into)[inside] - expected).mean() < 1
    assert np.abs(reference(scene, 100)[inside] - expected).mean() > 10


@pytest.mark.parametrize("into", PLACES)
def test_fog_fades_added_light_to_nothing(site, into):
    scene = square((1, 1, 1, 0.5), additive=1)
    assert_levels(site.middle(scene, FOG, into=into, antialias=True), level_of(0.25))
    assert_levels(site.middle(scene, f"{FOG} world.fog.far = 2", into=into), 0)


def test_tones_are_mapped_on_the_canvas_as_under_a_composer(site):
    assert mean_difference(*(site.draw(FIRE, ACES, into=into) for into in PLACES)) < 1


def test_a_negative_near_plane_and_a_flipped_picture_lose_nothing(site):
    assert_levels(site.middle(square((1, 1, 1, 1)), ORTHO), 255)
    scene = gallery_scene("rain")
    flipped = site.draw(scene, "camera.projectionMatrix.elements[5] *= -1", frame=1)
    assert mean_difference(flipped[::-1], reference(scene, 1)) < 3


# ---- As an object ----


def test_a_moved_turned_and_scaled_object_gives_the_same_picture(site):
    code = """particles.position.set(3, 0, 0);
        particles.rotation.y = 1;
        particles.scale.setScalar(3);
        particles.updateMatrixWorld();
        camera.applyMatrix4(particles.matrixWorld);
        camera.scale.setScalar(1)"""
    assert mean_difference(site.draw(FIRE, code), reference(FIRE, 100)) < 1.5


def test_the_order_under_an_uneven_scale_is_that_in_the_world(site):
    red = burst(1, origin=(0.25, 0, -0.25), size=3, color=(1, 0, 0, 1), look=WHITE_TEXEL)
    green = burst(1, size=3, color=(0, 1, 0, 1), look=WHITE_TEXEL)
    scene = Scene([red, green], camera=Camera.look_at((5, 0, 5), (0, 0, 0)))
    code = "world.add(new THREE.Group().add(particles)); particles.parent.scale.x = 4"
    assert_levels(site.middle(scene, code), (255, 0, 0))


@smoke
def test_a_clone_has_the_frame_and_then_plays_by_itself(site):
    code = """particles.update(timeUs, camera);
        stage.world = world.clone();
        particles.update(0, camera);
        particles.dispose();
        render()"""
    assert mean_difference(site.draw(FIRE, code), reference(FIRE, 100)) < 1.5
    code = "stage.world = world.clone(); particles.scale.setScalar(0)"
    assert mean_difference(site.draw(FIRE, code), reference(FIRE, 100)) < 1.5


def test_nothing_is_drawn_at_a_scale_of_0(site):
    assert not site.draw(FIRE, "play(); particles.scale.setScalar(0); play()").any()


def test_the_box_holds_the_last_frames_sprites(site):
    effect = burst(1, size=0.3, velocity=(1, 0, 0), look=Look(aspect=4 / 3, stretch_us=500_000))
    code = """particles.position.y = 5;
        return [1e6, 2e6].map((time) => {
          particles.update(time, camera);
          const { min, max } = new THREE.Box3().setFromObject(world);
          return [...min, ...max];
        })"""
    boxes = [[x - 0.75, 4.75, -0.25, x + 0.25, 5.25, 0.25] for x in (1, 2)]
    np.testing.assert_allclose(site.run(Scene(effect, camera=FRONT), code)[1], boxes, atol=1e-6)


@smoke
def test_several_objects_blend_as_one_and_in_order_with_glass(site):
    scenes = [square((4, 4, 4, 1)), square((0, 0, 0, 0.875))]
    code = '(await add("1.pscene")).position.z = 1;'
    assert_levels(site.middle(scenes, code), level_of(0.5))
    glass = "wall(0.5, { color: 0xff0000, transparent: true, depthWrite: false })"
    assert_levels(site.middle(scenes, code + glass), level_of([0.125, 0, 0]))


@pytest.mark.parametrize(("between", "calls_each"), [("", 1), ("wall(0.05 - i / 9, glass)", 4)])
def test_many_objects_take_one_survey_of_the_world(site, between, calls_each):
    code = f"""const glass = {{ transparent: true, opacity: 0 }};
        wall(-9);
        for (let i = 1; i <= 20; i++) {{
          world.add(particles.clone().translateZ(-i / 9));
          {between};
        }}
        play();
        return renderer.info.render.calls"""
    picture, calls = site.run(square((1, 1, 1, 0.01), additive=1), code, size=(32, 32))
    assert_levels(picture[16, 16, :3], level_of(0.21), 3)
    assert calls == 4 + 20 * calls_each


COUNT_WORK = """let made = 0, uploaded = 0;
    const gl = renderer.getContext(), undo = [];
    const replace = (owner, name, wrapped) => {
      const original = owner[name];
      owner[name] = wrapped(original);
      undo.push(() => (owner[name] = original));
    };
    const counted = (original, count) => function (...given) {
      count(...given);
      return original.apply(this, given);
    };
    const instances = Array.from({ length: 30 }, (_, id) => ({ id }));
    const mover = particles.clone(), trail = mover.play(), place = [0, 0, 0];
    const frame = (count) => {
      trail.moveTo(place);
      mover.update(stage.timeUs++, camera);
      instances.length = count;
      particles.update(timeUs, camera, instances);
      render();
    };
    frame(30);
    frame(1);
    for (const name of ["Uint8Array", "Uint32Array", "Float32Array", "Float64Array", "DataView"])
      replace(globalThis, name, (List) =>
        new Proxy(List, { construct: (_, given) => (made++, new List(...given)) }));
    for (const name of ["subarray", "slice"])
      replace(Uint8Array.prototype.__proto__, name, (f) => counted(f, () => made++));
    for (const name of ["createTexture", "createBuffer", "createFramebuffer", "createProgram"])
      replace(gl, name, (f) => counted(f, () => made++));
    replace(gl, "texSubImage2D", (f) =>
      counted(f, (...given) => (uploaded += 16 * given[4] * given[5])));
    replace(gl, "bufferSubData", (f) => counted(f, (...given) => (uploaded += 4 * given[4])));
    frame(1);
    for (const restore of undo) restore();
    particles.dispose();
    return [made, uploaded, renderer.info.memory.textures]"""


@smoke
@pytest.mark.parametrize("into", PLACES)
def test_a_frame_makes_nothing_and_uploads_what_it_uses_and_dispose_frees_all(site, into):
    scene = Scene(burst(100, look=Look(soft=1)), camera=FRONT)
    made, uploaded, textures = site.run(scene, COUNT_WORK, into=into, size=(32, 32))[1]
    assert (made, uploaded, textures) == (0, 100 * (48 + 12), int(into == "composer"))


def test_a_trail_looks_as_render_draws_its_path(site):
    effect = Effect(200, lifetime_us=10**6, size=0.2, color=(1, 0.5, 0.1, 0.5))
    path = Trajectory([0, 10**6, 2 * 10**6], [(-2, 0, 0), (0, 1, 0), (2, -1, 0)])
    code = """const trail = particles.play(0, { seed: 0 });
        [[-2, 0, 0], [0, 1, 0], [1, 0, 0]].forEach((place, i) => {
          trail.moveTo(place);
          play(Math.min(i * 1e6, 1.5e6));
        })"""
    moving = Scene(effect.replace(origin=path), camera=FRONT, fps=2, start_frame=0)
    assert mean_difference(site.draw(Scene(effect, camera=FRONT), code), reference(moving, 3)) < 1.5


def test_a_renderer_that_is_not_webgl_is_refused(site):
    code = """try { particles.onBeforeRender({ isWebGPURenderer: true }, world, camera) }
        catch (error) { return error.message }"""
    assert "need THREE.WebGLRenderer" in site.run(FIRE, code, size=(32, 32))[1]


# ---- Culling ----

COUNT_FRAMES = """const scene = await load("0.pscene"), playFrame = scene._play;
    let frames = 0;
    scene._play = (...given) => (frames++, playFrame(...given));
    world.remove(particles).add(stage.particles = new Particles(scene));
    const away = camera.clone().translateZ(30).rotateY(Math.PI);"""


@smoke
@pytest.mark.parametrize("start", ["", "particles.play(0, { seed: 0 });"])
def test_what_no_camera_sees_is_neither_played_nor_drawn(site, start):
    code = f"""{COUNT_FRAMES} {start}
        for (const time of [0, timeUs]) particles.update(time, away);
        render(away);
        return [frames, renderer.info.render.calls]"""
    assert site.run(FIRE, code)[1] == [0, 0]


@pytest.mark.parametrize("into", PLACES)
def test_a_second_camera_sees_what_the_first_does_not(site, into):
    code = f"""{COUNT_FRAMES}
        const behind = camera.clone().translateZ(-90);
        particles.update(timeUs, behind);
        render(behind);
        const before = frames;
        render();
        render();
        return [before, frames]"""
    picture, frames = site.run(FIRE, code, into=into)
    assert frames == [0, 1]
    assert mean_difference(picture[..., :3], reference(FIRE, 100)) < 1.5


@pytest.mark.parametrize(
    "code",
    [
        "particles.position.x = 50; particles.play(0).moveTo([-59, 0, 0])",
        "particles.play(0, { position: [-90, 0, 0], scale: 10 })",
        "particles.play(0, { position: [0, 0, 9], rotation: [0, 1, 0, 1] })",
        "particles.position.x = 45; particles.scale.set(-5, 5, 5)",
        # The quad's centre is out of sight, and the quad is far wider than the squashed box.
        "particles.position.x = 3; particles.scale.set(0.01, 100, 100)",
    ],
)
def test_a_sprite_that_is_brought_into_sight_is_not_culled(site, code):
    assert_levels(site.middle(square((1, 1, 1, 1), origin=(9, 0, 0)), code), 255)


# ---- The guide's page ----

IMPORTS_A_MISSING_FILE = {"body": 'export * from "./absent.js"', "content_type": "text/javascript"}


@smoke
def test_the_guides_page_gives_the_picture(site, page):
    time_us = FIRE.time_us(100)
    (site.folder / "scene.pscene").write_bytes(FIRE.pack())
    page.add_init_script("requestAnimationFrame = (callback) => { window.nextFrame = callback }")
    page.goto(f"{site.address}/guide.html")
    page.wait_for_function("!!window.nextFrame", polling=50)
    shot = f"nextFrame({time_us / 1000}), document.querySelector('canvas').toDataURL()"
    picture = Image.open(BytesIO(base64.b64decode(page.evaluate(shot).partition(",")[2])))
    camera = Camera((0, 1.5, 4), (0, 0, -1), fov_y_deg=50)
    expected = reference(FIRE, 100, size=(640, 480), camera=camera)
    assert mean_difference(np.asarray(picture.convert("RGB"), float), expected) < 3


def test_the_guides_page_says_that_a_file_of_three_is_missing(site, page):
    page.route("**/three.module.js", lambda route: route.fulfill(**IMPORTS_A_MISSING_FILE))
    page.goto(f"{site.address}/guide.html")
    expect(page.locator("body")).to_contain_text("three.core.js", use_inner_text=True)

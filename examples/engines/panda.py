"""Panda3D's particles and its transparent bin, for `partsort check emitter` and `sorter`."""

import json
import sys

from panda3d import core, physics

POOL = 5000
LIFETIME = 64  # seconds, which is longer than any run


class Emitter:
    def __init__(self, rate):
        self.system = system = physics.ParticleSystem(POOL)
        factory, source = physics.PointParticleFactory(), physics.PointEmitter()
        factory.set_lifespan_base(LIFETIME)
        source.set_emission_type(source.ET_EXPLICIT)
        source.set_explicit_launch_vector((0, 1, 0))
        source.set_amplitude(1)
        self.root, node = core.NodePath("root"), physics.PhysicalNode("particles")
        node.add_physical(system)
        self.node = self.root.attach_new_node(node)
        # Only a renderer is told a particle's age, so each sprite is made as tall as it is old.
        self.renderer = physics.SpriteParticleRenderer(core.Texture())
        self.renderer.set_size(1, 1)
        self.renderer.set_y_scale_flag(True)
        self.renderer.set_initial_y_scale(0)
        self.renderer.set_final_y_scale(LIFETIME)
        system.set_renderer(self.renderer)
        system.set_render_parent(self.root)
        system.set_factory(factory)
        system.set_emitter(source)
        system.set_birth_rate(1 / rate)
        system.set_litter_size(1)
        self.births, self.motion = physics.ParticleSystemManager(), physics.PhysicsManager()
        self.births.attach_particlesystem(system)
        self.motion.attach_linear_integrator(physics.LinearEulerIntegrator())
        self.motion.attach_physical(system)
        self.clock_us = 0

    def step(self, end_us):
        """Gives the particles that live."""
        dt, self.clock_us = (end_us - self.clock_us) / 1e6, end_us
        self.births.do_particles(dt)  # in the order of ShowBase.updateManagers
        self.motion.do_physics(dt)
        pool, count = self.system.get_objects(), self.system.get_living_particles()
        live = [pool[i] for i in range(POOL - count, POOL)]  # it is used from its end
        assert all(particle.active for particle in live)
        return live

    def ages_us(self):
        ages_us = []
        for sprites in self.renderer.get_render_node().get_geoms():
            sizes = core.GeomVertexReader(sprites.get_vertex_data(), "size")
            count = self.system.get_living_particles()
            ages_us += [sizes.get_data1() * 1e6 for _ in range(count)]
        return ages_us


class Sorter:
    def __init__(self):
        core.load_prc_file_data("", "view-frustum-cull false")
        pipes = core.GraphicsPipeSelection.get_global_ptr()
        pipe = pipes.make_pipe("TinyOffscreenGraphicsPipe", "p3tinydisplay")
        self.engine = core.GraphicsEngine.get_global_ptr()
        shape = core.FrameBufferProperties(), core.WindowProperties(size=(8, 8))
        buffer = self.engine.make_output(pipe, "", 0, *shape, pipe.BF_refuse_window)
        self.region = buffer.make_display_region()

    def sort(self, depths, births):
        """Adds a transparent card for each particle in order of birth, and renders a frame."""
        root, cards = core.NodePath("root"), core.CardMaker("particle")
        root.set_transparency(True)
        self.region.camera = root.attach_new_node(core.Camera("camera"))
        for row in sorted(range(len(depths)), key=births.__getitem__):
            # In the vertices, since Panda3D merges transforms that are nearly equal.
            corners = [(x, depths[row], z) for x, z in ((0, 0), (1, 0), (1, 1), (0, 1))]
            cards.set_frame(*map(core.Point3, corners))
            card = root.attach_new_node(cards.generate())
            card.set_material(core.Material(str(row)))  # a name that the cull result keeps
        self.engine.render_frame()
        drawn = core.NodePath(self.region.make_cull_result_graph()).get_child(0).children
        return [int(card.get_material().name) for card in drawn]


sorter = None
for line in sys.stdin:
    request, answer = json.loads(line), {}
    if request["op"] == "emitter":
        emitter, answer = Emitter(request["rate"]), {"can_trail": True}
    elif request["op"] == "step":
        distances = [each.position.y for each in emitter.step(request["end_us"])]
        answer = {"ages_us": emitter.ages_us(), "distances": distances}
    elif request["op"] == "trail":
        emitter.node.set_x(request["end_us"] / 1e6)
        answer = {"trail": [each.position.x for each in emitter.step(request["end_us"])]}
    else:
        sorter = sorter or Sorter()
        answer = {"order": sorter.sort(request["view_depth"], request["emission_order"])}
    print(json.dumps(answer), flush=True)

"""The effect of benchmarks/engines.py, in Panda3D, which cannot sort the particles of a system.

A frame moves the particles and fills the vertex buffer. Nothing is drawn.
"""

import sys
import time

from panda3d import core, physics

ALIVE, FRAMES_A_SECOND, LIFETIME = 200_000, 60, 2

factory = physics.PointParticleFactory()
factory.set_lifespan_base(LIFETIME)
emitter = physics.SphereVolumeEmitter()
emitter.set_radius(0.01)
emitter.set_amplitude(1)
emitter.set_offset_force((0, 3, 0))
renderer = physics.PointParticleRenderer()
renderer.set_start_color((1, 0.8, 0.2, 1))
renderer.set_end_color((0.3, 0.3, 0.3, 0))
renderer.set_blend_type(renderer.PP_BLEND_LIFE)

system = physics.ParticleSystem(ALIVE)
root, node, forces = core.NodePath("root"), physics.PhysicalNode("fountain"), physics.ForceNode("")
node.add_physical(system)
root.attach_new_node(node)
root.attach_new_node(forces)
gravity = physics.LinearVectorForce(0, -9.8, 0)
forces.add_force(gravity)
system.add_linear_force(gravity)
system.set_render_parent(root)
system.set_factory(factory)
system.set_emitter(emitter)
system.set_renderer(renderer)
system.set_birth_rate(1 / FRAMES_A_SECOND)
system.set_litter_size(ALIVE // (FRAMES_A_SECOND * LIFETIME))
births, motion = physics.ParticleSystemManager(), physics.PhysicsManager()
births.attach_particlesystem(system)
motion.attach_linear_integrator(physics.LinearEulerIntegrator())
motion.attach_physical(system)


def play(frames: int) -> None:
    for _ in range(frames):
        births.do_particles(1 / FRAMES_A_SECOND)
        motion.do_physics(1 / FRAMES_A_SECOND)


play(FRAMES_A_SECOND * LIFETIME + 10)
for line in sys.stdin:
    start = time.perf_counter()
    play(int(line))
    seconds = (time.perf_counter() - start) / int(line)
    print("turn", system.get_living_particles(), seconds, flush=True)

# The effect of benchmarks/engines.py, in Godot 4. A frame moves the particles, sorts them by depth
# and fills the buffer for the GPU. Nothing is drawn, since Godot runs headless.
extends SceneTree

const FRAMES_TO_FILL = 130

var particles := CPUParticles3D.new()
var frames := 0
var frames_left := FRAMES_TO_FILL
var began_us := 0


func _initialize():
	var camera := Camera3D.new()
	camera.position = Vector3(0, 0, 30)
	root.add_child(camera)
	particles.mesh = QuadMesh.new()
	particles.amount = 200000
	particles.lifetime = 2
	particles.direction = Vector3.UP
	particles.spread = 25
	particles.initial_velocity_min = 2
	particles.initial_velocity_max = 4
	particles.scale_amount_curve = Curve.new()
	particles.scale_amount_curve.add_point(Vector2(0, 0.1))
	particles.scale_amount_curve.add_point(Vector2(1, 0.5))
	particles.color_ramp = Gradient.new()
	particles.color_ramp.colors = [Color(1, 0.8, 0.2, 1), Color(0.3, 0.3, 0.3, 0)]
	root.add_child(particles)


func _process(_delta):
	frames_left -= 1
	if frames_left > 0:
		return false
	if frames > 0:
		print("turn %d %f" % [particles.amount, (Time.get_ticks_usec() - began_us) / 1e6 / frames])
	particles.draw_order = CPUParticles3D.DRAW_ORDER_VIEW_DEPTH
	frames = OS.read_string_from_stdin().to_int()
	frames_left = frames
	began_us = Time.get_ticks_usec()
	return frames == 0

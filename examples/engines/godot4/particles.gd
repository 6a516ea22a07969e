# Godot 4's CPUParticles3D, for `partsort check emitter` and `sorter`.
extends SceneTree

const LIFETIME = 64  # seconds, which is longer than any run
# Where the renderer's buffer has a particle's values, in floats.
const STRIDE = 20
const X = 3
const Y = 7
const SHARE_OF_LIFE = 17

var particles: CPUParticles3D
var clock_us: int
var frame_seconds: float

# The whole talk is inside one frame, so that only `step` moves the particles. The node is not told
# that it has moved until the frame ends, so its buffer stays in the world's coordinates.
func _process(_delta):
	frame_seconds = root.get_process_delta_time()
	if frame_seconds == 0:  # as it is in the first frame
		return false
	var camera = Camera3D.new()
	root.add_child(camera)
	camera.make_current()
	while true:
		var line = OS.read_string_from_stdin(1 << 20)
		if not line:
			return true
		print(JSON.stringify(answer(JSON.parse_string(line)), "", false, true))

func answer(request):
	match request.op:
		"emitter":
			start(request.rate * LIFETIME, LIFETIME, 1)
			return {"can_trail": true}
		"step":
			var drawn = step(request.end_us)
			var ages_us = column(drawn, SHARE_OF_LIFE, LIFETIME * 1e6)
			return {"ages_us": ages_us, "distances": column(drawn, Y)}
		"trail":
			particles.position.x = request.end_us / 1e6
			return {"trail": column(step(request.end_us), X)}
		"sort":
			return {"order": sort(request.view_depth, request.emission_order)}

func start(amount, lifetime, speed):
	if particles:
		particles.free()
	particles = CPUParticles3D.new()
	particles.lifetime = lifetime
	particles.amount = amount
	particles.gravity = Vector3.ZERO
	particles.direction = Vector3.UP
	particles.spread = 0
	particles.initial_velocity_max = speed
	particles.initial_velocity_min = speed
	particles.speed_scale = 0  # or entering the tree would be a step
	root.add_child(particles)
	clock_us = 0

func step(end_us) -> PackedFloat32Array:
	particles.speed_scale = (end_us - clock_us) / 1e6 / frame_seconds
	particles.notification(Node.NOTIFICATION_INTERNAL_PROCESS)
	RenderingServer.frame_pre_draw.emit()  # which hands the particles to the renderer
	clock_us = end_us
	return RenderingServer.multimesh_get_buffer(particles.get_base())

func column(drawn: PackedFloat32Array, place: int, unit := 1.0):
	var values = []
	for first in range(0, drawn.size(), STRIDE):
		if drawn[first] == 0:  # not born yet
			break
		values.append(drawn[first + place] * unit)
	return values

# One particle is born each second, and stays where the emitter was. Its x is its row.
func sort(depths, births):
	var rows = range(depths.size())
	rows.sort_custom(func(a, b): return births[a] < births[b])
	start(rows.size(), rows.size(), 0)
	for second in rows.size():
		particles.position = Vector3(rows[second], 0, -depths[rows[second]])
		step(second * 1e6 + 5e5)
	particles.draw_order = CPUParticles3D.DRAW_ORDER_VIEW_DEPTH
	return column(step(clock_us + 1000), X).map(func(x): return int(x))

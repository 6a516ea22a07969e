# Godot 3's CPUParticles, for `partsort check emitter --transport socket`.
extends SceneTree

const LIFETIME = 64  # seconds, which is longer than any run

var peer = StreamPeerTCP.new()
var particles
var clock_us

func _initialize():
	peer.connect_to_host("127.0.0.1", int(OS.get_environment("PARTSORT_PORT")))
	while peer.get_status() == StreamPeerTCP.STATUS_CONNECTING:
		OS.delay_msec(1)
	peer.set_no_delay(true)

# The whole talk is inside one frame, so that only `step` moves the particles. The node is not told
# that it has moved until the frame ends, so what it draws stays in the world's coordinates.
func _idle(delta):
	var line = PoolByteArray()
	while peer.is_connected_to_host():
		line.append(peer.get_u8())
		if line[-1] == 10:
			var request = parse_json(line.get_string_from_utf8())
			peer.put_data((answer(request, delta) + "\n").to_utf8())
			line.resize(0)
	return true

func answer(request, delta):
	if request.op == "emitter":
		start(request.rate)
		return '{"can_trail": true}'
	if request.op == "trail":
		particles.translation.x = request.end_us / 1e6
	step(request.end_us, delta)
	var ages_us = PoolStringArray()
	var places = PoolStringArray()
	var axis = Vector3.AXIS_X if request.op == "trail" else Vector3.AXIS_Y
	var mesh = particles.get_base()
	for i in particles.amount:
		var drawn = VisualServer.multimesh_instance_get_transform(mesh, i)
		if drawn.basis.x == Vector3.ZERO:  # not born yet
			break
		var share_of_life = VisualServer.multimesh_instance_get_custom_data(mesh, i).g
		ages_us.append("%.3f" % (share_of_life * LIFETIME * 1e6))
		places.append("%.9f" % drawn.origin[axis])
	if request.op == "trail":
		return '{"trail": [%s]}' % places.join(",")
	return '{"ages_us": [%s], "distances": [%s]}' % [ages_us.join(","), places.join(",")]

func start(rate):
	if particles:
		particles.free()
	particles = CPUParticles.new()
	particles.lifetime = LIFETIME
	particles.amount = int(rate * LIFETIME)
	particles.gravity = Vector3.ZERO
	particles.local_coords = false
	particles.direction = Vector3.UP
	particles.spread = 0
	particles.initial_velocity = 1
	particles.speed_scale = 0  # or entering the tree would be a step
	root.add_child(particles)
	clock_us = 0

func step(end_us, delta):
	particles.speed_scale = (end_us - clock_us) / 1e6 / delta
	particles.notification(Node.NOTIFICATION_INTERNAL_PROCESS)
	VisualServer.emit_signal("frame_pre_draw")  # which hands the particles to the renderer
	clock_us = end_us

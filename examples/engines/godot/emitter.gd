# Godot 3's CPUParticles, for `partsort check emitter --transport socket`.
extends SceneTree

const LIFETIME = 5  # seconds, which is longer than any run

var peer = StreamPeerTCP.new()
var particles
var clock_us

func _initialize():
	peer.connect_to_host("127.0.0.1", int(OS.get_environment("PARTSORT_PORT")))
	while peer.get_status() == StreamPeerTCP.STATUS_CONNECTING:
		OS.delay_msec(1)
	peer.set_no_delay(true)

# The whole talk is inside one frame, so that only `step` moves the particles.
func _idle(delta):
	var line = PoolByteArray()
	while peer.is_connected_to_host():
		line.append(peer.get_u8())
		if line[-1] == 10:
			var request = parse_json(line.get_string_from_utf8())
			var answer = start(request.rate) if request.op == "emitter" else step(request.end_us, delta)
			peer.put_data((answer + "\n").to_utf8())
			line.resize(0)
	return true

func start(rate):
	if particles:
		particles.free()
	particles = CPUParticles.new()
	particles.lifetime = LIFETIME
	particles.amount = int(rate * LIFETIME)
	particles.gravity = Vector3.ZERO
	particles.spread = 0
	particles.initial_velocity = 1
	particles.speed_scale = 0  # or entering the tree would be a step
	root.add_child(particles)
	clock_us = 0
	return "{}"

func step(end_us, delta):
	particles.speed_scale = (end_us - clock_us) / 1e6 / delta
	particles.notification(Node.NOTIFICATION_INTERNAL_PROCESS)
	VisualServer.emit_signal("frame_pre_draw")  # which hands the particles to the renderer
	clock_us = end_us
	var distances = PoolStringArray()
	for i in particles.amount:
		var drawn = VisualServer.multimesh_instance_get_transform(particles.get_base(), i)
		if drawn.basis.x == Vector3.ZERO:
			break
		distances.append("%.9f" % drawn.origin.length())
	return '{"distances": [%s]}' % distances.join(",")

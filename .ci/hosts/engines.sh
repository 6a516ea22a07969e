#!/usr/bin/env bash
# The adapters in examples/engines, against LÖVE, Panda3D, Godot 3 and 4, OGRE and three.js;
# and a sheet in LÖVE.
source "$(dirname "$0")/common.sh"
bash .ci/packages.sh engines
bash .ci/hosts/godot4.sh
[ -d "$hosts/panda3d" ] || python3 -m venv "$hosts/panda3d"
"$hosts/panda3d/bin/pip" install --quiet "panda3d==1.10.*"
echo "== Engines"
xvfb-run --auto-servernum .venv/bin/python -m pytest -q tests/hosts/{engines,flipbook}.py "$@"

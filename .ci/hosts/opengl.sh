#!/usr/bin/env bash
# The shaders and examples/play.c, in Mesa's software OpenGL.
source "$(dirname "$0")/common.sh"
bash .ci/packages.sh opengl
echo "== OpenGL"
.venv/bin/python -m pytest -q tests/hosts/{opengl,shader,play}.py "$@"

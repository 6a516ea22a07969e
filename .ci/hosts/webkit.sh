#!/usr/bin/env bash
# Saved pages in WebKit, which is Safari's engine.
source "$(dirname "$0")/common.sh"
bash .ci/packages.sh opengl
conda "$hosts/webkit" webkit2gtk4.1=2.48.5 pygobject python
echo "== WebKit"
PARTSORT_WEBKIT=$hosts/webkit xvfb-run --auto-servernum .venv/bin/python -m pytest -q tests/hosts/webkit.py "$@"

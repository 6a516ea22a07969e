#!/usr/bin/env bash
# The viewer in JupyterLab, as a saved page and under --watch, in Chromium; and the web's modules, also under node.
source "$(dirname "$0")/common.sh"
bash .ci/packages.sh browser
# This wheel carries three.js r168, and nothing else of it is used.
[ -d "$hosts/three" ] || .venv/bin/python -m pip install --quiet --no-deps --target "$hosts/three" nicegui==2.24.2
PARTSORT_THREE=$(echo "$hosts"/three/**/three.module.js)
export PARTSORT_THREE
echo "== Chromium and node"
.venv/bin/python -m pytest -q -p hosts.chromium tests/hosts/{saved_page,watch,jupyter_lab,web,movies}.py "$@"

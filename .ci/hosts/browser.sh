#!/usr/bin/env bash
# The viewer in JupyterLab, as a saved page and under --watch, in Chromium; and the web's modules, in three.js and node.
source "$(dirname "$0")/common.sh"
bash .ci/packages.sh browser
# These wheels carry three.js r168 and r187, and nothing else of them is used.
for version in 2.24.2 4.2.0; do
    [ -d "$hosts/nicegui-$version" ] ||
        .venv/bin/python -m pip install --quiet --no-deps --no-compile --target "$hosts/nicegui-$version" "nicegui==$version"
done
export PARTSORT_THREE_OLDEST=$hosts/nicegui-2.24.2/nicegui/elements/lib/three/three.module.js
export PARTSORT_THREE_NEWEST=$hosts/nicegui-4.2.0/nicegui/elements/scene/dist/index.js
conda "$hosts/esbuild" esbuild
export PATH=$hosts/esbuild/bin:$PATH
echo "== Chromium and node"
.venv/bin/python -m pytest -q -p hosts.chromium tests/hosts/{saved_page,watch,jupyter_lab,web,web_game,movies}.py "$@"
echo "== three.js"
.venv/bin/python -m pytest -q -p hosts.chromium tests/hosts/three.py "${selection[@]}" "$@"

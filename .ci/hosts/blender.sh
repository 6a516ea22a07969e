#!/usr/bin/env bash
# partsort.blender, caches and the manual's page, in Blender 5.0 and 4.5 LTS as Python modules.
source "$(dirname "$0")/common.sh"
bash .ci/packages.sh blender
for version in 5.0 4.5; do
    blender=$hosts/blender-$version
    [ -d "$blender" ] || python3.11 -m venv "$blender"
    # Pillow is for the tests alone, and Blender holds NumPy at its own version.
    "$blender/bin/pip" install --quiet "bpy==$version.*" pytest fileseq tqdm tomlkit pillow matplotlib
    echo "== Blender $version"
    PYTHONPATH=$root "$blender/bin/python" -m pytest -q --confcutdir tests/hosts tests/hosts/blender*.py "$@"
done

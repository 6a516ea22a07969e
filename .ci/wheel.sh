#!/usr/bin/env bash
# One wheel, built from the sdist, on the oldest and the newest Python and NumPy; and an install
# from git. All outside the checkout. Run after `make test`.
set -euo pipefail
root=$PWD
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
git clone --quiet "$root" "$work/source"
cd "$work"

python3 -m venv plain
plain/bin/pip install --quiet build
plain/bin/python -m build --outdir dist source >build.log 2>&1 || { cat build.log; exit 1; }
wheel=$(echo "$work"/dist/partsort-*-cp310-abi3-*.whl)

echo "== pip install from git, with no extras"
plain/bin/pip install --quiet "git+file://$root"
plain/bin/partsort bake source/scenes/fireworks.toml --frames 50-52 -o out/frame.####.ply
plain/bin/partsort audit out/frame.####.ply

rm -rf source/partsort # so that the tests can only import the wheel

check() {
    local environment=$work/$1
    micromamba create --quiet --yes --prefix "$environment" --override-channels --channel conda-forge "$1" pip >/dev/null
    shift
    "$environment/bin/python" -m pip install --quiet --root-user-action ignore --only-binary :all: "${wheel}[viz,testing]" "$@"
    "$environment/bin/python" -c "import sys, numpy; print('== Python', sys.version.split()[0], 'NumPy', numpy.__version__)"
    (cd source && "$environment/bin/python" -m pytest -q "${tests[@]}")
}

tests=(tests)
check python=3.10 "numpy==1.23.*" usd-core
tests=(tests --ignore=tests/test_{docs,io_faults,io_round_trip,resources,schedule,emitter}.py)
check python numpy
tests=(tests/test_{effect,public_api,radix,sorter,stored_data,table}.py)
check python=3.11 "numpy==1.26.*"

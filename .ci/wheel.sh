#!/usr/bin/env bash
# Wheels as users build and run them, all outside the checkout. They are built from the last commit.
source "$(dirname "$0")/hosts/common.sh"
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
git clone --quiet "$root" "$work/source"
cd "$work"
export CFLAGS=-g0 PIP_QUIET=1 PIP_ROOT_USER_ACTION=ignore

# make_python FOLDER CONDA_PACKAGE
make_python() {
    micromamba create --quiet --yes --prefix "$work/$1" --override-channels --channel conda-forge "$2" pip >/dev/null
}
make_python oldest python=3.10
make_python 3.12 python=3.12
make_python newest python

# The limited API's macros come from the Python that builds. Those of 3.12 take no reference to
# None, True or False, which an older Python needs.
echo "== a wheel from git, on Python 3.12"
3.12/bin/python -m pip wheel --no-deps --wheel-dir wheels/3.12 "git+file://$root"
echo "== a wheel from the sdist, on $(newest/bin/python --version)"
newest/bin/python -m pip install build twine
newest/bin/python -m build --outdir wheels/newest source >build.log 2>&1 || { cat build.log; exit 1; }
wheel_from() { echo "$work/wheels/$1"/partsort-*-cp310-abi3-*.whl; }

echo "== what the sdist and the wheel hold"
newest/bin/python -m twine check --strict wheels/newest/*
newest/bin/python -m tarfile --list wheels/newest/*.tar.gz >sdist.txt
newest/bin/python -m zipfile --list "$(wheel_from newest)" >wheel.txt
for file in partsort.h partsort.c sprites.glsl scene/player.c web/partsort.wasm scenes/campfire.toml; do
    for list in sdist.txt wheel.txt; do
        grep --quiet "/$file " $list || { echo "$list lacks $file"; exit 1; }
    done
done

rm -rf source/partsort # so that only a wheel can be imported
cd source

for builder in 3.12 newest; do
    echo "== the wheel from $builder on Python 3.10, with no extras: the README's commands, and a frame loop"
    ../oldest/bin/python -m pip install --only-binary :all: "$(wheel_from $builder)" "numpy==1.23.*" pytest
    rm -rf out campfire.toml
    commands=$(grep -E '^partsort (new|bake|sort|audit) ' README.md)
    PATH=$work/oldest/bin:$PATH bash -e <<<"$commands" >/dev/null
    ../oldest/bin/python -m pytest -q --noconftest tests/**/test_references.py
    ../oldest/bin/python -m pip uninstall --yes partsort
done

# run_tests PYTHON_FOLDER BUILDER PYTEST_ARGUMENT...
run_tests() {
    local python=$work/$1/bin/python
    "$python" -m pip install --only-binary :all: "$(wheel_from "$2")[viz,testing]"
    "$python" -c "import sys, numpy; print('== Python', sys.version.split()[0], 'NumPy', numpy.__version__)"
    "$python" -m pytest -q tests "${selection[@]}" "${@:3}"
}

../oldest/bin/python -m pip install --only-binary :all: usd-core
kit_tests=(tests/**/test_{kit,zoo,report_card}.py) # slow, and in plain Python
run_tests oldest 3.12 "${kit_tests[@]/#/--ignore=}"
# As in the workflow, which copies only the test-sources of pyproject.toml.
mkdir ../test-sources
cp -r tests examples pyproject.toml ../test-sources
cd ../test-sources
slow_tests=(tests/**/test_{docs,file_faults,round_trip,schedule,emitter,program,gallery,zoo}.py)
run_tests newest newest "${slow_tests[@]/#/--ignore=}"

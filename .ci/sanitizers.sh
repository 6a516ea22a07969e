#!/usr/bin/env bash
# The tests of the kernels again, on builds of the extension with sanitizers. Run after `make test`.
set -euo pipefail
python=$PWD/.venv/bin/python
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
git ls-files -z | xargs -0 cp --parents --target-directory "$work"
cd "$work"
export PYTHONPATH=$work OPENBLAS_NUM_THREADS=1

build() {
    # shellcheck disable=SC2046
    gcc -std=c11 -O1 -g1 -ffp-contract=off -shared -fPIC -fno-sanitize-recover=all "-fsanitize=$1" \
        -DPy_LIMITED_API=0x030A0000 -Icsrc/core csrc/{core,python}/*.c -o partsort/_core.abi3.so $("$python" -c \
        "import numpy, sysconfig; print('-I', numpy.get_include(), '-I', sysconfig.get_path('include'))")
}

# Without address randomisation, which these runtimes do not support on newer kernels.
run() {
    local preload=$1
    shift
    setarch -R env LD_PRELOAD="$preload" "$python" -c "import partsort; assert partsort._core.__file__.startswith('$work')"
    setarch -R env LD_PRELOAD="$preload" "$python" -m pytest -q --capture=sys -m "kernel and not no_sanitizer" "$@"
}

echo "== AddressSanitizer and UndefinedBehaviorSanitizer"
build address,undefined,float-cast-overflow
# libstdc++ too, or C++ exceptions in other extensions cannot be intercepted. CPython never frees
# everything, so leaks are left to test_resources.py.
ASAN_OPTIONS=detect_leaks=0:allocator_may_return_null=1 PYTHONMALLOC=malloc \
    run "$(gcc -print-file-name=libasan.so) $(gcc -print-file-name=libstdc++.so)"

echo "== ThreadSanitizer"
build thread
TSAN_OPTIONS=halt_on_error=1 run "$(gcc -print-file-name=libtsan.so)" \
    -k "2-avx512 or 3-portable or test_concurrency or awkward_distributions"

#!/usr/bin/env bash
# A studio's machine: the package built by GCC 8.5, with NumPy 1.26, the oldest usd-core and
# PyTorch. And the one line with which free-threaded Python is refused.
source "$(dirname "$0")/common.sh"
conda "$hosts/gcc8" gcc_impl_linux-64=8.5.0
[ -d "$hosts/oldest" ] || python3 -m venv "$hosts/oldest"
oldest_usd=$(sed -n 's/.*"usd-core>=\([0-9.]*\)".*/\1/p' pyproject.toml)
copy_tree "$hosts/oldest/source"
cd "$hosts/oldest/source"

echo "== GCC 8.5, usd-core $oldest_usd"
gcc8=$hosts/gcc8/bin/x86_64-conda-linux-gnu-gcc
# PyTorch takes longer to install than all the rest.
torch=$(is_smoke || echo torch==2.13.0)
CFLAGS=-g0 CC=$gcc8 LDSHARED="$gcc8 -shared" ../bin/pip install --quiet --editable ".[testing,splats]" "numpy<2" $torch "usd-core==$oldest_usd"
../bin/python -c "import partsort; assert '8.5' in partsort.build_info()['compiler']"
# The faults and round trips of the other formats depend on neither the compiler nor usd-core.
../bin/python -m pytest -q "${selection[@]}" tests/{formats,sort,order,promises/test_{stored_data,public_api}.py} \
    tests/**/test_{table,effect}.py -k "usd or not (test_file_faults or test_round_trip)"

echo "== free-threaded Python"
conda "$hosts/free-threaded" python-freethreading pip
if output=$("$hosts/free-threaded/bin/python" -m pip install --dry-run . 2>&1); then
    echo "it was not refused"
    exit 1
fi
grep "does not support free-threaded" <<<"$output"

#!/usr/bin/env bash
# The tests on Windows CPython under Wine, with the extension built by MinGW; then the README's
# commands there and on Linux, which must give the same bytes. Arguments go to pytest.
source "$(dirname "$0")/common.sh"
bash .ci/packages.sh windows
windows=$hosts/windows
packages=$windows/python/Lib/site-packages
export WINEPREFIX=$windows/prefix WINEDEBUG=-all WINEDLLOVERRIDES="mscoree=;mshtml="

if [ ! -e "$windows/ready" ]; then
    conda "$windows/python" --platform win-64 python=3.11
    # pip judges markers by the running system, so what only Windows needs is named too.
    .venv/bin/pip install --quiet --upgrade --target "$packages" --platform win_amd64 --python-version 3.11 \
        --only-binary :all: "numpy<2.3" fileseq tqdm tomlkit usd-core matplotlib pillow hypothesis pytest pandas polars \
        pyarrow trimesh distributed "ipykernel<7" anywidget nbclient colorama pywin32 tzdata
    wine winecfg -v win10 </dev/null >/dev/null 2>&1
    wineserver --wait
    # Extensions in Rust need this of Windows 10, and Wine has it only from 8.14.
    x86_64-w64-mingw32-gcc -shared -x c - -o "$windows/python/bcryptprimitives.dll" <<<'
        unsigned char SystemFunction036(void *data, unsigned long size);
        int ProcessPrng(void *data, unsigned long long size) { return SystemFunction036(data, size); }'
    touch "$windows/ready"
fi
# Microsoft's own C runtime, which comes with this Python. Wine needs its own to make the prefix.
WINEDLLOVERRIDES+=";ucrtbase=n,b"
trap 'wineserver --kill || true' EXIT

copy_tree "$windows/partsort"
cd "$windows/partsort"
# The AVX2 kernels are compiled apart, as they are for MSVC.
mingw=(x86_64-w64-mingw32-gcc -std=c11 -O2 -ffp-contract=off -fno-trapping-math -fno-math-errno)
"${mingw[@]}" -DPS_AVX2_HALF -mavx2 -mbmi2 -Wall -Werror -c csrc/core/partsort.c -o avx2.o
"${mingw[@]}" -DPS_AVX2_LINKED -mxsave -shared -static-libgcc avx2.o \
    -DMS_WIN64 -DPy_LIMITED_API=0x030A0000 -Wall -Werror -Icsrc/core -isystem "$windows/python/include" \
    -isystem "$packages/numpy/_core/include" csrc/core/*.c csrc/python/*.c \
    -L"$windows/python/libs" -lpython3 -o partsort/_core.pyd
echo "Z:$PWD" >"$packages/partsort.pth"
# Windows' clock ticks 64 times a second. Wine's is finer, and Dask waits for a tick for ever.
echo "import time; time.time = lambda now=time.time: now() // 2**-6 * 2**-6" >"$packages/clock.pth"

# Python needs a pipe for its output, and no terminal for its input.
python() { wine "$windows/python/python.exe" "$@" </dev/null 2>&1 | cat; }

if grep -qw avx2 /proc/cpuinfo; then
    python -c "import partsort; assert partsort.build_info()['simd'] == 'avx2'"
fi

echo "== Windows: the README's commands"
run_readme() {
    rm -rf out campfire.toml
    grep -E '^partsort (new|bake|sort|audit) ' README.md | sed 's,  #.*,,' | while read -r _ arguments; do
        # shellcheck disable=SC2086
        "$@" $arguments >/dev/null
    done
    (cd out && sha256sum -- *)
}
on_windows=$(run_readme python -m partsort)
on_linux=$(run_readme "$root/.venv/bin/partsort")
diff <(echo "$on_linux") <(echo "$on_windows")
echo "$(wc -l <<<"$on_windows") files, the same on both"

echo "== Windows: the tests"
export PARTSORT_SAMPLE_DATA=${PARTSORT_SAMPLE_DATA:+Z:$PARTSORT_SAMPLE_DATA}
# Each system call is slow under Wine, so the long tests in which no code is particular to Windows
# are left to Linux. Of the manual, the README and the page on files are run.
left_out=(tests/**/test_{notebooks,kit,zoo,report_card,limits_of_a_card,round_trip,look_pictures}.py)
python -m pytest -q "${selection[@]}" "${left_out[@]/#/--ignore=}" -k "not test_examples_run or README or files.md" "$@"

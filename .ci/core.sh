#!/usr/bin/env bash
# csrc/core alone: the same known answers from every compiler and CPU, with warnings as errors.
source "$(dirname "$0")/hosts/common.sh"
bash .ci/packages.sh build core windows
work=$(mktemp -d)
export WINEPREFIX=$work/wine WINEDEBUG=-all WINEDLLOVERRIDES="mscoree=;mshtml="
trap 'wineserver --kill 2>/dev/null || true; rm -rf "$work"' EXIT
warnings=(-Wall -Wextra -Wshadow -Wconversion -Wpedantic -Werror -Icsrc/core "-I$work")
for version in v3 v4; do
    od -An -v -tu1 tests/data/stored/$version/scene.pscene | sed -E 's/[0-9]+/&,/g' >"$work/stored_$version.inc"
done

# Prints only what fails.
quietly() { "$@" >"$work/log" 2>&1 </dev/null || { cat "$work/log"; return 1; }; }

# check RUNNER COMPILER FLAG...
check() {
    local runner=$1 program
    shift
    echo "== core: $*"
    "$@" "${warnings[@]}" -c csrc/core/partsort.c -o "$work/core.o"
    for program in examples/embed.c tests/c/{contracts,sorts,stored_scene}.c; do
        "$@" "${warnings[@]}" "$program" "$work/core.o" -lm -o "$work/program.exe"
        # shellcheck disable=SC2086
        quietly $runner "$work/program.exe"
    done
}

# On the last build.
check_stack() {
    gcc -O1 "${warnings[@]}" tests/c/stack.c "$work/core.o" -lm -Wl,-z,now -o "$work/stack"
    "$work/stack"
}

# Every name with linkage is in the header, and the other way round.
check_names() {
    diff <(grep -Po '^PS_API .*?\Kps_\w+(?=\()' csrc/core/partsort.h | sort) \
        <(nm --defined-only --extern-only --format just-symbols "$@" | sort)
}

check env gcc -std=c11 -O2 -DPS_PORTABLE_U128
check_stack
check_names "$work/core.o"
check env clang -std=c11 -O2
check_stack
for compiler in g++ clang++; do
    $compiler -std=c++11 "${warnings[@]}" tests/c/from_cpp.cpp "$work/core.o" -o "$work/cpp"
    "$work/cpp"
done
for compiler in gcc clang; do
    $compiler -std=c99 "${warnings[@]}" -fsyntax-only -include partsort.h -x c /dev/null
done

# Lanes as plain structs, which is what a compiler without GNU vectors gets.
check env gcc -std=c11 -O1 -DPS_PLAIN_LANES

sanitizers=("-fsanitize=address,undefined,float-cast-overflow" -fno-sanitize-recover=all)
check env gcc -std=c11 -O1 "${sanitizers[@]}"
gcc -std=c11 -O1 "${sanitizers[@]}" "${warnings[@]}" tests/c/fuzz_loader.c "$work/core.o" -lm -o "$work/fuzz"
"$work/fuzz" 5000 1

# An engine's flags: each of these would fuse multiplies with adds if the core let it.
check qemu-aarch64 aarch64-linux-gnu-gcc -static -O2
check env gcc -O3 -march=native -ffp-contract=fast -DNDEBUG
check_stack

echo "== core: in a program that flushes subnormals to zero"
gcc -std=c11 -O2 -Icsrc/core examples/embed.c "$work/core.o" "$(gcc -print-file-name=crtfastmath.o)" -lm -o "$work/flushing"
quietly "$work/flushing"

echo "== core: fast-math is turned off, or refused"
check env clang -O2 -march=native -ffast-math -fno-finite-math-only
for flags in "gcc -ffast-math" "gcc -funsafe-math-optimizations" "gcc -ffinite-math-only" "clang -ffast-math" \
    "gcc -fsingle-precision-constant"; do
    ($flags -fsyntax-only csrc/core/partsort.c 2>&1 || true) | grep -c "compile it without" >/dev/null
done

echo "== core: clang-cl, whole and in the two halves that MSVC needs"
# It takes MSVC's branches of the source. MinGW's headers stand in for Microsoft's; they define
# __attribute__ away for such a compiler, and Clang's own intrinsics need it back. Freestanding
# keeps those from including more of MinGW's.
printf '#include <_mingw.h>\n#undef __attribute__\n' >"$work/prelude.h"
clang_cl() {
    clang --driver-mode=cl /nologo /std:c11 /fp:precise /W4 /WX -Wshadow -Wconversion /Icsrc/core \
        /clang:-ffreestanding /imsvc /usr/x86_64-w64-mingw32/include "/FI$work/prelude.h" \
        "$@" /c "/Fo$work/core.obj" csrc/core/partsort.c
}
clang_cl
clang_cl /DPS_AVX2_LINKED -mxsave
clang_cl /DPS_AVX2_HALF /arch:AVX2 -mno-fma # to Clang, unlike MSVC, /arch:AVX2 would define __FMA__

echo "== core: a shared library, under an engine's fast-math, found by pkg-config"
quietly cmake -S csrc/core -B "$work/build" -DBUILD_SHARED_LIBS=ON -DCMAKE_INSTALL_LIBDIR=lib -DCMAKE_C_FLAGS="-ffast-math -Werror"
quietly cmake --build "$work/build"
quietly cmake --install "$work/build" --prefix "$work/installed"
check_names --dynamic "$work/installed/lib/libpartsort.so"
# shellcheck disable=SC2046
cc examples/embed.c $(PKG_CONFIG_PATH=$work/installed/lib/pkgconfig pkg-config --cflags --libs partsort) -o "$work/embed"
LD_LIBRARY_PATH=$work/installed/lib quietly "$work/embed"

# MinGW and wasm32 also build the extension for Windows and the viewer's module, which CI runs.
is_smoke && exit

check wine x86_64-w64-mingw32-gcc -std=c11 -O2
check "node --no-warnings --experimental-wasi-unstable-preview1 tests/c/wasi.mjs" clang --target=wasm32-wasi -std=c11 -O2 \
    -Wl,-z,stack-size=1048576 -Wno-unused-command-line-argument # for the tests' own arrays
check env clang -O2 -march=native -ffp-contract=fast
check env clang -O2 -funsafe-math-optimizations

# For this CPU, an older Clang cannot turn them off.
for flag in -fno-signed-zeros -freciprocal-math; do
    if clang --target=aarch64-linux-gnu -O2 $flag -c csrc/core/base/platform.c -o "$work/platform.o" 2>/dev/null; then
        check qemu-aarch64 clang --target=aarch64-linux-gnu -static -O2 $flag
    fi
done

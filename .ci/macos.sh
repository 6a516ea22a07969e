#!/usr/bin/env bash
# The extension for macOS on arm64, compiled and linked by Zig's Clang with warnings as errors. It
# cannot be run here.
source "$(dirname "$0")/hosts/common.sh"
macos=$hosts/macos
conda "$macos/python" --platform osx-arm64 --no-deps python=3.10
[ -d "$macos/packages" ] || .venv/bin/pip install --quiet --target "$macos/packages" \
    --platform macosx_11_0_arm64 --python-version 3.10 --only-binary :all: "numpy>=2"

echo "== macOS on arm64: the extension compiles and links"
# A real build leaves Python's names to the loader. Linking its library makes a missing one an error.
zig cc -target aarch64-macos.11.0 -shared \
    -std=c11 -O3 -g0 -ffp-contract=off -fno-trapping-math -fno-math-errno -fvisibility=hidden \
    -Wall -Wextra -Wshadow -Wconversion -Werror -DPy_LIMITED_API=0x030A0000 -Icsrc/core \
    -isystem "$macos/python/include/python3.10" -isystem "$macos/packages/numpy/_core/include" \
    csrc/{core,python}/*.c -L"$macos/python/lib" -lpython3.10 -o "$macos/_core.abi3.so"

#!/usr/bin/env bash
# Builds the core for browsers, to the path that is given. The pinned Zig gives the same bytes on
# every machine. Unrolling would add size and no speed. Without the last flag, a loop that has any
# 64-bit value would work on two values at a time.
source "$(dirname "$0")/hosts/common.sh"
zig cc -target wasm32-wasi -mexec-model=reactor -mcpu=mvp+simd128+bulk_memory+sign_ext+nontrapping_fptoint+mutable_globals \
    -std=c11 -O3 -s -DNDEBUG -ffp-contract=off -fno-trapping-math -fno-math-errno -fvisibility=hidden \
    -fno-unroll-loops -mllvm -vectorizer-maximize-bandwidth \
    -Wall -Wextra -Wshadow -Wconversion -Werror -Wl,-z,stack-size=65536 -Icsrc/core \
    csrc/core/*/*.c csrc/wasm/*.c -o "$1"
chmod 644 "$1"

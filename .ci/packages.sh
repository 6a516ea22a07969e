#!/usr/bin/env bash
# Installs the Debian packages of the named groups. Needs root if any is missing.
set -euo pipefail
node=$(command -v node >/dev/null || echo nodejs)
declare -A groups=(
    [build]="build-essential git python3-dev python3-venv"
    [windows]="wine wine64 gcc-mingw-w64-x86-64-win32"
    [opengl]="libegl1 libgl1 libgl1-mesa-dri glslang-tools libepoxy-dev libglfw3-dev xvfb xauth"
    [blender]="libegl1 libgl1-mesa-dri libvulkan1
               libgl1 libsm6 libxfixes3 libxi6 libxkbcommon0 libxrender1 libxxf86vm1"
    [engines]="love godot3 libogre-1.12-dev g++ pkg-config libjs-three
               xvfb xauth libgl1-mesa-dri $node"
    [browser]="chromium fonts-dejavu-core $node"
    [core]="cmake pkg-config clang lld wasi-libc libclang-rt-dev-wasm32 qemu-user
            gcc-aarch64-linux-gnu libc6-dev-arm64-cross $node"
)
packages=()
for group in "$@"; do
    # shellcheck disable=SC2206
    packages+=(${groups[$group]})
done
if ! dpkg --status "${packages[@]}" >/dev/null 2>&1; then
    apt-get update -qq
    DEBIAN_FRONTEND=noninteractive apt-get install -qq --yes --no-install-recommends "${packages[@]}" >/dev/null
fi

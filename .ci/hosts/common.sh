# Sourced by each host's script. Hosts are installed once, under .hosts.
set -euo pipefail
shopt -s inherit_errexit globstar failglob
cd "$(dirname "${BASH_SOURCE[0]}")/../.."
root=$PWD
hosts=$root/.hosts
mkdir -p "$hosts"

# With SMOKE=1, as in .ci/run, a script does only its short test. Otherwise it does everything.
is_smoke() { [ -n "${SMOKE:-}" ]; }
# The arguments by which pytest picks that many tests.
selection=(${SMOKE:+-m smoke})

# conda FOLDER ARGUMENT...
conda() {
    [ -d "$1" ] || micromamba create --quiet --yes --override-channels --channel conda-forge --prefix "$@" >/dev/null
}

# Zig's Clang, which compiles for macOS and for wasm.
zig() {
    [ -d "$hosts/zig" ] || python3 -m venv "$hosts/zig"
    "$hosts/zig/bin/pip" install --quiet ziglang==0.17.1
    ZIG_GLOBAL_CACHE_DIR=$hosts/zig-cache "$hosts/zig/bin/python" -m ziglang "$@"
}

# Copies the working tree without its built files, so that a host can build its own.
copy_tree() {
    rm -rf "$1"
    mkdir -p "$1"
    git ls-files -z --cached --others --exclude-standard | xargs -0 cp --parents --target-directory "$1"
}

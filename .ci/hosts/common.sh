# Sourced by each host's script. Hosts are installed once, under .hosts.
set -euo pipefail
shopt -s inherit_errexit globstar failglob
cd "$(dirname "${BASH_SOURCE[0]}")/../.."
root=$PWD
hosts=$root/.hosts
mkdir -p "$hosts"

# conda FOLDER ARGUMENT...
conda() {
    [ -d "$1" ] || micromamba create --quiet --yes --override-channels --channel conda-forge --prefix "$@" >/dev/null
}

# Copies the working tree without its built files, so that a host can build its own.
copy_tree() {
    rm -rf "$1"
    mkdir -p "$1"
    git ls-files -z --cached --others --exclude-standard | xargs -0 cp --parents --target-directory "$1"
}

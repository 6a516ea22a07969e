#!/usr/bin/env bash
# The committed wasm is what its sources give today.
source "$(dirname "$0")/hosts/common.sh"
echo "== partsort.wasm is up to date"
bash .ci/build_wasm.sh "$hosts/partsort.wasm"
cmp "$hosts/partsort.wasm" partsort/viz/web/partsort.wasm || { echo "It is stale: run make wasm, and commit it."; exit 1; }
